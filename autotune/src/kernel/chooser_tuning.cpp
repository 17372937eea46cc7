// The Chooser's ways of tuning a key: during the call, by assignment, and in the background.

#include <fmt/format.h>

#include <warptune/error.hpp>

#include "call/kept_grids.hpp"
#include "call/owned_call.hpp"
#include "kernel/chooser.hpp"
#include "options/identity.hpp"
#include "search/tuner.hpp"
#include "system/interrupt.hpp"
#include "system/log.hpp"
#include "trial/expected.hpp"
#include "tuning/background.hpp"
#include "tuning/head_start.hpp"
#include "tuning/reference_kernel.hpp"

namespace warptune {
namespace {

constexpr std::size_t most_starts = 5;

/// All that tuning needs of a call once that has returned.
struct Detached {
  /// Waits for the copies, which are made in the order of the caller's stream.
  OwnedStream stream;
  Footprint footprint;
  std::unique_ptr<Snapshot> memory;
  std::unique_ptr<OwnedCall> call;
  KeptGrids grids;
  std::optional<TableEntry> earlier;
};

}  // namespace

Search Chooser::search_for(const Assignment& assignment) const {
  Search search = core_->definition.options.search;
  if (assignment.budget != 0) search.budget = assignment.budget;
  return search;
}

Footprint Chooser::footprint_of(const Call& call) const {
  return find_footprint(*context_.interface, extents_, call,
                        core_->definition.options.worker.value_or(false) ? "in a worker" : nullptr);
}

Findings Chooser::carry_out(const Assignment& assignment, const Call& call) {
  extents_.check(call);
  const Options& options = core_->definition.options;
  const Key key = key_of(call);
  const ValidSpace space(*context_.implementation, scope(call), &call, key_.specialised(key));
  Findings findings{.valid = space.list(Findings::most_counted).size()};
  const std::unique_lock lock = lock_interruptibly(tuning_);
  const std::optional<Archive::Found> stored = archive_.find(key_.named(key), false);
  const TableEntry* earlier = stored ? &stored->entry : nullptr;
  if (earlier != nullptr && options.check && !options.reference.empty() &&
      earlier->checked == Check::consensus)
    earlier = nullptr;
  if (earlier != nullptr && !earlier->contended && !earlier->space.empty()) {
    const auto is_in_space = [&](const auto& each) { return space.point(each.config).has_value(); };
    const bool has_tried_enough =
        assignment.budget != 0 && is_in_space(*earlier) &&
        std::cmp_greater_equal(std::ranges::count_if(earlier->candidates, is_in_space) +
                                   std::ranges::count_if(earlier->rejected, is_in_space),
                               std::min(assignment.budget, findings.valid));
    if (has_tried_enough ||
        earlier->space == identity_of(context_.implementation->space, search_for(assignment))) {
      findings.entry = *adopt(call, key, *earlier).entry;
      findings.origin = Origin::stored;
      return findings;
    }
  }
  const bool is_whole = assignment.parts == 1 && assignment.findings.empty();
  const HeadStart head_start(context_, launchers_->variants(), space,
                             earlier != nullptr || !is_whole || assignment.budget != 0);
  if (!has_work(call, space)) {
    findings.entry = archive_.complete({}, {});
    describe(call, findings.entry);
    findings.entry.config = findings.entry.default_config;
    return findings;
  }
  const Choice choice =
      tune(call, key, footprint_of(call), assignment.findings.empty() ? earlier : nullptr, {}, assignment);
  findings.entry = *choice.entry;
  findings.origin = Origin::tuned;
  findings.measured = choice.measured;
  return findings;
}

Choice Chooser::tune(const Call& call, const Key& key, Footprint footprint, const TableEntry* earlier,
                     const std::stop_token& stop, const Assignment& assignment) {
  const Options& options = core_->definition.options;
  const CapturePause pause;
  Outcome described;
  describe(call, described);
  const Config& named = described.key;
  const bool is_part = assignment.parts > 1;
  const ValidSpace space(*context_.implementation, scope(call), &call, key_.specialised(key));
  // The inputs are ready only when the caller's stream has got this far.
  call.stream.synchronize();
  std::unique_ptr<Snapshot> expected;
  if (options.check && !options.reference.empty()) {
    const Reference reference = options.reference.is_kernel()
                                    ? reference_from_kernel(core_->definition, *context_.implementation,
                                                            described.default_config, call)
                                    : options.reference;
    expected = make_expected(reference, *context_.interface, call, footprint);
  }
  std::unique_lock lock(core_->mutex);
  const std::function<void(const Progress&)> on_progress = core_->on_progress;
  lock.unlock();

  Result result = warptune::tune({
      .kernel = kernel(),
      .device = call.stream.device(),
      .options = &options,
      .search = search_for(assignment),
      .assignment = &assignment,
      .space = &space,
      .variants = &launchers_->variants(),
      .make_trial =
          [&](const auto& variant) {
            if (stop.stop_requested()) throw TuningError("the tuning was stopped");
            return launchers_->make_trial(variant, call);
          },
      .footprint = std::move(footprint),
      .starts = archive_.neighbours(named, most_starts),
      .earlier = earlier != nullptr && !earlier->contended ? earlier : nullptr,
      .on_progress = on_progress,
      .on_checkpoint =
          [&](const Outcome& so_far) {
            if (!is_part) archive_.store(named, so_far, {});
          },
  });
  result.default_config = described.default_config;
  result.flops = described.flops;
  result.bytes = described.bytes;
  const std::string searched = identity_of(context_.implementation->space, search_for(assignment));
  Choice choice = is_part
                      ? Choice{.entry = std::make_shared<const TableEntry>(archive_.complete(named, result))}
                      : adopt(call, key, archive_.store(named, result, searched));
  choice.origin = Origin::tuned;
  choice.measured = result.measured;
  return choice;
}

Choice Chooser::tune_in_background(const Call& call, const Key& key, const ValidSpace& space,
                                   const std::optional<TableEntry>& earlier) {
  Choice meanwhile = borrow(call, key, nullptr);
  // With no room or no work nothing is remembered, so a later call tries again.
  const std::scoped_lock lock(starting_);
  if (known_.find(key) || !background_has_room() || !has_work(call, space)) return meanwhile;

  auto job = std::make_shared<Detached>(
      Detached{.stream = call.stream.device().create_stream(),
               .footprint = find_footprint(*context_.interface, extents_, call, "in the background"),
               .earlier = earlier});
  if (call.grid) job->grids = ask_grids(call.grid, space, context_, "background tuning");
  Backend& backend = backend_of(call.stream.device());
  backend.order(job->stream.native(), call.stream.native());
  job->memory = std::make_unique<Snapshot>(job->stream, job->footprint, false);
  backend.order(call.stream.native(), job->stream.native());
  for (std::size_t index = 0; index < job->footprint.regions.size(); ++index)
    job->footprint.regions[index].content = job->memory->data(index);
  job->call = std::make_unique<OwnedCall>(call, *context_.interface,
                                          [](const void* pointer) { return const_cast<void*>(pointer); });

  Choice remembered = remember(key, meanwhile);
  run_in_background(core_, [this, key, job](const std::stop_token& stop) {
    try {
      const std::scoped_lock tuning(tuning_);
      if (has_winner(key)) return;
      tune(job->call->on(job->stream, job->grids.ref()), key, job->footprint,
           job->earlier ? &*job->earlier : nullptr, stop);
    } catch (const std::exception& error) {
      if (!stop.stop_requested())
        warn(
            fmt::format("background tuning of {{{}}} failed: {}", key_.named(key).to_string(), error.what()));
    }
  });
  return remembered;
}

}  // namespace warptune
