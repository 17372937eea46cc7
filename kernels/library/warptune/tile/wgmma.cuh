#pragma once

// `dot` by wgmma, which reads its operands from shared memory while the warps go on.

#include "mma.cuh"
#include "wgmma_instruction.cuh"

#ifdef __CUDA_ARCH_FEAT_SM90_ALL
namespace warptune::tile::detail {

/// Tells wgmma where in shared memory an operand starts, and how it is laid out.
template <class Part>
class Descriptor {
 public:
  __device__ __forceinline__ Descriptor(const Part& part, unsigned row, unsigned column)
      : low_((((shared_address(part.origin) + Part::offset(row, column)) & 0x3FFFF) / 16) |
             (Part::panel_bytes / 16 << 16)) {}

  [[nodiscard]] __device__ __forceinline__ uint64_t at(unsigned row, unsigned column) const {
    constexpr uint64_t swizzle = Part::span == 128 ? 1 : (Part::span == 64 ? 2 : 3);
    constexpr uint64_t eight_rows = 8 * Part::span / 16;
    return (swizzle << 62) | (eight_rows << 32) | (low_ + (Part::offset(row, column) / 16));
  }

 private:
  uint32_t low_;
};

template <class Sums, class Right, bool IsAlongDepth>
constexpr bool suits_wgmma() {
  using Element = typename Right::element;
  using Placement = typename Sums::layout;
  constexpr int width = 4 * Sums::own_columns;
  return (is_16_bit_float<Element> ||
          ((is_same<Element, __nv_fp8_e4m3> || is_same<Element, Tf32>) && IsAlongDepth)) &&
         Placement::warps_down % 4 == 0 && width * Placement::warps_across == Sums::columns && width <= 256 &&
         (Right::is_transposed || width % Right::panel_columns == 0);
}

template <class Sums, class Left, class Right>
__device__ __forceinline__ void dot_by_wgmma(Sums& sums, const Left& left, const Right& right, bool keep) {
  using Element = typename Right::element;
  using Placement = typename Sums::layout;
  constexpr int width = 4 * Sums::own_columns;
  const unsigned group = Placement::team::warps == 4 ? 0 : warp_index() % Placement::team::warps / 4;
  const Descriptor<Right> rights(right, 0, group / (Placement::warps_down / 4) * width);
  pin(sums);
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#pragma unroll
  for (int depth = 0; depth < Right::rows; depth += 32 / sizeof(Element)) {
#pragma unroll
    for (int down = 0; down < Sums::own_rows; down += 2) {
      if constexpr (is_tile<Left>) {
        uint32_t words[4];
        left_fragment<Sums>(words, left, down, depth);
        Wgmma<width>::template issue<Element, !Right::is_transposed>(
            sums.values[down], sums.values[down + 1], words, rights.at(depth, 0), keep || depth > 0);
      } else {
        const Descriptor<Left> lefts(left, group % (Placement::warps_down / 4) * 64, 0);
        Wgmma<width>::template issue<Element, Left::is_transposed, !Right::is_transposed>(
            sums.values[down], sums.values[down + 1], lefts.at(down / 2 * Placement::band, depth),
            rights.at(depth, 0), keep || depth > 0);
      }
    }
  }
}

}  // namespace warptune::tile::detail
#endif
