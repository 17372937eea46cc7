#include <fmt/format.h>

#include <algorithm>
#include <warptune/error.hpp>
#include <warptune/spec.hpp>

#include "options/option_table.hpp"
#include "spec/complex_text.hpp"
#include "spec/kernel_source.hpp"
#include "spec/t1.hpp"
#include "spec/text.hpp"
#include "spec/toml_item.hpp"
#include "spec/toml_text.hpp"
#include "system/files.hpp"
#include "system/suggest.hpp"

namespace warptune {
namespace {

namespace fs = std::filesystem;
using Item = TomlItem;

void read(const Item& item, Source& source);
void read(const Item& item, TensorMap& map);
void read(const Item& item, TensorMap::Axes& axes);
void read(const Item& item, TensorSpecs& tensors);
void read(const Item& item, TensorSpec::Axis& axis);
void read(const Item& item, dtype& type);
void read(const Item& item, Workspace& workspace);
void read(const Item& item, Stage& stage);
void read(const Item& item, Implementation& implementation);
void read(const Item& item, Tolerance& tolerance);
void read(const Item& item, OnMiss& policy);
void read(const Item& item, Reference& reference);
void read(const Item& item, Search& search);
void read(const Item& item, Config& config) { config.update(item.as<Config>()); }

template <class T>
void read(const Item& item, T& value) {
  value = item.as<T>();
}
template <class T>
void read(const Item& item, std::optional<T>& value) {
  read(item, value.emplace());
}
template <class T>
void read(const Item& item, std::vector<T>& values) {
  values.clear();
  for (const Item& element : item.elements()) read(element, values.emplace_back());
}
template <class T>
void read(const Item& item, std::map<std::string, T>& values) {
  for (const Item& member : item.members()) read(member, values[member.name()]);
}

/// A table's fields. The names that are asked for are the known ones, and `finish` refuses any other.
class Fields {
 public:
  explicit Fields(const Item& table) : table_(table), members_(table.members()) {}

  const Item* find(const std::string& name) {
    known_.push_back(name);
    const auto found = std::ranges::find(members_, name, &Item::name);
    return found != members_.end() ? &*found : nullptr;
  }

  template <class T>
  Fields& take(const std::string& name, T& target) {
    if (const Item* item = find(name)) read(*item, target);
    return *this;
  }

  /// A space is written as three fields.
  Fields& take(const std::string& name, Space& space);
  /// No file can give a function.
  template <class Signature>
  Fields& take(const std::string& /*name*/, std::function<Signature>& /*target*/) {
    return *this;
  }

  template <class Owner>
  Fields& take_options(Owner& owner) {
    for_each_option<Owner>([&](const auto& row) { take(row.name, owner.*row.member); });
    return *this;
  }

  void finish(std::initializer_list<const char*> required = {}) const {
    for (const Item& member : members_) {
      if (std::ranges::count(known_, member.name()) == 0)
        member.fail("unknown field '" + member.name() + "'" + suggest(member.name(), known_));
    }
    for (const char* name : required) {
      if (std::ranges::count(members_, name, &Item::name) == 0)
        table_.fail(fmt::format("'{}' needs the field '{}'", table_.name(), name));
    }
  }

