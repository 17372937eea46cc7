#pragma once

#include <memory>
#include <vector>
#include <warptune/timer.hpp>

#include "device/backend.hpp"

namespace warptune {

/// Times samples in batches on a stream of its own. A batch is enqueued behind a gate, and is run again if
/// the host held it up.
class BatchTimer {
 public:
  explicit BatchTimer(Device device);
  ~BatchTimer();

  [[nodiscard]] Stream stream() const { return stream_; }

  /// As `Timer::time`. `after_batch` may wait for the device or use this timer, and also follows a batch that
  /// is run again.
  std::vector<double> time(std::size_t samples, Timer::Work prepare, Timer::Work work,
                           FunctionRef<void()> after_batch);

 private:
  class Gate;

  /// Returns whether the gate held.
  bool run_batch(std::size_t first, std::span<double> times, Timer::Work prepare, Timer::Work work);

  OwnedStream stream_;
  std::unique_ptr<Stopwatch> stopwatch_;
  /// Null on the CPU.
  std::unique_ptr<Gate> gate_;
};

}  // namespace warptune
