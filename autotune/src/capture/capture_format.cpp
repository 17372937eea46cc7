// A capture's first part holds its kernels and calls. Sources, headers and buffers' contents have parts of
// their own.

#include <nlohmann/json.hpp>
#include <warptune/error.hpp>

#include "capture/records.hpp"
#include "options/option_json.hpp"

namespace warptune {

using nlohmann::json;

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Search, strategy, budget, seconds, seed)

namespace {

/// More than any GPU has.
constexpr std::uint64_t largest_region = std::uint64_t{1} << 40;

template <class Enum>
Enum read_enum(const json& in, Enum last) {
  if (!in.is_number_unsigned() || in > last) throw FileError("a kind is unknown");
  return in.get<Enum>();
}

json write_memory(const Memory& memory) {
  return {reinterpret_cast<std::uintptr_t>(memory.data),
          memory.bytes,
          memory.bytes_before,
          memory.element_bytes,
          memory.type,
          memory.read_only};
}
Memory read_memory(const json& in) {
  Memory memory;
  memory.data = reinterpret_cast<void*>(in.at(0).get<std::uintptr_t>());
  memory.bytes = in.at(1);
  memory.bytes_before = in.at(2);
  memory.element_bytes = in.at(3);
  memory.type = read_dtype(in.at(4));
  memory.read_only = in.at(5);
  return memory;
}

json write_argument(const ArgumentRecord& argument) {
  const Argument& value = argument.value;
  switch (value.kind) {
    case Argument::Kind::scalar: return {value.kind, value.type, value.bits, value.may_be_address};
    case Argument::Kind::memory: return {value.kind, write_memory(value.memory)};
    case Argument::Kind::object: return {value.kind, argument.bytes};
    case Argument::Kind::tensor_map:
      return {value.kind, write_memory(argument.map->memory.memory), *argument.map};
    default: return {value.kind, argument.workspace};
  }
}
ArgumentRecord read_argument(const json& in) {
  ArgumentRecord argument;
  Argument& value = argument.value;
  value.kind = read_enum(in.at(0), Argument::Kind::workspace);
  if (value.kind == Argument::Kind::scalar) {
    value.type = read_dtype(in.at(1));
    value.bits = in.at(2);
    value.may_be_address = in.at(3);
  }
  if (value.kind == Argument::Kind::memory) value.memory = read_memory(in.at(1));
  if (value.kind == Argument::Kind::object) in.at(1).get_to(argument.bytes);
  if (value.kind == Argument::Kind::workspace) in.at(1).get_to(argument.workspace);
  if (value.kind == Argument::Kind::tensor_map) {
    const auto map = std::make_shared<TensorMap>(in.at(2).get<TensorMap>());
    map->memory.memory = read_memory(in.at(1));
    argument.map = map;
  }
  return argument;
}

json write_grid(const Grid& grid) { return {grid.x, grid.y, grid.z}; }
Grid read_grid(const json& in) {
  return {in.at(0).get<std::int64_t>(), in.at(1).get<std::int64_t>(), in.at(2).get<std::int64_t>()};
}

json write_call(const CallRecord& call, ContainerWriter& writer) {
  json out{{"implementation", call.implementation},
           {"key", call.key},
           {"shape", call.shape},
           {"calls", call.calls},
           {"problem", call.problem},
           {"arguments", json::array()},
           {"hints", json::object()},
           {"regions", json::array()},
           {"grids", json::array()}};
  for (const ArgumentRecord& argument : call.arguments) out["arguments"].push_back(write_argument(argument));
  for (const auto& [name, hint] : call.hints) out["hints"][name] = write_argument(hint);
  for (const RegionRecord& region : call.regions) {
    out["regions"].push_back({region.name, region.address, region.bytes, region.type,
                              region.content ? json(writer.add(*region.content)) : json()});
  }
  for (const auto& [values, launch] : call.grids.answers) {
    out["grids"].push_back({values, write_grid(launch.grid), launch.shared_bytes, write_grid(launch.cluster),
                            launch.cooperative, launch.pdl});
  }
  return out;
}

json write_source(const Source& source, ContainerWriter& writer) {
  return source.empty() ? json() : json::array({source.path().string(), writer.add(source.text())});
}

json write_optional(const std::optional<double>& number) { return number ? json(*number) : json(); }
std::optional<double> read_optional(const json& in) {
  return in.is_null() ? std::nullopt : std::optional(in.get<double>());
}

json write_kernel(const KernelRecord& kernel, ContainerWriter& writer) {
  const Options& options = kernel.options;
  const Reference& reference = options.reference;
  json out{{"name", kernel.name},
           {"identity", kernel.identity},
           {"problem", kernel.problem},
           {"source", write_source(kernel.source, writer)},
           {"options", options},
           {"variables", kernel.variables},
           {"signature", options.signature},
           {"check", options.check},
           {"clear_l2", options.clear_l2},
           {"search", options.search},
           {"timeout", options.timeout},
           {"tolerance",
            {write_optional(options.tolerance.relative), write_optional(options.tolerance.absolute),
             options.tolerance.of_largest}},
           {"reference", json::array({reference.kernel, write_source(reference.source, writer),
                                      reference.grid, reference.advisory})},
           {"include_dirs", json::array()},
           {"sources", json::array()},
           {"headers", json::object()},
           {"calls", json::array()}};
  for (const auto& folder : options.include_dirs) out["include_dirs"].push_back(folder.string());
  for (const Implementation& each : options.implementations)
    out["sources"].push_back(write_source(each.source, writer));
  for (const auto& [path, text] : kernel.headers) out["headers"][path] = writer.add(text);
  for (const CallRecord& call : kernel.calls) out["calls"].push_back(write_call(call, writer));
  return out;
}

class Reader {
 public:
  explicit Reader(const Container& container) : container_(container) {}

