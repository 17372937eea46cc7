#include "call/quick_launch.hpp"

#include <algorithm>

namespace warptune {

std::optional<QuickLaunch> QuickLaunch::plan(const Recipe& recipe, const Module& module,
                                             const DeviceInfo& device) {
  const std::optional<std::vector<std::size_t>> positions = recipe.plain_positions();
  if (!positions || positions->size() > capacity) return std::nullopt;
  QuickLaunch quick;
  quick.module_ = &module;
  quick.values_ = &recipe.variant().values;
  quick.recipe_ = &recipe;
  quick.direct_ = module.direct_launch(recipe.block(0));
  quick.takes_grid_as_given_ = recipe.takes_grid_as_given();
  quick.location_ = device.kind == DeviceKind::cpu ? Memory::Location::cpu : Memory::Location::cuda;
  quick.ordinal_ = static_cast<std::uint16_t>(device.ordinal);
  for (const Parameter& parameter : recipe.variant().binaries.front()->signature.parameters) {
    const std::size_t position = (*positions)[quick.count_];
    const bool is_pointer = parameter.kind == Parameter::Kind::pointer;
    const bool points_to_struct =
        is_pointer && parameter.scalar == dtype::opaque && parameter.target_size != 0;
    if ((!is_pointer && parameter.kind != Parameter::Kind::scalar) || points_to_struct ||
        position > UINT8_MAX || parameter.target_alignment > UINT8_MAX) {
      return std::nullopt;
    }
    const std::size_t value_bits =
        std::min<std::size_t>((8 * parameter.size) - (is_signed_integer(parameter.scalar) ? 1 : 0), 63);
    quick.steps_[quick.count_] = {
        .parameter = quick.count_,
        .position = static_cast<std::uint8_t>(position),
        .type = parameter.scalar,
        .takes_const = parameter.target_is_const,
        .misalignment = static_cast<std::uint8_t>(parameter.target_alignment - 1),
        .value_bits = static_cast<std::uint8_t>(is_integer(parameter.scalar) ? value_bits : 0)};
    if (is_pointer) std::swap(quick.steps_[quick.pointer_count_++], quick.steps_[quick.count_]);
    ++quick.count_;
  }
  return quick;
}

Launch QuickLaunch::declared_launch(const Call& call) const {
  return recipe_->launch(0, call, recipe_->given_launch(call)).value_or(Launch{.grid = 0});
}

void QuickLaunch::check_and_launch(const Call& call, const Launch& launch, void** parameters) const {
  const Grid& block = recipe_->block(0);
  if (module_->check(launch, block)) module_->launch(call.stream.native(), launch, block, parameters);
}

}  // namespace warptune
