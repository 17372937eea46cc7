#include "store/nearest.hpp"

#include <algorithm>
#include <cmath>

#include <warptune/range.hpp>
#include "expression/syntax.hpp"
#include "options/assumptions.hpp"

namespace warptune {
namespace {

bool marks_exact(const Syntax::Node& node) {
  return node.operation == Operation::exact || std::ranges::any_of(node.operands, marks_exact);
}

/// Like a logarithm for sizes, and defined for zero and below too.
double scaled(const Value& value) { return std::asinh(value.as<double>()); }

}  // namespace

std::vector<std::string> exact_parts(const Options& options) {
  std::vector<std::string> names;
  for (const Expression& part : options.key) {
    const Syntax* syntax = Syntax::of(part);
    if (syntax != nullptr && marks_exact(syntax->root)) names.push_back(part.text());
  }
  for (const auto& item : options.specialize) {
    if (!is_assumption(options, item.first)) names.push_back(item.first);
  }
  return names;
}

std::optional<double> key_distance(const Config& place, const Config& key,
                                   const std::vector<std::string>& exact) {
  double sum = 0;
  for (const auto& [name, value] : key) {
    const Value* own = place.find(name);
    if (own == nullptr || *own == value) continue;
    if (own->is_text() || std::ranges::count(exact, name) != 0) return std::nullopt;
    const std::optional<Range> range = Range::parse({}, value.text());
    if (value.is_text() && !range) return std::nullopt;
    const double nearest =
        range ? std::clamp(scaled(*own), scaled(range->first), scaled(range->last)) : scaled(value);
    sum += std::pow(scaled(*own) - nearest, 2);
  }
  return std::isfinite(sum) ? std::optional(std::sqrt(sum)) : std::nullopt;
}

}  // namespace warptune
