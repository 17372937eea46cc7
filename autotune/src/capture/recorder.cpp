#include "capture/recorder.hpp"

#include <fmt/format.h>

#include <chrono>
#include <cstdlib>
#include <deque>
#include <thread>
#include <warptune/error.hpp>

#include "call/argument_parts.hpp"
#include "capture/capture_file.hpp"
#include "capture/generated.hpp"
#include "capture/recording.hpp"
#include "system/environment.hpp"
#include "system/growing_map.hpp"
#include "system/log.hpp"
#include "system/per_process.hpp"

namespace warptune {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t most_keys = 10'000;

thread_local int pauses = 0;

/// What the process has recorded.
struct Recorder {
  struct Tally {
    /// Guarded by `mutex`.
    CallRecord record;
    /// Since the last save.
    std::atomic<std::uint64_t> calls = 0;
    /// Guarded by `mutex`.
    bool has_new_winner = false;
  };
  using Tallies = GrowingMap<Key, Tally*, Key::Hash>;
  struct Subject {
    KernelRecord record;
    /// By implementation.
    std::map<std::string, Tallies> by_key{};
    std::deque<Tally> tallies{};
  };
  struct Site {
    Subject* subject;
    Tallies* tallies;
  };

  GrowingMap<std::uint64_t, Site> sites;
  /// Guards the rest.
  std::mutex mutex;
  std::map<std::string, Subject> subjects;
  DataBudget budget{environment().capture_data_bytes};
  /// Held while saving, so that the process does not end halfway through.
  std::mutex saving;

  Site open(KernelRecord record, const std::string& implementation) {
    const std::scoped_lock lock(mutex);
    if (subjects.empty()) start_saving();
    Subject& subject = subjects[record.identity];
    if (subject.record.identity.empty()) subject.record = std::move(record);
    return {.subject = &subject, .tallies = &subject.by_key[implementation]};
  }

  void add_generated(Subject& subject, const Recipe::Context& context, Variants& variants,
                     const ValidSpace& space) {
    if (!context.implementation->source.is_generated()) return;
    auto& kept =
        subject.record.generated.at(context.implementation - context.definition->implementations.data())
            .results;
    GeneratedRecord added = record_generated(context, variants, space, [&](const std::string& name) {
      const std::scoped_lock lock(mutex);
      return kept.contains(name);
    });
    const std::scoped_lock lock(mutex);
    kept.merge(added.results);
  }

  /// Now and then as well as at exit, since a service is usually killed.
  void start_saving() {
    static_cast<void>(std::atexit([] { per_process<Recorder>().save(true); }));
    std::thread([this] {
      for (std::chrono::steady_clock::duration rest = 1s;;) {
        std::this_thread::sleep_for(rest);
        const auto start = std::chrono::steady_clock::now();
        save(false);
        rest = 2s + (20 * (std::chrono::steady_clock::now() - start));
      }
    }).detach();
  }

  void save(bool is_last) {
    const std::scoped_lock turn(saving);
    if (has_ended) return;
    has_ended = is_last;
    std::vector<KernelRecord> news;
    std::vector<std::pair<Tally*, std::uint64_t>> counted;
    try {
      std::unique_lock lock(mutex);
      for (auto& [identity, subject] : subjects) {
        for (Tally& tally : subject.tallies) {
          tally.record.calls = tally.calls;
          if (!std::exchange(tally.has_new_winner, false) && tally.record.calls == 0) continue;
          if (news.empty() || news.back().identity != identity) news.push_back(subject.record);
          news.back().calls.push_back(tally.record);
          counted.emplace_back(&tally, tally.record.calls);
        }
      }
      lock.unlock();
      if (!news.empty())
        add_to_capture(environment().capture, std::move(news), environment().capture_data_bytes);
      for (const auto& [tally, calls] : counted) tally->calls -= calls;
    } catch (const std::exception& error) {
      warn_once("capture", std::string("calls are not being captured: ") + error.what());
    }
  }

