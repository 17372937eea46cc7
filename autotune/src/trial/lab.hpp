#pragma once

#include <list>
#include <memory>
#include <string>
#include <vector>

#include "call/variable_settings.hpp"
#include "trial/batch_timer.hpp"
#include "trial/cache_sweep.hpp"
#include "trial/comparer.hpp"

namespace warptune {

/// A module that only tuning launches, so that it cannot disturb the variables of the caller's.
struct TrialModule {
  std::shared_ptr<Module> module;
  /// Puts its variables back as they were when it was loaded.
  std::vector<VariableWrite> initial_state;
};

/// What all tuning on one device shares. It is never destroyed.
class Lab {
 public:
  static Lab& of(Device device);
  explicit Lab(Device device);

  /// Whether another process is taking time slices of the GPU.
  bool is_contended();
  /// Whether another stream of this process has work on the GPU at this moment.
  bool is_crowded();
  /// If the GPU's clock is far below the fastest seen, waits a little for it to recover and returns true.
  bool rest_if_throttled();

  [[nodiscard]] Stream stream() const { return timer_.stream(); }
  BatchTimer& timer() { return timer_; }
  /// With the device's turn held. Memory from the driver is kept for the next tuning, since it takes
  /// milliseconds to map. A program's allocator gets its own back.
  std::shared_ptr<const CacheSweep> cache_sweep(const MemoryStreams& streams);
  [[nodiscard]] const Comparer& comparer() const { return comparer_; }

  /// The modules used last stay loaded, for the next shape. The rest are unloaded.
  std::shared_ptr<const TrialModule> load(const Binary& binary);

 private:
  struct Reading {
    double gigahertz;
    double longest_gap_us;
  };
  Reading probe(std::uint64_t nanoseconds);

  BatchTimer timer_;
  std::shared_ptr<const CacheSweep> sweep_;
  Comparer comparer_;
  /// Null on the CPU.
  std::unique_ptr<BuiltinKernel> probe_;
  std::unique_ptr<BuiltinKernel> roll_call_;
  void* arrived_ = nullptr;
  bool has_been_alone_ = false;
  std::uint64_t* readings_ = nullptr;
  double fastest_gigahertz_ = 0;
  /// The most recent first.
  std::list<std::pair<std::string, std::shared_ptr<const TrialModule>>> modules_;
};

}  // namespace warptune
