#pragma once

#include <compare>

#include "range/chart.hpp"

namespace warptune {

/// A shape to measure next.
struct NextProbe {
  enum class Need : std::uint8_t {
    /// The winner there is uncertain.
    doubt,
    /// No search has been near it.
    search,
    /// Nothing that is known can serve it, so no limit spares it.
    cover,
  };

  Need need = Need::doubt;
  /// Among those of one need, the highest goes first.
  double worth = 0;
  Spot spot{};
  /// Empty for a search of the whole space.
  std::vector<Config> shortlist{};

  [[nodiscard]] bool goes_before(const NextProbe& other) const {
    return std::pair(need, worth) > std::pair(other.need, other.worth);
  }
};

/// Shapes that a program has, each with its number of calls.
using Demand = std::vector<std::pair<Spot, double>>;

/// Empty if no shape is left whose winner could be much better than the one expected.
std::optional<NextProbe> plan_probe(Chart& chart, Survey& survey, const Demand& demand);

}  // namespace warptune
