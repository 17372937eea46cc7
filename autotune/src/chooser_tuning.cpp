// The Chooser's ways of tuning a key: during the call, and in the background.

#include <fmt/format.h>

#include <unordered_map>
#include <warptune/error.hpp>
#include <warptune/kernel.hpp>

#include "background.hpp"
#include "chooser.hpp"
#include "search/tuner.hpp"
#include "system/log.hpp"
#include "trial/expected.hpp"
#include "trial/owned_call.hpp"

namespace warptune {
namespace {

constexpr std::size_t most_starts = 5;
/// A grid callback has to be asked about every configuration before the call returns.
constexpr std::size_t most_grids_kept = 4096;

/// Launches the reference kernel as the first stage of the default configuration would be launched.
Reference reference_from_kernel(const Definition& definition, const ImplementationDefinition& implementation,
                                const Config& config, const Call& call) {
  const Options& options = definition.options;
  const StageDefinition& main = implementation.stages.front();
  const Config values = complete(implementation, config, definition.label);
  const Grid block = block_of(main, values, definition.label);
  Options own{.name = options.reference.kernel,
              .block = {block.x, block.y, block.z},
              .grid = main.grid,
              .shared_bytes = main.shared_bytes,
              .include_dirs = options.include_dirs,
              .flags = options.flags,
              .compiler = options.compiler};
  for (const auto& [name, value] : values) {
    if (!is_tunable_option(name)) own.defines.set(name, value);
  }
  const Kernel kernel(implementation.source, own);
  const GridRef grid = main.takes_call_grid ? call.grid : GridRef();
  return [kernel, grid, values](const ReferenceCall& original) {
    std::vector<Argument> arguments;
    for (const Parameter& parameter : kernel.signature(original.stream.device()).parameters)
      arguments.push_back(original[parameter.name]);
    // The grid's expressions may read parameters that the reference does not take.
    std::vector<Hint> hints(original.hints.begin(), original.hints.end());
    for (const Parameter& parameter : original.signature->parameters)
      hints.push_back({.name = parameter.name, .value = original[parameter.name]});
    const Launch launch = grid ? grid.launch_for(values) : Launch();
    kernel(Call{.stream = original.stream,
                .grid = grid ? GridRef(launch) : GridRef(),
                .arguments = arguments,
                .hints = hints});
  };
}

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
    const Reference reference = options.reference.kernel.empty()
                                    ? options.reference
                                    : reference_from_kernel(core_->definition, *context_.implementation,
                                                            space.config(space.list(1).front()), call);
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
