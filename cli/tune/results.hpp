#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <vector>
#include <warptune/table.hpp>

namespace cli {

/// The table that a tuning writes. It starts as what the file holds, so that a job resumes.
class Results {
 public:
  /// With no file, nothing is saved. The file's entries are all kept, and the ranks learn those that it
  /// `resumes`.
  Results(std::string file, const std::function<bool(const warptune::TableEntry&)>& resumes);

  /// Adds a winner that was not tuned here, unless the file has one for its key.
  void keep(const warptune::TableEntry& entry);

  /// Returns the winner that stands: that of an earlier shape of this run, if it had the same key.
  warptune::TableEntry add(const warptune::TableEntry& entry);
  void add_range(const warptune::Table& stretches);
  /// Unless nothing is new. Without `must`, not so often that saving takes a tenth of the time.
  void save(bool must);

  /// The file's entries and then the run's, for ranks to learn in order.
  [[nodiscard]] const std::vector<warptune::TableEntry>& history() const { return history_; }

 private:
  [[nodiscard]] bool is_in_file(const warptune::TableEntry& entry) const;

  std::string file_;
  warptune::Table earlier_;
  /// Only what differs from the file's, which other processes may be adding to.
  warptune::Table own_;
  std::vector<warptune::TableEntry> history_;
  bool is_saved_ = false;
  std::chrono::steady_clock::time_point next_save_;
};

}  // namespace cli
