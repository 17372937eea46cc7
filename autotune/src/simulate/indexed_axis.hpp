#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <unordered_map>
#include <utility>
#include <warptune/error.hpp>
#include <warptune/space.hpp>

namespace warptune {

/// An axis that grows as a recorded space is read, and finds a value without a search.
class IndexedAxis {
 public:
  explicit IndexedAxis(std::string name) : axis_{.name = std::move(name), .values = {}} {}

  [[nodiscard]] const std::string& name() const { return axis_.name; }
  [[nodiscard]] const Space::Axis& axis() const { return axis_; }

  /// Adds the value if it is new.
  std::uint32_t index_of(const Value& value) {
    const auto [place, is_new] =
        indices_.try_emplace((value.is_text() ? "'" : "") + value.to_string(), axis_.values.size());
    if (is_new) axis_.values.push_back(value);
    if (axis_.values.size() > most_values)
      throw FileError("'" + name() + "' has more than " + std::to_string(most_values) + " values");
    return place->second;
  }

  void sort_if_numbers() {
    if (std::ranges::any_of(axis_.values, &Value::is_text)) return;
    std::vector<Value> values = std::exchange(axis_.values, {});
    std::ranges::stable_sort(values, {}, &Value::as<double>);
    indices_.clear();
    for (const Value& value : values) index_of(value);
  }

 private:
  static constexpr std::size_t most_values = 4096;

  Space::Axis axis_;
  std::unordered_map<std::string, std::uint32_t> indices_;
};

}  // namespace warptune
