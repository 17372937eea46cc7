// The Chooser's ways of tuning a key: during the call, and in the background.

#include <fmt/format.h>

#include <unordered_map>
#include <warptune/error.hpp>

#include "background.hpp"
#include "chooser.hpp"
#include "reference_kernel.hpp"
#include "search/tuner.hpp"
#include "system/log.hpp"
#include "trial/expected.hpp"
#include "trial/owned_call.hpp"

namespace warptune {
namespace {

constexpr std::size_t most_starts = 5;
/// A grid callback has to be asked about every configuration before the call returns.
constexpr std::size_t most_grids_kept = 4096;

/// All that tuning needs of a call once that has returned.
struct Detached {
  /// Waits for the copies, which are made in the order of the caller's stream.
  OwnedStream stream;
  Footprint footprint;
  std::unique_ptr<Snapshot> memory;
  std::unique_ptr<OwnedCall> call;
  std::unordered_map<Config, Launch, ConfigHash> grids;
  std::optional<TableEntry> earlier;
};

}  // namespace

Choice Chooser::tune(const Call& call, const Key& key, Footprint footprint, const TableEntry* earlier,
                     const std::stop_token& stop) {
  const Options& options = core_->definition.options;
  const Config named = key_.named(key);
  const ValidSpace space(*context_.implementation, scope(call), &call, key_.specialised(key));
  // The inputs are ready only when the caller's stream has got this far.
  call.stream.synchronize();
  std::unique_ptr<Snapshot> expected;
  if (options.check && !options.reference.empty()) {
    const Reference reference = options.reference.is_kernel()
                                    ? reference_from_kernel(core_->definition, *context_.implementation,
                                                            space.config(space.list(1).front()), call)
                                    : options.reference;
    expected = make_expected(reference, *context_.interface, call, footprint);
  }
  std::unique_lock lock(core_->mutex);
  const std::function<void(const Progress&)> on_progress = core_->on_progress;
  lock.unlock();

  const Result result = warptune::tune({
      .kernel = kernel(),
      .device = call.stream.device(),
      .options = &options,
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
      .on_checkpoint = [&](const Outcome& so_far) { archive_.store(named, so_far, false); },
  });
  Choice choice = adopt(call, key, archive_.store(named, result, true));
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
  if (call.grid) {
    const std::vector<Point> points = space.list(most_grids_kept + 1);
    if (points.size() > most_grids_kept) {
      throw OptionError(
          fmt::format("{}: background tuning cannot keep the grid callback, and the space has more than {} "
                      "configurations "
                      "to ask it about; declare .grid as expressions",
                      kernel(), most_grids_kept));
    }
    for (const Point& point : points) {
      const Config values = complete(*context_.implementation, space.config(point), kernel());
      job->grids.emplace(values, call.grid.launch_for(values));
    }
  }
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
    const auto grid = [&](const Config& values) { return job->grids.at(values); };
    try {
      const std::scoped_lock tuning(tuning_);
      if (has_winner(key)) return;
      tune(job->call->on(job->stream, job->grids.empty() ? GridRef() : GridRef(grid)), key, job->footprint,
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