  /// Guarded by `saving`.
  bool has_ended = false;
};

/// A bundle's winners have no source in the capture to go with.
std::shared_ptr<const TableEntry> copy_to_keep(const TableEntry* winner, const Definition& definition) {
  if (winner == nullptr || winner->made_up_indices || definition.bundled) return nullptr;
  return std::make_shared<const TableEntry>(*winner);
}

}  // namespace

CaptureSite::CaptureSite(SharedVariables& variables, const Recipe::Context& context, const Extents& extents,
                         const KeyReader& keys, Variants& variants)
    : variables_(&variables), context_(&context), extents_(&extents), keys_(&keys), variants_(&variants) {
  static std::atomic<std::uint64_t> sites = 0;
  serial_ = ++sites;
}

void CaptureSite::record(const Call& call, const Key& key, const LoadedVariant& loaded,
                         const TableEntry* winner) const {
  if (pauses != 0) return;
  auto& recorder = per_process<Recorder>();
  const std::string& kernel = context_->interface->name;
  const Recipe::Context& context = *context_;
  const Recorder::Site site = recorder.sites.find_or_add(serial_, [&] {
    return recorder.open(record_kernel(*context.definition, *variables_, kernel, *context.device_values),
                         context.implementation->name);
  });
  if (Recorder::Tally* const* known = site.tallies->find(key)) {
    (*known)->calls.fetch_add(1, std::memory_order_relaxed);
    return;
  }

  loaded.check(call);
  std::unique_lock lock(recorder.mutex);
  const bool is_full = site.subject->tallies.size() >= most_keys;
  lock.unlock();
  if (is_full) {
    warn_once(
        "capture " + kernel,
        fmt::format("{}: only its first {} keys are captured; bucket them, as with pow2", kernel, most_keys));
    return;
  }
  // With no lock held, since this waits for a stream, which may wait for another thread's launch.
  CallRecord record{.implementation = context.implementation->name,
                    .key = keys_->named(key),
                    .shape = shape_of(call, *context.interface),
                    .problem = site.subject->record.problem,
                    .winner = copy_to_keep(winner, *context.definition)};
  try {
    const ValidSpace space(*context.implementation, context.scope(call), &call, keys_->specialised(key));
    if (record.problem.empty()) record_arguments(call, context, *extents_, space, record);
    if (record.problem.empty()) recorder.add_generated(*site.subject, context, *variants_, space);
    record_data(
        call.stream,
        [&](const RegionRecord& region, std::uint64_t pending) {
          const std::scoped_lock budgeting(recorder.mutex);
          return recorder.budget.has_room_for(region, pending);
        },
        record);
  } catch (const std::exception& error) {
    record.problem = error.what();
    warn_once("capture " + record.problem, "only the shape of a call is captured: " + record.problem);
  }
  if (environment().capture_data_bytes != 0 && record.lacks_indices())
    warn_once("capture data", kernel +
                                  ": a buffer of integers is captured without its data, which is past "
                                  "WARPTUNE_CAPTURE_DATA or in a graph");
  lock.lock();
  Recorder::Tally* tally = site.tallies->find_or_add(key, [&] {
    Recorder::Tally& added = site.subject->tallies.emplace_back();
    added.record = std::move(record);
    recorder.budget.add(added.record);
    return &added;
  });
  ++tally->calls;
}

void CaptureSite::record_winner(const Key& key, const TableEntry& winner) const {
  auto& recorder = per_process<Recorder>();
  const Recorder::Site* site = recorder.sites.find(serial_);
  Recorder::Tally* const* tally = site != nullptr ? site->tallies->find(key) : nullptr;
  if (tally == nullptr) return;
  const std::scoped_lock lock(recorder.mutex);
  (*tally)->record.winner = copy_to_keep(&winner, *context_->definition);
  (*tally)->has_new_winner = true;
}

CapturePause::CapturePause() { ++pauses; }
CapturePause::~CapturePause() { --pauses; }

}  // namespace warptune
