#include "call/variable_settings.hpp"

#include <fmt/format.h>

#include <warptune/error.hpp>
#include <warptune/kernel.hpp>

#include "device/packing.hpp"
#include "system/suggest.hpp"

namespace warptune {
namespace {

std::string copy_of(const Memory& host) { return {static_cast<const char*>(host.data), host.bytes}; }

}  // namespace

void write_variables(Backend& backend, NativeStream stream, const Module& module,
                     const std::vector<VariableWrite>& writes) {
  for (const auto& [symbol, bytes] : writes) {
    if (void* address = module.variable(symbol)) backend.copy(stream, address, bytes.data(), bytes.size());
  }
  if (!writes.empty()) backend.synchronize(stream);
}

std::vector<VariableWrite> VariableSharing::add(const Binary& binary, const Module& module) {
  std::vector<VariableWrite> writes;
  for (const Variable& variable : binary.variables) {
    if (variable.address_symbol.empty()) continue;
    void*& address = addresses_[{variable.declaration.name, variable.declaration.size}];
    if (address == nullptr) address = module.variable(variable.symbol);
    writes.push_back({.symbol = variable.address_symbol,
                      .bytes = {reinterpret_cast<const char*>(&address), sizeof address}});
  }
  return writes;
}

void VariableSettings::Setting::apply(Kernel& kernel, const std::string& name) const {
  const auto held = std::as_bytes(std::span(bytes));
  if (is_array) {
    kernel.set_array(name, Memory(held).as(value.memory.type));
  } else {
    Argument own = value;
    if (own.kind == Argument::Kind::object) own.memory = held;
    kernel.set(name, own);
  }
}

void VariableSettings::set_value(const std::string& name, const Argument& value) {
  settings_[name] = {.value = value,
                     .bytes = value.kind == Argument::Kind::object ? copy_of(value.memory) : ""};
}

void VariableSettings::set_array(const std::string& name, const Memory& host_values) {
  if (host_values.location == Memory::Location::cuda || host_values.bytes == Memory::unknown_size)
    throw ArgumentError(name + ": an array is set from host memory of known size");
  settings_[name] = {.value = host_values, .bytes = copy_of(host_values), .is_array = true};
}

std::string VariableSettings::convert(const Setting& setting, const Parameter& variable,
                                      const std::string& kernel) {
  const PackSite site{.kernel = kernel};
  if (setting.is_array) {
    const dtype given = setting.value.memory.type;
    if (given != dtype::opaque && variable.scalar != dtype::opaque && given != variable.scalar) {
      refuse_argument(variable, site, fmt::format("cannot be set from {} values", cuda_name(given)));
    }
    if (setting.bytes.size() > variable.size) {
      refuse_argument(variable, site,
                      fmt::format("has {} bytes, but was given {}", variable.size, setting.bytes.size()));
    }
    return setting.bytes;
  }
  if (variable.kind == Parameter::Kind::pointer && !variable.target_is_const) {
    refuse_argument(variable, site,
                    "would let tuning write to your memory; make it a parameter, or a pointer to const");
  }
  Argument value = setting.value;
  if (value.kind == Argument::Kind::object) value.memory = std::as_bytes(std::span(setting.bytes));
  std::string bytes(variable.size, '\0');
  pack_argument(variable, value, reinterpret_cast<std::byte*>(bytes.data()), site);
  return bytes;
}

std::vector<std::vector<VariableWrite>> VariableSettings::resolve(const Variant& variant,
                                                                  const std::string& kernel,
                                                                  bool must_exist) const {
  std::vector<std::vector<VariableWrite>> writes(variant.binaries.size());
  for (const auto& [name, setting] : settings_) {
    std::vector<std::string> others;
    bool exists = false;
    for (std::size_t stage = 0; stage < writes.size(); ++stage) {
      if (!variant.binaries[stage]) continue;
      for (const Variable& variable : variant.binaries[stage]->variables) {
        others.push_back(variable.declaration.name);
        if (variable.declaration.name != name) continue;
        exists = true;
        std::string bytes = convert(setting, variable.declaration, kernel);
        if (!variable.symbol.empty())
          writes[stage].push_back({.symbol = variable.symbol, .bytes = std::move(bytes)});
      }
    }
    if (must_exist && !exists) {
      throw OptionError(fmt::format("{}: there is no __constant__ or __device__ variable '{}'{}", kernel,
                                    name, suggest(name, others)));
    }
  }
  return writes;
}

}  // namespace warptune
