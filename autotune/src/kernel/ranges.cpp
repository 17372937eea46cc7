// Kernel::tune_range.

#include <fmt/format.h>

#include <algorithm>
#include <warptune/error.hpp>

#include "call/tensor_defines.hpp"
#include "kernel/state.hpp"
#include "range/range_tuner.hpp"
#include "system/suggest.hpp"

namespace warptune {
namespace {

/// The names, beside its parameters, that every call gives a value.
std::vector<std::string> hinted_names(const Options& options) {
  std::vector<Expression> expressions = options.key;
  expressions.insert(expressions.end(), options.grid.begin(), options.grid.end());
  for (const auto& item : options.tensors) {
    for (const TensorSpec::Axis& axis : item.second.shape) expressions.push_back(axis.extent);
  }
  std::vector<std::string> names;
  for (const Expression& expression : expressions) {
    for (const std::string& name : expression.names()) {
      if (!options.defines.contains(name) && std::ranges::count(options.space.names(), name) == 0)
        names.push_back(name);
    }
  }
  return names;
}

void check_range_options(const RangeOptions& options, const Definition& definition,
                         const Signature& interface) {
  const auto refuse = [&](const std::string& problem) { throw OptionError(interface.name + ": " + problem); };
  const std::vector<Range>& ranges = options.ranges;
  if (ranges.empty() || ranges.size() > 2 || (ranges.size() == 2 && ranges[0].name == ranges[1].name))
    refuse("give one range, or two of different names");
  if (!definition.options.objective.empty())
    refuse("a range is tuned by time alone; leave out the objective, or tune single shapes");
  if (!(options.seconds >= 0)) refuse("seconds cannot be negative");
  std::vector<std::string> names = hinted_names(definition.options);
  for (const Range& range : ranges) {
    if (!Range::parse(range.name, range.text()))
      refuse(fmt::format("{} cannot range over {}; a range lies within 1..2^40", range.name, range.text()));
    const std::optional<Place> place = find_place(interface.parameters, range.name);
    if (place ? place->part->kind == Parameter::Kind::scalar : std::ranges::count(names, range.name) != 0)
      continue;
    for (const Parameter& parameter : interface.parameters) {
      if (parameter.kind == Parameter::Kind::scalar) names.push_back(parameter.name);
    }
    refuse(
        fmt::format("a call does not tell '{}'; range over a number that it passes, an axis of a tensor or a "
                    "name in the key{}",
                    range.name, suggest(range.name, names)));
  }
}

}  // namespace

RangeResult Kernel::tune_range(Device device, const RangeOptions& options) const {
  const Definition& own = state_->core.definition;
  Config changed;
  for (const auto& [name, value] : options.defines) {
    if (own.options.defines.contains(name) && own.options.defines[name] == value) continue;
    if (!is_set_by_tensors(own.options, name))
      throw OptionError(own.label + ": no tensor sets " + name + ", so make a kernel with that define");
    changed.set(name, value);
  }
  State& state = state_->serving(changed);
  const Definition& definition = state.core.definition;
  if (definition.bundled) throw OptionError(definition.label + ": a bundle has no source to tune");
  Dispatcher& dispatcher = state.on(device);
  const Signature& interface = dispatcher.interface();

  RangeOptions whole = options;
  if (whole.ranges.empty()) whole.ranges = state_->ranges;
  check_range_options(whole, definition, interface);
  whole.arguments.insert(state_->arguments.begin(), state_->arguments.end());
  detail::WorkloadSeries workloads(definition.options, whole.arguments, interface, device);
  Survey survey(definition.options, whole, workloads,
                [&](const Call& call) -> Workbench& { return dispatcher.chooser_for(call); });
  RangeResult result = tune_surveyed_range(survey, whole, interface.name);
  result.compiled = dispatcher.take_compiled_count();
  state.change_choices([&] {
    state.core.results.give(result.table.entries(), Shelf::cache);
    for (const TableEntry& entry : result.table.entries())
      state.core.results.use({.entry = entry, .is_settled = true});
  });
  return result;
}

}  // namespace warptune
