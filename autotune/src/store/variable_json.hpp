// A kernel's variables, as bundles and captures hold them.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "call/variable_settings.hpp"

namespace warptune {

void to_json(nlohmann::json& out, const VariableSettings& settings);
void from_json(const nlohmann::json& in, VariableSettings& settings);

}  // namespace warptune
