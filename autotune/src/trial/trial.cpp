#include "trial/trial.hpp"

#include <algorithm>
#include <array>

#include "call/argument_parts.hpp"

namespace warptune {
namespace {

/// Above every address that a process or a GPU can have, and far apart.
constexpr std::uintptr_t first_placeholder = 0x7000'0000'0000'0000;
constexpr int placeholder_shift = 48;

}  // namespace

Trial make_trial(const Recipe& recipe, const Call& call, std::vector<std::vector<VariableWrite>> variables) {
  Trial trial{.config = recipe.variant().config};
  WorkspaceNeeds needs;
  const std::optional<Launch> given = recipe.given_launch(call);
  recipe.find_workspaces(call, given, needs);
  for (WorkspaceNeed& need : needs.all()) {
    const std::uintptr_t placeholder = first_placeholder + (trial.workspaces.size() << placeholder_shift);
    need.address = reinterpret_cast<void*>(placeholder);
    trial.workspaces.push_back({.placeholder = placeholder, .bytes = need.bytes, .zeroed = need.zeroed});
  }
  for (std::size_t stage = 0; stage < recipe.stage_count(); ++stage) {
    const std::optional<Launch> launch = recipe.launch(stage, call, given);
    if (!launch) continue;
    Trial::Step step{.binary = recipe.variant().binaries[stage],
                     .launch = *launch,
                     .block = recipe.block(stage),
                     .variables = std::move(variables[stage])};
    const Signature& signature = step.binary->signature;
    step.packed.resize(signature.size);
    recipe.pack(stage, call, needs, reinterpret_cast<std::byte*>(step.packed.data()),
                [&](const cuda::TensorMapShape& shape, std::size_t offset) {
                  step.maps.push_back({.offset = offset, .shape = shape});
                  return std::string();
                });
    for (const Parameter& parameter : signature.parameters) {
      if (parameter.kind == Parameter::Kind::unknown && parameter.size == sizeof(void*))
        step.pointers.push_back(parameter.offset);
      for_each_pointer(
          parameter, parameter.offset, {},
          [&](const Parameter&, std::size_t offset, const std::string&) { step.pointers.push_back(offset); });
    }
    if (!launch->grid.empty()) trial.steps.push_back(std::move(step));
  }
  return trial;
}

bool writes_surfaces(const Variant& variant) {
  return std::ranges::any_of(variant.binaries, [](const auto& binary) {
    return binary && std::ranges::any_of(
                         std::array{"sust.b.", "sust.p.", "sured.b.", "sured.p."},
                         [&](const char* opcode) { return binary->ptx.find(opcode) != std::string::npos; });
  });
}

}  // namespace warptune
