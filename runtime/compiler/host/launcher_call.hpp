// One call of a launcher: its entry, and the ways in which it can end early. Nothing that a launcher does
// may end the process or escape into the library.
#pragma once

#include <cuda_runtime_api.h>
#include <cxxabi.h>

#include <cstdio>
#include <exception>

#include "launcher_abi.hpp"

namespace warptune::launcher {

/// A function's static variable whose initialisation is under way.
struct OpenGuard {
  static constexpr int most = 16;
  __cxxabiv1::__guard* list[most];
  int count;
};

struct ActiveCall {
  Call* call;
  /// From `<<<>>>`, until its kernel's stub asks for it. Arguments may hold launches of their own.
  struct Pushed {
    dim3 grid, block;
    size_t shared_bytes;
  } pushed[4];
  unsigned pushed_count;
  cudaError_t last_error;
  OpenGuard guards;
  void* way_out[5];
};

/// Every call gives the same.
long long thread_slot = 0;

/// Null on a thread that the launcher started itself.
inline ActiveCall*& active_call() {
  return *reinterpret_cast<ActiveCall**>(static_cast<char*>(__builtin_thread_pointer()) +
                                         __atomic_load_n(&thread_slot, __ATOMIC_RELAXED));
}

template <class... Values>
void fail(const char* format, Values... values) {
  if (active_call() == nullptr) return;
  char message[2048];
  static_cast<void>(std::snprintf(message, sizeof message, format, values...));
  active_call()->call->services->fail(active_call()->call, message);
}

/// For what must not return. An exception would end the process in any function that is `noexcept`.
[[noreturn]] void leave() {
  if (active_call() == nullptr) std::terminate();
  // Left open, they would block the next call for good.
  while (active_call()->guards.count > 0)
    __cxxabiv1::__cxa_guard_abort(active_call()->guards.list[--active_call()->guards.count]);
  __builtin_longjmp(active_call()->way_out, 1);
}

}  // namespace warptune::launcher

// The compiler defines these two.
extern "C" void warptune_initialize();
extern "C" void __warptune_enter(void** arguments);

extern "C" {
using namespace warptune::launcher;

cudaStream_t __warptune_stream() { return static_cast<cudaStream_t>(active_call()->call->stream); }

void __warptune_returned(long long status, bool is_cuda_error) {
  if (status == 0) return;
  const auto error = static_cast<cudaError_t>(status);
  is_cuda_error ? fail("it returned %s (%lld)", cudaGetErrorName(error), status)
                : fail("it returned the status %lld", status);
}

/// The body of each function that nothing defines. The launcher goes on if it can be given a status.
int warptune_refuse(const char* name, bool returns_status) {
  fail("it calls %s, which a launcher cannot use", name);
  if (!returns_status) leave();
  return cudaErrorNotSupported;
}

// The compiler calls each of these in place of the function that has the rest of its name.
[[noreturn]] void warptune_own_exit(int status) {
  fail("it called exit(%d)", status);
  leave();
}
[[noreturn]] void warptune_own__exit(int status) { warptune_own_exit(status); }
[[noreturn]] void warptune_own__Exit(int status) { warptune_own_exit(status); }
[[noreturn]] void warptune_own_quick_exit(int status) { warptune_own_exit(status); }
[[noreturn]] void warptune_own_abort() {
  fail("it called %s", "abort()");
  leave();
}
[[noreturn]] void warptune_own__ZSt9terminatev() {
  fail("it called %s", "std::terminate()");
  leave();
}
[[noreturn]] void warptune_own___assert_fail(const char* condition, const char* file, unsigned line,
                                             const char* /*function*/) {
  fail("%s:%u: the assertion '%s' failed", file, line, condition);
  leave();
}
/// Static objects are never destroyed: their code is gone by the time that the process exits.
int warptune_own___cxa_atexit(void (* /*destroy*/)(void*), void* /*object*/, void* /*library*/) { return 0; }
int warptune_own_atexit(void (* /*function*/)()) { return 0; }

int warptune_own___cxa_guard_acquire(__cxxabiv1::__guard* guard) {
  const int is_first = __cxxabiv1::__cxa_guard_acquire(guard);
  if (is_first != 0 && active_call() != nullptr && active_call()->guards.count < OpenGuard::most)
    active_call()->guards.list[active_call()->guards.count++] = guard;
  return is_first;
}
static void close_guard(__cxxabiv1::__guard* guard) {
  if (active_call() != nullptr && active_call()->guards.count > 0 &&
      active_call()->guards.list[active_call()->guards.count - 1] == guard)
    --active_call()->guards.count;
}
void warptune_own___cxa_guard_release(__cxxabiv1::__guard* guard) {
  close_guard(guard);
  __cxxabiv1::__cxa_guard_release(guard);
}
void warptune_own___cxa_guard_abort(__cxxabiv1::__guard* guard) {
  close_guard(guard);
  __cxxabiv1::__cxa_guard_abort(guard);
}

[[gnu::noinline]] static void run_launcher(void** arguments) {
  static __cxxabiv1::__guard globals;
  try {
    // The first byte of a guard tells that its work is done.
    if (__atomic_load_n(reinterpret_cast<char*>(&globals), __ATOMIC_ACQUIRE) == 0 &&
        warptune_own___cxa_guard_acquire(&globals) != 0) {
      warptune_initialize();
      warptune_own___cxa_guard_release(&globals);
    }
    __warptune_enter(arguments);
    return;
  } catch (const std::exception& error) {
    fail("it threw: %s", error.what());
  } catch (const char* text) {
    fail("it threw: %s", text);
  } catch (...) {
    fail("it threw %s", "something other than a std::exception");
  }
  leave();
}

void warptune_launcher(Call* call, void** arguments) {
  ActiveCall state;
  state.call = call;
  state.pushed_count = 0;
  state.last_error = cudaSuccess;
  state.guards.count = 0;
  if (__atomic_load_n(&thread_slot, __ATOMIC_RELAXED) == 0)
    __atomic_store_n(&thread_slot, call->thread_slot, __ATOMIC_RELAXED);
  active_call() = &state;
  if (__builtin_setjmp(state.way_out) == 0) run_launcher(arguments);
  active_call() = nullptr;
}
}
