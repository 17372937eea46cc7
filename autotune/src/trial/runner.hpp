#pragma once

#include <optional>
#include <string>
#include <vector>
#include <warptune/table.hpp>

#include "trial/footprint.hpp"
#include "trial/output_groups.hpp"
#include "trial/trial.hpp"

namespace warptune {

/// How a candidate's first run went.
struct Admission {
  /// Empty if it ran and stayed within its memory.
  std::optional<Reason> rejected;
  std::string detail;
  OutputGroups::Membership membership;
  /// Includes loading, so it only tells how many samples can be afforded.
  double rough_us = 0;
};

/// A candidate crashed or hung, and the runner can go on without it.
class CandidateLost : public Error {
 public:
  CandidateLost(Reason why, const std::string& detail) : Error(detail), reason(why) {}
  Reason reason;
};

/// Runs one key's candidates: in this process (LocalRunner), or in a worker (WorkerRunner).
/// A DeviceError from it means that the candidate faulted, and that nothing more can run.
class Runner {
 public:
  struct Settings {
    bool check = true;
    Tolerance tolerance;
    bool clear_l2 = true;
  };

  virtual ~Runner() = default;

  /// Runs it once, and checks it. `id` is the caller's name for it.
  virtual Admission admit(std::size_t id, Trial trial) = 0;
  /// Microseconds.
  virtual std::vector<double> sample(std::size_t id, std::size_t count) = 0;
};

}  // namespace warptune
