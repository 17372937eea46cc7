// Kernel's functions that take a call.

#include <algorithm>
#include <warptune/error.hpp>

#include "call/complex_arguments.hpp"
#include "call/tensor_defines.hpp"
#include "kernel/state.hpp"

namespace warptune {
namespace {

const LoadedVariant& choose(const Routed& call, Request request, Result& result) {
  const Choice choice = call.dispatcher.chooser_for(call.flat).choose(call.flat, request, result);
  result.implementation = choice.loaded->recipe().implementation_name();
  result.config = choice.loaded->recipe().variant().config;
  result.origin = choice.origin;
  result.compiled = call.dispatcher.take_compiled_count();
  result.measured = choice.measured;
  return *choice.loaded;
}

}  // namespace

struct [[gnu::visibility("hidden")]] Plan::Launches {
  Kernel kernel;
  Config config;
  LaunchCache cache;
};

const TensorInterface& Kernel::State::interface_with(const Dispatcher& dispatcher) {
  return interfaces.find_or_add(&dispatcher, [&] {
    return TensorInterface(
        core.definition.options.tensors,
        Config(core.definition.options.defines).update(dispatcher.core().definition.options.defines),
        dispatcher.interface(), dispatcher.defaults());
  });
}

void Kernel::State::route(const Call& call, FunctionRef<void(const Routed&)> action, bool lacks_outputs) {
  const auto serve = [&](const Routed& routed) {
    with_declared_precision(routed.flat, routed.dispatcher.interface(), [&](const Call& flat) {
      action({.dispatcher = routed.dispatcher, .flat = flat, .tensors = routed.tensors});
    });
  };
  const Device device = call.stream.device();
  const Definition& definition = core.definition;
  const Config types = types_set_by(call, definition);
  if (!definition.options.tensors.empty()) {
    const Config changed = layouts_set_by(call, definition).update(types);
    // Any sibling's parameters tell how the call is meant, but a bundle may lack the one that a guess asks
    // for.
    if (lacks_outputs ||
        interface_with((definition.bundled ? *this : serving(changed)).on(device)).takes(call)) {
      Dispatcher& dispatcher = serving(changed).on(device);
      const TensorCall tensors(interface_with(dispatcher), call, lacks_outputs);
      serve({.dispatcher = dispatcher, .flat = tensors.flat(), .tensors = &tensors});
      return;
    }
  }
  Dispatcher& dispatcher = serving(types).on(device);
  const auto act = [&](const Call& whole) {
    serve({.dispatcher = dispatcher, .flat = whole, .tensors = nullptr});
  };
  dispatcher.defaults().are_needed(call) ? dispatcher.defaults().complete(call, act) : act(call);
}

void Kernel::State::resolve_and_launch(const Call& call, const Config* config, LaunchCache* cache) {
  route(call, [&](const Routed& routed) {
    const std::atomic<std::uint64_t>& version = routed.dispatcher.core().version;
    const std::uint64_t resolved_at = version;
    Chooser& chooser = routed.dispatcher.chooser_for(routed.flat, config);
    const Chooser::ToLaunch chosen = config != nullptr
                                         ? Chooser::ToLaunch{.loaded = &chooser.force(*config, routed.flat)}
                                         : chooser.choose_to_launch(routed.flat);
    const Resolution resolution{
        .given = call,
        .flat = routed.flat,
        .loaded = *chosen.loaded,
        .dependence = chosen.dependence ? *chosen.dependence : chosen.loaded->dependence(),
        .own_launch = chosen.loaded->recipe().given_launch(call),
        .tensors = routed.tensors,
        .misses = chosen.misses};
    (cache != nullptr ? *cache : launches)
        .resolve_and_launch(resolution, cache != nullptr && chosen.lasts ? &version : nullptr, resolved_at);
  });
}

void Kernel::operator()(const Call& call) const {
  State& state = *state_;
  if (!state.launches.try_launch(call)) [[unlikely]]
    state.resolve_and_launch(call, nullptr, &state.launches);
}

void Plan::operator()(const Call& call) const {
  if (!launches_) throw OptionError("only a Plan from Kernel::prepare can be launched");
  if (!launches_->cache.try_launch(call)) [[unlikely]]
    launches_->kernel.state_->resolve_and_launch(call, &launches_->config, &launches_->cache);
}

void Kernel::launch(const Config& config, const Call& call) const {
  state_->resolve_and_launch(call, &config, nullptr);
}

Result Kernel::tune(const Call& call) const {
  Result result;
  state_->route(call, [&](const Routed& routed) {
    choose(routed, routed.dispatcher.core().definition.bundled ? Request::launch : Request::tune, result)
        .check(routed.flat);
  });
  return result;
}

Plan Kernel::prepare(const Call& call) const {
  Plan plan;
  state_->route(call, [&](const Routed& routed) {
    plan.workspace_bytes = choose(routed, Request::launch, plan).prepare(routed.flat);
  });
  plan.launches_.reset(
      new Plan::Launches{*this, plan.config, LaunchCache(state_->core.definition.reads_shapes())});
  return plan;
}

std::vector<OutputShape> Kernel::outputs(const Call& call) const {
  std::vector<OutputShape> outputs;
  state_->route(
      call,
      [&](const Routed& routed) {
        if (routed.tensors != nullptr) outputs = routed.tensors->missing_outputs();
      },
      true);
  return outputs;
}

std::vector<std::string> Kernel::tensor_parameters(Device device) const {
  return state_->interface_with(state_->serving({}).on(device)).names();
}

Findings Kernel::carry_out(const Assignment& assignment, const Call& call) const {
  const Definition& definition = state_->core.definition;
  if (definition.bundled) throw OptionError(definition.label + ": a bundle has no source to tune");
  if (assignment.part >= assignment.parts || (assignment.parts > 1 && !assignment.findings.empty()))
    throw OptionError(definition.label +
                      ": an assignment has either a part below its number of parts, or findings");
  Findings findings;
  state_->route(call, [&](const Routed& routed) {
    findings = routed.dispatcher.chooser_for(routed.flat).carry_out(assignment, routed.flat);
    findings.compiled = routed.dispatcher.take_compiled_count();
  });
  return findings;
}

}  // namespace warptune
