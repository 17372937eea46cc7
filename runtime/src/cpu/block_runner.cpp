// Each thread of a block is a fiber. They take turns on one host thread, and switch only where they wait.

#include "cpu/block_runner.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <memory>
#include <mutex>
#include <span>
#include <thread>
#include <utility>
#include <vector>

#include "cpu/deferred_writes.hpp"
#include "cpu/device_printf.hpp"
#include "cpu/fibers.hpp"

namespace warptune::cpu {
namespace {

constexpr unsigned warp_size = 32;
constexpr unsigned barrier_count = 16;

}  // namespace

class BlockRunner;

struct Lane : Thread {
  enum class State : std::uint8_t { ready, at_barrier, at_warp, converging, done };

  BlockRunner* runner = nullptr;
  State state = State::ready;
  /// What it waits with: a barrier's id or a warp's mask, and its part in a warp operation.
  unsigned meeting = 0;
  WarpOperation operation = WarpOperation::ballot;
  unsigned long long value = 0;
  unsigned operand = 0;
  unsigned long long result = 0;
  std::array<DeferredWrites, 2> queues;
};

/// Masks of lanes.
struct Warp {
  unsigned live = 0;
  unsigned waiting = 0;
};

struct Barrier {
  /// 0 for every live thread.
  unsigned expected = 0;
  Tally tally{};
};

template <class Visit>
void for_each_bit(unsigned mask, Visit visit) {
  for (; mask != 0; mask &= mask - 1) visit(static_cast<unsigned>(std::countr_zero(mask)));
}

class BlockRunner {
 public:
  std::string run(const BlockJob& job, std::int64_t first, std::int64_t last) {
    prepare(job);
    // A GPU faults past a block's shared memory, most often because the launch left out shared_bytes.
    const std::span guard =
        std::span(shared_).subspan(job.kernel->shared_bytes + job.dynamic_shared_bytes, guard_bytes);
    std::ranges::fill(guard, guard_value);
    for (std::int64_t index = first; index < last && !job.has_failed; ++index) {
      block_.index = {.x = static_cast<unsigned>(index % job.grid.x),
                      .y = static_cast<unsigned>(index / job.grid.x % job.grid.y),
                      .z = static_cast<unsigned>(index / job.grid.x / job.grid.y)};
      if (job.kernel->synchronises != 0) {
        run_in_turns();
      } else {
        run_in_order();
      }
    }
    if (failure_.empty() && std::ranges::count(guard, guard_value) != guard_bytes) {
      failure_ = fmt::format("a block wrote past its shared memory; the launch's shared_bytes is {}",
                             job.dynamic_shared_bytes);
    }
    return failure_;
  }

 private:
  static constexpr int guard_bytes = 64;
  static constexpr unsigned char guard_value = 0xA7;
  /// After this many rounds with a yield, the threads are taken to be waiting, not working.
  static constexpr unsigned patience = 32;

  static Lane& lane_of(Thread* thread) { return *static_cast<Lane*>(thread); }

