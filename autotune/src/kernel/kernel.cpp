#include <warptune/error.hpp>
#include <warptune/kernel.hpp>
#include <warptune/spec.hpp>

#include "bundle/exporter.hpp"
#include "kernel/dispatcher.hpp"
#include "system/files.hpp"
#include "system/interrupt.hpp"
#include "tuning/background.hpp"
#include "variants/compiled_variants.hpp"
#include "variants/interface.hpp"

namespace warptune {

struct [[gnu::visibility("hidden")]] Kernel::State {
  /// Most programs use one device.
  std::atomic<Dispatcher*> first = nullptr;
  /// The first that served all calls on its device.
  std::atomic<Chooser*> usual_chooser = nullptr;
  KernelCore core;
  GrowingMap<Backend*, std::unique_ptr<Dispatcher>> dispatchers{};

  ~State() { cancel_background(&core); }

  Dispatcher& on(Device device) {
    Dispatcher* usual = first.load(std::memory_order_acquire);
    return usual != nullptr && usual->device() == device ? *usual : find(device);
  }

  [[gnu::noinline]] Dispatcher& find(Device device) {
    Dispatcher& found = *dispatchers.find_or_add(&backend_of(device),
                                                 [&] { return std::make_unique<Dispatcher>(core, device); });
    if (first.load(std::memory_order_relaxed) == nullptr) first = &found;
    return found;
  }

  /// Calls `action` with the call's dispatcher, and with defaults for the arguments that the call leaves out.
  template <class Action>
  void dispatch(const Call& call, Action action) {
    Dispatcher& dispatcher = on(call.stream.device());
    if (dispatcher.defaults().are_needed(call)) [[unlikely]] {
      dispatcher.defaults().complete(call, [&](const Call& whole) { action(dispatcher, whole); });
    } else {
      action(dispatcher, call);
    }
  }

  [[gnu::noinline]] void dispatch_and_launch(const Call& call) {
    dispatch(call, [this](Dispatcher& dispatcher, const Call& whole) {
      Chooser& chooser = dispatcher.chooser_for(whole);
      if (usual_chooser.load(std::memory_order_relaxed) == nullptr && dispatcher.only_chooser() != nullptr)
        usual_chooser = &chooser;
      chooser.launch(whole);
    });
  }

  static const Launcher& choose(Dispatcher& dispatcher, const Call& call, Request request, Result& result) {
    const Choice choice = dispatcher.chooser_for(call).choose(call, request, result);
    result.implementation = choice.launcher->recipe().implementation_name();
    result.config = choice.launcher->recipe().variant().config;
    result.origin = choice.origin;
    result.compiled = dispatcher.take_compiled_count();
    result.measured = choice.measured;
    return *choice.launcher;
  }

  /// With the results' mutex held.
  [[nodiscard]] Table table(bool given_too) const {
    if (core.definition.bundled) return core.definition.bundled->table();
    Table all = core.results.table(given_too);
    dispatchers.for_each([&](Backend*, const auto& each) { each->list_overflow(all); });
    return all;
  }

