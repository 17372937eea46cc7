#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>
#include <warptune/strategy.hpp>

#include "expression/scope.hpp"
#include "options/definition.hpp"

namespace warptune {

/// An implementation's space, with its constraints bound to one call. The listed configurations, if there
/// are any, are its first dimension, and each axis is another. One thread uses it at a time.
class ValidSpace {
 public:
  /// Without a call, constraints that need unknown names are left out. `fixed` holds specialised values.
  ValidSpace(const ImplementationDefinition& implementation, Scope scope, const Call* call, Config fixed);
  ValidSpace(const ValidSpace&) = delete;
  ValidSpace& operator=(const ValidSpace&) = delete;
  ~ValidSpace() = default;

  static constexpr std::size_t most_listed = std::size_t{1} << 20;

  /// The first `limit` valid points, in order. If they are too hard to find in order, a fixed sample of the
  /// space stands for the rest. Throws, naming the constraint, if there are none.
  [[nodiscard]] std::vector<Point> list(std::size_t limit = SIZE_MAX) const;
  /// The first valid configuration.
  [[nodiscard]] Config default_config() const { return config(list(1).front()); }
  /// The point's tuned values, and the fixed ones.
  [[nodiscard]] Config config(const Point& point) const;
  /// Empty unless the configuration is a valid one of this space.
  [[nodiscard]] std::optional<Point> point(const Config& config) const;
  /// The same, whatever the constraints say.
  [[nodiscard]] std::optional<Point> locate(const Config& config) const;
  /// For a strategy. It borrows this space.
  [[nodiscard]] SearchProblem problem() const;
  /// The first constraint that a configuration fails, which need not be one of the space's.
  [[nodiscard]] std::optional<std::string> violated_by(const Config& config) const;
  /// Whether some constraint needs a call, or a device, to be decided.
  [[nodiscard]] bool leaves_constraints_out() const {
    return rules_.size() < implementation_->space.constraints().size();
  }

 private:
  struct Rule {
    std::optional<BoundExpression> expression;
    const Space::Constraint* constraint;
    /// It can be decided once this many tuned names have values.
    std::size_t needs;
  };
  class Walk;

  [[nodiscard]] bool holds(const Rule& rule, std::span<const Scalar> tuned,
                           FunctionRef<Config()> config) const;
  [[nodiscard]] std::string describe(const Rule& rule) const;

  [[noreturn]] void refuse_empty(bool gave_up) const;

  const ImplementationDefinition* implementation_;
  std::string kernel_;
  const Call* call_;
  Config fixed_;
  Config constants_;
  /// The space's names, and last `num_warps` if that is not tuned but follows from them.
  std::vector<std::string> names_;
  bool derives_warps_ = false;
  std::vector<Rule> rules_;
  /// The longest list so far, since finding it may take a second.
  mutable std::vector<Point> listed_;
  mutable bool is_listed_whole_ = false;
};

/// Adds each name whose first value is 0 or 1, if it is left out while others are given. So a space can gain
/// a switch or a count, and configurations that were written before still hold.
Config with_neutral_values(Config config, const Space& space);

}  // namespace warptune
