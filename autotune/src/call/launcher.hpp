#pragma once

#include <memory>
#include <vector>

#include "call/quick_launch.hpp"
#include "call/recipe.hpp"
#include "call/variable_settings.hpp"
#include "call/workspace_pool.hpp"
#include "device/backend.hpp"

namespace warptune {

/// A variant that is loaded to launch for callers.
class Launcher {
 public:
  Launcher(Device device, Recipe recipe, WorkspacePool& workspaces);
  Launcher(const Launcher&) = delete;
  Launcher& operator=(const Launcher&) = delete;

  [[nodiscard]] const Recipe& recipe() const { return recipe_; }

  [[nodiscard]] const QuickLaunch* quick() const { return quick_ ? &*quick_ : nullptr; }

  /// Every stage is checked before the first is launched. Allocates nothing, unless a workspace has to grow.
  void launch(const Call& call) const {
    if (!quick_ || !quick_->try_launch(call)) launch_stages(call);
  }
  /// Throws what `launch` would.
  void check(const Call& call) const;
  /// Checks the call and makes room for its workspaces. Returns their bytes.
  [[nodiscard]] std::size_t prepare(const Call& call) const;

  /// One list of writes for each stage.
  void write(const std::vector<std::vector<VariableWrite>>& variables) const;

 private:
  void launch_stages(const Call& call) const;
  void run_stage(std::size_t stage, const Call& call, const std::optional<Launch>& given,
                 const WorkspaceNeeds& workspaces, bool only_check) const;

  std::optional<QuickLaunch> quick_;
  Device device_;
  Recipe recipe_;
  WorkspacePool* workspaces_;
  /// Null for a stage that never runs.
  std::vector<std::shared_ptr<Module>> modules_;
};

}  // namespace warptune