  void prepare(const BlockJob& job) {
    job_ = &job;
    failure_.clear();
    const unsigned threads = job.block.x * job.block.y * job.block.z;
    fibers_.reserve(threads, job.kernel->stack_bytes);
    block_ = {
        .index = {},
        .size = job.block,
        .grid = job.grid,
        .dynamic_shared_bytes = job.dynamic_shared_bytes,
        .shared = shared_.data(),
        .barrier =
            [](Thread* thread, unsigned id, unsigned count, bool predicate) {
              return lane_of(thread).runner->meet_at_barrier(lane_of(thread), id, count, predicate);
            },
        .warp =
            [](Thread* thread, WarpOperation operation, unsigned mask, unsigned long long value,
               unsigned operand) {
              Lane& lane = lane_of(thread);
              lane.operation = operation;
              lane.value = value;
              lane.operand = operand;
              return lane.runner->meet_in_warp(lane, mask);
            },
        .yield = [](Thread* thread) { lane_of(thread).runner->yield(); },
        .fail = [](Thread* thread, const char* message) { lane_of(thread).runner->fail(*thread, message); },
        .print = device_printf,
        .defer =
            [](Thread* thread, unsigned queue, void* target, const void* value, unsigned bytes, Finish finish,
               const void* operands, unsigned operand_bytes) {
              lane_of(thread).queues[queue].defer(target, {static_cast<const std::byte*>(value), bytes},
                                                  finish,
                                                  {static_cast<const std::byte*>(operands), operand_bytes});
            },
        .commit = [](Thread* thread, unsigned queue) { lane_of(thread).queues[queue].commit(); },
        .land = [](Thread* thread, unsigned queue,
                   unsigned pending) { lane_of(thread).queues[queue].land(pending); },
        .arrive = [](Thread* thread, unsigned id,
                     unsigned count) { lane_of(thread).runner->arrive(lane_of(thread), id, count, false); },
        .exit = [](Thread* thread) { lane_of(thread).runner->exit(lane_of(thread)); },
        .shared_capacity = shared_.size(),
        .stacks = fibers_.stacks().data(),
        .stacks_bytes = fibers_.stacks().size()};
    lanes_.resize(threads);
    Index index{};
    for (unsigned rank = 0; rank < threads; ++rank) {
      static_cast<Thread&>(lanes_[rank]) = {
          .index = index, .rank = rank, .block = &block_, .carry = 0, .polls = 0};
      lanes_[rank].runner = this;
      if (++index.x < job.block.x) continue;
      index.x = 0;
      if (++index.y < job.block.y) continue;
      index.y = 0;
      ++index.z;
    }
  }

  void run_kernel(Lane& lane) const {
    for (DeferredWrites& queue : lane.queues) queue.clear();
    job_->kernel->run(&lane, job_->parameters);
  }

  static void run_unstarted_threads(void* runner) {
    auto& self = *static_cast<BlockRunner*>(runner);
    while (self.started_ < self.lanes_.size()) self.run_kernel(self.lanes_[self.started_++]);
  }

  /// For threads that never meet. One fiber runs them all, unless one yields: that one then keeps the fiber,
  /// and another takes over the rest.
  void run_in_order() {
    std::size_t fibers = 0;
    for (started_ = 0; started_ < lanes_.size() && failure_.empty(); ++fibers) {
      fibers_.start(fibers, run_unstarted_threads, this);
      fibers_.resume(fibers);
    }
    while (end_round() && !job_->has_failed) {
      for (std::size_t index = 0; index < fibers && failure_.empty(); ++index) {
        if (!fibers_.has_ended(index)) fibers_.resume(index);
      }
    }
  }

  void yield() {
    has_yielded_ = true;
    fibers_.suspend();
  }

  /// Returns whether a thread yielded since the last call. It may be waiting for a block whose host thread
  /// needs this core.
  bool end_round() {
    if (!std::exchange(has_yielded_, false)) return false;
    if (++yielding_rounds_ % patience == 0) std::this_thread::yield();
    return true;
  }

  void exit(Lane& lane) {
    if (job_->kernel->synchronises != 0) retire(lane);
    fibers_.end();
  }

  static void run_one_thread(void* thread) {
    Lane& lane = *static_cast<Lane*>(thread);
    lane.runner->run_kernel(lane);
    lane.runner->retire(lane);
  }

