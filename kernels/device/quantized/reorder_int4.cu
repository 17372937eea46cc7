// Brings a checkpoint's 4-bit weights into the order of gemm_int4. A thread makes one word of them, and some
// of the scales and zeros.

#include "checkpoint_order.cuh"

__global__ void reorder_int4(REORDER_PARAMETERS) {
  const Checkpoint checkpoint = REORDER_CHECKPOINT;
  const int64_t index = (int64_t{blockIdx.x} * blockDim.x) + threadIdx.x;
  const int64_t slab = index / (8 * int64_t{K});
  const int thread = static_cast<int>(index / 4 % 128);
  const int64_t line = (slab % (N / 64) * 64) + (thread / 32 * 16) + (thread % 32 / 4);
  const int64_t k = (index / 512 % (K / 64) * 64) + (index % 4 * 16) + (thread % 4 * 2);
  unsigned word = 0;
  for (int nibble = 0; nibble < 8; ++nibble)
    word |=
        checkpoint.value(slab / (N / 64), line + (nibble % 2 * 8), k + (nibble / 2 % 2 * 8) + (nibble / 4))
        << (4 * nibble);
  values[index] = static_cast<int>(word);
  if (index < int64_t{groups} * scale_rows * N) checkpoint.copy_scale(index, scales, zeros);
}
