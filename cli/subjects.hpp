#pragma once

#include <functional>
#include <optional>
#include <vector>
#include <warptune/kernel.hpp>
#include <warptune/workload.hpp>

#include "commands.hpp"

namespace cli {

/// One shape of a kernel.
struct Case {
  warptune::Config shape;
  /// How often a captured program had it; 0 if it is not from a capture.
  std::uint64_t calls = 0;
  std::function<warptune::Workload()> make_workload;
  /// Set if it is replayed on zeros in place of the program's indices.
  std::optional<warptune::Config> made_up_key{};
  /// Set if it stands for all the shapes of some ranges, and then has no workload.
  std::optional<warptune::RangeOptions> range{};
  /// Empty for a captured call.
  std::function<warptune::Workload()> make_outline{};
};

/// A kernel that the command line names, ready to run on one device.
struct Subject {
  std::string name;
  warptune::Kernel kernel;
  std::vector<Case> cases{};
  bool is_bundled = false;
  /// Whether a launch would tune a key that has no winner.
  bool tunes_on_miss = true;
  /// The budget for one shape that its options give, or 0.
  std::size_t budget = 0;
  /// Of the captured calls that cannot be replayed: the program's own winners, and how many had none.
  std::vector<warptune::TableEntry> kept_winners{};
  std::size_t left_out = 0;
};

/// A spec or a bundle gives one, and a capture may give several. `for_tune` leaves the budget for the
/// caller to divide among captured cases, keeps the kernels that have no case to run, and heeds ranges.
std::vector<Subject> open_subjects(const KernelChoices& choices, warptune::Device device,
                                   bool for_tune = false);

}  // namespace cli
