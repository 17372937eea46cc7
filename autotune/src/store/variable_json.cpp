#include "store/variable_json.hpp"

#include <nlohmann/json.hpp>
#include <warptune/error.hpp>

#include "options/option_json.hpp"

namespace warptune {

using nlohmann::json;

void to_json(json& out, const VariableSettings& settings) {
  out = json::object();
  for (const auto& [name, setting] : settings.all()) {
    const Argument& value = setting.value;
    if (value.kind == Argument::Kind::memory && !setting.is_array) {
      throw OptionError("the variable " + name + " is set to a pointer, which no file can hold");
    }
    const char* kind = value.kind == Argument::Kind::scalar ? "scalar" : "struct";
    out[name] = {{"kind", setting.is_array ? "array" : kind},
                 {"type", setting.is_array ? value.memory.type : value.type},
                 {"bits", value.bits},
                 {"bytes", setting.bytes}};
  }
}
void from_json(const json& in, VariableSettings& settings) {
  for (const auto& [name, setting] : in.items()) {
    const auto bytes = std::as_bytes(std::span(setting.at("bytes").get_ref<const std::string&>()));
    Argument scalar;
    scalar.type = read_dtype(setting.at("type"));
    scalar.bits = setting.at("bits");
    if (setting.at("kind") == "array") {
      settings.set_array(name, Memory(bytes).as(scalar.type));
    } else {
      Argument object = Argument::object(bytes);
      object.type = scalar.type;
      settings.set_value(name, setting.at("kind") == "scalar" ? scalar : object);
    }
  }
}

}  // namespace warptune
