// Precedes every source, as cuda_runtime.h does under nvcc. It is compiled once and kept.

#pragma clang system_header

// clang-format off
#include "gpu/clang_wrapper.cuh"
#include "gpu/keywords.cuh"
#include "managed.cuh"
#include "gpu/intrinsics.cuh"
#include "gpu/atomics.cuh"
#include "gpu/math.cuh"
#include "block.cuh"
// clang-format on
