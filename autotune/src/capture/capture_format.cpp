// A capture's first part holds its kernels and calls. Sources, headers and buffers' contents have parts of
// their own.

#include <algorithm>
#include <nlohmann/json.hpp>
#include <warptune/error.hpp>

#include "binary/binary_json.hpp"
#include "capture/records.hpp"
#include "options/option_json.hpp"
#include "store/variable_json.hpp"

namespace warptune {

using nlohmann::json;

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
    case Argument::Kind::memory:
      if (const std::optional<Layout>& layout = argument.layout)
        return {value.kind,        write_memory(value.memory),
                argument.in_place, argument.has_reset,
                layout->shape,     layout->strides};
      return {value.kind, write_memory(value.memory), argument.in_place, argument.has_reset};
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
  if (value.kind == Argument::Kind::memory && in.size() > 2) {
    argument.in_place = in.at(2);
    argument.has_reset = in.at(3);
  }
  if (value.kind == Argument::Kind::memory && in.size() > 4) {
    const Layout& layout = argument.layout.emplace(Layout{.shape = in.at(4), .strides = in.at(5)});
    // Throws unless it lies within the memory.
    static_cast<void>(Tensor(value.memory, layout.shape, layout.strides));
  }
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
  if (call.winner) out["winner"] = writer.add(Table({*call.winner}).to_json());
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

/// Writes the options that a capture keeps and a bundle does not.
class OptionWriter {
 public:
  explicit OptionWriter(ContainerWriter& writer) : writer_(&writer) {}

  template <class Owner>
  json options(const Owner& owner) {
    json out = json::object();
    for_each_option<Owner>([&]<class Row>(const Row& row) {
      if constexpr (Row::stored == Stored::captures) out[row.name] = write(owner.*row.member);
    });
    return out;
  }

  json write(const Source& source) {
    return source.empty() ? json() : json::array({source.path().string(), writer_->add(source.text())});
  }

 private:
  template <class T>
  json write(const T& value) {
    return value;
  }
  json write(const std::optional<double>& number) { return number ? json(*number) : json(); }
  json write(const Search& search) { return options(search); }
  json write(const Reference& reference) {
    return json::array({reference.kernel, write(reference.source), reference.grid, reference.advisory});
  }
  json write(const Tolerance& tolerance) {
    json out = json::array();
    for_each_option<Tolerance>([&](const auto& row) { out.push_back(write(tolerance.*row.member)); });
    return out;
  }

  ContainerWriter* writer_;
};

json write_generated(std::size_t index, const GeneratedRecord& generated, ContainerWriter& writer) {
  json results = json::object();
  for (const auto& [name, binary] : generated.results) {
    json described = generated.is_external ? json(*binary) : json::object();
    described.erase("image");
    results[name] = {writer.add(binary->image), writer.add_packed(described)};
  }
  return {{"implementation", index},
          {"is_external", generated.is_external},
          {"parameters", generated.parameters},
          {"results", results}};
}

json write_kernel(const KernelRecord& kernel, ContainerWriter& writer) {
  OptionWriter options(writer);
  json out = options.options(kernel.options);
  out.update({{"name", kernel.name},
              {"identity", kernel.identity},
              {"problem", kernel.problem},
              {"source", options.write(kernel.source)},
              {"options", kernel.options},
              {"variables", kernel.variables},
              {"headers", json::object()},
              {"calls", json::array()}});
  // Each option of the implementations is a list, such as "sources".
  for (const Implementation& each : kernel.options.implementations) {
    const json own = options.options(each);
    for (const auto& item : own.items()) out[item.key() + "s"].push_back(item.value());
  }
  for (const auto& [path, text] : kernel.headers) out["headers"][path] = writer.add(text);
  for (const auto& [index, generated] : kernel.generated)
    out["generated"].push_back(write_generated(index, generated, writer));
  for (const CallRecord& call : kernel.calls) out["calls"].push_back(write_call(call, writer));
  return out;
}

class CaptureReader {
 public:
  explicit CaptureReader(const Container& container) : container_(container) {}

