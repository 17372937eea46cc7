#pragma once

#include <functional>
#include <initializer_list>
#include <ranges>
#include <string>
#include <utility>
#include <vector>
#include <warptune/config.hpp>
#include <warptune/export.hpp>
#include <warptune/expression.hpp>

namespace warptune {

/// The configurations to choose among: every combination of the axes, and of the listed configurations if
/// there are any, that meets the constraints. The first is the default.
class WARPTUNE_API Space {
 public:
  struct Axis {
    std::string name;
    std::vector<Value> values;
  };
  /// One of the two is set.
  struct Constraint {
    Expression expression;
    std::function<bool(const Config&)> predicate;
  };

  /// Along one axis.
  static constexpr std::size_t most_values = std::size_t{1} << 20;

  Space() = default;
  /// An explicit list. Each configuration has the same names.
  Space(std::vector<Config> configs);
  Space(std::initializer_list<Config> configs) : Space(std::vector<Config>(configs)) {}

  /// The source sees the value as a define. `num_warps` and `max_registers` also set those options.
  Space& tune(std::string name, std::vector<Value> values);
  template <std::ranges::input_range Range>
    requires(!std::is_convertible_v<Range, std::string_view>)
  Space& tune(std::string name, const Range& values) {
    std::vector<Value> converted;
    for (const auto& value : values) {
      converted.emplace_back(value);
      if (converted.size() > most_values) break;
    }
    return tune(std::move(name), std::move(converted));
  }

  /// An expression may read the call's arguments and the device's limits too.
  Space& where(Expression constraint);
  template <ConfigCallback F>
  Space& where(F predicate) {
    constraints_.push_back(
        {.expression = {}, .predicate = [predicate = std::move(predicate)](const Config& config) {
           return static_cast<bool>(detail::call_with_config(predicate, config));
         }});
    return *this;
  }

  [[nodiscard]] const std::vector<Axis>& axes() const { return axes_; }
  [[nodiscard]] const std::vector<Config>& configs() const { return configs_; }
  [[nodiscard]] const std::vector<Constraint>& constraints() const { return constraints_; }
  /// What a configuration gives values to.
  [[nodiscard]] std::vector<std::string> names() const;
  [[nodiscard]] bool empty() const { return axes_.empty() && configs_.empty() && constraints_.empty(); }

 private:
  std::vector<Axis> axes_;
  std::vector<Config> configs_;
  std::vector<Constraint> constraints_;
};

}  // namespace warptune
