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

  [[nodiscard]] const Kernel* find(const char* name, const Config& defines) const {
    for (const Instance& each : all) {
      if (each.name == name && each.defines == defines) return &each.kernel;
    }
    return nullptr;
  }
};

}  // namespace

const Kernel& instance(const char* name, const Config& defines) {
  static Instances& instances = *new Instances;
  {
    const std::shared_lock lock(instances.mutex);
    if (const Kernel* known = instances.find(name, defines)) return *known;
  }
  Kernel kernel = shipped(name).define(defines).kernel();
  const std::scoped_lock lock(instances.mutex);
  if (const Kernel* known = instances.find(name, defines)) return *known;
  return instances.all.emplace_back(Instance{name, defines, std::move(kernel)}).kernel;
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