 private:
  Item table_;
  std::vector<Item> members_;
  std::vector<std::string> known_;
};

void read(const Item& item, Source& source) {
  const auto path = item.as<fs::path>();
  try {
    source = read_kernel_source(path);
  } catch (const FileError& error) {
    item.fail(error.what());
  }
}

void read(const Item& item, TensorMap::Axes& axes) {
  for (const Item& axis : item.elements()) item.attribute([&] { axes.push_back(axis.as<Expression>()); });
}

void read(const Item& item, dtype& type) {
  const std::optional<dtype> named = parse_dtype(item.as<std::string>());
  if (!named) item.fail("unknown type '" + item.as<std::string>() + "'; give one such as f32 or bf16");
  type = *named;
}

void read(const Item& item, TensorSpec::Axis& axis) {
  const std::string text = item.as<Value>().to_string();
  axis.is_starred = text.starts_with('*');
  axis.extent = axis.is_starred ? Expression(text.substr(1), item.origin()) : item.as<Expression>();
}

/// They replace those of a spec that this one extends, since their order counts.
void read(const Item& item, TensorSpecs& tensors) {
  tensors.clear();
  for (const Item& member : item.members())
    Fields(member).take_options(tensors.emplace_back(member.name(), TensorSpec()).second).finish({"shape"});
}

void read(const Item& item, TensorMap& map) {
  Fields fields(item);
  std::string fill = "zero";
  fields.take("memory", map.memory.name)
      .take("shape", map.shape)
      .take("strides", map.strides)
      .take("box", map.box);
  fields.take("swizzle", map.swizzle)
      .take("fill", fill)
      .take("type", map.type)
      .take("read_only", map.read_only);
  fields.finish({"memory"});
  if (fill != "zero" && fill != "nan") item.fail(R"(a tensor map's fill is "zero" or "nan")");
  map.fill = fill == "nan" ? TensorMap::Fill::nan : TensorMap::Fill::zero;
}

void read(const Item& item, Workspace& workspace) {
  Fields(item).take("bytes", workspace.bytes).take("zeroed", workspace.zeroed).finish({"bytes"});
}

void read(const Item& item, Tolerance& tolerance) {
  if (item.is_table()) {
    Fields(item).take_options(tolerance).finish();
  } else {
    read(item, tolerance.relative);
  }
}

void read(const Item& item, OnMiss& policy) {
  const std::vector<std::string> names(on_miss_names.begin(), on_miss_names.end());
  const auto name = item.as<std::string>();
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) item.fail("on_miss cannot be '" + name + "'" + suggest(name, names));
  policy = static_cast<OnMiss>(found - names.begin());
}

void read(const Item& item, Reference& reference) {
  if (!item.is_table()) {
    read(item, reference.kernel);
    return;
  }
  Fields fields(item);
  // An output may be named `source` too.
  const Item* source = fields.find("source");
  if (source == nullptr || text::lower(source->as<fs::path>().extension().string()) == ".npy") {
    read(item, reference.files);
    return;
  }
  read(*source, reference.source);
  fields.take("kernel", reference.kernel)
      .take("grid", reference.grid)
      .take("advisory", reference.advisory)
      .finish({"grid"});
}

void read(const Item& item, Search& search) { Fields(item).take_options(search).finish(); }

void read(const Item& item, Stage& stage) { Fields(item).take_options(stage).finish({"kernel"}); }

void read(const Item& item, Implementation& implementation) {
  Fields(item).take_options(implementation).finish();
}

Fields& Fields::take(const std::string& name, Space& space) {
  if (const Item* item = find("configs")) {
    std::vector<Config> configs;
    read(*item, configs);
    item->attribute([&] { space = Space(configs); });
  }
  if (const Item* item = find(name)) {
    for (const Item& axis : item->members()) {
      std::vector<Value> values;
      read(axis, values);
      axis.attribute([&] { space.tune(axis.name(), values); });
    }
  }
  std::vector<Expression> constraints;
  take("where", constraints);
  for (Expression& constraint : constraints) space.where(std::move(constraint));
  return *this;
}

/// Expressions have no complex numbers, so one is kept as text, which the workload reads.
Expression read_value(const Item& item) {
  const std::string written = item.as<Value>().to_string();
  return parse_complex(written) ? Expression("'" + written + "'", item.origin()) : item.as<Expression>();
}

void read_scalar(const Item& item, Spec& spec) {
  for (const char* part : {"", ".real", ".imag"}) spec.arguments.erase(item.name() + part);
  if (!item.is_list()) {
    spec.arguments[item.name()] = {.value = read_value(item), .origin = item.origin()};
    return;
  }
  const std::vector<Item> parts = item.elements();
  if (parts.size() != 2) item.fail("'" + item.name() + "' is a list, which must be [real, imaginary]");
  spec.arguments[item.name() + ".real"] = {.value = parts[0].as<Expression>(), .origin = item.origin()};
  spec.arguments[item.name() + ".imag"] = {.value = parts[1].as<Expression>(), .origin = item.origin()};
}

void read_argument(const Item& item, Spec& spec) {
  if (!item.is_table()) {
    read_scalar(item, spec);
    return;
  }
  ArgumentSpec argument{.origin = item.origin()};
  Fields fields(item);
  const Item* map = fields.find("tensor_map");
  const Item* workspace = fields.find("workspace");
  if (map != nullptr || workspace != nullptr) {
    if (item.members().size() != 1)
      item.fail("'" + item.name() + "' is a tensor map or a workspace, and can have no other field");
    if (map != nullptr) read(*map, spec.options.tensor_maps[item.name()]);
    if (workspace != nullptr) read(*workspace, spec.options.workspaces[item.name()]);
    return;
  }
  Expression fill;
  fields.take("size", argument.size);
  if (const Item* constant = fields.find("fill")) fill = read_value(*constant);
  fields.take("value", argument.value).take("range", argument.range);
  fields.take("file", argument.file).take("type", argument.type).finish();
  const std::array given{!fill.empty(), !argument.value.empty(), !argument.range.empty(),
                         !argument.file.empty()};
  if (std::ranges::count(given, true) > 1)
    item.fail("'" + item.name() + "' can have only one of fill, value, range and file");
  if (!argument.range.empty() && argument.range.size() != 2) item.fail("a range is [first, end]");
  if (!fill.empty()) argument.value = fill;
  spec.arguments[item.name()] = std::move(argument);
}

/// Such as M = "1..8192", or M = [1, 8192].
void read_range(const Item& item, std::vector<Range>& ranges) {
  std::string text;
  for (const Item& end : item.elements()) text += (text.empty() ? "" : "..") + end.as<Value>().to_string();
  const std::optional<Range> range = Range::parse(item.name(), text);
  if (!range) item.fail(item.name() + " needs a range of whole numbers from 1 up, such as [1, 8192]");
  std::erase_if(ranges, [&](const Range& each) { return each.name == range->name; });
  ranges.push_back(*range);
}

toml::table parse_toml(std::string_view bytes, const fs::path& path) {
  const std::string text = plain_toml_text(bytes, path);
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    const std::string_view cause = error.description();
    const bool is_escape = cause.find("escape sequence") != std::string_view::npos ||
                           cause.find("unicode scalar") != std::string_view::npos;
    throw FileError(fmt::format("{}:{}: {}{}", path.string(), error.source().begin.line, cause,
                                is_escape ? R"(; in a path, write / for \, or use single quotes)" : ""));
  }
}

