#pragma once

#include "compile/protocol.hpp"
#include "flags.hpp"

namespace warptune {

/// What bounds a kernel's registers. Zero is no bound.
struct RegisterLimit {
  int registers = 0;
  int threads = 0;
};

/// The option comes before the source's `__maxnreg__` or `__launch_bounds__`, and those before nvcc's flag.
inline RegisterLimit register_limit(const CompileRequest& request, int declared_registers, bool has_bounds) {
  if (request.max_registers != 0) return {.registers = request.max_registers};
  if (declared_registers != 0 || has_bounds) return {.registers = declared_registers};
  if (const int flagged = Flags(request.flags).max_registers; flagged != 0) return {.registers = flagged};
  // Up to 256 threads launch with any number of registers, so ptxas is left as free as nvcc leaves it.
  constexpr int threads_that_always_fit = 256;
  return {.threads = request.block_threads > threads_that_always_fit ? request.block_threads : 0};
}

}  // namespace warptune
