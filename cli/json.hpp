#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <warptune/config.hpp>
#include <warptune/resources.hpp>

namespace cli {

using Json = nlohmann::ordered_json;

/// A compiler's message may quote a source that is not UTF-8.
inline std::string dump(const Json& document) {
  return document.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

inline Json to_json(const warptune::Config& config) {
  Json object = Json::object();
  for (const auto& [name, value] : config) {
    object[name] = value.is_text() ? Json(value.text()) : Json::parse(value.to_string(), nullptr, false);
    if (object[name].is_discarded()) object[name] = value.to_string();
  }
  return object;
}

inline Json with(Json object, const warptune::Resources& resources) {
  object.update({{"registers", resources.registers},
                 {"shared_bytes", resources.shared_bytes},
                 {"stack_bytes", resources.stack_bytes},
                 {"spill_bytes", resources.spill_bytes},
                 {"serialized_wgmma", resources.serialized_wgmma}});
  return object;
}

}  // namespace cli
