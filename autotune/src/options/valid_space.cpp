#include "options/valid_space.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <warptune/error.hpp>

#include "options/space_walk.hpp"
#include "system/log.hpp"

namespace warptune {

ValidSpace::ValidSpace(const ImplementationDefinition& implementation, Scope scope, const Call* call,
                       Config fixed)
    : implementation_(&implementation),
      kernel_(scope.kernel),
      call_(call),
      fixed_(std::move(fixed)),
      constants_(Config(fixed_).update(implementation.defines)),
      names_(implementation.space.names()) {
  derives_warps_ = std::ranges::count(names_, "num_warps") == 0;
  if (derives_warps_) names_.emplace_back("num_warps");
  scope.tuned = names_;
  scope.constants = &constants_;
  for (const Space::Constraint& constraint : implementation.space.constraints()) {
    Rule rule{.expression = std::nullopt, .constraint = &constraint, .needs = SIZE_MAX};
    if (!constraint.predicate) {
      if (call == nullptr && !scope.knows_all(constraint.expression)) continue;
      rule.needs = rule.expression.emplace(constraint.expression, scope).tuned_needed();
    }
    rules_.push_back(std::move(rule));
  }
}

bool ValidSpace::holds(const Rule& rule, std::span<const Scalar> tuned, FunctionRef<Config()> config) const {
  if (!rule.expression) return rule.constraint->predicate(complete(*implementation_, config(), kernel_));
  if (!derives_warps_ || rule.needs < names_.size())
    return rule.expression->evaluate({.call = call_, .tuned = tuned}).is_true();
  std::vector<Scalar> with_warps(tuned.begin(), tuned.end());
  with_warps.back() = Scalar::of(complete(*implementation_, config(), kernel_)["num_warps"]);
  return rule.expression->evaluate({.call = call_, .tuned = with_warps}).is_true();
}

std::string ValidSpace::describe(const Rule& rule) const {
  if (rule.expression) return "\"" + rule.expression->expression().text() + "\"";
  return fmt::format("number {} (a function)",
                     rule.constraint - implementation_->space.constraints().data() + 1);
}

std::vector<Point> ValidSpace::list(std::size_t limit) const {
  if (limit > listed_.size() && !is_listed_whole_) {
    const std::size_t wanted = std::min(limit, most_listed + 1);
    Walk walk(*this, rules_, wanted);
    if (walk.gave_up) walk.add_samples();
    if (walk.found.empty()) refuse_empty(walk.gave_up);
    if (walk.gave_up) {
      const std::string message =
          kernel_ +
          ": its constraints leave too few of too many combinations to list them in order, so "
          "the space is sampled; constraints on a few names each are quicker to search";
      warn_once(message, message);
    }
    is_listed_whole_ = walk.gave_up || walk.found.size() < wanted;
    listed_ = std::move(walk.found);
  }
  if (limit > most_listed + 1 && !is_listed_whole_) {
    throw OptionError(fmt::format(
        "{}: its space has over {} valid configurations, which is too many to list; give the search a budget",
        kernel_, most_listed));
  }
  return {listed_.begin(), listed_.begin() + static_cast<std::ptrdiff_t>(std::min(limit, listed_.size()))};
}

void ValidSpace::refuse_empty(bool gave_up) const {
  if (gave_up) {
    throw OptionError(
        kernel_ +
        ": no valid configuration was found, in order or at random, and the space is too large to "
        "search whole; narrow it, or list the configurations");
  }
  const auto leave_any = [this](std::span<const Rule> rules) {
    const Walk walk(*this, rules, 1);
    return walk.gave_up || !walk.found.empty();
  };
  std::size_t enough = 1;
  while (leave_any(std::span(rules_).first(enough))) ++enough;
  const Rule& culprit = rules_[enough - 1];
  const bool alone = enough == 1 || !leave_any({&culprit, 1});
  throw OptionError(
      fmt::format("{}: no configuration{} meets the constraint {}{}", kernel_,
                  alone ? "" : " that the earlier constraints leave", describe(culprit),
                  culprit.expression && culprit.expression->reads_call() ? " for these arguments" : ""));
}

Config ValidSpace::config(const Point& point) const {
  const Space& space = implementation_->space;
  auto index = point.begin();
  Config result = space.configs().empty() ? Config() : space.configs()[*index++];
  for (const Space::Axis& axis : space.axes()) result.set(axis.name, axis.values[*index++]);
  return result.update(fixed_);
}

std::optional<Point> ValidSpace::point(const Config& config) const {
  const std::optional<Point> found = locate(config);
  return found && !violated_by(config) ? found : std::nullopt;
}

std::optional<Point> ValidSpace::locate(const Config& config) const {
  const Space& space = implementation_->space;
  Point point;
  const auto find = [&](const auto& items, const auto& matches) {
    point.push_back(std::ranges::find_if(items, matches) - items.begin());
    return point.back() < items.size();
  };
  if (!space.configs().empty() &&
      !find(space.configs(), [&](const Config& listed) { return Config(config).update(listed) == config; })) {
    return std::nullopt;
  }
  for (const Space::Axis& axis : space.axes()) {
    const Value* wanted = config.find(axis.name);
    if (wanted == nullptr || !find(axis.values, [&](const Value& value) { return value == *wanted; }))
      return std::nullopt;
  }
  return point;
}

SearchProblem ValidSpace::problem() const {
  const Space& space = implementation_->space;
  SearchProblem problem{.dimensions = space.axes(),
                        .is_valid = [this](const Point& point) { return !violated_by(config(point)); },
                        .list = [this](std::size_t limit) { return list(limit); }};
  if (space.configs().empty()) return problem;
  Space::Axis& listed =
      *problem.dimensions.insert(problem.dimensions.begin(), {.name = "configs", .values = {}});
  for (const Config& config : space.configs()) listed.values.emplace_back(config.to_string());
  return problem;
}

std::optional<std::string> ValidSpace::violated_by(const Config& config) const {
  std::vector<Scalar> tuned(names_.size());
  for (std::size_t name = 0; name < names_.size() - (derives_warps_ ? 1 : 0); ++name) {
    tuned[name] = Scalar::borrow(config[names_[name]]);
  }
  for (const Rule& rule : rules_) {
    if (!holds(rule, tuned, [&] { return config; })) return describe(rule);
  }
  return std::nullopt;
}

Config with_neutral_values(Config config, const Space& space) {
  if (config.empty()) return config;
  Config first = space.configs().empty() ? Config() : space.configs().front();
  for (const Space::Axis& axis : space.axes()) first.set(axis.name, axis.values.front());
  for (const auto& [name, value] : first) {
    if (!config.contains(name) && (value == 0 || value == 1)) config.set(name, value);
  }
  return config;
}

}  // namespace warptune
