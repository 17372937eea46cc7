#include "capture/recorder.hpp"

#include <fmt/format.h>

#include <chrono>
#include <cstdlib>
#include <deque>
#include <thread>
#include <warptune/error.hpp>

#include "capture/capture_file.hpp"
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
  std::uint64_t data_bytes = 0;
  /// Held while saving, so that the process does not end halfway through.
  std::mutex saving;

  Site open(KernelRecord record, const std::string& implementation) {
    const std::scoped_lock lock(mutex);
    if (subjects.empty()) start_saving();
    Subject& subject = subjects[record.identity];
    if (subject.record.identity.empty()) subject.record = std::move(record);
    return {.subject = &subject, .tallies = &subject.by_key[implementation]};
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
          if (tally.record.calls == 0) continue;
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

}  // namespace

CaptureSite::CaptureSite(KernelCore& core, const Recipe::Context& context, const Extents& extents,
                         const KeyReader& keys)
    : core_(&core), context_(&context), extents_(&extents), keys_(&keys) {
  static std::atomic<std::uint64_t> sites = 0;
  serial_ = ++sites;
}

void CaptureSite::record(const Call& call, const Key& key, const Launcher& launcher) const {
  if (pauses != 0) return;
  auto& recorder = per_process<Recorder>();
  const std::string& kernel = context_->interface->name;
  const Recipe::Context& context = *context_;
  const Recorder::Site site = recorder.sites.find_or_add(
      serial_, [&] { return recorder.open(record_kernel(*core_, kernel), context.implementation->name); });
  if (Recorder::Tally* const* known = site.tallies->find(key)) {
    (*known)->calls.fetch_add(1, std::memory_order_relaxed);
    return;
  }

  launcher.check(call);
  const std::uint64_t limit = environment().capture_data_bytes;
  std::unique_lock lock(recorder.mutex);
  const bool is_full = site.subject->tallies.size() >= most_keys;
  const std::uint64_t room = limit - recorder.data_bytes;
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
                    .problem = site.subject->record.problem};
  try {
    const ValidSpace space(*context.implementation,
                           {.kernel = kernel,
                            .parameters = context.interface->parameters,
                            .hints = call.hints,
                            .device = context.device_values},
                           &call, keys_->specialised(key));
    if (record.problem.empty()) record_arguments(call, context, *extents_, space, room, record);
  } catch (const std::exception& error) {
    record.problem = error.what();
    warn_once("capture " + record.problem, "only the shape of a call is captured: " + record.problem);
  }
  if (limit != 0 && !record.regions.empty() && record.data_bytes() == 0)
    warn_once(
        "capture data",
        kernel + ": a call is captured without its data, which is past WARPTUNE_CAPTURE_DATA or in a graph");

  lock.lock();
  Recorder::Tally* tally = site.tallies->find_or_add(key, [&] {
    if (record.data_bytes() > limit - recorder.data_bytes) record.drop_data();
    recorder.data_bytes += record.data_bytes();
    Recorder::Tally& added = site.subject->tallies.emplace_back();
    added.record = std::move(record);
    return &added;
  });
  ++tally->calls;
}

CapturePause::CapturePause() { ++pauses; }
CapturePause::~CapturePause() { --pauses; }

}  // namespace warptune
