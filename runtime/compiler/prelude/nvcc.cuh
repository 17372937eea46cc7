// Precedes a source that nvcc compiles: what sources and the tile library find unasked under LLVM.

#include <assert.h>
#include <stdint.h>
#include <stdio.h>

#include <utility>

#include "block.cuh"

// As under LLVM. A managed variable has no constant address, so its symbol could not be asked for.
#undef __managed__
#define __managed__ __device__
