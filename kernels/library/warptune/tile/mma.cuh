#pragma once

// `dot` by mma.sync, where each warp multiplies 16 rows by 8 columns over 32 bytes of depth at a time.

#include "shared.cuh"

#ifndef WARPTUNE_CPU
namespace warptune::tile::detail {

/// Turing has no bf16, and FP8 came with Ada. ldmatrix transposes only 16-bit values.
template <class Element, bool IsAlongDepth>
inline constexpr bool has_mma =
    is_same<Element, __half> ||
    (__CUDA_ARCH__ >= 800 && (is_16_bit_float<Element> || is_same<Element, Tf32>)) ||
    (__CUDA_ARCH__ >= 800 && is_8_bit_integer<Element> && IsAlongDepth) ||
    (__CUDA_ARCH__ >= 890 && is_8_bit_float<Element> && IsAlongDepth);

template <class Element>
__device__ __forceinline__ void mma(float* top, float* bottom, const uint32_t (&left)[4],
                                    const uint32_t (&right)[2]) {
#define WARPTUNE_MMA(form)                                                                            \
  asm("mma.sync.aligned." form ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
      : "+f"(top[0]), "+f"(top[1]), "+f"(bottom[0]), "+f"(bottom[1])                                  \
      : "r"(left[0]), "r"(left[1]), "r"(left[2]), "r"(left[3]), "r"(right[0]), "r"(right[1]))
  if constexpr (__CUDA_ARCH__ < 800) {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, "
          "%3};"
          : "+f"(top[0]), "+f"(top[1]), "+f"(bottom[0]), "+f"(bottom[1])
          : "r"(left[2 * half]), "r"(left[(2 * half) + 1]), "r"(right[half]));
    }
  } else if constexpr (is_same<Element, __half>) {
    WARPTUNE_MMA("m16n8k16.row.col.f32.f16.f16");
  } else if constexpr (is_same<Element, __nv_bfloat16>) {
    WARPTUNE_MMA("m16n8k16.row.col.f32.bf16.bf16");
  } else if constexpr (is_same<Element, Tf32>) {
    WARPTUNE_MMA("m16n8k8.row.col.f32.tf32.tf32");
  } else if constexpr (is_same<Element, __nv_fp8_e4m3>) {
    WARPTUNE_MMA("m16n8k32.row.col.f32.e4m3.e4m3");
  } else {
    WARPTUNE_MMA("m16n8k32.row.col.f32.e5m2.e5m2");
  }
#undef WARPTUNE_MMA
}

template <class Element>
__device__ __forceinline__ void mma(int* top, int* bottom, const uint32_t (&left)[4],
                                    const uint32_t (&right)[2]) {
#define WARPTUNE_MMA(types)                                                  \
  asm("mma.sync.aligned.m16n8k32.row.col.s32." types                         \
      ".s32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
      : "+r"(top[0]), "+r"(top[1]), "+r"(bottom[0]), "+r"(bottom[1])         \
      : "r"(left[0]), "r"(left[1]), "r"(left[2]), "r"(left[3]), "r"(right[0]), "r"(right[1]))
  if constexpr (is_same<Element, signed char>) {
    WARPTUNE_MMA("s8.s8");
  } else {
    WARPTUNE_MMA("u8.u8");
  }
#undef WARPTUNE_MMA
}

/// The four 8 x 8 matrices of a left operand, for own rows `down` and the next.
template <class Sums, class Left>
__device__ __forceinline__ void left_fragment(uint32_t (&words)[4], const Left& left, int down, int depth) {
  if constexpr (is_tile<Left>) {
#pragma unroll
    for (int index = 0; index < 4; ++index)
      words[index] = left.values[down + (index % 2)][(depth / 8) + (index / 2)];
  } else if constexpr (Left::is_transposed && sizeof(typename Left::element) == 4) {
#pragma unroll
    for (int index = 0; index < 4; ++index)
      words[index] = from_bits<uint32_t>(
          left.at(Sums::row(down + (index % 2)), depth + (lane_index() % 4) + (index / 2 * 4)));
  } else {
    constexpr unsigned half = 16 / sizeof(typename Left::element);
    const unsigned lane = lane_index();
    const unsigned row = Sums::row(0) - (lane / 4);
    const unsigned below = Sums::layout::rows_past_first(down);
#define WARPTUNE_LDMATRIX(form, element)                                                  \
  asm volatile("ldmatrix.sync.aligned.m8n8.x4" form ".shared.b16 {%0, %1, %2, %3}, [%4];" \
               : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])           \
               : "r"(shared_address(&element))                                            \
               : "memory")
    if constexpr (Left::is_transposed) {
      WARPTUNE_LDMATRIX(".trans",
                        left.whole().at(row + (lane & 8), (lane % 8) + (lane / 16 * 8), below, depth));
    } else {
      WARPTUNE_LDMATRIX("", left.whole().at(row + (lane % 16), lane / 16 * half, below, depth));
    }
