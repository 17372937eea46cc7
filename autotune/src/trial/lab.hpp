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
  explicit Lab(Device device);

  /// Held while anything runs on the stream, so that one candidate is timed at a time across all kernels.
  /// Recursive, because a user's reset may itself call a kernel that has to tune.
  [[nodiscard]] static std::unique_lock<std::recursive_mutex> take_turn(Device device);

  /// Whether another process is taking time slices of the GPU.
  bool is_contended();
  /// Whether another stream of this process has work on the GPU at this moment.
  bool is_crowded();
  /// If the GPU's clock is far below the fastest seen, waits a little for it to recover and returns true.
  bool rest_if_throttled();

  [[nodiscard]] Stream stream() const { return timer_.stream(); }
  Timer& timer() { return timer_; }
  [[nodiscard]] const Comparer& comparer() const { return comparer_; }

  /// The modules used last stay loaded, for the next shape. The rest are unloaded.
  std::shared_ptr<const TrialModule> load(const Binary& binary);

 private:
  struct Reading {
    double gigahertz;
    double longest_gap_us;
  };
  Reading probe(std::uint64_t nanoseconds);

  Timer timer_;
  Comparer comparer_;
  /// Null on the CPU.
  std::unique_ptr<BuiltinKernel> probe_;
  std::unique_ptr<BuiltinKernel> roll_call_;
  StreamMemory arrived_;
  bool has_been_alone_ = false;
  std::uint64_t* readings_ = nullptr;
  double fastest_gigahertz_ = 0;
  /// The most recent first.
  std::list<std::pair<std::string, std::shared_ptr<const TrialModule>>> modules_;
};

}  // namespace warptune
