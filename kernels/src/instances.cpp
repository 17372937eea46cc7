#include "instances.hpp"

#include <deque>
#include <mutex>
#include <shared_mutex>
#include <warptune/error.hpp>
#include <warptune/shipped.hpp>

namespace warptune {
namespace {

struct Instance {
  std::string name;
  Config defines;
  Kernel kernel;
};

struct Instances {
  std::shared_mutex mutex;
  std::deque<Instance> all;
  /// The newest first.
  std::deque<Bundle> bundles;

  [[nodiscard]] const Kernel* find(const char* name, const Config& defines) const {
    for (const Instance& each : all) {
      if (each.name == name && each.defines == defines) return &each.kernel;
    }
    return nullptr;
  }
};

Instances& the_instances() {
  static Instances& instances = *new Instances;
  return instances;
}

/// The typed functions leave out the defines that have the specs' values, and production has no specs to
/// read.
Config without_usual(const Config& defines) {
  const Config usual{{"TRANSPOSE_A", 0}, {"TRANSPOSE_B", 0},     {"TRANSPOSE_A_SCALES", 0},
                     {"CLUSTER", 1},     {"ACTIVATION", "none"}, {"DATA_TYPE", "float"}};
  Config rest;
  for (const auto& [name, value] : defines) {
    if (!usual.contains(name) || usual[name] != value) rest.set(name, value);
  }
  return rest;
}

Kernel make_kernel(const char* name, const Config& defines, const std::deque<Bundle>& bundles) {
  for (const Bundle& bundle : bundles) {
    for (const Bundle::Item& item : bundle.contents()) {
      if (item.name == name && without_usual(item.defines) == without_usual(defines))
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
  // Those that it replaces lose their names, but stay, since a call may be using one.
  for (Instance& each : instances.all) {
    for (const Bundle::Item& item : items) {
      if (item.name == each.name && without_usual(item.defines) == without_usual(each.defines))
        each.name.clear();
    }
  }
}

std::vector<Kernel> shipped_in_use() {
  Instances& instances = the_instances();
  const std::shared_lock lock(instances.mutex);
  std::vector<Kernel> kernels;
  for (const Instance& each : instances.all) {
    if (!each.name.empty()) kernels.push_back(each.kernel);
  }
  return kernels;
}

const Kernel& instance(const char* name, const Config& defines) {
  Instances& instances = the_instances();
  {
    const std::shared_lock lock(instances.mutex);
    if (const Kernel* known = instances.find(name, defines)) return *known;
  }
  const std::scoped_lock lock(instances.mutex);
  if (const Kernel* known = instances.find(name, defines)) return *known;
  return instances.all.emplace_back(Instance{name, defines, make_kernel(name, defines, instances.bundles)})
      .kernel;
}

void check_type(const char* name, dtype type, bool takes_floats) {
  if (type == dtype::bf16 || type == dtype::f16 || (takes_floats && type == dtype::f32)) return;
  throw ArgumentError(std::string(name) + ": takes " + (takes_floats ? "bf16, f16 or f32" : "bf16 or f16") +
                      " values, but was given " + std::string(to_string(type)));
}

const Kernel& typed_instance(const char* name, dtype type, bool takes_floats) {
  check_type(name, type, takes_floats);
  // Made once, since a Config allocates.
  static const auto* const defines = new std::array<Config, 3>{
      Config{{"TYPE", dtype::bf16}}, Config{{"TYPE", dtype::f16}}, Config{{"TYPE", dtype::f32}}};
  return instance(name, (*defines)[type == dtype::bf16 ? 0 : (type == dtype::f16 ? 1 : 2)]);
}

void require(bool holds, const char* name, const char* problem) {
  if (!holds) throw ArgumentError(std::string(name) + ": " + problem);
}

}  // namespace warptune
