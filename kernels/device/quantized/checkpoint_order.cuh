#pragma once

// How checkpoints hold 4-bit weights. LAYOUT is one of these.

#include <cuda_bf16.h>
#include <cuda_fp16.h>

enum class Layout { gptq, gptq_v2, awq, mxfp4 };

#define REORDER_PARAMETERS                                                                         \
  const PACKED_TYPE *packed, const GIVEN_TYPE *given_scales, const int *packed_zeros, int *values, \
      SCALE_TYPE *scales, uint8_t *zeros, [[maybe_unused]] int groups, int N, int K, int scale_rows
#define REORDER_CHECKPOINT \
  Checkpoint { packed, given_scales, packed_zeros, N, K, scale_rows }

struct Checkpoint {
  static constexpr Layout layout = Layout::LAYOUT;

  const PACKED_TYPE* packed;
  const GIVEN_TYPE* scales;
  const int* zeros;
  int64_t N;
  int64_t K;
  int64_t scale_rows;

  [[nodiscard]] __device__ unsigned value(int64_t group, int64_t line, int64_t k) const {
    if (layout == Layout::mxfp4) return packed[((((group * N) + line) * K) + k) / 2] >> (k % 2 * 4) & 15;
    if (layout == Layout::awq) return along_lines(packed[((((group * K) + k) * N) + line) / 8], line);
    return packed[(((group * K) + k) / 8 * N) + line] >> (k % 8 * 4) & 15;
  }

  /// `index` counts groups x scale rows x N.
  __device__ void copy_scale(int64_t index, SCALE_TYPE* own_scales, uint8_t* own_zeros) const {
    const int64_t transposed =
        (((index / (N * scale_rows) * N) + (index % N)) * scale_rows) + (index / N % scale_rows);
    own_scales[index] = static_cast<SCALE_TYPE>(float(scales[layout == Layout::mxfp4 ? transposed : index]));
    // GPTQ's first format stores one less.
    own_zeros[index] =
        zeros == nullptr ? 8 : (along_lines(zeros[index / 8], index) + (layout == Layout::gptq ? 1 : 0)) & 15;
  }

 private:
  /// AWQ has the even lines in a word's lower half.
  __device__ static unsigned along_lines(int word, int64_t line) {
    return word >> (layout == Layout::awq ? (line % 2 * 16) + (line % 8 / 2 * 4) : line % 8 * 4) & 15;
  }
};
