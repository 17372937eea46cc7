#pragma once

#include <atomic>

#include "binary/build.hpp"
#include "variants/variants.hpp"

namespace warptune {

/// Compiles variants from the source, through the cache.
class CompiledVariants final : public Variants {
 public:
  /// `compiled` counts the configurations that needed the compiler.
  CompiledVariants(const Definition& definition, const ImplementationDefinition& implementation,
                   std::string arch, std::atomic<std::size_t>& compiled)
      : Variants(definition, implementation, std::move(arch)), compiled_(&compiled) {}

  [[nodiscard]] bool is_available(const Config& /*config*/) const override { return true; }

 private:
  void fill(Variant& variant) const override;

  std::atomic<std::size_t>* compiled_;
};

/// Compiles one stage, whatever its condition.
Build build_stage(const ImplementationDefinition& implementation, const Config& values,
                  CompileOptions options);

/// Whether some call could run this stage.
bool may_run(const StageDefinition& stage, const Config& values);

}  // namespace warptune
