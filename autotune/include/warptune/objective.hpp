#pragma once

#include <string>
#include <warptune/export.hpp>
#include <warptune/expression.hpp>
#include <warptune/table.hpp>

namespace warptune {

/// What tuning minimises: a formula over one launch's `time` in microseconds, its `energy` in microjoules and
/// its `power` in watts. Its value is a candidate's cost.
class WARPTUNE_API Objective {
 public:
  /// Time.
  Objective() = default;
  /// An empty formula is time. Throws an OptionError if it reads any other name, or none.
  explicit Objective(const Expression& formula);
  /// The one that chose an entry's winner, from its method. Time if this release cannot read it.
  static Objective of(const TableEntry& entry);

  [[nodiscard]] bool is_time() const { return formula_.empty(); }
  [[nodiscard]] bool needs_energy() const { return needs_energy_; }
  [[nodiscard]] std::string text() const { return is_time() ? "time" : formula_.text(); }

  /// 0 if a figure that it needs is 0, or if the formula gives no positive number.
  [[nodiscard]] double cost(double time_us, double energy_uj) const;
  [[nodiscard]] double cost(const Measurement& candidate) const {
    return cost(candidate.time_us, candidate.energy_uj);
  }
  [[nodiscard]] double cost(const Outcome& winner) const { return cost(winner.time_us, winner.energy_uj); }

 private:
  Expression formula_;
  bool needs_energy_ = false;
};

}  // namespace warptune
