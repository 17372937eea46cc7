#pragma once

// What bundles and captures both hold. Fields go by name, so one may be added but never renamed.

#include <nlohmann/json_fwd.hpp>
#include <warptune/options.hpp>

#include "call/variable_settings.hpp"

namespace warptune {

void to_json(nlohmann::json& out, const Value& value);
void from_json(const nlohmann::json& in, Value& value);
void to_json(nlohmann::json& out, const Config& config);
void from_json(const nlohmann::json& in, Config& config);
void to_json(nlohmann::json& out, const Expression& expression);
void from_json(const nlohmann::json& in, Expression& expression);
void to_json(nlohmann::json& out, const TensorMap& value);
void from_json(const nlohmann::json& in, TensorMap& value);
void to_json(nlohmann::json& out, const Workspace& value);
void from_json(const nlohmann::json& in, Workspace& value);
void to_json(nlohmann::json& out, const VariableSettings& settings);
void from_json(const nlohmann::json& in, VariableSettings& settings);
/// Those that launching reads.
void to_json(nlohmann::json& out, const Options& value);
void from_json(const nlohmann::json& in, Options& value);

dtype read_dtype(const nlohmann::json& in);

}  // namespace warptune