  /// Leaves the settings as they were if a loaded variant refuses the new ones.
  void change_variables(FunctionRef<void(VariableSettings&)> change) {
    const std::scoped_lock lock(core.variables.mutex);
    VariableSettings changed = core.variables.settings;
    change(changed);
    dispatchers.for_each([&](Backend*, const auto& each) { each->check_variables(changed); });
    core.variables.settings = std::move(changed);
    dispatchers.for_each([](Backend*, const auto& each) { each->write_variables(); });
  }
};

void set_interrupt_check(void (*check)()) { install_interrupt_check(check); }

Kernel::Kernel(const Source& source, Options options)
    : state_(new State{.core = {.definition = Definition(source, std::move(options))}}) {}

Kernel Kernel::load(const std::filesystem::path& path, const std::string& name, const Config& defines) {
  std::string bytes = read_file(path, bundle_format.largest);
  if (bundle_format.matches(bytes) || path.extension() == ".wtb")
    return load(Bundle(std::move(bytes), path), name, defines);
  if (path.extension() == ".cu")
    throw FileError(path.string() + " is a source, not a bundle or a spec; make a Kernel from it instead");
  Spec spec = Spec::load(path).define(defines);
  if (!name.empty()) spec.options.name = name;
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
  return Kernel(state);
}

KernelCore& detail::KernelAccess::core_of(const Kernel& kernel) { return kernel.state_->core; }

void Kernel::operator()(const Call& call) const {
  Chooser* usual = state_->usual_chooser.load(std::memory_order_acquire);
  if (usual != nullptr && usual->fits(call)) [[likely]] {
    usual->launch(call);
  } else {
    state_->dispatch_and_launch(call);
  }
}

Result Kernel::tune(const Call& call) const {
  Result result;
  state_->dispatch(call, [&](Dispatcher& dispatcher, const Call& whole) {
    State::choose(dispatcher, whole, state_->core.definition.bundled ? Request::launch : Request::tune,
                  result)
        .check(whole);
  });
  return result;
}

Plan Kernel::prepare(const Call& call) const {
  Plan plan;
  state_->dispatch(call, [&](Dispatcher& dispatcher, const Call& whole) {
    plan.workspace_bytes = State::choose(dispatcher, whole, Request::launch, plan).prepare(whole);
  });
  return plan;
}

void Kernel::launch(const Config& config, const Call& call) const {
  state_->dispatch(call, [&](Dispatcher& dispatcher, const Call& whole) {
    dispatcher.chooser_for(whole).force(config, whole).launch(whole);
  });
}

Findings Kernel::carry_out(const Assignment& assignment, const Call& call) const {
  const Definition& definition = state_->core.definition;
  if (definition.bundled) throw OptionError(definition.label + ": a bundle has no source to tune");
  if (assignment.part >= assignment.parts || (assignment.parts > 1 && !assignment.findings.empty()))
    throw OptionError(definition.label +
                      ": an assignment has either a part below its number of parts, or findings");
  Findings findings;
  state_->dispatch(call, [&](Dispatcher& dispatcher, const Call& whole) {
    findings = dispatcher.chooser_for(whole).carry_out(assignment, whole);
    findings.compiled = dispatcher.take_compiled_count();
  });
  return findings;
}

void Kernel::set_value(const std::string& variable, const Argument& value) {
  state_->change_variables([&](VariableSettings& settings) { settings.set_value(variable, value); });
}

void Kernel::set_array(const std::string& variable, const Memory& host_values) {
  state_->change_variables([&](VariableSettings& settings) { settings.set_array(variable, host_values); });
}

Table Kernel::table() const {
  const std::scoped_lock lock(state_->core.results.mutex);
  return state_->table(false);
}

Bundle Kernel::bundle(const BundleOptions& options) const {
  KernelCore& core = state_->core;
  const Definition& definition = core.definition;
  if (!(options.max_loss >= 0 && options.max_loss < 1))
    throw OptionError(definition.label + ": max_loss is a share from 0 up to 1, such as 0.05");
  BundledKernel kernel;
  kernel.variables = core.variables.copy();
  std::unique_lock lock(core.results.mutex);
  Table table;
  if (definition.bundled) {
    if (options.max_loss > 0 || !options.archs.empty())
      throw OptionError(definition.label + ": a bundle has no source, so it can only be bundled as it is");
    static_cast<Prebuilt&>(kernel) = *definition.bundled;
  } else {
    table = state_->table(true);
    state_->dispatchers.for_each([&](Backend*, const auto& each) {
      kernel.interface = each->interface();
      each->list_loaded(kernel.variants);
    });
  }
  lock.unlock();
  if (!definition.bundled) export_kernel(definition, table, options, kernel);
  kernel.arguments = options.arguments;
  kernel.shapes = options.shapes;
  settle(kernel, definition);
  kernel.options.on_miss = core.on_miss;
  return {encode_bundle({std::move(kernel)}), "bundle"};
}

Misses Kernel::misses() const {
  Misses misses;
  state_->dispatchers.for_each([&](Backend*, const auto& each) { each->list_misses(misses); });
  std::ranges::stable_sort(misses.keys, std::greater(), &Misses::OfKey::calls);
  return misses;
}

void Kernel::on_miss(OnMiss policy) {
  const std::scoped_lock lock(state_->core.results.mutex);
  state_->core.on_miss = policy;
  state_->dispatchers.for_each([](Backend*, const auto& each) { each->forget_winners(); });
}

void Kernel::use(const Table& table) {
  const std::scoped_lock lock(state_->core.results.mutex);
  state_->core.results.give(table.entries(), Shelf::table);
  state_->dispatchers.for_each([](Backend*, const auto& each) { each->forget_winners(); });
}

void Kernel::on_progress(std::function<void(const Progress&)> callback) {
  const std::scoped_lock lock(state_->core.results.mutex);
  // The old one is destroyed after the lock is released, since that may call Python.
  state_->core.on_progress.swap(callback);
}

Signature Kernel::signature(Device device) const { return state_->on(device).interface(); }

std::vector<Binary> Kernel::compile(const std::string& arch, const Config& config, bool keep_ir) const {
  const Definition& definition = state_->core.definition;
  if (definition.bundled) throw OptionError(definition.label + ": a bundle has no source to compile");
  const Config device = arch_values(arch);
  for (const ImplementationDefinition& implementation : definition.implementations) {
    if (!Scope{.kernel = definition.label, .constants = &implementation.defines, .device = &device}.may_hold(
            implementation.when))
      continue;
    const Config tuned = first_configs(definition, implementation, device, 1).front().update(config);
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
