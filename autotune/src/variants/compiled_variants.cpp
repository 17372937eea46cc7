#include "variants/compiled_variants.hpp"

#include <algorithm>
#include <utility>

#include "expression/scope.hpp"
#include "system/digest.hpp"
#include "system/log.hpp"

namespace warptune {
namespace {

/// The source would see one value, and the block and the grid another.
std::string find_redefinition(const Binary& binary, const Config& tuned) {
  for (const auto& [name, value] : tuned) {
    if (binary.log.find("'" + name + "' macro redefined") == std::string::npos) continue;
    const std::string problem = "the source defines " + name +
                                " itself, which hides the tuned value; put that line under #ifndef " + name;
    warn_once(binary.signature.name + problem, binary.signature.name + ": " + problem);
    return problem;
  }
  return {};
}

}  // namespace

bool CompiledVariants::is_compiled(const Config& config) const {
  const Config values = complete(*implementation_, config, definition_->label);
  return std::ranges::all_of(implementation_->stages, [&](const StageDefinition& stage) {
    return !may_run(stage, values) ||
           build_stage(*implementation_, values, compile_options(*definition_, stage, values, arch_),
                       precompiled_of(*definition_, arch_, Precompiled::Use::never_compile))
               .error.empty();
  });
}

void CompiledVariants::fill(Variant& variant) const {
  const Precompiled precompiled = precompiled_of(*definition_, arch_, use_);
  bool compiled_now = false;
  Digester code;
  for (const StageDefinition& stage : implementation_->stages) {
    Build built;
    std::string plain_image;
    if (may_run(stage, variant.values)) {
      CompileOptions options = compile_options(*definition_, stage, variant.values, arch_);
      built = build_stage(*implementation_, variant.values, options, precompiled);
      // A profiler must see the same winner as production does.
      const bool has_lines =
          std::exchange(options.line_info, false) && built.error.empty() && !built.binary->is_external;
      options.keep.clear();
      const auto plain = has_lines
                             ? build_stage(*implementation_, variant.values, options, precompiled).binary
                             : built.binary;
      if (plain) plain_image = plain->code.empty() ? plain->image + plain->host_image : plain->code;
    }
    code.add(plain_image);
    if (variant.error.empty() && built.binary)
      variant.error = find_redefinition(*built.binary, variant.config);
    compiled_now |= built.compiled_now;
    if (variant.error.empty()) variant.error = std::move(built.error);
    variant.binaries.push_back(std::move(built.binary));
  }
  variant.code = code.finish();
  if (compiled_now) ++*compiled_;
}

Precompiled precompiled_of(const Definition& definition, const std::string& arch, Precompiled::Use use) {
  const std::filesystem::path& folder = definition.options.pretuned;
  return {.folder = folder.empty() ? folder : folder / arch, .use = use};
}

Build build_stage(const ImplementationDefinition& implementation, const Config& values,
                  CompileOptions options, const Precompiled& precompiled) {
  const Source& source = implementation.source;
  if (const ExternalCompiler* compiler = source.external()) {
    // Only that compiler knows what its own cache holds.
    if (precompiled.use == Precompiled::Use::never_compile)
      return {.binary = nullptr, .error = "it has not been compiled"};
    return build_external(*compiler, values, options.arch);
  }
  return build(source.is_generated() ? Source(source.text(values)) : source, std::move(options), precompiled);
}

bool may_run(const StageDefinition& stage, const Config& values) {
  return Scope{.kernel = stage.kernel, .constants = &values}.may_hold(stage.when);
}

}  // namespace warptune
