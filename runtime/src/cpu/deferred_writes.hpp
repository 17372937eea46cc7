#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <span>
#include <vector>

#include "cpu/abi.hpp"

namespace warptune::cpu {

/// One thread's asynchronous copies or products, from their start until their wait. Only block_runner.cpp
/// includes it, since it runs on the fibers' stacks.
class DeferredWrites {
 public:
  void clear() {
    writes_.clear();
    bytes_.clear();
    groups_ = 0;
  }

  void defer(void* target, std::span<const std::byte> value, Finish finish,
             std::span<const std::byte> operands) {
    writes_.push_back(
        {.target = target, .start = bytes_.size(), .size = value.size(), .finish = finish, .group = groups_});
    bytes_.insert(bytes_.end(), value.begin(), value.end());
    bytes_.insert(bytes_.end(), operands.begin(), operands.end());
    std::memset(target, poison, value.size());
  }

  void commit() { ++groups_; }

  void land(unsigned pending) {
    auto write = writes_.begin();
    for (; write != writes_.end() && write->group + pending < groups_; ++write) {
      std::byte* const value = &bytes_[write->start];
      void* target = write->target;
      if (write->finish != nullptr) {
        write->finish(value, value + write->size);
        // The next product on the same sums goes on from these, which stay poisoned for the kernel.
        const auto next = std::ranges::find(write + 1, writes_.end(), target, &Write::target);
        if (next != writes_.end() && next->size == write->size) target = &bytes_[next->start];
      }
      std::memcpy(target, value, write->size);
    }
    const std::size_t landed = write != writes_.end() ? write->start : bytes_.size();
    writes_.erase(writes_.begin(), write);
    bytes_.erase(bytes_.begin(), bytes_.begin() + static_cast<std::ptrdiff_t>(landed));
    for (Write& each : writes_) each.start -= landed;
  }

 private:
  /// NaN in every type of float.
  static constexpr int poison = 0xFF;

  struct Write {
    void* target;
    /// Of the value in `bytes_`, which the operands follow.
    std::size_t start;
    std::size_t size;
    Finish finish;
    std::size_t group;
  };

  std::vector<Write> writes_;
  std::vector<std::byte> bytes_;
  std::size_t groups_ = 0;
};

}  // namespace warptune::cpu
