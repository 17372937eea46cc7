#pragma once

#include <deque>
#include <string>
#include <vector>
#include <warptune/workload.hpp>

namespace warptune {

/// What a workload owns, wherever it came from.
class [[gnu::visibility("hidden")]] Workload::State {
 public:
  struct NamedBuffer {
    std::string path;
    dtype type;
    std::vector<std::int64_t> shape;
    Allocation memory;
    /// Where its values start.
    std::size_t offset = 0;
  };

  State(std::string kernel_name, Device on) : kernel(std::move(kernel_name)), device(on) {}
  virtual ~State() = default;

  [[nodiscard]] virtual Call call() const = 0;

  std::string kernel;
  Device device;
  /// Arguments point into these, and a deque does not move its elements.
  std::deque<NamedBuffer> buffers;
};

}  // namespace warptune
