#include "call/stretch_index.hpp"

#include <algorithm>
#include <array>
#include <warptune/error.hpp>
#include <warptune/range.hpp>

#include "system/log.hpp"

namespace warptune {
namespace {

constexpr std::size_t most_expressions = 64;

}  // namespace

StretchIndex::StretchIndex(std::span<const StretchKey> stretches, const Options& options, const Scope& scope,
                           KeyReader& keys) {
  for (const StretchKey& stretch : stretches) {
    try {
      add(stretch, options, scope, keys);
    } catch (const Error& error) {
      const std::string message = std::string("a tuned range is not used: ") + error.what();
      warn_once(message, message);
    }
  }
}

std::size_t StretchIndex::place_of(const Expression& expression, const Scope& scope) {
  const auto known = std::ranges::find(expressions_, expression.text(),
                                       [](const BoundExpression& each) { return each.expression().text(); });
  if (known != expressions_.end()) return known - expressions_.begin();
  if (expressions_.size() == most_expressions)
    throw OptionError(std::string(scope.kernel) + ": its stretches' keys have too many different parts");
  expressions_.emplace_back(expression, scope);
  return expressions_.size() - 1;
}

void StretchIndex::add(const StretchKey& stretch, const Options& options, const Scope& scope,
                       KeyReader& keys) {
  std::vector<Bound> fixed;
  Stretch added{.ranged = {}, .found = {.key = keys.of_stretch(stretch.key), .is_cached = stretch.is_cached}};
  for (const auto& [name, value] : stretch.key) {
    const auto specialised = options.specialize.find(name);
    const std::size_t place =
        place_of(specialised != options.specialize.end() ? specialised->second : Expression(name), scope);
    if (const std::optional<Range> range = Range::parse({}, value.text())) {
      added.ranged.push_back({place, static_cast<double>(range->first), static_cast<double>(range->last)});
    } else {
      fixed.push_back({place, value.as<double>(), value.as<double>()});
    }
  }
  if (runs_.empty() || runs_.back().fixed != fixed) runs_.push_back({.fixed = std::move(fixed)});
  runs_.back().stretches.push_back(std::move(added));
}

const StretchIndex::Found* StretchIndex::find(const Call& call) const {
  std::array<double, most_expressions> values;
  for (std::size_t index = 0; index < expressions_.size(); ++index)
    values[index] = expressions_[index].evaluate({.call = &call}).to_value().as<double>();
  const auto holds = [&](const Bound& bound) {
    return bound.low <= values[bound.expression] && values[bound.expression] <= bound.high;
  };
  for (const Run& run : runs_) {
    if (!std::ranges::all_of(run.fixed, holds)) continue;
    for (const Stretch& stretch : run.stretches) {
      if (std::ranges::all_of(stretch.ranged, holds)) return &stretch.found;
    }
  }
  return nullptr;
}

}  // namespace warptune
