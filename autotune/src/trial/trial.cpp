#include "trial/trial.hpp"

#include <cstring>

namespace warptune {
namespace {

/// Above every address that a process or a GPU can have, and far apart.
constexpr std::uintptr_t first_placeholder = 0x7000'0000'0000'0000;
constexpr int placeholder_shift = 48;

}  // namespace

void redirect_at(void* place, FunctionRef<void*(const void*)> redirect) {
  void* pointer = nullptr;
  std::memcpy(static_cast<void*>(&pointer), place, sizeof pointer);
  pointer = redirect(pointer);
  std::memcpy(place, static_cast<void*>(&pointer), sizeof pointer);
}

void for_each_pointer(const Parameter& part, std::size_t offset, const std::string& path,
                      FunctionRef<void(const Parameter&, std::size_t, const std::string&)> visit) {
  if (part.kind == Parameter::Kind::pointer) {
    visit(part, offset, path);
  } else if (part.kind == Parameter::Kind::record) {
    for (const Parameter& field : part.fields)
      for_each_pointer(field, offset + field.offset, path + "." + field.name, visit);
  } else if (part.kind == Parameter::Kind::array && part.scalar == dtype::opaque) {
    const Parameter& element = part.fields.front();
    for (std::size_t index = 0; index * element.size < part.size; ++index) {
      for_each_pointer(element, offset + (index * element.size), path + "[" + std::to_string(index) + "]",
                       visit);
    }
  }
}

Trial make_trial(const Recipe& recipe, const Call& call, std::vector<std::vector<VariableWrite>> variables) {
  Trial trial;
  WorkspaceNeeds needs;
  recipe.find_workspaces(call, needs);
  for (WorkspaceNeed& need : needs.all()) {
    const std::uintptr_t placeholder = first_placeholder + (trial.workspaces.size() << placeholder_shift);
    need.address = reinterpret_cast<void*>(placeholder);
    trial.workspaces.push_back({.placeholder = placeholder, .bytes = need.bytes, .zeroed = need.zeroed});
  }
  const std::optional<Launch> given = recipe.given_launch(call);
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

}  // namespace warptune
