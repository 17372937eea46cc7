#include "instances.hpp"

#include <algorithm>
#include <deque>
#include <mutex>
#include <warptune/error.hpp>
#include <warptune/library.hpp>
#include <warptune/shipped.hpp>

namespace warptune {
namespace {

struct Instances {
  std::mutex mutex;
  std::deque<std::unique_ptr<Instance>> all;
  /// The newest first.
  std::deque<Bundle> bundles;
};

Instances& the_instances() {
  static Instances& instances = *new Instances;
  return instances;
}

/// The typed functions leave out the defines that have the specs' values, and production has no specs to
/// read.
Config without_usual(const Config& defines) {
  const Config usual{
      {"TRANSPOSE_A", 0},     {"TRANSPOSE_B", 0},     {"TRANSPOSE_A_SCALES", 0}, {"CLUSTER", 1},
      {"ACTIVATION", "none"}, {"DATA_TYPE", "float"}, {"OUT_TYPE", "TYPE"},      {"GATED", 0},
      {"KV_TYPE", "TYPE"},    {"BIAS_TYPE", "float"}, {"INDEX", "int"},          {"A_SCALES", "block"},
      {"B_SCALES", "block"},  {"SCALE_TYPE", "TYPE"}, {"LOGIT_TYPE", "TYPE"},    {"WHOLE_ROWS", 0}};
  Config rest;
  for (const auto& [name, value] : defines) {
    if (!usual.contains(name) || usual[name] != value) rest.set(name, value);
  }
  return rest;
}

Kernel make_kernel(const std::string& name, const Config& defines, const std::deque<Bundle>& bundles) {
  for (const Bundle& bundle : bundles) {
    for (const Bundle::Item& item : bundle.contents()) {
      if (item.name == name && without_usual(item.defines) == defines)
        return Kernel::load(bundle, name, item.defines);
    }
  }
  return shipped(name).define(defines).kernel();
}

}  // namespace

void use_for_shipped(const Bundle& bundle) {
  const std::vector<Bundle::Item> items = bundle.contents();
  Instances& instances = the_instances();
  const std::scoped_lock lock(instances.mutex);
  instances.bundles.push_front(bundle);
  // Those that it replaces stay, since a call may be using one.
  for (const auto& each : instances.all) {
    for (const Bundle::Item& item : items) {
      if (item.name == each->name && without_usual(item.defines) == each->defines) each->is_replaced = true;
    }
  }
}

std::vector<Kernel> shipped_in_use() {
  Instances& instances = the_instances();
  const std::scoped_lock lock(instances.mutex);
  std::vector<Kernel> kernels;
  for (const auto& each : instances.all) {
    if (!each->is_replaced) kernels.push_back(each->kernel);
  }
  return kernels;
}

const Instance& instance(const std::string& name, const Config& defines) {
  const Config own = without_usual(defines);
  Instances& instances = the_instances();
  const std::scoped_lock lock(instances.mutex);
  for (const auto& each : instances.all) {
    if (!each->is_replaced && each->name == name && each->defines == own) return *each;
  }
  return *instances.all.emplace_back(
      new Instance{.kernel = make_kernel(name, own, instances.bundles), .name = name, .defines = own});
}

Kernel shipped_kernel(const std::string& name, const Config& defines) {
  const std::filesystem::path file = data_folder() / "kernels" / (name + ".toml");
  Spec spec = std::filesystem::exists(file) ? Spec::load(file) : shipped(name);
  return Kernel::delegate(spec.define(defines), [kernel = spec.options.name](const Config& all) {
    return instance(kernel, all).kernel;
  });
}

void set_expression(Config& defines, const char* name, const char* define, std::string expression,
                    const Memory& data) {
  require(expression.find("//") == std::string::npos, name,
          "an expression becomes one line, so write its comments as /* */");
  std::ranges::replace_if(expression, [](char letter) { return letter == '\n' || letter == '\r'; }, ' ');
  defines.set(define, expression);
  defines.set("DATA_TYPE", data.type == dtype::opaque ? Value("void") : Value(data.type));
}

void refuse(const char* name, const char* problem) {
  throw ArgumentError(std::string(name) + ": " + problem);
}

void refuse_type(const char* name, dtype type, bool takes_floats) {
  throw ArgumentError(std::string(name) + ": takes " + (takes_floats ? "bf16, f16 or f32" : "bf16 or f16") +
                      " values, but was given " + std::string(to_string(type)));
}

}  // namespace warptune
