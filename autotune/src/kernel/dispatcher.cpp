#include "kernel/dispatcher.hpp"

#include <algorithm>
#include <warptune/error.hpp>

#include "device/packing.hpp"
#include "variants/bundled_variants.hpp"
#include "variants/compiled_variants.hpp"
#include "variants/interface.hpp"

namespace warptune {
namespace {

bool has_names_of(const Config& config, const ImplementationDefinition& implementation,
                  const Options& options) {
  const Config whole = with_neutral_values(config, implementation.space);
  const std::vector<std::string> tuned = implementation.space.names();
  const auto is_known = [&](const Config::Item& item) {
    return std::ranges::count(tuned, item.first) != 0 || options.specialize.contains(item.first) ||
           is_tunable_option(item.first);
  };
  return std::ranges::all_of(whole, is_known) &&
         std::ranges::all_of(tuned, [&](const std::string& name) { return whole.contains(name); });
}

DeviceInfo info_for(const Definition& definition, Device device) {
  DeviceInfo info = device.info();
  if (definition.bundled) info.arch = arch_served(*definition.bundled, target_of(device));
  return info;
}

}  // namespace

Dispatcher::Branch::Branch(Dispatcher& owner, const ImplementationDefinition& implementation)
    : context{.definition = &owner.core_->definition,
              .implementation = &implementation,
              .interface = &owner.interface_,
              .device = &owner.info_,
              .device_values = &owner.device_values_,
              .tensors = &owner.tensors_},
      variants(owner.make_variants(implementation)),
      loaded_variants(owner.core_->variables, context, owner.device_, *variants, owner.workspaces_),
      is_lacking(owner.info_.arch != owner.device_.info().arch && variants->is_empty()) {}

std::unique_ptr<Variants> Dispatcher::make_variants(const ImplementationDefinition& implementation) {
  const Definition& definition = core_->definition;
  const std::string& arch = info_.arch;
  if (definition.bundled)
    return std::make_unique<BundledVariants>(definition, implementation, arch, *definition.bundled);
  return std::make_unique<CompiledVariants>(definition, implementation, arch, compiled_);
}

Dispatcher::Dispatcher(KernelCore& core, Device device)
    : device_(device),
      info_(info_for(core.definition, device)),
      core_(&core),
      device_values_(device_values(info_)),
      workspaces_(device) {
  for (const ImplementationDefinition& implementation : core.definition.implementations) {
    branches_.push_back(std::make_unique<Branch>(*this, implementation));
  }
  interface_ = find_interface(core.definition, *branches_.back()->variants, info_.arch, device_values_);
  const Options& options = core.definition.options;
  tensors_ = lay_out(options.tensors, options.defines, interface_);
  defaults_ = Defaults(options.defaults, tensors_,
                       {.kernel = interface_.name,
                        .constants = &options.defines,
                        .parameters = interface_.parameters,
                        .device = &device_values_});
}

/// Not std::call_once, which in some C libraries hangs after an exception.
template <class Bind>
void Dispatcher::bind_once(std::atomic<bool>& done, Bind bind) {
  if (done.load(std::memory_order_acquire)) return;
  const std::scoped_lock lock(binding_);
  if (!done) bind();
  done = true;
}

Chooser& Dispatcher::chooser_for(const Call& call, const Config* config) {
  if (call.arguments.size() != interface_.parameters.size())
    refuse_count(interface_.name, interface_.parameters, call.arguments.size());
  if (branches_.size() == 1) config = nullptr;
  for (const auto& branch : branches_) {
    const ImplementationDefinition& implementation = *branch->context.implementation;
    if (config != nullptr && !has_names_of(*config, implementation, core_->definition.options)) continue;
    if (branch->is_lacking && branch != branches_.back()) continue;
    if (!implementation.when.empty()) {
      bind_once(branch->has_guard, [&] {
        branch->guard = std::make_unique<BoundExpression>(implementation.when, branch->context.scope(call));
      });
      if (!branch->guard->evaluate({.call = &call}).is_true()) continue;
    }
    bind_once(branch->has_chooser, [&] {
      branch->chooser = std::make_unique<Chooser>(*core_, branch->context, call, branch->loaded_variants);
    });
    return *branch->chooser;
  }
  // The one that serves the call can best say what the configuration lacks.
  if (config != nullptr) return chooser_for(call);
  std::string message =
      interface_.name + ": no implementation serves these arguments on " + device_.info().name;
  for (const ImplementationDefinition& each : core_->definition.implementations)
    message += "\n" + each.name + " needs " + each.when.text();
  throw ArgumentError(message);
}

void Dispatcher::check_variables(const VariableSettings& settings) const {
  for (const auto& branch : branches_) branch->loaded_variants.check_variables(settings);
}

void Dispatcher::write_variables() const {
  // Launches that are already enqueued must still see the old values.
  device_.synchronize();
  for (const auto& branch : branches_) branch->loaded_variants.write_variables();
}

void Dispatcher::find_variable(const std::string& name, VariablePlace& latest) const {
  for (const auto& branch : branches_) branch->loaded_variants.find_variable(name, latest);
}

void Dispatcher::list_loaded(std::vector<ReadyVariant>& variants) const {
  for (const auto& branch : branches_) branch->loaded_variants.list(variants);
}

void Dispatcher::list_overflow(Table& table) const {
  for (const auto& branch : branches_) {
    if (branch->has_chooser) branch->chooser->list_overflow(table);
  }
}

void Dispatcher::list_misses(Misses& misses) const {
  for (const auto& branch : branches_) {
    if (branch->has_chooser) branch->chooser->list_misses(device_.to_string(), misses);
  }
}

void Dispatcher::forget_winners() {
  for (const auto& branch : branches_) {
    if (branch->has_chooser) branch->chooser->forget();
  }
}

}  // namespace warptune
