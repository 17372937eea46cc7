#include "spec/workload_series.hpp"

#include <algorithm>

#include "spec/buffer_data.hpp"

namespace warptune::detail {
namespace {

/// Then a smaller buffer is the start of a larger one.
bool is_same_for_any_shape(const ArgumentSpec& argument) {
  const auto reads_only_index = [](const Expression& expression) {
    return std::ranges::all_of(expression.names(), [](const std::string& name) { return name == "i"; });
  };
  return argument.file.empty() && reads_only_index(argument.value) &&
         std::ranges::all_of(argument.range, reads_only_index);
}

/// Only what a workload reads, since it is copied for each shape.
Spec spec_for_data(const Options& options, std::map<std::string, ArgumentSpec> arguments) {
  for (const auto& [path, extent] : options.extents) {
    ArgumentSpec& argument = arguments[path];
    if (argument.size.empty() && argument.file.empty()) argument.size = {extent};
  }
  return {.source = {},
          .options = {.defines = options.defines, .tensors = options.tensors, .defaults = options.defaults},
          .arguments = std::move(arguments),
          .shapes = {}};
}

}  // namespace

WorkloadSeries::WorkloadSeries(const Options& options, std::map<std::string, ArgumentSpec> arguments,
                               Signature signature, Device device)
    : spec_(spec_for_data(options, std::move(arguments))),
      signature_(std::move(signature)),
      device_(device) {}

Memory WorkloadSeries::find_buffer(const ArgumentSpec& argument, const warptune::Parameter& pointer,
                                   const std::string& path, const Scope& scope, bool with_data) {
  const auto kept = kept_.find(path);
  if (argument.size.empty()) {
    if (kept != kept_.end()) return Memory(kept->second.memory).as(kept->second.type);
  } else {
    const auto [type, bytes] = measure_buffer(argument, pointer, path, scope);
    if (!with_data) return outline_of_buffer(device_, path, type, bytes);
    if (kept != kept_.end() && kept->second.memory.bytes() >= bytes && is_same_for_any_shape(argument)) {
      Memory start = Memory(kept->second.memory).as(kept->second.type);
      start.bytes = bytes;
      return start;
    }
  }
  kept_.erase(path);
  const HostArray data = make_buffer_data(argument, pointer, path, scope);
  const Kept& made =
      kept_.emplace(path, Kept{Allocation(device_, data.bytes.size(), 1, data.bytes.data()), data.type})
          .first->second;
  return Memory(made.memory).as(made.type);
}

}  // namespace warptune::detail
