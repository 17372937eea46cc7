#pragma once

#include <functional>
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
};

/// A spec or a bundle gives one, and a capture may give several. With `shares_budget`, the budget is left for
/// the caller to divide among captured cases.
std::vector<Subject> open_subjects(const KernelChoices& choices, warptune::Device device,
                                   bool shares_budget = false);

}  // namespace cli
