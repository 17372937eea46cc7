#pragma once

#include <map>
#include <string>
#include <vector>
#include <warptune/argument.hpp>

#include "device/backend.hpp"
#include "system/mutex.hpp"
#include "variants/variants.hpp"

namespace warptune {

class Kernel;

/// Bytes for one of a module's variables.
struct VariableWrite {
  std::string symbol;
  std::string bytes;
};

/// Waits for the writes.
void write_variables(Backend& backend, NativeStream stream, const Module& module,
                     const std::vector<VariableWrite>& writes);

/// Has each stage use the `__device__` variables of the first stage that has them.
class VariableSharing {
 public:
  /// The writes that point the next stage there.
  [[nodiscard]] std::vector<VariableWrite> add(const Binary& binary, const Module& module);

 private:
  /// By name and size. One that is sized by the block differs between stages, and each then keeps its own.
  std::map<std::pair<std::string, std::size_t>, void*> addresses_;
};

/// The values that a Kernel's variables were set to. A variable's type is known only once a variant has
/// been compiled, so each value is kept as it was given.
class VariableSettings {
 public:
  struct Setting {
    Argument value;
    /// A copy of a struct or an array, which the argument only borrowed.
    std::string bytes;
    bool is_array = false;

    /// Gives another kernel's variable the same value.
    void apply(Kernel& kernel, const std::string& name) const;
  };

  void set_value(const std::string& name, const Argument& value);
  void set_array(const std::string& name, const Memory& host_values);

  /// The writes for each of a variant's stages. With `must_exist`, a name that no stage declares is an error.
  [[nodiscard]] std::vector<std::vector<VariableWrite>> resolve(const Variant& variant,
                                                                const std::string& kernel,
                                                                bool must_exist) const;

  [[nodiscard]] const std::map<std::string, Setting>& all() const { return settings_; }

 private:
  static std::string convert(const Setting& setting, const Parameter& variable, const std::string& kernel);

  std::map<std::string, Setting> settings_;
};

/// A Kernel's settings, which all its devices share.
struct SharedVariables {
  /// Also held while a variant is loaded, so that none misses a change.
  DataMutex mutex{};
  VariableSettings settings{};

  [[nodiscard]] VariableSettings copy() {
    const std::scoped_lock lock(mutex);
    return settings;
  }
};

}  // namespace warptune
