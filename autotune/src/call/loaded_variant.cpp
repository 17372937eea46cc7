#include "call/loaded_variant.hpp"

#include "call/resolved_launch.hpp"

namespace warptune {

LoadedVariant::LoadedVariant(Device device, Recipe recipe, WorkspacePool& workspaces)
    : device_(device), recipe_(std::move(recipe)), dependence_(recipe_), workspaces_(&workspaces) {
  VariableSharing sharing;
  std::vector<std::vector<VariableWrite>> addresses;
  for (const auto& binary : recipe_.variant().binaries) {
    modules_.push_back(binary ? load_module(device, *binary, ModuleUse::caller) : nullptr);
    addresses.push_back(binary ? sharing.add(*binary, *modules_.back()) : std::vector<VariableWrite>());
  }
  write(addresses);
}

void LoadedVariant::find_variable(const std::string& name, VariablePlace& latest) const {
  std::optional<VariablePlace> first;
  for (std::size_t stage = 0; stage < modules_.size(); ++stage) {
    if (!modules_[stage]) continue;
    for (const Variable& variable : recipe_.variant().binaries[stage]->variables) {
      if (variable.symbol.empty()) continue;
      latest.known_names.push_back(variable.declaration.name);
      if (variable.declaration.name != name) continue;
      if (!first)
        first = {.device = device_,
                 .declaration = &variable.declaration,
                 .address = modules_[stage]->variable(variable.symbol)};
      first->last_launch = std::max(first->last_launch, modules_[stage]->last_launch());
    }
  }
  if (!first || first->address == nullptr || (latest.device && first->last_launch <= latest.last_launch))
    return;
  first->known_names = std::move(latest.known_names);
  latest = std::move(*first);
}

std::optional<Launch> LoadedVariant::check(const Call& call) const {
  const std::optional<Launch> given = recipe_.given_launch(call);
  Scratch scratch;
  resolve_launch(
      {.given = call, .flat = call, .loaded = *this, .dependence = dependence_, .own_launch = given},
      scratch.arena);
  return given;
}

std::size_t LoadedVariant::prepare(const Call& call) const {
  WorkspaceNeeds needs;
  recipe_.find_workspaces(call, check(call), needs);
  const std::unique_lock turn = workspaces_->provide(call.stream.native(), needs.all());
  std::size_t bytes = 0;
  for (const WorkspaceNeed& need : needs.all()) bytes += need.bytes;
  return bytes;
}

void LoadedVariant::write(const std::vector<std::vector<VariableWrite>>& variables) const {
  for (std::size_t stage = 0; stage < modules_.size(); ++stage) {
    if (variables[stage].empty()) continue;
    const OwnedStream stream = device_.create_stream();
    write_variables(backend_of(device_), stream.native(), *modules_[stage], variables[stage]);
  }
}

}  // namespace warptune
