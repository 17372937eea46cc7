#pragma once

// What bundles and captures both hold. Fields go by name, so one may be added but never renamed.

#include <nlohmann/json_fwd.hpp>
#include <set>
#include <string>
#include <vector>
#include <warptune/options.hpp>

#include "options/option_table.hpp"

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
/// Those that a bundle keeps.
void to_json(nlohmann::json& out, const TensorSpec& tensor);
void from_json(const nlohmann::json& in, TensorSpec& tensor);
void to_json(nlohmann::json& out, const Stage& stage);
void from_json(const nlohmann::json& in, Stage& stage);
void to_json(nlohmann::json& out, const Implementation& implementation);
void from_json(const nlohmann::json& in, Implementation& implementation);
void to_json(nlohmann::json& out, const Options& options);
void from_json(const nlohmann::json& in, Options& options);

/// An option that a bundle keeps and that is not at its default, so that a runtime has to know it.
struct NeededFeature {
  /// Such as "pdl" or "stages.pdl".
  std::string name;
  std::string value;
  Invalidates invalidates;
  int since;
};
/// Those that came with version `since` of the bundle format, or later.
std::vector<NeededFeature> needed_features(const Options& options, int since = 1);
/// All that this release supports.
std::set<std::string> known_features();

dtype read_dtype(const nlohmann::json& in);

}  // namespace warptune
