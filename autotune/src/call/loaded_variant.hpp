#pragma once

#include <memory>
#include <vector>

#include "call/dependence.hpp"
#include "call/recipe.hpp"
#include "call/variable_settings.hpp"
#include "call/workspace_pool.hpp"
#include "device/backend.hpp"

namespace warptune {

/// Where a loaded variant keeps a variable.
struct VariablePlace {
  /// Empty if none has been found.
  std::optional<Device> device{};
  const Parameter* declaration = nullptr;
  const void* address = nullptr;
  std::uint64_t last_launch = 0;
  /// Of all the variables that were looked at.
  std::vector<std::string> known_names{};
};

/// A variant that is loaded to launch for callers. A `ResolvedLaunch` launches it.
class LoadedVariant {
 public:
  LoadedVariant(Device device, Recipe recipe, WorkspacePool& workspaces);
  LoadedVariant(const LoadedVariant&) = delete;
  LoadedVariant& operator=(const LoadedVariant&) = delete;

  [[nodiscard]] const Recipe& recipe() const { return recipe_; }
  [[nodiscard]] const Dependence& dependence() const { return dependence_; }
  /// Null for a stage that never runs.
  [[nodiscard]] const Module* module(std::size_t stage) const { return modules_[stage].get(); }
  [[nodiscard]] WorkspacePool& workspaces() const { return *workspaces_; }

  /// Throws what a launch would. Returns what the call's own grid says, if a stage takes that.
  std::optional<Launch> check(const Call& call) const;
  /// Checks the call and makes room for its workspaces. Returns their bytes.
  [[nodiscard]] std::size_t prepare(const Call& call) const;

  /// One list of writes for each stage.
  void write(const std::vector<std::vector<VariableWrite>>& variables) const;
  /// Replaces `latest`, if this has the variable and was launched later.
  void find_variable(const std::string& name, VariablePlace& latest) const;

 private:
  Device device_;
  Recipe recipe_;
  Dependence dependence_;
  WorkspacePool* workspaces_;
  std::vector<std::shared_ptr<Module>> modules_;
};

}  // namespace warptune