  void run_in_turns() {
    live_ = lanes_.size();
    barriers_ = {};
    warps_ = {};
    for (Lane& lane : lanes_) {
      lane.state = Lane::State::ready;
      warps_[lane.rank / warp_size].live |= 1U << (lane.rank % warp_size);
      fibers_.start(lane.rank, run_one_thread, &lane);
    }
    while (live_ > 0 && !job_->has_failed) {
      bool any_ran = false;
      for (const Lane& lane : lanes_) {
        if (lane.state != Lane::State::ready) continue;
        any_ran = true;
        fibers_.resume(lane.rank);
        if (!failure_.empty()) return;
      }
      // The threads that go on yielding may be waiting for those that wait to converge.
      if (end_round() && yielding_rounds_ % patience == 0) release_converging();
      if (!any_ran && !release_converging()) {
        const Lane& stuck =
            *std::ranges::find_if(lanes_, [](const Lane& lane) { return lane.state != Lane::State::done; });
        describe_failure(stuck, stuck.state == Lane::State::at_barrier
                                    ? "waits at a barrier that other threads never reach"
                                    : "waits at a warp operation that other lanes of its mask never reach");
        return;
      }
    }
  }

  /// As on a GPU, nobody waits for a thread that has exited.
  void retire(Lane& lane) {
    lane.state = Lane::State::done;
    --live_;
    for (unsigned id = 0; id < barrier_count; ++id) open_barrier_if_full(id);
    Warp& warp = warps_[lane.rank / warp_size];
    warp.live &= ~(1U << (lane.rank % warp_size));
    Lane* const first = &lanes_[lane.rank - (lane.rank % warp_size)];
    for_each_bit(warp.waiting,
                 [&](unsigned other) { finish_warp_if_full(warp, first, first[other].meeting); });
  }

  void arrive(const Lane& lane, unsigned id, unsigned count, bool predicate) {
    if (id >= barrier_count) fail(lane, "uses a barrier whose id is above 15");
    Barrier& barrier = barriers_[id];
    barrier.expected = count;
    ++barrier.tally.arrived;
    barrier.tally.agreed += predicate ? 1 : 0;
    open_barrier_if_full(id);
  }

  Tally meet_at_barrier(Lane& lane, unsigned id, unsigned count, bool predicate) {
    lane.state = Lane::State::at_barrier;
    lane.meeting = id;
    arrive(lane, id, count, predicate);
    if (lane.state != Lane::State::ready) fibers_.suspend();
    return std::bit_cast<Tally>(lane.result);
  }

  void open_barrier_if_full(unsigned id) {
    Barrier& barrier = barriers_[id];
    if (barrier.tally.arrived == 0 ||
        barrier.tally.arrived < (barrier.expected != 0 ? barrier.expected : live_))
      return;
    for (Lane& lane : lanes_) {
      if (lane.state != Lane::State::at_barrier || lane.meeting != id) continue;
      lane.state = Lane::State::ready;
      lane.result = std::bit_cast<unsigned long long>(barrier.tally);
    }
    barrier = {};
  }

  unsigned long long meet_in_warp(Lane& lane, unsigned mask) {
    if (lane.operation == WarpOperation::converge) {
      lane.state = Lane::State::converging;
      yielding_rounds_ = 0;
    } else {
      const unsigned self = 1U << (lane.rank % warp_size);
      if ((mask & self) == 0) fail(lane, "calls a warp operation with a mask that leaves it out");
      Warp& warp = warps_[lane.rank / warp_size];
      lane.state = Lane::State::at_warp;
      lane.meeting = mask;
      warp.waiting |= self;
      finish_warp_if_full(warp, &lanes_[lane.rank - (lane.rank % warp_size)], mask);
    }
    if (lane.state != Lane::State::ready) fibers_.suspend();
    return lane.result;
  }

  static void finish_warp_if_full(Warp& warp, Lane* lanes, unsigned mask) {
    const unsigned members = mask & warp.live;
    if ((members & ~warp.waiting) != 0) return;
    // A member may be waiting in another operation, with fewer lanes, that comes first for it.
    bool same_meeting = true;
    unsigned ballot = 0;
    for_each_bit(members, [&](unsigned index) {
      same_meeting &= (lanes[index].meeting & warp.live) == members;
      if (lanes[index].value != 0) ballot |= 1U << index;
    });
    if (!same_meeting) return;
    for_each_bit(members, [&](unsigned index) {
      Lane& lane = lanes[index];
      lane.state = Lane::State::ready;
      switch (lane.operation) {
        case WarpOperation::shuffle:
          lane.result = ((members >> lane.operand) & 1) != 0 ? lanes[lane.operand].value : 0;
          break;
        case WarpOperation::ballot: lane.result = ballot; break;
        case WarpOperation::match: lane.result = lanes_with_value(lanes, members, lane.value); break;
        default: lane.result = reduce(lanes, members, lane.operation);
      }
    });
    warp.waiting &= ~members;
  }

