#include "range/survey.hpp"

#include <algorithm>
#include <set>
#include <warptune/error.hpp>

#include <bit>
#include <ranges>
#include "options/assumptions.hpp"
#include "store/nearest.hpp"

namespace warptune {

namespace {

using VisitsByAxis = std::vector<std::vector<const Survey::Visit*>>;

/// How a number follows a range, if along a straight line: such as "kv_length - q_length" with the value 0.
std::optional<Config::Item> relation_of(const std::string& name, const VisitsByAxis& axes,
                                        const std::vector<Range>& ranges) {
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    const std::string& size = ranges[axis].name;
    const Config& low = axes[axis].front()->place;
    const Config& high = axes[axis].back()->place;
    if (!low[name].is_integer() || low[size] == high[size]) continue;
    const std::int64_t slope = (high[name] - low[name]) / (high[size] - low[size]);
    const Expression rest(name + " - " + (slope == 1 ? size : std::to_string(slope) + " * " + size));
    const Value value = rest.evaluate(low);
    if (std::ranges::all_of(axes | std::views::join,
                            [&](const Survey::Visit* each) { return rest.evaluate(each->place) == value; }))
      return Config::Item(rest.text(), value);
  }
  return std::nullopt;
}

}  // namespace

ShapedCall::ShapedCall(Workload workload, Config shape, const RangeOptions& options)
    : workload_(std::move(workload)), call_(workload_.call()) {
  if (!options.grid) return;
  grid_ = [&grid = options.grid, whole = std::move(shape)](const Config& config) {
    return grid(Config(whole).update(config));
  };
  call_.grid = grid_;
}

Survey::Survey(const Options& kernel, const RangeOptions& options, detail::WorkloadSeries& workloads,
               std::function<Workbench&(const Call&)> bench_for)
    : options_(&options), workloads_(&workloads), bench_for_(std::move(bench_for)), box_{{1, 1}, {1, 1}} {
  for (std::size_t axis = 0; axis < axis_count(); ++axis) {
    box_.first[axis] = options.ranges[axis].first;
    box_.last[axis] = options.ranges[axis].last;
  }
  sort_key_parts(kernel);
}

Config Survey::named(const Spot& spot) const {
  Config values;
  for (std::size_t axis = 0; axis < axis_count(); ++axis) values.set(options_->ranges[axis].name, spot[axis]);
  return values;
}

std::optional<Spot> Survey::spot_of(const Config& shape) const {
  Spot spot{1, 1};
  for (std::size_t axis = 0; axis < axis_count(); ++axis) {
    const Value* value = shape.find(options_->ranges[axis].name);
    if (value == nullptr || !value->is_integer()) return std::nullopt;
    spot[axis] = *value;
  }
  return spot;
}

Config Survey::key_of(const Kind& kind, const Box& box) const {
  Config key = kind.key;
  for (std::size_t axis = 0; axis < axis_count(); ++axis)
    key.set(options_->ranges[axis].name, Range{.first = box.first[axis], .last = box.last[axis]}.text());
  return key;
}

ShapedCall Survey::make_call(const Spot& spot) const {
  const Config shape = Config(options_->shape).update(named(spot));
  return {workloads_->make(shape), shape, *options_};
}

const Survey::Visit& Survey::visit(const Spot& spot) {
  if (const auto known = visits_.find(spot); known != visits_.end()) return known->second;
  const Config shape = Config(options_->shape).update(named(spot));
  Visit visit{.outline = std::make_unique<ShapedCall>(workloads_->outline(shape), shape, *options_)};
  try {
    Workbench& bench = bench_for_(visit.outline->call());
    const KeyedCall keyed = bench.keyed_call(visit.outline->call());
    visit.valid = keyed.space.list(most_listed);
    visit.key = keyed.key;
    visit.place = keyed.place;
    visit.bench = &bench;
  } catch (const ArgumentError& error) {
    visit.refusal = error.what();
  } catch (const OptionError& error) {
    visit.refusal = error.what();
  }
  return visits_.emplace(spot, std::move(visit)).first->second;
}

std::optional<Kind> Survey::kind_at(const Spot& spot) {
  const Visit& found = visit(spot);
  if (found.bench == nullptr) return std::nullopt;
  Kind kind{.bench = found.bench, .key = {}};
  for (const std::string& name : kept_names_) kind.key.set(name, found.place[name]);
  kind.key.update(relations_);
  return kind;
}

void Survey::require_multiple(Kind& kind, std::size_t axis, std::int64_t step) const {
  kind.key.set(options_->ranges[axis].name + " % " + std::to_string(step), 0);
}

std::vector<const Survey::Visit*> Survey::sample_axis(std::size_t axis) {
  // Neighbours with different remainders tell a size from an alignment.
  std::set<std::int64_t> values{box_.first[axis]};
  for (std::int64_t top = std::bit_ceil<std::uint64_t>(box_.last[axis]); top > 0; top /= 2) {
    for (const std::int64_t below : {0, 1, 2, 4, 8, 16})
      values.insert(std::min(top, box_.last[axis]) - below);
  }
  Spot spot = box_.round_across(axis);
  std::vector<const Visit*> visits;
  for (const std::int64_t value : values) {
    spot[axis] = value;
    if (box_.contains(spot) && visit(spot).bench != nullptr) visits.push_back(&visit(spot));
  }
  if (visits.empty()) throw OptionError(visit(box_.last).refusal);
  return visits;
}

/// The ranges replace the parts that grow or shrink with them, such as pow2(M). Any other name that those
/// read takes their place, or shapes that differ in it would share stretches.
void Survey::sort_key_parts(const Options& kernel) {
  VisitsByAxis axes;
  axes.reserve(axis_count());
  for (std::size_t axis = 0; axis < axis_count(); ++axis) axes.push_back(sample_axis(axis));
  const Visit& example = *axes.front().front();
  const auto on_each_axis = [&](const std::string& name, auto order) {
    return std::ranges::all_of(axes, [&](const std::vector<const Visit*>& visits) {
      std::vector<double> values;
      values.reserve(visits.size());
      for (const Visit* each : visits) values.push_back(each->place[name].as<double>());
      return order(std::ranges::is_sorted(values), std::ranges::is_sorted(values, std::greater()));
    });
  };
  const auto is_ranged = [&](const std::string& name) {
    return std::ranges::count(options_->ranges, name, &Range::name) != 0;
  };
  const auto is_constant = [&](const std::string& name) {
    return !is_ranged(name) && on_each_axis(name, std::logical_and());
  };
  const auto keep = [&](const std::string& name) {
    if (!is_ranged(name) && std::ranges::count(kept_names_, name) == 0) kept_names_.push_back(name);
  };
  const std::vector<std::string> exact = exact_parts(kernel);
  for (const auto& [part, value] : example.key) {
    const std::vector<std::string> names = Expression(part).names();
    const bool follows_ranges = !is_constant(part) || std::ranges::any_of(names, is_ranged);
    if (std::ranges::count(exact, part) != 0 || is_assumption(kernel, part) || !follows_ranges ||
        !on_each_axis(part, std::logical_or())) {
      keep(part);
      continue;
    }
    for (const std::string& name : names) {
      if (is_ranged(name) || !example.place.contains(name)) continue;
      if (is_constant(name)) {
        keep(name);
      } else if (const std::optional<Config::Item> relation = relation_of(name, axes, options_->ranges)) {
        relations_.set(relation->first, relation->second);
      } else {
        keep(part);
      }
    }
  }
}

}  // namespace warptune
