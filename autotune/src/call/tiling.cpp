#include "call/tiling.hpp"

#include <algorithm>
#include <cmath>
#include <warptune/error.hpp>

namespace warptune {

Tiling::Tiling(const Recipe::Context& context, const Config& config, const Call& call,
               std::span<const std::string> given)
    : values_(complete(*context.implementation, config, context.interface->name)),
      multiprocessors_(std::max(context.device->sm_count, 1)) {
  const ImplementationDefinition& implementation = *context.implementation;
  Scope scope = context.scope(call);
  scope.constants = &values_;
  scope.tuned = given;
  for (const Space::Constraint& constraint : implementation.space.constraints()) {
    if (!constraint.predicate) constraints_.emplace_back(constraint.expression, scope);
  }
  for (const StageDefinition& stage : implementation.stages) {
    grids_.push_back({.when = BoundExpression(stage.when, scope, 1),
                      .axes = bind_all(stage.grid, scope),
                      .takes_call_grid = stage.takes_call_grid});
  }
  if (!implementation.rounds.empty()) rounds_.emplace(implementation.rounds, scope);
}

double Tiling::count_blocks(const Frame& frame) const {
  const Call& call = *frame.call;
  double most = 0;
  for (const BoundGrid& stage : grids_) {
    if (!stage.when.evaluate(frame).is_true()) continue;
    double blocks = 1;
    if (stage.takes_call_grid && call.grid) {
      const Grid grid = call.grid.launch_for(values_).grid;
      for (const std::int64_t axis : {grid.x, grid.y, grid.z}) blocks *= static_cast<double>(axis);
    } else {
      for (const BoundExpression& axis : stage.axes) blocks *= static_cast<double>(axis.integer(frame));
    }
    most = std::max(most, blocks);
  }
  return most;
}

Filling Tiling::filling(const Call& call) const {
  const Frame frame{.call = &call};
  if (!std::ranges::all_of(constraints_, [&](const auto& each) { return each.evaluate(frame).is_true(); }))
    return {};
  return unconstrained(frame);
}

Filling Tiling::unconstrained(const Frame& frame) const {
  const double blocks = count_blocks(frame);
  const double rounds =
      rounds_ ? rounds_->evaluate(frame).to_value().as<double>() : std::ceil(blocks / multiprocessors_);
  return blocks > 0 && rounds > 0 && rounds < 1e30 ? Filling{.blocks = blocks, .rounds = rounds} : Filling();
}

Filling Tilings::filling(const Config& config, const Call& call) {
  const Tiling& tiling =
      *bound_.find_or_add(config, [&] { return std::make_unique<Tiling>(*context_, config, call); });
  try {
    return tiling.filling(call);
  } catch (const Error&) {
    return {};
  }
}

}  // namespace warptune
