#include "options/valid_space.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <warptune/error.hpp>

namespace warptune {

/// Visits points in order, and skips all that share a prefix as soon as a constraint rules the prefix out.
class ValidSpace::Walk {
 public:
  Walk(const ValidSpace& owner, std::span<const Rule> rules, std::size_t limit)
      : owner_(owner),
        space_(owner.implementation_->space),
        rules_(rules),
        limit_(limit),
        tuned_(owner.names_.size()) {
    if (passes(0, 0)) extend(0);
  }

  std::vector<Point> found;

 private:
  /// Whether the rules that need from `first` to `last` names hold.
  bool passes(std::size_t first, std::size_t last) {
    return std::ranges::all_of(rules_, [&](const Rule& rule) {
      return rule.needs < first || rule.needs > last ||
             owner_.holds(rule, tuned_, [&] { return owner_.config(point_); });
    });
  }

  void extend(std::size_t assigned) {
    const bool has_list = !space_.configs().empty();
    if (point_.size() == space_.axes().size() + (has_list ? 1 : 0)) {
      if (passes(assigned + 1, SIZE_MAX)) found.push_back(point_);
      return;
    }
    const Space::Axis* axis =
        has_list && point_.empty() ? nullptr : &space_.axes()[point_.size() - (has_list ? 1 : 0)];
    const std::size_t count = axis != nullptr ? axis->values.size() : space_.configs().size();
    const std::size_t next = assigned + (axis != nullptr ? 1 : space_.configs().front().size());
    for (std::uint32_t index = 0; index < count && found.size() < limit_; ++index) {
      for (std::size_t name = assigned; name < next; ++name) {
        tuned_[name] = Scalar::borrow(axis != nullptr ? axis->values[index]
                                                      : space_.configs()[index][owner_.names_[name]]);
      }
      point_.push_back(index);
      if (passes(assigned + 1, next)) extend(next);
      point_.pop_back();
    }
  }

  const ValidSpace& owner_;
  const Space& space_;
  std::span<const Rule> rules_;
  std::size_t limit_;
  Point point_;
  std::vector<Scalar> tuned_;
};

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
  std::vector<Point> points = Walk(*this, rules_, limit).found;
  if (!points.empty()) return points;
  std::size_t enough = 1;
  while (!Walk(*this, std::span(rules_).first(enough), 1).found.empty()) ++enough;
  const Rule& culprit = rules_[enough - 1];
  const bool alone = enough == 1 || Walk(*this, {&culprit, 1}, 1).found.empty();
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
  const Space& space = implementation_->space;
  Point point;
  const auto locate = [&](const auto& items, const auto& matches) {
    point.push_back(std::ranges::find_if(items, matches) - items.begin());
    return point.back() < items.size();
  };
  if (!space.configs().empty() && !locate(space.configs(), [&](const Config& listed) {
        return Config(config).update(listed) == config;
      })) {
    return std::nullopt;
  }
  for (const Space::Axis& axis : space.axes()) {
    const Value* wanted = config.find(axis.name);
    if (wanted == nullptr || !locate(axis.values, [&](const Value& value) { return value == *wanted; }))
      return std::nullopt;
  }
  return violated_by(config) ? std::nullopt : std::optional(point);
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

}  // namespace warptune
