#pragma once

// Special registers, barriers and warp operations.

#include "abi.hpp"

namespace {

using warptune::cpu::Tally;
using warptune::cpu::Thread;
using warptune::cpu::WarpOperation;

/// The CUDA thread that this host thread is running.
thread_local Thread* current;

unsigned lane() { return current->rank % 32; }
unsigned block_threads() { return current->block->size.x * current->block->size.y * current->block->size.z; }

}  // namespace

extern "C" {

int snprintf(char* buffer, unsigned long size, const char* format, ...);

void warptune_cpu_enter(Thread* thread) { current = thread; }
unsigned char* warptune_cpu_shared() { return current->block->shared; }

// Other threads run during the three "meet" functions. The compiler looks for that word to learn whether
// each thread needs a stack of its own.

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

void warptune_cpu_meet_yield() {
  Thread* self = current;
  self->block->yield(self);
  current = self;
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

void warptune_cpu_barrier_cta_sync_all(unsigned id) { warptune_cpu_meet_barrier(id, 0, false); }
void warptune_cpu_barrier_cta_sync_aligned_all(unsigned id) { warptune_cpu_meet_barrier(id, 0, false); }
void warptune_cpu_barrier_cta_sync_count(unsigned id, unsigned count) {
  warptune_cpu_meet_barrier(id, count, false);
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

// As shfl.sync defines it: `control` holds a segment mask in bits 8 to 12, and a bound in bits 0 to 4.
#define WARPTUNE_SHUFFLE(mode, source, in_range)                                                          \
  unsigned warptune_cpu_shfl_sync_##mode##_i32(unsigned mask, unsigned value, int operand, int control) { \
    const int self = static_cast<int>(lane());                                                            \
    const int segment = (control >> 8) & 31;                                                              \
    const int bound = (self & segment) | (control & 31 & ~segment);                                       \
    operand &= 31;                                                                                        \
    const int from = source;                                                                              \
    return static_cast<unsigned>(                                                                         \
        warptune_cpu_meet_warp(WarpOperation::shuffle, mask, value, (in_range) ? from : self));           \
  }                                                                                                       \
  float warptune_cpu_shfl_sync_##mode##_f32(unsigned mask, float value, int operand, int control) {       \
    return __builtin_bit_cast(float, warptune_cpu_shfl_sync_##mode##_i32(                                 \
                                         mask, __builtin_bit_cast(unsigned, value), operand, control));   \
  }

WARPTUNE_SHUFFLE(up, self - operand, from >= bound)
WARPTUNE_SHUFFLE(down, self + operand, from <= bound)
WARPTUNE_SHUFFLE(bfly, self ^ operand, from <= bound)
WARPTUNE_SHUFFLE(idx, (self & segment) | (operand & ~segment), from <= bound)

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
