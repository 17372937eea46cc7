// Precedes a source that nvcc compiles: what sources and the tile library find unasked under LLVM.

#include <assert.h>
#include <stdint.h>
#include <stdio.h>

#include <utility>

#include "block.cuh"
#include "managed.cuh"
