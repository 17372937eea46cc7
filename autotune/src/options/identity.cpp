#include "options/identity.hpp"

#include <map>

#include "options/option_json.hpp"
#include "system/digest.hpp"

namespace warptune {
namespace {

void add_config(Digester& digester, const Config& config) {
  for (const auto& [name, value] : std::map<std::string, Value>(config.begin(), config.end()))
    digester.add(name).add(value.to_string());
  digester.add(";");
}

template <class Expressions>
void add_expressions(Digester& digester, const Expressions& expressions) {
  for (const Expression& expression : expressions) digester.add(expression.text());
  digester.add(";");
}

}  // namespace

// Tables store these hashes, so what goes into them must stay as it is. The options of the first release are
// therefore spelled out, and later ones join through the option table, only when they are set.
std::string identity_of(const Definition& definition, const ImplementationDefinition& implementation) {
  const Options& options = definition.options;
  Digester digester;
  digester.add(implementation.name).add(std::to_string(options.max_registers));
  add_config(digester, implementation.defines);
  add_expressions(digester, options.key);
  for (const auto& [name, value] : options.specialize) digester.add(name).add(value.text());
  if (options.compiler != "auto") digester.add(options.compiler);
  for (const std::string& flag : options.flags) digester.add(flag);
  for (const StageDefinition& stage : implementation.stages) {
    digester.add(stage.kernel)
        .add(stage.when.text())
        .add(stage.num_warps.text())
        .add(stage.shared_bytes.text());
    digester.add(stage.cooperative ? "cooperative" : "").add(stage.pdl ? "pdl" : "");
    for (const auto* axes : {&stage.block, &stage.grid, &stage.cluster}) add_expressions(digester, *axes);
  }
  for (const auto& [name, map] : implementation.tensor_maps) {
    digester.add(name).add(map.swizzle.text());
    add_expressions(digester, map.box);
  }
  for (const auto& [name, workspace] : implementation.workspaces)
    digester.add(name).add(workspace.bytes.text());
  for (const NeededFeature& feature : needed_features(options, 2)) {
    if (feature.invalidates == Invalidates::identity) digester.add(feature.name).add(feature.value);
  }
  return digester.finish();
}

std::string identity_of(const Space& space, const Search& search) {
  Digester digester;
  if (search.budget != 0 || search.seconds != 0 || search.strategy != "auto") {
    digester.add(search.strategy).add(std::to_string(search.budget)).add(std::to_string(search.seconds));
  }
  for (const Config& config : space.configs()) add_config(digester, config);
  for (const Space::Axis& axis : space.axes()) {
    digester.add(axis.name);
    for (const Value& value : axis.values) digester.add(value.to_string());
    digester.add(";");
  }
  for (const Space::Constraint& constraint : space.constraints()) digester.add(constraint.expression.text());
  return digester.finish();
}

}  // namespace warptune