#undef WARPTUNE_LDMATRIX
  }
}

template <class Right>
__device__ __forceinline__ void right_fragment(uint32_t (&words)[2], const Right& right, int depth,
                                               unsigned column) {
  constexpr unsigned half = 16 / sizeof(typename Right::element);
  const unsigned lane = lane_index();
#define WARPTUNE_LDMATRIX(form, element)                                          \
  asm volatile("ldmatrix.sync.aligned.m8n8.x2" form ".shared.b16 {%0, %1}, [%2];" \
               : "=r"(words[0]), "=r"(words[1])                                   \
               : "r"(shared_address(&element))                                    \
               : "memory")
  if constexpr (Right::is_transposed) {
    WARPTUNE_LDMATRIX("", right.at(depth + (lane / 8 % 2 * half), column + (lane % 8)));
  } else if constexpr (sizeof(typename Right::element) == 4) {
    words[0] = from_bits<uint32_t>(right.at(depth + (lane % 4), column + (lane / 4)));
    words[1] = from_bits<uint32_t>(right.at(depth + (lane % 4) + 4, column + (lane / 4)));
  } else {
    WARPTUNE_LDMATRIX(".trans", right.at(depth + (lane % 16), column));
  }
#undef WARPTUNE_LDMATRIX
}

/// The same for 16 columns, in one instruction. They start `across` past the warp's first `column`.
template <class Right>
__device__ __forceinline__ void right_fragments(uint32_t (&words)[2][2], const Right& right, int depth,
                                                unsigned column, unsigned across) {
  constexpr unsigned half = 16 / sizeof(typename Right::element);
  const unsigned lane = lane_index();
#define WARPTUNE_LDMATRIX(form, element)                                                    \
  asm volatile("ldmatrix.sync.aligned.m8n8.x4" form ".shared.b16 {%0, %1, %2, %3}, [%4];"   \
               : "=r"(words[0][0]), "=r"(words[0][1]), "=r"(words[1][0]), "=r"(words[1][1]) \
               : "r"(shared_address(&element))                                              \
               : "memory")
  if constexpr (Right::is_transposed) {
    WARPTUNE_LDMATRIX("",
                      right.at(lane / 8 % 2 * half, column + (lane % 8) + (lane / 16 * 8), depth, across));
  } else {
    WARPTUNE_LDMATRIX(".trans", right.at(lane % 16, column + (lane / 16 * 8), depth, across));
  }
#undef WARPTUNE_LDMATRIX
}

template <class Sums, class Left, class Right>
__device__ __forceinline__ void dot_by_mma(Sums& sums, const Left& left, const Right& right) {
  using Element = typename Right::element;
  constexpr int together =
      Sums::columns % (16 * Sums::layout::warps_across) == 0 && (Right::is_transposed || sizeof(Element) == 2)
          ? 2
          : 1;
#pragma unroll
  for (int depth = 0; depth < Right::rows; depth += 32 / sizeof(Element)) {
    uint32_t lefts[Sums::own_rows / 2][4];
#pragma unroll
    for (int down = 0; down < Sums::own_rows; down += 2)
      left_fragment<Sums>(lefts[down / 2], left, down, depth);
#pragma unroll
    for (int across = 0; across < Sums::own_columns; across += 2 * together) {
      if (!Sums::has_column(across)) continue;
      uint32_t words[2][2];
      const unsigned column = Sums::column(0) - (lane_index() % 4 * 2);
      if constexpr (together == 2) {
        right_fragments(words, right, depth, column, 4 * across);
      } else {
        right_fragment(words[0], right, depth, column + (4 * across));
      }
#pragma unroll
      for (int index = 0; index < together; ++index) {
        const int own = across + (2 * index);
#pragma unroll
        for (int down = 0; down < Sums::own_rows; down += 2)
          mma<Element>(&sums.values[down][own], &sums.values[down + 1][own], lefts[down / 2], words[index]);
      }
    }
  }
}

}  // namespace warptune::tile::detail
#endif
