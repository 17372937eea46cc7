#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>
#include <warptune/config.hpp>
#include <warptune/export.hpp>

namespace warptune {

/// The whole numbers from `first` to `last` that one name of a shape takes.
struct WARPTUNE_API Range {
  static constexpr std::int64_t largest = std::int64_t{1} << 40;

  std::string name;
  std::int64_t first = 1;
  std::int64_t last = 1;

  /// Reads text such as "1..8192". Empty unless 1 <= first <= last <= `largest`.
  static std::optional<Range> parse(std::string name, std::string_view text);
  /// Such as "1..8192", which is how a key holds it.
  [[nodiscard]] std::string text() const;
  [[nodiscard]] bool contains(std::int64_t value) const { return first <= value && value <= last; }
  bool operator==(const Range&) const = default;
};

/// The parts of a key that are ranges, in the order of their names. A key that has some is a stretch's: it
/// stands for all the shapes within them.
WARPTUNE_API std::vector<Range> ranges_of(const Config& key);

/// The key of the shapes that two stretches have in common, if there are any.
WARPTUNE_API std::optional<Config> overlap(const Config& key, const Config& other);

}  // namespace warptune
