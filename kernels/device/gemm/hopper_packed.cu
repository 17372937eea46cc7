// For operands whose rows TMA cannot load: a first stage copies them to rows that start at multiples of 128
// bytes.

#define PACKS_OPERANDS
#include "hopper.cu"

/// A matrix as it is stored, or a batch of them.
struct Stored {
  const TYPE* data;
  unsigned batches;
  unsigned rows;
  unsigned columns;
  int64_t stride;
  int64_t batch_stride;
};

constexpr int run = 16 / sizeof(TYPE);
/// A warp takes this many runs for each lane from one row.
constexpr int turns = 4;

/// Reads whole words wherever they lie within the row, which at its ends they may not. They are not needed
/// again, so they may leave L2 first.
__device__ __forceinline__ uint4 load_run(const TYPE* row, unsigned column, unsigned columns) {
  const auto address = reinterpret_cast<uintptr_t>(row + column);
  if (address % 16 == 0 && column + run <= columns) return __ldcs(reinterpret_cast<const uint4*>(address));
  if (column == 0 || column + run >= columns) {
    TYPE values[run];
#pragma unroll
    for (int index = 0; index < run; ++index) values[index] = row[min(column + index, columns - 1)];
    return tl::detail::from_bits<uint4>(values);
  }
  const auto* words = reinterpret_cast<const uint32_t*>(address / 4 * 4);
  const unsigned shift = address % 4 * 8;
  uint32_t read[5];
#pragma unroll
  for (int index = 0; index < 5; ++index) read[index] = index < 4 || shift != 0 ? __ldcs(words + index) : 0;
  return {__funnelshift_r(read[0], read[1], shift), __funnelshift_r(read[1], read[2], shift),
          __funnelshift_r(read[2], read[3], shift), __funnelshift_r(read[3], read[4], shift)};
}

__device__ __forceinline__ void pack(const Stored& from, TYPE* to) {
  const int64_t pitch = tl::cdiv(int64_t{from.columns}, 64) * 64;
  const unsigned across = tl::cdiv(from.columns, 32 * turns * run);
  const int64_t count = int64_t{from.batches} * from.rows * across;
  for (int64_t index = (blockIdx.x * NUM_WARPS) + (threadIdx.x / 32); index < count;
       index += gridDim.x * NUM_WARPS) {
    const int64_t line = index / across;
    const TYPE* row = from.data + (line / from.rows * from.batch_stride) + (line % from.rows * from.stride);
    const unsigned first = ((index % across * turns * 32) + tl::lane_index()) * run;
    uint4 runs[turns];
#pragma unroll
    for (int turn = 0; turn < turns; ++turn) {
      if (first + (turn * 32 * run) < from.columns)
        runs[turn] = load_run(row, first + (turn * 32 * run), from.columns);
    }
#pragma unroll
    for (int turn = 0; turn < turns; ++turn) {
      if (first + (turn * 32 * run) < from.columns)
        *reinterpret_cast<uint4*>(to + (line * pitch) + first + (turn * 32 * run)) = runs[turn];
    }
  }
}

__global__ void __launch_bounds__(32 * NUM_WARPS)
    gemm_pack(const TYPE* a, const TYPE* b, unsigned M, unsigned N, unsigned K, unsigned batch, int64_t lda,
              int64_t ldb, int64_t a_batch_stride, int64_t b_batch_stride, TYPE* packed_a, TYPE* packed_b) {
  tl::follow_last_kernel();
  if (blockIdx.y == 0) {
    pack({a, a_batch_stride != 0 ? batch : 1, TRANSPOSE_A ? K : M, TRANSPOSE_A ? M : K, lda, a_batch_stride},
         packed_a);
  } else {
    pack({b, b_batch_stride != 0 ? batch : 1, TRANSPOSE_B ? K : N, TRANSPOSE_B ? N : K, ldb, b_batch_stride},
         packed_b);
  }
}
