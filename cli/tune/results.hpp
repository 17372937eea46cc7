#pragma once

#include <chrono>
#include <string>
#include <vector>
#include <warptune/table.hpp>

namespace cli {

/// The table that a tuning writes. It starts as what the file holds, so that a job resumes.
class Results {
 public:
  /// With no file, nothing is saved. Unless it `resumes`, the file's entries are kept but not used.
  Results(std::string file, bool resumes);

  /// Returns the winner that stands: that of an earlier shape of this run, if it had the same key.
  warptune::TableEntry add(const warptune::TableEntry& entry);
  /// Unless nothing is new. Without `must`, not so often that saving takes a tenth of the time.
  void save(bool must);

  /// The file's entries and then the run's, for ranks to learn in order.
  [[nodiscard]] const std::vector<warptune::TableEntry>& history() const { return history_; }

 private:
  std::string file_;
  warptune::Table earlier_;
  warptune::Table own_;
  std::vector<warptune::TableEntry> history_;
  bool is_saved_ = false;
  std::chrono::steady_clock::time_point next_save_;
};

}  // namespace cli
