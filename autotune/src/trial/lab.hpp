#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <vector>
#include <warptune/timer.hpp>

#include "call/variable_settings.hpp"
#include "trial/comparer.hpp"

namespace warptune {

/// A module that only tuning launches, so that it cannot disturb the variables of the caller's.
struct TrialModule {
  std::shared_ptr<Module> module;
  /// Puts its variables back as they were when it was loaded.
  std::vector<VariableWrite> initial_state;
};

/// What all tuning on one device shares.
class Lab {
 public:
  static Lab& of(Device device);
  explicit Lab(Device device) : timer_(device), comparer_(timer_.stream()) {}

  /// Held while anything runs on the stream, so that one candidate is timed at a time across all kernels.
  [[nodiscard]] std::unique_lock<std::recursive_mutex> take_turn() { return std::unique_lock(mutex_); }

  [[nodiscard]] Stream stream() const { return timer_.stream(); }
  Timer& timer() { return timer_; }
  [[nodiscard]] const Comparer& comparer() const { return comparer_; }

  /// The modules used last stay loaded, for the next shape. The rest are unloaded.
  std::shared_ptr<const TrialModule> load(const Binary& binary);

 private:
  /// Recursive, because a user's reset or reference may itself call a kernel that has to tune.
  std::recursive_mutex mutex_;
  Timer timer_;
  Comparer comparer_;
  /// The most recent first.
  std::list<std::pair<std::string, std::shared_ptr<const TrialModule>>> modules_;
};

}  // namespace warptune
