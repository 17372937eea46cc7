#pragma once

/// For the references, which do without the tile library.
__device__ inline float warp_sum(float value) {
  for (int distance = 1; distance < 32; distance *= 2) value += __shfl_xor_sync(~0U, value, distance);
  return value;
}
