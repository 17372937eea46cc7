#pragma once

#include <atomic>

#include "binary/build.hpp"
#include "variants/variants.hpp"

namespace warptune {

/// Compiles variants from the source, through the precompiled binaries and the cache.
class CompiledVariants final : public Variants {
 public:
  /// `compiled` counts the configurations that needed the compiler.
  CompiledVariants(const Definition& definition, const ImplementationDefinition& implementation,
                   std::string arch, std::atomic<std::size_t>& compiled,
                   Precompiled::Use use = Precompiled::Use::read)
      : Variants(definition, implementation, std::move(arch)), compiled_(&compiled), use_(use) {}

  [[nodiscard]] bool is_available(const Config& /*config*/) const override { return true; }
  [[nodiscard]] bool is_compiled(const Config& config) const override;

 private:
  void fill(Variant& variant) const override;

  std::atomic<std::size_t>* compiled_;
  Precompiled::Use use_;
};

/// They lie beside the kernel's pretuned times.
Precompiled precompiled_of(const Definition& definition, const std::string& arch, Precompiled::Use use);

/// Compiles one stage, whatever its condition.
Build build_stage(const ImplementationDefinition& implementation, const Config& values,
                  CompileOptions options, const Precompiled& precompiled = {});

/// Whether some call could run this stage.
bool may_run(const StageDefinition& stage, const Config& values);

}  // namespace warptune