  static unsigned lanes_with_value(const Lane* lanes, unsigned among, unsigned long long value) {
    unsigned mask = 0;
    for_each_bit(among, [&](unsigned index) { mask |= lanes[index].value == value ? 1U << index : 0; });
    return mask;
  }

  static long long reduce(const Lane* lanes, unsigned members, WarpOperation operation) {
    auto result = static_cast<long long>(lanes[std::countr_zero(members)].value);
    for_each_bit(members & (members - 1), [&](unsigned index) {
      const auto value = static_cast<long long>(lanes[index].value);
      switch (operation) {
        case WarpOperation::minimum: result = std::min(result, value); break;
        case WarpOperation::maximum: result = std::max(result, value); break;
        case WarpOperation::bit_and: result &= value; break;
        case WarpOperation::bit_or: result |= value; break;
        case WarpOperation::bit_xor: result ^= value; break;
        default: result += value;
      }
    });
    return result;
  }

  /// Answers __activemask(): the lanes that have got to the same place once nothing else can run.
  bool release_converging() {
    bool any = false;
    for (std::size_t first = 0; first < lanes_.size(); first += warp_size) {
      Lane* const lanes = &lanes_[first];
      unsigned converging = 0;
      for_each_bit(warps_[first / warp_size].live, [&](unsigned index) {
        converging |= lanes[index].state == Lane::State::converging ? 1U << index : 0;
      });
      for_each_bit(converging, [&](unsigned index) {
        lanes[index].result = lanes_with_value(lanes, converging, lanes[index].value);
        lanes[index].state = Lane::State::ready;
      });
      any |= converging != 0;
    }
    return any;
  }

  void describe_failure(const Thread& thread, const char* message) {
    failure_ = fmt::format("thread ({}, {}, {}) of block ({}, {}, {}) {}", thread.index.x, thread.index.y,
                           thread.index.z, block_.index.x, block_.index.y, block_.index.z, message);
    job_->has_failed = true;
  }

  /// The fiber is never resumed. A kernel's frames own nothing, so they can be abandoned.
  void fail(const Thread& thread, const char* message) {
    describe_failure(thread, message);
    fibers_.suspend();
  }

  alignas(1024) std::array<unsigned char, max_shared_bytes + guard_bytes> shared_{};
  const BlockJob* job_ = nullptr;
  Block block_{};
  Fibers fibers_;
  std::vector<Lane> lanes_;
  std::array<Warp, 32> warps_{};
  std::array<Barrier, barrier_count> barriers_{};
  std::size_t live_ = 0;
  std::size_t started_ = 0;
  bool has_yielded_ = false;
  unsigned yielding_rounds_ = 0;
  std::string failure_;
};

std::string run_blocks(IdleRunners& idle, const BlockJob& job, std::int64_t first,
                       std::int64_t last) noexcept {
  try {
    std::unique_lock lock(idle.mutex);
    if (idle.runners.empty()) idle.runners.push_back(std::make_shared<BlockRunner>());
    std::shared_ptr<BlockRunner> runner = std::move(idle.runners.back());
    idle.runners.pop_back();
    lock.unlock();
    std::string failure = runner->run(job, first, last);
    lock.lock();
    idle.runners.push_back(std::move(runner));
    return failure;
  } catch (const std::exception& error) {
    job.has_failed = true;
    return error.what();
  }
}

}  // namespace warptune::cpu
