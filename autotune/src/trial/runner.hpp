#pragma once

#include <vector>
#include <warptune/error.hpp>

#include "trial/admission.hpp"
#include "trial/comparer.hpp"
#include "trial/footprint.hpp"
#include "trial/trial.hpp"

namespace warptune {

/// A candidate crashed, hung or had no room, and the runner can go on without it.
class CandidateLost : public Error {
 public:
  CandidateLost(Reason why, const std::string& detail, bool may_pass = false)
      : Error(detail), reason(why), is_transient(may_pass) {}

  Reason reason;
  bool is_transient;
};

/// A key cannot be tuned now, for a cause that is no candidate's and that may pass, such as a full GPU.
class Postponed : public TuningError {
 public:
  using TuningError::TuningError;
};

/// Runs one key's candidates: in this process (LocalRunner), or in a worker (WorkerRunner). An
/// OutOfMemoryError from it means that its own copies do not fit. Any other DeviceError means that the
/// candidate faulted, and that nothing more can run.
class Runner {
 public:
  struct Settings {
    bool check = true;
    Agreement agreement{};
    bool clear_l2 = true;
  };

  virtual ~Runner() = default;

  /// Runs it, and checks it. `id` is the caller's name for it.
  virtual Admission admit(std::size_t id, Trial trial) = 0;
  /// Microseconds.
  virtual std::vector<double> sample(std::size_t id, std::size_t count) = 0;
  /// Throws an OptionError if `power` cannot be measured here.
  virtual void require_power() = 0;
  /// The device's watts while the candidate runs back to back.
  virtual double power(std::size_t id) = 0;
  /// After the last sample: who else has been using the device, such as "another process", or null.
  virtual const char* rival() { return nullptr; }
};

}  // namespace warptune