  KernelRecord kernel(const json& in) {
    KernelRecord kernel{.name = in.at("name"), .identity = in.at("identity"), .problem = in.at("problem")};
    read(in.at("source"), kernel.source);
    in.at("options").get_to(kernel.options);
    in.at("variables").get_to(kernel.variables);
    read_options(in, kernel.options);
    for (std::size_t index = 0; index < kernel.options.implementations.size(); ++index) {
      for_each_option<Implementation>([&]<class Row>(const Row& row) {
        if constexpr (Row::stored == Stored::captures) {
          if (const auto list = in.find(row.name + std::string("s")); list != in.end())
            read(list->at(index), kernel.options.implementations[index].*row.member);
        }
      });
    }
    for (const auto& header : in.at("headers").items())
      kernel.headers[header.key()] = container_.part(header.value());
    for (const json& each : in.value("generated", json::array())) {
      const std::size_t index = each.at("implementation");
      if (index >= std::max<std::size_t>(kernel.options.implementations.size(), 1))
        throw FileError("generated code belongs to no implementation");
      kernel.generated[index] = generated(each);
    }
    for (const json& each : in.at("calls")) kernel.calls.push_back(call(each));
    return kernel;
  }

 private:
  /// One that is absent keeps its default.
  template <class Owner>
  void read_options(const json& in, Owner& owner) const {
    for_each_option<Owner>([&]<class Row>(const Row& row) {
      if constexpr (Row::stored == Stored::captures) {
        if (in.contains(row.name)) read(in.at(row.name), owner.*row.member);
      }
    });
  }

  template <class T>
  void read(const json& in, T& value) const {
    in.get_to(value);
  }
  void read(const json& in, std::optional<double>& number) const {
    if (!in.is_null()) number = in.get<double>();
  }
  void read(const json& in, Source& source) const {
    if (!in.is_null()) source = Source(std::string(container_.part(in.at(1))), in.at(0).get<std::string>());
  }
  void read(const json& in, Search& search) const { read_options(in, search); }
  void read(const json& in, Reference& reference) const {
    read(in.at(0), reference.kernel);
    read(in.at(1), reference.source);
    read(in.at(2), reference.grid);
    read(in.at(3), reference.advisory);
  }
  void read(const json& in, Tolerance& tolerance) const {
    std::size_t index = 0;
    for_each_option<Tolerance>([&](const auto& row) {
      if (index < in.size()) read(in.at(index++), tolerance.*row.member);
    });
  }

  [[nodiscard]] GeneratedRecord generated(const json& in) const {
    GeneratedRecord record{.is_external = in.at("is_external"), .parameters = in.at("parameters")};
    for (const auto& result : in.at("results").items()) {
      const auto binary = std::make_shared<Binary>();
      container_.unpack(result.value().at(1), [&](const json& described) { described.get_to(*binary); });
      binary->image = container_.part(result.value().at(0));
      record.results[result.key()] = binary;
    }
    return record;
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
    if (in.contains("winner"))
      call.winner = std::make_shared<const TableEntry>(
          Table::from_json(container_.part(in.at("winner"))).entries().at(0));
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
  // The first release would take a function's first text for all of it, and knows no assumptions.
  const bool is_later = std::ranges::any_of(kernels, [](const KernelRecord& each) {
    return !each.generated.empty() || !each.options.assume.empty();
  });
  return writer.finish(capture_format, {{"kernels", std::move(list)}}, is_later ? 2 : 1);
}

std::vector<KernelRecord> decode_capture(std::string bytes, const std::string& origin) {
  const Container container(std::make_shared<const std::string>(std::move(bytes)), capture_format, origin);
  std::vector<KernelRecord> kernels;
  container.unpack(0, [&](const json& root) {
    CaptureReader reader(container);
    for (const json& each : root.at("kernels")) kernels.push_back(reader.kernel(each));
  });
  return kernels;
}

}  // namespace warptune
