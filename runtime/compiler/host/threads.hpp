#pragma once

// Special registers, address spaces, barriers and warp operations.

#include "abi.hpp"

namespace {

using warptune::cpu::Tally;
using warptune::cpu::Thread;
using warptune::cpu::WarpOperation;

/// The CUDA thread that this host thread is running.
thread_local Thread* current;

unsigned lane() { return current->rank % 32; }
unsigned block_threads() { return current->block->size.x * current->block->size.y * current->block->size.z; }

bool lies_in(const void* pointer, const void* start, unsigned long long bytes) {
  return reinterpret_cast<unsigned long long>(pointer) - reinterpret_cast<unsigned long long>(start) < bytes;
}

void yield() {
  Thread* self = current;
  self->block->yield(self);
  current = self;
}

/// As shfl.sync defines it: `control` holds a segment mask in bits 8 to 12, and a bound in bits 0 to 4.
struct Shuffle {
  int self, operand, segment, bound;

  Shuffle(int given, int control)
      : self(static_cast<int>(lane())),
        operand(given & 31),
        segment((control >> 8) & 31),
        bound((self & segment) | (control & 31 & ~segment)) {}

  // The lane to read, or -1 if it is out of range.
  [[nodiscard]] int up() const { return self - operand >= bound ? self - operand : -1; }
  [[nodiscard]] int down() const { return up_to_bound(self + operand); }
  [[nodiscard]] int bfly() const { return up_to_bound(self ^ operand); }
  [[nodiscard]] int idx() const { return up_to_bound((self & segment) | (operand & ~segment)); }
  [[nodiscard]] int up_to_bound(int source) const { return source <= bound ? source : -1; }
};

}  // namespace

