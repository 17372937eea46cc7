#include <warptune/error.hpp>
#include <warptune/kernel.hpp>
#include <warptune/spec.hpp>

#include "bundle/exporter.hpp"
#include "call/tensor_defines.hpp"
#include "kernel/state.hpp"
#include "system/files.hpp"
#include "system/interrupt.hpp"
#include "tuning/background.hpp"
#include "variants/compiled_variants.hpp"
#include "variants/interface.hpp"

namespace warptune {

Kernel::State::~State() { cancel_background(&core); }

Dispatcher& Kernel::State::on(Device device) {
  return *dispatchers.find_or_add(&backend_of(device),
                                  [&] { return std::make_unique<Dispatcher>(core, device); });
}

Kernel::State& Kernel::State::serving(const Config& changed) {
  if (changed.empty() && !siblings.serve_all) return *this;
  if (const Kernel* known = siblings.made.find(changed)) return *known->state_;
  const std::scoped_lock lock(siblings.mutex);
  return *siblings.made
              .find_or_add(changed,
                           [&] {
                             Kernel sibling = siblings.make(changed);
                             if (siblings.on_miss) sibling.on_miss(*siblings.on_miss);
                             if (!siblings.table.entries().empty()) sibling.use(siblings.table);
                             const VariableSettings variables = core.variables.copy();
                             for (const auto& [name, setting] : variables.all()) setting.apply(sibling, name);
                             std::unique_lock results(core.results.mutex);
                             const auto on_progress = core.on_progress;
                             results.unlock();
                             if (on_progress) sibling.on_progress(on_progress);
                             return sibling;
                           })
              .state_;
}

void Kernel::State::for_each(FunctionRef<void(State&)> visit) {
  std::vector<State*> all{this};
  siblings.made.for_each([&](const Config&, const Kernel& sibling) { all.push_back(sibling.state_.get()); });
  for (State* each : all) visit(*each);
}

void Kernel::State::wait_for_estimates() const {
  if (!core.definition.options.pretuned.empty()) wait_for_compiles(&core);
}

Table Kernel::State::table(bool given_too) const {
  if (core.definition.bundled) return core.definition.bundled->table();
  Table all = core.results.table(given_too);
  dispatchers.for_each([&](Backend*, const auto& each) { each->list_overflow(all); });
  return all;
}

void Kernel::State::change_choices(FunctionRef<void()> change) {
  const std::scoped_lock lock(core.results.mutex);
  change();
  dispatchers.for_each([](Backend*, const auto& each) { each->forget_winners(); });
}

void set_interrupt_check(void (*check)()) { install_interrupt_check(check); }

Kernel::Kernel(const Source& source, Options options)
    : state_(new State{.core = {.definition = Definition(source, std::move(options))}}) {
  if (tensors().empty()) return;
  state_->siblings.make = [source, &own = state_->core.definition.options](const Config& changed) {
    Spec spec{.source = source, .options = own};
    return spec.define(changed).kernel();
  };
}

Kernel Spec::kernel() const {
  Kernel made(source, options);
  made.state_->arguments = arguments;
  made.state_->ranges = ranges;
  for (const auto& [name, array] : variables) made.set_array(name, Memory(array.bytes).as(array.type));
  return made;
}

Kernel Kernel::load(const std::filesystem::path& path, const std::string& name, const Config& defines) {
  std::string bytes = read_file(path, bundle_format.largest);
  if (bundle_format.matches(bytes) || path.extension() == ".wtb")
    return load(Bundle(std::move(bytes), path), name, defines);
  if (path.extension() == ".cu")
    throw FileError(path.string() + " is a source, not a bundle or a spec; make a Kernel from it instead");
  Spec spec = Spec::load(path).define(defines);
  if (!name.empty()) (spec.options.launcher.empty() ? spec.options.name : spec.options.launcher) = name;
  return spec.kernel();
}

Kernel Kernel::load(std::span<const std::byte> bytes, const std::string& name, const Config& defines) {
  return load(Bundle::from_bytes(bytes), name, defines);
}

Kernel Kernel::load(const Bundle& bundle, const std::string& name, const Config& defines) {
  BundledKernel kernel = pick_from_bundle(
      std::make_shared<const Container>(bundle.bytes_, bundle_format, bundle.origin_, true), name, defines);
  const std::shared_ptr<State> state(
      new State{.core = {.definition = Definition({}, std::move(kernel.options),
                                                  std::move(static_cast<Prebuilt&>(kernel))),
                         .variables = {.settings = std::move(kernel.variables)}}});
  state->core.results.give(std::move(kernel.winners), Shelf::bundle);
  if (!state->core.definition.options.tensors.empty()) {
    state->siblings.make = [bundle, &own = state->core.definition](const Config& changed) {
      return load(bundle, own.label, Config(own.options.defines).update(changed));
    };
  }
  return Kernel(state);
}

KernelCore& detail::KernelAccess::core_of(const Kernel& kernel) { return kernel.state_->core; }

const TensorSpecs& Kernel::tensors() const { return state_->core.definition.options.tensors; }

const Config& Kernel::defines() const { return state_->core.definition.options.defines; }

Kernel Kernel::delegate(const Spec& spec, std::function<Kernel(const Config& defines)> find) {
  Kernel kernel = spec.kernel();
  kernel.state_->siblings.serve_all = true;
  kernel.state_->siblings.make = [find = std::move(find), own = kernel.defines()](const Config& changed) {
    return find(Config(own).update(changed));
  };
  return kernel;
}

Table Kernel::table() const {
  Table all;
  state_->for_each([&](State& state) {
    state.wait_for_estimates();
    const std::scoped_lock lock(state.core.results.mutex);
    Table own = state.table(false);
    if (all.entries().empty()) {
      all = std::move(own);
    } else {
      all.update(own);
    }
  });
  return all;
}

Bundle Kernel::bundle(const BundleOptions& options) const {
  // A table's winners may be for types that no call has had.
  const Config& own = defines();
  std::unique_lock lock(state_->siblings.mutex);
  const Table used = state_->siblings.table;
  lock.unlock();
  for (const TableEntry& entry :
       state_->core.definition.bundled ? std::span<const TableEntry>() : used.entries()) {
    Config changed;
    for (const auto& [name, value] : entry.defines) {
      if (is_set_by_tensors(state_->core.definition.options, name) && own[name] != value)
        changed.set(name, value);
    }
    state_->serving(changed);
  }
  std::vector<Bundle> bundles;
  std::exception_ptr first_refusal;
  state_->for_each([&](State& state) {
    try {
      bundles.push_back(state.bundle(options));
    } catch (const NothingToBundle&) {
      if (!first_refusal) first_refusal = std::current_exception();
    }
  });
  if (bundles.empty()) std::rethrow_exception(first_refusal);
  return bundles.size() == 1 ? bundles.front() : Bundle::join(bundles);
}

Bundle Kernel::State::bundle(const BundleOptions& options) {
  const Definition& definition = core.definition;
  if (!(options.max_loss >= 0 && options.max_loss < 1))
    throw OptionError(definition.label + ": max_loss is a share from 0 up to 1, such as 0.05");
  BundledKernel kernel;
  kernel.variables = core.variables.copy();
  wait_for_estimates();
  std::unique_lock lock(core.results.mutex);
  Table winners;
  if (definition.bundled) {
    if (options.max_loss > 0 || !options.archs.empty() || !options.configs.empty())
      throw OptionError(definition.label + ": a bundle has no source, so it can only be bundled as it is");
    static_cast<Prebuilt&>(kernel) = *definition.bundled;
  } else {
    winners = table(true);
    dispatchers.for_each([&](Backend*, const auto& each) {
      kernel.interface = each->interface();
      each->list_loaded(kernel.variants);
    });
  }
  lock.unlock();
  if (!definition.bundled) export_kernel(definition, winners, options, kernel);
  kernel.arguments = options.arguments;
  kernel.shapes = options.shapes;
  settle(kernel, definition);
  kernel.options.on_miss = core.own_on_miss;
  return {encode_bundle({std::move(kernel)}), "bundle"};
}

Misses Kernel::misses() const {
  Misses misses;
  state_->for_each([&](State& state) {
    state.dispatchers.for_each([&](Backend*, const auto& each) { each->list_misses(misses); });
  });
  std::ranges::stable_sort(misses.keys, std::greater(), &Misses::OfKey::calls);
  return misses;
}

void Kernel::on_miss(OnMiss policy) {
  const std::scoped_lock lock(state_->siblings.mutex);
  state_->siblings.on_miss = policy;
  state_->for_each([&](State& state) { state.change_choices([&] { state.core.own_on_miss = policy; }); });
}

void Kernel::use(const Table& table) {
  const std::scoped_lock lock(state_->siblings.mutex);
  if (state_->siblings.make) state_->siblings.table.update(table);
  state_->for_each([&](State& state) {
    state.change_choices([&] { state.core.results.give(table.entries(), Shelf::table); });
  });
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): the released signature
void Kernel::on_progress(std::function<void(const Progress&)> callback) {
  const std::scoped_lock family(state_->siblings.mutex);
  state_->for_each([&](State& state) {
    // The old one is destroyed after the lock is released, since that may call Python.
    auto other = callback;
    const std::scoped_lock lock(state.core.results.mutex);
    state.core.on_progress.swap(other);
  });
}

Signature Kernel::signature(Device device) const { return state_->serving({}).on(device).interface(); }

std::vector<Binary> Kernel::compile(const std::string& arch, const Config& config, bool keep_ir) const {
  const Definition& definition = state_->core.definition;
  if (definition.bundled) throw OptionError(definition.label + ": a bundle has no source to compile");
  const Config device = arch_values(arch);
  for (const ImplementationDefinition& implementation : definition.implementations) {
    if (!Scope{.kernel = definition.label, .constants = &implementation.defines, .device = &device}.may_hold(
            implementation.when))
      continue;
    const Config tuned = default_for(definition, implementation, device, config).update(config);
    const Config values = complete(implementation, tuned, definition.label);
    std::vector<Binary> binaries;
    for (const StageDefinition& stage : implementation.stages) {
      if (!may_run(stage, values)) continue;
      CompileOptions options = compile_options(definition, stage, values, arch);
      options.keep_ir = keep_ir;
      const Build built = build_stage(implementation, values, std::move(options));
      if (!built.error.empty())
        throw CompileError(tuned.empty() ? built.error
                                         : describe(definition.label, tuned) + ": " + built.error);
      binaries.push_back(*built.binary);
    }
    return binaries;
  }
  throw OptionError(definition.label + ": no implementation serves " + arch);
}

}  // namespace warptune
