// Kernel's functions that set and read its source's variables.

#include <fmt/format.h>

#include <warptune/error.hpp>

#include "kernel/state.hpp"
#include "system/suggest.hpp"

namespace warptune {
namespace {

HostArray read_variable(const VariablePlace& place) {
  const Parameter& declared = *place.declaration;
  HostArray array{.type = declared.scalar != dtype::opaque ? declared.scalar : dtype::u8,
                  .bytes = std::vector<std::byte>(declared.size)};
  const Parameter* element = &declared;
  for (; element->kind == Parameter::Kind::array; element = element->fields.data())
    array.shape.push_back(
        static_cast<std::int64_t>(element->size / std::max<std::size_t>(element->fields[0].size, 1)));
  if (element->kind != Parameter::Kind::scalar)
    array.shape.push_back(static_cast<std::int64_t>(element->size / size_of(array.type)));
  const Device device = place.device.value();  // NOLINT(bugprone-unchecked-optional-access)
  device.synchronize();
  const OwnedStream stream = device.create_stream();
  backend_of(device).copy(stream.native(), array.bytes.data(), place.address, declared.size);
  stream.synchronize();
  return array;
}

}  // namespace

void Kernel::State::change_variables(FunctionRef<void(VariableSettings&)> change) {
  const std::scoped_lock family(siblings.mutex);
  const auto changed = [&](State& state) {
    VariableSettings settings = state.core.variables.settings;
    change(settings);
    return settings;
  };
  for_each([&](State& state) {
    const std::scoped_lock lock(state.core.variables.mutex);
    const VariableSettings settings = changed(state);
    state.dispatchers.for_each([&](Backend*, const auto& each) { each->check_variables(settings); });
  });
  for_each([&](State& state) {
    const std::scoped_lock lock(state.core.variables.mutex);
    state.core.variables.settings = changed(state);
    state.dispatchers.for_each([](Backend*, const auto& each) { each->write_variables(); });
  });
}

VariablePlace Kernel::State::find_variable(const std::string& name) {
  VariablePlace latest;
  for_each([&](State& state) {
    const std::scoped_lock lock(state.core.variables.mutex);
    state.dispatchers.for_each([&](Backend*, const auto& each) { each->find_variable(name, latest); });
  });
  if (latest.device) return latest;
  throw OptionError(fmt::format("{}: no kernel that has been launched has a variable '{}'{}",
                                core.definition.label, name, suggest(name, latest.known_names)));
}

void Kernel::set_value(const std::string& variable, const Argument& value) {
  state_->change_variables([&](VariableSettings& settings) { settings.set_value(variable, value); });
}

void Kernel::set_array(const std::string& variable, const Memory& host_values) {
  state_->change_variables([&](VariableSettings& settings) { settings.set_array(variable, host_values); });
}

HostArray Kernel::get_array(const std::string& variable) const {
  return read_variable(state_->find_variable(variable));
}

HostArray Kernel::get_as(const std::string& variable, dtype type, std::size_t bytes, bool is_list) const {
  const VariablePlace place = state_->find_variable(variable);
  const Parameter& declared = *place.declaration;
  const bool fits = is_list ? declared.size % bytes == 0 : declared.size == bytes;
  if (fits && (type == dtype::opaque || declared.scalar == dtype::opaque || type == declared.scalar))
    return read_variable(place);
  throw ArgumentError(fmt::format(
      "{}: {} cannot be read as {}{}", state_->core.definition.label, declared.declaration(),
      is_list ? "a list of " : "",
      type != dtype::opaque ? std::string(cuda_name(type)) : fmt::format("a type of {} bytes", bytes)));
}

}  // namespace warptune
