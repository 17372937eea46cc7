#pragma once

#include <memory>
#include <span>

#include "call/loaded_variant.hpp"
#include "system/growing_map.hpp"

namespace warptune {

/// One implementation's configurations on one device, compiled and loaded as they are asked for.
class LoadedVariants {
 public:
  LoadedVariants(SharedVariables& variables, const Recipe::Context& context, Device device,
                 Variants& variants, WorkspacePool& workspaces)
      : variables_(&variables),
        context_(context),
        device_(device),
        variants_(&variants),
        workspaces_(&workspaces) {}

  [[nodiscard]] Variants& variants() const { return *variants_; }
  [[nodiscard]] const LoadedVariant* find(const Config& config) const;
  /// Throws a CompileError if it does not compile.
  const LoadedVariant& get(const Config& config, std::span<const Hint> hints);

  /// What a variant needs written to its variables, for each stage.
  [[nodiscard]] std::vector<std::vector<VariableWrite>> writes_for(const Variant& variant) const;

  /// Adds the configurations that are loaded.
  void list(std::vector<ReadyVariant>& variants) const;

  /// With the variables' mutex held. The first throws if a setting does not fit a variant that is loaded.
  void check_variables(const VariableSettings& settings) const;
  void write_variables() const;
  void find_variable(const std::string& name, VariablePlace& latest) const;

 private:
  [[nodiscard]] std::vector<std::vector<VariableWrite>> resolve(const VariableSettings& settings,
                                                                const Variant& variant) const;

  SharedVariables* variables_;
  Recipe::Context context_;
  Device device_;
  Variants* variants_;
  WorkspacePool* workspaces_;
  GrowingMap<Config, std::unique_ptr<LoadedVariant>, ConfigHash> loaded_;
};

}  // namespace warptune
