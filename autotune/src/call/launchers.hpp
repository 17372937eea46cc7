#pragma once

#include <memory>
#include <span>

#include "call/launcher.hpp"
#include "system/growing_map.hpp"
#include "trial/trial.hpp"
#include "tuning/kernel_core.hpp"

namespace warptune {

/// One implementation's configurations on one device, compiled and loaded as they are asked for.
class Launchers {
 public:
  Launchers(KernelCore& core, const Recipe::Context& context, Device device, Variants& variants,
            WorkspacePool& workspaces)
      : core_(&core), context_(context), device_(device), variants_(&variants), workspaces_(&workspaces) {}

  [[nodiscard]] Variants& variants() const { return *variants_; }
  [[nodiscard]] const Launcher* find(const Config& config) const;
  /// Throws a CompileError if it does not compile.
  const Launcher& get(const Config& config, std::span<const Hint> hints);

  [[nodiscard]] Trial make_trial(const std::shared_ptr<const Variant>& variant, const Call& call) const;

  /// Adds the configurations that are loaded.
  void list(std::vector<ReadyVariant>& variants) const;

  /// With the core's mutex held. The first throws if a setting does not fit a variant that is loaded.
  void check_variables(const VariableSettings& settings) const;
  void write_variables() const;

 private:
  [[nodiscard]] std::vector<std::vector<VariableWrite>> resolve(const VariableSettings& settings,
                                                                const Variant& variant) const;

  KernelCore* core_;
  Recipe::Context context_;
  Device device_;
  Variants* variants_;
  WorkspacePool* workspaces_;
  GrowingMap<Config, std::unique_ptr<Launcher>, ConfigHash> loaded_;
};

}  // namespace warptune
