#include "capture/recording.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <warptune/error.hpp>

#include "capture/headers.hpp"
#include "device/packing.hpp"
#include "options/identity.hpp"
#include "system/digest.hpp"
#include "system/log.hpp"
#include "trial/footprint.hpp"
#include "variants/interface.hpp"

namespace warptune {
namespace {

constexpr std::size_t most_recorded = 65'536;

/// A constraint that is a function sees only the configuration, so the list of those that pass it can replace
/// it.
Space without_functions(const ImplementationDefinition& implementation, const std::string& kernel) {
  const Space& given = implementation.space;
  if (std::ranges::none_of(given.constraints(),
                           [](const auto& each) { return static_cast<bool>(each.predicate); }))
    return given;
  const ValidSpace valid(implementation, {.kernel = kernel}, nullptr, {});
  std::vector<Config> configs;
  for (const Point& point : valid.list(most_recorded + 1)) configs.push_back(valid.config(point));
  if (configs.size() > most_recorded)
    throw OptionError(
        "a constraint is a function, and the space is too large to list; write it as an expression");
  Space space(configs);
  for (const Space::Constraint& constraint : given.constraints()) {
    if (!constraint.predicate) space.where(constraint.expression);
  }
  return space;
}

void keep_source(const Definition& definition, const Config& device, KernelRecord& record) {
  if (definition.bundled) throw OptionError("it ran from a bundle, which has no source");
  Options& options = record.options = definition.options;
  if (options.reference.source.is_generated())
    throw OptionError("its reference's source is a function, which a capture cannot keep");
  for (std::size_t index = 0; index < definition.implementations.size(); ++index) {
    const ImplementationDefinition& each = definition.implementations[index];
    if (each.source.is_generated()) record.generated[index] = {};
    if (const ExternalCompiler* compiler = each.source.external())
      record.generated[index] = {.is_external = true, .parameters = compiler->parameters};
    const bool is_listed = !options.implementations.empty();
    (is_listed ? options.implementations[index].source : record.source) =
        Source(first_text(definition, each, device), each.source.path());
    (is_listed ? options.implementations[index].space : options.space) = without_functions(each, record.name);
  }
  if (!options.implementations.empty()) options.space = {};
  if (options.reference.function || !options.reference.files.empty()) {
    warn(fmt::format(
        "{}: a capture cannot keep a reference that is {}, so its candidates will be checked by consensus",
        record.name, options.reference.function ? "a function" : "files"));
    options.reference = {};
  }
  if (std::exchange(options.compare, nullptr))
    warn(record.name + ": a capture cannot keep the function compare, so the tolerance will decide");
  if (std::exchange(options.search.custom, nullptr))
    warn(record.name + ": a capture cannot keep the custom search strategy, so it takes " +
         options.search.strategy);
  gather_headers(record);
}

ArgumentRecord record_argument(const Argument& argument) {
  ArgumentRecord record{.value = argument};
  record.value.details = nullptr;
  record.value.rank = -1;
  record.in_place = argument.kind == Argument::Kind::memory && argument.details != nullptr;
  record.has_reset = record.in_place && static_cast<const InPlace*>(argument.details)->reset;
  if (argument.kind == Argument::Kind::object)
    record.bytes.assign(static_cast<const char*>(argument.memory.data), argument.memory.bytes);
  if (argument.kind == Argument::Kind::tensor_map)
    record.map = std::make_shared<const TensorMap>(*static_cast<const TensorMap*>(argument.details));
  if (argument.kind == Argument::Kind::workspace)
    record.workspace = *static_cast<const Workspace*>(argument.details);
  return record;
}

}  // namespace

KernelRecord record_kernel(const Definition& definition, SharedVariables& variables, const std::string& name,
                           const Config& device) {
  KernelRecord record{.name = name};
  try {
    keep_source(definition, device, record);
    record.variables = variables.copy();
    for (const auto& [variable, setting] : record.variables.all()) {
      if (setting.value.kind == Argument::Kind::memory && !setting.is_array)
        throw OptionError("the variable " + variable + " is set to a pointer, which a capture cannot keep");
    }
  } catch (const std::exception& error) {
    record = {.name = name, .problem = error.what(), .options = {.defines = definition.options.defines}};
    if (!definition.bundled)
      warn(fmt::format("{}: only its shapes are captured, because {}", name, error.what()));
  }
  Digester subject;
  Digester version;
  subject.add(name).add(record.problem);
  for (const ImplementationDefinition& each : definition.implementations) {
    subject.add(identity_of(definition, each));
    if (record.problem.empty())
      version.add(identity_of(each.space, {})).add(first_text(definition, each, device));
  }
  for (const auto& header : record.headers) version.add(header.second);
  record.identity = subject.finish() + "-" + version.finish();
  return record;
}

void record_arguments(const Call& call, const Recipe::Context& context, const Extents& extents,
                      const ValidSpace& space, CallRecord& record) {
  const Footprint footprint = find_footprint(*context.interface, extents, call, "from a capture");
  if (call.grid) record.grids = ask_grids(call.grid, space, context, "a capture");
  for (const Argument& argument : call.arguments) {
    const bool is_tensor = context.interface->parameters[record.arguments.size()].is_tensor;
    record.arguments.push_back(record_argument(argument));
    if (is_tensor) record.arguments.back().layout = layout_of(argument);
  }
  for (const Hint& hint : call.hints) record.hints.emplace(hint.name, record_argument(hint.value));
  for (const Footprint::Region& region : footprint.regions)
    record.regions.push_back(
        {.name = region.name, .address = region.address, .bytes = region.bytes, .type = region.type});
}

void record_data(Stream stream, FunctionRef<bool(const RegionRecord&, std::uint64_t)> has_room_for,
                 CallRecord& record) {
  // Waiting for the stream would break a graph's capture.
  if (stream.is_capturing()) return;
  std::multimap<DataBudget::Rank, RegionRecord*> ranked;
  for (RegionRecord& region : record.regions) ranked.emplace(DataBudget::rank_of(region), &region);
  for (const auto& [rank, region] : ranked) {
    if (!has_room_for(*region, record.data_bytes().second)) return;
    const auto content = std::make_shared<std::string>(region->bytes, '\0');
    backend_of(stream.device())
        .copy(stream.native(), content->data(), reinterpret_cast<const void*>(region->address),
              region->bytes);
    stream.synchronize();
    region->content = content;
  }
}

}  // namespace warptune