/// Adds a file's fields to the spec, after those of the file that it extends.
void read_into(Spec& spec, std::string_view bytes, const fs::path& path, int depth) {
  const toml::table document = parse_toml(bytes, path);
  Fields fields(Item(document, "the spec", path));
  if (const Item* base = fields.find("extends")) {
    constexpr int deepest = 8;
    if (depth == deepest) base->fail("specs extend each other in a circle, or more than 8 deep");
    if (std::error_code ignored; !fs::is_regular_file(base->as<fs::path>(), ignored))
      base->fail("there is no spec " + base->as<fs::path>().string() + " to extend");
    read_into(spec, read_file(base->as<fs::path>(), largest_toml), base->as<fs::path>(), depth + 1);
  }
  fields.take_options(spec.options).take("kernel", spec.options.name);
  fields.take("shapes", spec.shapes).take("source", spec.source);
  const Item* arguments = fields.find("arguments");
  const Item* ranges = fields.find("ranges");
  fields.finish();
  for (const Item& range : ranges != nullptr ? ranges->members() : std::vector<Item>())
    read_range(range, spec.ranges);
  for (const Item& argument : arguments != nullptr ? arguments->members() : std::vector<Item>())
    read_argument(argument, spec);
}

Spec read_spec(std::string_view bytes, const fs::path& path, Source source) {
  Spec spec{.source = std::move(source)};
  read_into(spec, bytes, path, 0);
  if (spec.source.empty() && spec.options.implementations.empty()) {
    throw FileError(path.string() +
                    R"(: it names no source; add a line such as source = "kernel.cu" at the top)");
  }
  return spec;
}

}  // namespace

Spec Spec::load(const fs::path& path) {
  if (text::lower(path.extension().string()) == ".json") return load_t1_spec(path);
  return read_spec(read_file(path, largest_toml), path, {});
}

Spec Spec::parse(std::string_view text, const fs::path& folder, Source source) {
  return read_spec(text, folder / "the spec", std::move(source));
}

}  // namespace warptune
