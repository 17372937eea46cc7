#include "variants/compiled_variants.hpp"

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

void CompiledVariants::fill(Variant& variant) const {
  bool compiled_now = false;
  Digester code;
  for (const StageDefinition& stage : implementation_->stages) {
    Build built;
    std::string plain_image;
    if (may_run(stage, variant.values)) {
      CompileOptions options = compile_options(*definition_, stage, variant.values, arch_);
      built = build_stage(*implementation_, variant.values, options);
      // A profiler must see the same winner as production does.
      const bool has_lines = std::exchange(options.line_info, false) && built.error.empty();
      options.keep.clear();
      const auto plain =
          has_lines ? build_stage(*implementation_, variant.values, options).binary : built.binary;
      if (plain) plain_image = plain->image;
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

Build build_stage(const ImplementationDefinition& implementation, const Config& values,
                  CompileOptions options) {
  const Source& source = implementation.source;
  return build(source.is_generated() ? Source(source.text(values)) : source, std::move(options));
}

bool may_run(const StageDefinition& stage, const Config& values) {
  return Scope{.kernel = stage.kernel, .constants = &values}.may_hold(stage.when);
}

}  // namespace warptune
