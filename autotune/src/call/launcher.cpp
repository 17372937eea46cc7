#include "call/launcher.hpp"

#include "call/resolved_launch.hpp"

namespace warptune {

Launcher::Launcher(Device device, Recipe recipe, WorkspacePool& workspaces)
    : device_(device), recipe_(std::move(recipe)), dependence_(recipe_), workspaces_(&workspaces) {
  for (const auto& binary : recipe_.variant().binaries) {
    modules_.push_back(binary ? backend_of(device).load(*binary, ModuleUse::caller) : nullptr);
  }
}

void Launcher::check(const Call& call) const {
  Scratch scratch;
  resolve_launch({.given = call,
                  .flat = call,
                  .launcher = *this,
                  .dependence = dependence_,
                  .own_launch = recipe_.given_launch(call)},
                 scratch.arena);
}

std::size_t Launcher::prepare(const Call& call) const {
  check(call);
  WorkspaceNeeds needs;
  recipe_.find_workspaces(call, needs);
  const std::unique_lock turn = workspaces_->provide(call.stream.native(), needs.all());
  std::size_t bytes = 0;
  for (const WorkspaceNeed& need : needs.all()) bytes += need.bytes;
  return bytes;
}

void Launcher::write(const std::vector<std::vector<VariableWrite>>& variables) const {
  for (std::size_t stage = 0; stage < modules_.size(); ++stage) {
    if (variables[stage].empty()) continue;
    const OwnedStream stream = device_.create_stream();
    write_variables(backend_of(device_), stream.native(), *modules_[stage], variables[stage]);
  }
}

}  // namespace warptune