  KernelRecord kernel(const json& in) {
    KernelRecord kernel{.name = in.at("name"),
                        .identity = in.at("identity"),
                        .problem = in.at("problem"),
                        .source = source(in.at("source"))};
    Options& options = in.at("options").get_to(kernel.options);
    in.at("variables").get_to(kernel.variables);
    in.at("signature").get_to(options.signature);
    in.at("check").get_to(options.check);
    in.at("clear_l2").get_to(options.clear_l2);
    in.at("search").get_to(options.search);
    in.at("timeout").get_to(options.timeout);
    const json& tolerance = in.at("tolerance");
    options.tolerance = {.relative = read_optional(tolerance.at(0)),
                         .absolute = read_optional(tolerance.at(1)),
                         .of_largest = tolerance.at(2)};
    const json& reference = in.at("reference");
    options.reference = Reference(source(reference.at(1)), reference.at(2).get<std::vector<Expression>>(),
                                  reference.at(0).get<std::string>());
    options.reference.advisory = reference.at(3);
    for (const json& folder : in.at("include_dirs"))
      options.include_dirs.emplace_back(folder.get<std::string>());
    for (std::size_t index = 0; index < options.implementations.size(); ++index)
      options.implementations[index].source = source(in.at("sources").at(index));
    for (const auto& header : in.at("headers").items())
      kernel.headers[header.key()] = container_.part(header.value());
    for (const json& each : in.at("calls")) kernel.calls.push_back(call(each));
    return kernel;
  }

 private:
  [[nodiscard]] Source source(const json& in) const {
    return in.is_null() ? Source()
                        : Source(std::string(container_.part(in.at(1))), in.at(0).get<std::string>());
  }

  RegionRecord region(const json& in) {
    RegionRecord region{
        .name = in.at(0), .address = in.at(1), .bytes = in.at(2), .type = read_dtype(in.at(3))};
    if (!in.at(4).is_null()) {
      auto& content = contents_[in.at(4)];
      if (!content) content = std::make_shared<const std::string>(container_.part(in.at(4)));
      region.content = content;
    }
    if (region.bytes > largest_region || (region.content && region.content->size() != region.bytes))
      throw FileError("the size of " + region.name + " is wrong");
    return region;
  }

  CallRecord call(const json& in) {
    CallRecord call{.implementation = in.at("implementation"),
                    .key = in.at("key").get<Config>(),
                    .shape = in.at("shape").get<Config>(),
                    .calls = in.at("calls"),
                    .problem = in.at("problem")};
    for (const json& each : in.at("arguments")) call.arguments.push_back(read_argument(each));
    for (const auto& hint : in.at("hints").items()) call.hints[hint.key()] = read_argument(hint.value());
    for (const json& each : in.at("regions")) call.regions.push_back(region(each));
    for (const json& each : in.at("grids")) {
      call.grids.answers[each.at(0).get<Config>()] = {.grid = read_grid(each.at(1)),
                                                      .shared_bytes = each.at(2),
                                                      .cluster = read_grid(each.at(3)),
                                                      .cooperative = each.at(4),
                                                      .pdl = each.at(5)};
    }
    return call;
  }

  const Container& container_;
  /// By part, since calls that had the same weights share them.
  std::map<std::size_t, std::shared_ptr<const std::string>> contents_;
};

}  // namespace

std::string encode_capture(const std::vector<KernelRecord>& kernels) {
  ContainerWriter writer;
  json list = json::array();
  for (const KernelRecord& kernel : kernels) list.push_back(write_kernel(kernel, writer));
  return writer.finish(capture_format, {{"kernels", std::move(list)}});
}

std::vector<KernelRecord> decode_capture(std::string bytes, const std::string& origin) {
  const Container container(std::make_shared<const std::string>(std::move(bytes)), capture_format, origin);
  std::vector<KernelRecord> kernels;
  container.unpack(0, [&](const json& root) {
    Reader reader(container);
    for (const json& each : root.at("kernels")) kernels.push_back(reader.kernel(each));
  });
  return kernels;
}

}  // namespace warptune
