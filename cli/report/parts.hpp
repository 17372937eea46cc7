#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "table/entries.hpp"

// The parts of a section, whose entries differ only in their keys. Each takes in all of the entries, but
// writes a bounded number of rows.
namespace cli::report {

/// The entries that get rows of their own.
using Sample = std::vector<const warptune::TableEntry*>;

/// What a section's speed is given in: TFLOP/s or GB/s if every entry says its work, and otherwise time.
class Metric {
 public:
  explicit Metric(Entries entries);

  [[nodiscard]] bool is_time() const { return work_ == nullptr; }
  [[nodiscard]] std::string_view unit() const;
  /// 0 for a time of 0.
  [[nodiscard]] double of(const warptune::Outcome& entry, double time_us) const;
  /// The highest rate or the shortest time, with its unit.
  [[nodiscard]] std::string best_text(Entries entries) const;

 private:
  double warptune::Outcome::* work_ = nullptr;
};

std::optional<double> geometric_mean(const std::vector<double>& ratios);
/// Such as "1.25×".
std::string ratio_text(std::optional<double> ratio);
/// Such as "4.56 mJ at 312 W". Empty without an energy.
std::string energy_cell(double energy_uj, double time_us);
/// Over the default, for the entries where that is known.
std::vector<double> gains_of(Entries entries);

/// A plot for each range that was tuned. Empty if there is none.
std::string ranges_part(Entries entries, std::size_t most_plots);
std::string speed_part(Entries entries, const Sample& sample);
std::string gain_part(Entries entries);
std::string spread_part(Entries entries, const Sample& sample);
std::string effects_part(Entries entries);
std::string rejections_part(Entries entries);
std::string candidates_part(const Sample& sample);

}  // namespace cli::report