extern "C" {

int snprintf(char* buffer, unsigned long size, const char* format, ...);
int clock_gettime(int clock, long* seconds_and_nanoseconds);

void warptune_cpu_enter(Thread* thread) {
  current = thread;
  thread->polls = 0;
}
void warptune_cpu_exit() { current->block->exit(current); }

unsigned warptune_cpu_carry() { return current->carry; }
void warptune_cpu_set_carry(unsigned carry) { current->carry = carry; }

unsigned char* warptune_cpu_shared() { return current->block->shared; }
/// From the low half of an address in shared memory.
unsigned char* warptune_cpu_shared_pointer(unsigned address) {
  unsigned char* start = current->block->shared;
  return start + (address - static_cast<unsigned>(reinterpret_cast<unsigned long long>(start)));
}
bool warptune_cpu_isspacep_shared(const void* pointer) {
  return lies_in(pointer, current->block->shared, current->block->shared_capacity);
}
bool warptune_cpu_isspacep_local(const void* pointer) {
  return lies_in(pointer, current->block->stacks, current->block->stacks_bytes);
}
bool warptune_cpu_isspacep_global(const void* pointer) {
  return !warptune_cpu_isspacep_shared(pointer) && !warptune_cpu_isspacep_local(pointer);
}

void warptune_cpu_nanosleep(unsigned /*nanoseconds*/) { yield(); }
/// Seldom enough that a thread which only uses atomics loses little.
void warptune_cpu_poll() {
  if (++current->polls % 64 == 0) yield();
}

// Threads wait for each other in the two "meet" functions. The compiler looks for that word to learn whether
// each thread needs a stack of its own from the start.

Tally warptune_cpu_meet_barrier(unsigned id, unsigned count, bool predicate) {
  Thread* self = current;
  const Tally tally = self->block->barrier(self, id, count, predicate);
  current = self;
  return tally;
}

unsigned long long warptune_cpu_meet_warp(WarpOperation operation, unsigned mask, unsigned long long value,
                                          unsigned operand) {
  Thread* self = current;
  const unsigned long long result = self->block->warp(self, operation, mask, value, operand);
  current = self;
  return result;
}

void warptune_cpu_defer(unsigned queue, void* target, const void* value, unsigned bytes,
                        warptune::cpu::Finish finish, const void* operands, unsigned operand_bytes) {
  current->block->defer(current, queue, target, value, bytes, finish, operands, operand_bytes);
}
void warptune_cpu_commit(unsigned queue) { current->block->commit(current, queue); }
void warptune_cpu_land(unsigned queue, unsigned pending) { current->block->land(current, queue, pending); }

#define WARPTUNE_REGISTER(name, value) \
  unsigned warptune_cpu_read_ptx_sreg_##name() { return value; }
#define WARPTUNE_REGISTERS(name, index)  \
  WARPTUNE_REGISTER(name##_x, (index).x) \
  WARPTUNE_REGISTER(name##_y, (index).y) \
  WARPTUNE_REGISTER(name##_z, (index).z)

WARPTUNE_REGISTERS(tid, current->index)
WARPTUNE_REGISTERS(ntid, current->block->size)
WARPTUNE_REGISTERS(ctaid, current->block->index)
WARPTUNE_REGISTERS(nctaid, current->block->grid)
WARPTUNE_REGISTER(laneid, lane())
WARPTUNE_REGISTER(warpid, current->rank / 32)
WARPTUNE_REGISTER(nwarpid, (block_threads() + 31) / 32)
WARPTUNE_REGISTER(warpsize, 32)
WARPTUNE_REGISTER(lanemask_eq, 1U << lane())
WARPTUNE_REGISTER(lanemask_lt, (1U << lane()) - 1)
WARPTUNE_REGISTER(lanemask_le, (2U << lane()) - 1)
WARPTUNE_REGISTER(lanemask_gt, ~((2U << lane()) - 1))
WARPTUNE_REGISTER(lanemask_ge, ~((1U << lane()) - 1))
WARPTUNE_REGISTER(dynamic_smem_size, current->block->dynamic_shared_bytes)
WARPTUNE_REGISTER(clock, static_cast<unsigned>(__builtin_readcyclecounter()))
unsigned long long warptune_cpu_read_ptx_sreg_clock64() { return __builtin_readcyclecounter(); }
unsigned long long warptune_cpu_read_ptx_sreg_globaltimer() {
  constexpr int real_time = 0;
  long time[2];
  clock_gettime(real_time, time);
  return (time[0] * 1'000'000'000ULL) + time[1];
}

void warptune_cpu_barrier_cta_sync_all(unsigned id) { warptune_cpu_meet_barrier(id, 0, false); }
void warptune_cpu_barrier_cta_sync_aligned_all(unsigned id) { warptune_cpu_meet_barrier(id, 0, false); }
void warptune_cpu_barrier_cta_sync_count(unsigned id, unsigned count) {
  warptune_cpu_meet_barrier(id, count, false);
}
/// A thread waits for its own warp, as on a GPU. Otherwise it could arrive again before the rest have once.
void warptune_cpu_barrier_cta_arrive_count(unsigned id, unsigned count) {
  warptune_cpu_meet_warp(WarpOperation::ballot, ~0U, 0, 0);
  current->block->arrive(current, id, count);
}
unsigned warptune_cpu_barrier_cta_red_popc_count(unsigned id, unsigned count, bool predicate) {
  return warptune_cpu_meet_barrier(id, count, predicate).agreed;
}
unsigned warptune_cpu_barrier_cta_red_popc_aligned_all(unsigned id, bool predicate) {
  return warptune_cpu_meet_barrier(id, 0, predicate).agreed;
}
bool warptune_cpu_barrier_cta_red_or_aligned_all(unsigned id, bool predicate) {
  return warptune_cpu_meet_barrier(id, 0, predicate).agreed != 0;
}
bool warptune_cpu_barrier_cta_red_and_aligned_all(unsigned id, bool predicate) {
  return warptune_cpu_meet_barrier(id, 0, !predicate).agreed == 0;
}

void warptune_cpu_membar_cta() { __atomic_signal_fence(__ATOMIC_SEQ_CST); }
void warptune_cpu_membar_gl() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
void warptune_cpu_membar_sys() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }

unsigned warptune_cpu_vote_ballot_sync(unsigned mask, bool predicate) {
  return static_cast<unsigned>(warptune_cpu_meet_warp(WarpOperation::ballot, mask, predicate ? 1 : 0, 0));
}
bool warptune_cpu_vote_any_sync(unsigned mask, bool predicate) {
  return warptune_cpu_vote_ballot_sync(mask, predicate) != 0;
}
bool warptune_cpu_vote_all_sync(unsigned mask, bool predicate) {
  return warptune_cpu_vote_ballot_sync(mask, !predicate) == 0;
}
bool warptune_cpu_vote_uni_sync(unsigned mask, bool predicate) {
  const unsigned agreeing = warptune_cpu_vote_ballot_sync(mask, predicate);
  return agreeing == warptune_cpu_vote_ballot_sync(mask, true) || agreeing == 0;
}
void warptune_cpu_bar_warp_sync(unsigned mask) { warptune_cpu_vote_ballot_sync(mask, true); }

unsigned warptune_cpu_match_any_sync_i64(unsigned mask, unsigned long long value) {
  return static_cast<unsigned>(warptune_cpu_meet_warp(WarpOperation::match, mask, value, 0));
}
unsigned warptune_cpu_match_any_sync_i32(unsigned mask, unsigned value) {
  return warptune_cpu_match_any_sync_i64(mask, value);
}

/// The return address tells lanes in different branches apart.
__attribute__((noinline, nomerge)) unsigned warptune_cpu_activemask() {
  const auto place = reinterpret_cast<unsigned long long>(__builtin_return_address(0));
  return static_cast<unsigned>(warptune_cpu_meet_warp(WarpOperation::converge, 0, place, 0));
}

// The values meet as 64-bit signed numbers, which hold both kinds of 32-bit ones.
#define WARPTUNE_REDUX(name, T, operation)                                                         \
  T warptune_cpu_redux_sync_##name(T value, unsigned mask) {                                       \
    return static_cast<T>(                                                                         \
        warptune_cpu_meet_warp(WarpOperation::operation, mask, static_cast<long long>(value), 0)); \
  }

WARPTUNE_REDUX(add, int, sum)
WARPTUNE_REDUX(min, int, minimum)
WARPTUNE_REDUX(max, int, maximum)
WARPTUNE_REDUX(umin, unsigned, minimum)
WARPTUNE_REDUX(umax, unsigned, maximum)
WARPTUNE_REDUX(and, unsigned, bit_and)
WARPTUNE_REDUX(or, unsigned, bit_or)
WARPTUNE_REDUX(xor, unsigned, bit_xor)

#define WARPTUNE_SHUFFLE(mode)                                                                            \
  bool warptune_cpu_shfl_sync_##mode##_in_range(int operand, int control) {                               \
    return Shuffle(operand, control).mode() >= 0;                                                         \
  }                                                                                                       \
  unsigned warptune_cpu_shfl_sync_##mode##_i32(unsigned mask, unsigned value, int operand, int control) { \
    const int source = Shuffle(operand, control).mode();                                                  \
    return static_cast<unsigned>(                                                                         \
        warptune_cpu_meet_warp(WarpOperation::shuffle, mask, value, source >= 0 ? source : lane()));      \
  }                                                                                                       \
  float warptune_cpu_shfl_sync_##mode##_f32(unsigned mask, float value, int operand, int control) {       \
    return __builtin_bit_cast(float, warptune_cpu_shfl_sync_##mode##_i32(                                 \
                                         mask, __builtin_bit_cast(unsigned, value), operand, control));   \
  }

WARPTUNE_SHUFFLE(up)
WARPTUNE_SHUFFLE(down)
WARPTUNE_SHUFFLE(bfly)
WARPTUNE_SHUFFLE(idx)

int warptune_cpu_vprintf(const char* format, const char* arguments) {
  return current->block->print(format, arguments);
}

void warptune_cpu_trap() { current->block->fail(current, "trapped"); }

void warptune_cpu_assertfail(const char* condition, const char* file, unsigned line, const char* /*function*/,
                             unsigned long /*character_size*/) {
  char message[512];
  snprintf(message, sizeof message, "failed the assertion `%s` at %s:%u", condition, file, line);
  current->block->fail(current, message);
}

}  // extern "C"
