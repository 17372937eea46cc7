#pragma once

#include <boost/context/detail/fcontext.hpp>
#include <cstddef>
#include <span>
#include <vector>

namespace warptune::cpu {

/// Stacks that one host thread switches between. Built on Boost.Context's bare switch, because its `fiber`
/// unwinds an unfinished stack with an exception, which cannot pass through a kernel.
class Fibers {
 public:
  Fibers() = default;
  Fibers(const Fibers&) = delete;
  Fibers& operator=(const Fibers&) = delete;
  ~Fibers();

  /// Makes room for `count` fibers, each with `local_bytes` beyond a fixed allowance.
  void reserve(std::size_t count, std::size_t local_bytes);
  /// Sets a fiber to run `function(argument)` when it is next resumed.
  void start(std::size_t index, void (*function)(void*), void* argument);

  /// Runs a fiber until it suspends or ends.
  void resume(std::size_t index) {
    running_ = &fibers_[index];
    running_->context = boost::context::detail::jump_fcontext(running_->context, this).fctx;
  }
  /// From within a fiber: goes back to the caller of `resume`.
  void suspend() { resumer_ = boost::context::detail::jump_fcontext(resumer_, nullptr).fctx; }
  /// From within a fiber: ends it, without unwinding its stack.
  void end() {
    running_->has_ended = true;
    suspend();
  }

  [[nodiscard]] bool has_ended(std::size_t index) const { return fibers_[index].has_ended; }
  [[nodiscard]] std::span<const std::byte> stacks() const { return {memory_, memory_bytes_}; }

 private:
  struct Fiber {
    boost::context::detail::fcontext_t context;
    void (*function)(void*);
    void* argument;
    bool has_ended = false;
  };

  static void enter(boost::context::detail::transfer_t from);

  std::vector<Fiber> fibers_;
  Fiber* running_ = nullptr;
  boost::context::detail::fcontext_t resumer_ = nullptr;
  std::byte* memory_ = nullptr;
  std::size_t memory_bytes_ = 0;
  std::size_t stack_bytes_ = 0;
};

}  // namespace warptune::cpu
