#pragma once

#include <cstddef>
#include <memory>
#include <vector>
#include <warptune/device.hpp>
#include <warptune/export.hpp>
#include <warptune/function_ref.hpp>

namespace warptune {

/// Times work on a device as the tuner does. A batch is enqueued behind a gate, which opens only when all of
/// it is there, so the host's speed does not show in the times.
class WARPTUNE_API Timer {
 public:
  /// Enqueues part of sample `index` on `stream()`. Must not wait for the device.
  using Work = FunctionRef<void(std::size_t index)>;

  explicit Timer(Device device);
  Timer(Timer&&) noexcept;
  Timer& operator=(Timer&&) noexcept;
  ~Timer();

  [[nodiscard]] Stream stream() const;

  /// The microseconds that `work` takes in each sample. `prepare` comes before it and is not timed; with
  /// `clear_l2`, the cache is emptied between the two. A batch that the host held up is run again.
  /// Launch a kernel once beforehand, since loading it may wait for the device.
  std::vector<double> time(std::size_t samples, Work prepare, Work work, bool clear_l2 = true);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace warptune
