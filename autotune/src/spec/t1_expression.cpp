#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "spec/t1.hpp"
#include "spec/text.hpp"

namespace warptune {
namespace {

std::string problem_size(std::string_view index, const T1Node& node, const T1Node& kernel) {
  const std::vector<T1Node> sizes = kernel["ProblemSize"].elements();
  for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
    if (index == std::to_string(axis)) return sizes[axis].expression().text();
  }
  node.fail(fmt::format("ProblemSize has {} item(s), and none at {}", sizes.size(), text::quote(index)));
}

std::string extreme(const Space::Axis& axis, bool is_largest, const T1Node& node) {
  if (std::ranges::any_of(axis.values, &Value::is_text))
    node.fail(fmt::format("{} has text values, so it has no max or min", axis.name));
  const auto [least, most] = std::ranges::minmax_element(axis.values, {}, &Value::as<double>);
  return (is_largest ? most : least)->to_string();
}

}  // namespace

Expression read_t1_expression(const T1Node& node, const T1Node& kernel, const Space& space) {
  const std::string formula = node.expression().text();
  std::map<std::pair<std::string_view, std::string_view>, std::string> known;
  std::string result;
  for (std::string_view rest = formula; !rest.empty();) {
    const auto length = std::ranges::find_if_not(rest, text::is_name_letter) - rest.begin();
    const std::string_view word = rest.substr(0, std::max<std::ptrdiff_t>(length, 1));
    rest.remove_prefix(word.size());
    const bool is_size = word == "ProblemSize" && rest.starts_with('[');
    const bool is_extreme = (word == "max" || word == "min") && text::trim(rest).starts_with('(');
    const std::size_t end = is_size || is_extreme ? rest.find(is_size ? ']' : ')') : std::string_view::npos;
    if (end != std::string_view::npos) {
      const std::string_view inside = text::trim(text::trim(rest.substr(0, end)).substr(1));
      const auto axis = std::ranges::find(space.axes(), inside, &Space::Axis::name);
      if (is_size || axis != space.axes().end()) {
        std::string& value = known[{word, inside}];
        if (value.empty())
          value = is_size ? problem_size(inside, node, kernel) : extreme(*axis, word == "max", node);
        result += "(" + value + ")";
        rest.remove_prefix(end + 1);
        continue;
      }
    }
    result += word;
  }
  return node.expression(result);
}

}  // namespace warptune
