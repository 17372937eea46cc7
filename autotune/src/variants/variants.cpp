#include "variants/variants.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include "expression/scope.hpp"
#include "system/digest.hpp"
#include "system/host_cpu.hpp"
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

std::size_t ConfigHash::operator()(const Config& config) const {
  std::size_t hash = 0;
  for (const auto& [name, value] : config) {
    const std::size_t of_value = value.is_text() ? std::hash<std::string_view>()(value.text())
                                                 : std::hash<double>()(value.as<double>());
    hash += std::hash<std::string>()(name) * (of_value | 1);
  }
  return hash;
}

Resources Variant::resources() const {
  Resources most;
  for (const auto& binary : binaries) {
    if (!binary) continue;
    for (const auto member :
         {&Resources::registers, &Resources::shared_bytes, &Resources::stack_bytes, &Resources::spill_bytes})
      most.*member = std::max(most.*member, binary->resources.*member);
    most.serialized_wgmma |= binary->resources.serialized_wgmma;
  }
  return most;
}

std::shared_ptr<const Variant> Variants::get(const Config& config) {
  std::unique_lock lock(mutex_);
  Slot& slot = slots_[config];
  lock.unlock();
  const std::scoped_lock compiling(slot.compiling);
  if (slot.variant) return slot.variant;

  auto variant = std::make_shared<Variant>();
  variant->config = config;
  variant->values = complete(*implementation_, config, definition_->label);
  if (definition_->bundled) {
    take_from_bundle(*definition_->bundled, *variant);
  } else {
    compile(*variant);
  }
  // A failure is not kept, so that mending a header mends the kernel. The cache spares a second compile.
  if (variant->error.empty()) slot.variant = variant;
  return variant;
}

bool Variants::was_asked_for(const Config& config) {
  const std::scoped_lock lock(mutex_);
  return slots_.contains(config);
}

bool Variants::is_available(const Config& config) const {
  return !definition_->bundled || find_in(*definition_->bundled, config) != nullptr;
}

const ReadyVariant* Variants::find_in(const Prebuilt& bundle, const Config& config) const {
  const auto found = std::ranges::find_if(bundle.variants, [&](const ReadyVariant& ready) {
    // Code for a newer processor than this one must not be found.
    return ready.implementation == implementation_->name && ready.arch == arch_ && ready.config == config &&
           (ready.cpu_level.empty() || cpu_level().starts_with(ready.cpu_level));
  });
  return found != bundle.variants.end() ? &*found : nullptr;
}

void Variants::take_from_bundle(const Prebuilt& bundle, Variant& variant) const {
  if (const ReadyVariant* ready = find_in(bundle, variant.config)) {
    variant.binaries = ready->binaries();
    variant.code = ready->code;
    if (variant.binaries.size() == implementation_->stages.size()) return;
  }
  variant.error = "the bundle has no binary of it for " + (arch_ == "cpu" ? "this CPU" : arch_);
  for (const auto& item : definition_->options.specialize) {
    if (const Value* value = variant.config.find(item.first))
      variant.error += ", with " + item.first + "=" + value->to_string();
  }
  variant.error += "; tune such a call, and export again";
}

void Variants::compile(Variant& variant) const {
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

ReadyVariant ready_variant(std::shared_ptr<const Variant> variant, const std::string& implementation,
                           const std::string& arch) {
  ReadyVariant ready{.implementation = implementation,
                     .arch = arch,
                     .config = variant->config,
                     .code = variant->code,
                     .cpu_level = arch == "cpu" ? cpu_level() : ""};
  ready.binaries = [kept = std::move(variant)] { return kept->binaries; };
  return ready;
}

Build build_stage(const ImplementationDefinition& implementation, const Config& values,
                  CompileOptions options) {
  const Source& source = implementation.source;
  return build(source.is_generated() ? Source(source.text(values)) : source, std::move(options));
}

bool may_run(const StageDefinition& stage, const Config& values) {
  return Scope{.kernel = stage.kernel, .constants = &values}.may_hold(stage.when);
}

std::string describe(const std::string& kernel, const Config& config) {
  return config.empty() ? kernel : kernel + " [" + config.to_string() + "]";
}

}  // namespace warptune
