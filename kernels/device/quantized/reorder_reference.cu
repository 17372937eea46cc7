// What the tuner checks reorder_int4 against. A thread takes 64 values of the depth, in all of 64 lines.

#include "../grouped/int4_order.cuh"
#include "checkpoint_order.cuh"

__global__ void reorder_reference(REORDER_PARAMETERS) {
  const Checkpoint checkpoint = REORDER_CHECKPOINT;
  const int64_t index = (int64_t{blockIdx.x} * blockDim.x) + threadIdx.x;
  const int64_t slab = index / (K / 64);
  if (slab >= int64_t{groups} * (N / 64)) return;
  for (int place = 0; place < 512; ++place) values[(512 * index) + place] = 0;
  for (int place = 0; place < 64 * 64; ++place) {
    const int64_t k = (index % (K / 64) * 64) + (place % 64);
    const Nibble at = nibble_of(place / 64, k);
    values[(slab * 8 * K) + at.word] |= static_cast<int>(
        checkpoint.value(slab / (N / 64), (slab % (N / 64) * 64) + (place / 64), k) << at.shift);
  }
  for (int64_t place = 512 * index; place < min(512 * (index + 1), int64_t{groups} * scale_rows * N); ++place)
    checkpoint.copy_scale(place, scales, zeros);
}
