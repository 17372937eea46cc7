#include "ranges.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <set>

#include "files.hpp"
#include "inputs.hpp"

namespace cli {
namespace {

namespace wt = warptune;

/// A captured shape has every number of the call, and strides among them, which must follow the range.
std::set<std::string> names_of_a_problem(const wt::Spec& spec) {
  std::vector<wt::Expression> expressions = spec.options.key;
  for (const auto& item : spec.options.specialize) expressions.push_back(item.second);
  for (const auto& item : spec.options.tensors) {
    for (const wt::TensorSpec::Axis& axis : item.second.shape) expressions.push_back(axis.extent);
  }
  std::set<std::string> names;
  for (const wt::Expression& expression : expressions) {
    for (std::string& name : expression.names()) names.insert(std::move(name));
  }
  for (const wt::Config& shape : spec.shapes) {
    for (const auto& item : shape) names.insert(item.first);
  }
  return names;
}

wt::Config shown_shape(const wt::RangeOptions& options) {
  wt::Config shape = options.shape;
  for (const wt::Range& range : options.ranges) shape.set(range.name, range.text());
  return shape;
}

}  // namespace

std::vector<wt::Range> chosen_ranges(const KernelChoices& choices, const wt::Spec& spec) {
  std::vector<wt::Range> ranges;
  for (const std::string& each : choices.ranges) {
    const auto [name, text] = split_assignment(each, "--range");
    const std::optional<wt::Range> range = wt::Range::parse(name, text);
    if (!range)
      throw UsageError("--range takes whole numbers from 1 up, as in M=1..8192, but was given '" + each +
                       "'");
    if (std::ranges::count(ranges, name, &wt::Range::name) != 0)
      throw UsageError("--range gives " + name + " twice");
    ranges.push_back(*range);
  }
  if (ranges.size() > 2) throw UsageError("--range can be given once or twice; --sweep takes further names");
  if (ranges.empty() && spec.ranges.empty() && (choices.probes != 0 || choices.seconds != 0))
    throw UsageError("--probes and --seconds limit a range, so they need --range");
  return ranges.empty() ? spec.ranges : ranges;
}

std::vector<Case> over_ranges(std::vector<Case> cases, const KernelChoices& choices, const wt::Spec& spec) {
  const std::vector<wt::Range> ranges = chosen_ranges(choices, spec);
  if (ranges.empty()) return cases;
  const bool is_captured = is_capture(choices.shapes_file);
  const bool is_listed = !is_captured && (!choices.shapes.empty() || !choices.shapes_file.empty());
  const std::set<std::string> problem_names = names_of_a_problem(spec);
  const auto is_swept = [&](const std::string& name) {
    return std::ranges::any_of(choices.sweeps, [&](const std::string& each) {
      return split_assignment(each, "--sweep").first == name;
    });
  };
  std::vector<Case> widened;
  std::map<std::string, std::size_t> places;
  for (Case& each : cases) {
    wt::RangeOptions options{.ranges = ranges, .probes = choices.probes, .seconds = choices.seconds};
    // What the command line says of a name goes before the spec's range.
    std::erase_if(options.ranges, [&](const wt::Range& range) {
      const bool is_given = (is_listed && each.shape.contains(range.name)) || is_swept(range.name);
      if (is_given && !choices.ranges.empty())
        throw UsageError("both a shape and --range give " + range.name);
      return is_given;
    });
    if (options.ranges.empty()) {
      widened.push_back(std::move(each));
      continue;
    }
    for (const auto& [name, value] : each.shape) {
      if (std::ranges::count(options.ranges, name, &wt::Range::name) == 0 &&
          (!is_captured || problem_names.contains(name)))
        options.shape.set(name, value);
    }
    const wt::Config shape = shown_shape(options);
    const auto [place, is_new] = places.try_emplace(shape.to_string(), widened.size());
    if (is_new) widened.push_back({.shape = shape, .make_workload = {}, .range = std::move(options)});
    if (auto& range = widened[place->second].range; range && is_captured)
      range->calls.emplace_back(each.shape, each.calls);
  }
  return widened;
}

wt::Config within_ranges(wt::Config shape, const std::vector<wt::Range>& ranges) {
  for (const wt::Range& range : ranges) {
    if (!shape.contains(range.name)) shape.set(range.name, range.last);
  }
  return shape;
}

std::vector<Case> divide_range(const Case& whole, std::size_t count) {
  if (!whole.range || count < 2) return {whole};
  const wt::Range all = whole.range->ranges.front();
  const std::size_t probes = whole.range->probes != 0
                                 ? whole.range->probes
                                 : wt::RangeOptions::usual_probes * whole.range->ranges.size();
  std::vector<Case> parts;
  std::int64_t first = all.first;
  for (std::size_t part = 1; part <= count; ++part) {
    // Small shapes are quicker to measure, but their winners change more often.
    const double share = std::pow(static_cast<double>(part) / static_cast<double>(count), 3);
    std::int64_t last = all.first + std::llround(share * static_cast<double>(all.last - all.first));
    // Tiles end at round sizes.
    if (part < count) last -= last % std::max<std::int64_t>(std::bit_floor<std::uint64_t>(last) / 8, 1);
    if (last < first) continue;
    wt::RangeOptions options = *whole.range;
    options.ranges.front() = {.name = all.name, .first = std::exchange(first, last + 1), .last = last};
    options.probes = (probes + count - 1) / count;
    parts.push_back({.shape = shown_shape(options), .make_workload = {}, .range = std::move(options)});
  }
  return parts;
}

}  // namespace cli
