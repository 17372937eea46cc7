#pragma once

// Matrix products, by the best instruction that the device has for the types and shapes.

#include "deferred.cuh"
#include "wgmma.cuh"

namespace warptune::tile {
namespace detail {

template <class Sums, class Left, class Right>
__device__ __forceinline__ void dot_by_loops(Sums& sums, const Left& left, const Right& right) {
  using Value = typename Sums::element;
  // A left operand in registers needs constant indices, and eight of its columns make a round of the lanes.
  constexpr int unrolled = is_tile<Left> ? Right::rows / 8 : 1;
#pragma unroll unrolled
  for (int first = 0; first < Right::rows; first += 8) {
#pragma unroll 1
    for (int step = 0; step < 8; ++step) {
      Value lefts[Sums::own_rows];
#pragma unroll
      for (int down = 0; down < Sums::own_rows; ++down) {
        if constexpr (is_tile<Left>) {
          const float own = step % 2 == 0 ? left.own(down, first / 4) : left.own(down, (first / 4) + 1);
          lefts[down] = __shfl_sync(~0U, own, step / 2, 4);
        } else {
          lefts[down] = convert<Value>(left.at(Sums::row(down), first + step));
        }
      }
#pragma unroll
      for (int across = 0; across < Sums::own_columns; ++across) {
        const Value value =
            Sums::has_column(across) ? convert<Value>(right.at(first + step, Sums::column(across))) : 0;
#pragma unroll
        for (int down = 0; down < Sums::own_rows; ++down) sums.values[down][across] += lefts[down] * value;
      }
    }
  }
}

/// Whether each warp already holds the rows of a left operand that it needs, as its instruction takes them.
template <class Sums, class Left>
inline constexpr bool is_in_place = false;
template <class Sums, AnyTile Left>
inline constexpr bool is_in_place<Sums, Left> =
    is_same<typename Left::layout, typename Sums::layout> && Sums::layout::warps_across == 1 &&
    sizeof(typename Left::element) > 1 && !is_same<typename Left::element, Tf32>;

/// An operand as the instructions take it. A tile that is not in place goes through static shared memory.
template <class Sums, bool IsLeft, class Operand>
__device__ __forceinline__ auto stage(const Operand& operand) {
  if constexpr (InShared<Operand>) {
    return operand.whole();
  } else if constexpr (IsLeft && is_in_place<Sums, Operand>) {
    return operand;
  } else {
    using Owners = typename Sums::layout::team;
    static_assert(is_same<Owners, typename Operand::layout::team>,
                  "the sums and the operands of dot belong to different teams");
    __shared__ SharedTile<typename Operand::element, Operand::rows, Operand::columns> tiles[Owners::count];
    Owners::sync();
    store(tiles[Owners::index()], operand);
    sync<Owners, Sums::layout::warps_down % 4 == 0>();
    return tiles[Owners::index()].whole();
  }
}

template <class Sums, class Left, class Right>
constexpr bool check_dot() {
  using Element = typename Right::element;
  static_assert(is_same<typename Sums::element, Choose<is_8_bit_integer<Element>, int, float>> &&
                    Sums::layout::is_fragments,
                "dot adds to an Accumulator, or for 8-bit integers to its ::Of<int>");
  static_assert(is_same<typename Left::element, Element>,
                "the operands of dot have different elements; cast one");
  static_assert(is_same<Wide<Element>, float> || is_8_bit_integer<Element>,
                "dot multiplies float, Tf32, half, bfloat16, FP8 or 8-bit integers");
  static_assert(
      Left::columns == Right::rows,
      "dot's left operand must have as many columns as its right has rows; is a transpose missing?");
  static_assert(Left::rows == Sums::rows && Right::columns == Sums::columns,
                "dot's sums must have the rows of the left operand, and the columns of the right");
  static_assert(Sums::rows % 16 == 0 && Sums::columns % 8 == 0,
                "dot's sums have a multiple of 16 rows and of 8 columns");
  static_assert(Right::rows * sizeof(Element) % 32 == 0, "dot sums over a multiple of 32 bytes");
  return true;
}

template <class Left, class Right>
constexpr bool is_along_depth() {
  if constexpr (is_tile<Left>) {
    return Right::is_transposed;
  } else {
    return Right::is_transposed && !Left::is_transposed;
  }
}

/// Returns whether the product is still running.
template <class Sums, class Left, class Right>
__device__ __forceinline__ bool start_dot(Sums& sums, const Left& left, const Right& right, bool keep) {
  static_assert(check_dot<Sums, Left, Right>());
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  if constexpr (suits_wgmma<Sums, Right, is_along_depth<Left, Right>()>()) {
    dot_by_wgmma(sums, left, right, keep);
    return true;
  } else
#endif
  {
    if (!keep) sums = {};
#ifndef WARPTUNE_CPU
    if constexpr (has_mma<typename Right::element, is_along_depth<Left, Right>()>) {
      dot_by_mma(sums, left, right);
    } else
#endif
    {
      dot_by_loops(sums, left, right);
    }
    return false;
  }
}

template <class Sums>
__device__ __forceinline__ void commit_dots() {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  if constexpr (Sums::layout::team::warps % 4 == 0)
    asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
#endif
}

#ifdef WARPTUNE_CPU
/// A product that is worked out at its wait, from what its operands hold then.
template <class Sums, class Left, class Right>
struct DeferredDot {
  Left left;
  Right right;
  bool keep;

  __device__ static void finish(void* value, const void* operands) {
    DeferredDot product;
    Sums sums;
    memcpy(static_cast<void*>(&product), operands, sizeof product);
    memcpy(static_cast<void*>(&sums), value, sizeof sums);
    start_dot(sums, product.left, product.right, product.keep);
    memcpy(value, &sums, sizeof sums);
  }
};
#endif

}  // namespace detail

/// Starts `sums = left * right + (keep ? sums : 0)`. Until `wait_for_dots` has seen it finish, the operands
/// must not change, and only another `dot_async` may touch the sums.
template <AnyTile Sums, class Left, InShared Right>
__device__ __forceinline__ void dot_async(Sums& sums, const Left& left, const Right& right,
                                          bool keep = true) {
  static_assert(
      InShared<Left> || detail::is_in_place<Sums, Left>,
      "dot_async takes its left operand in shared memory, or in the sums' layout with 16 rows or more "
      "for each warp; dot takes any tile");
#ifdef WARPTUNE_CPU
  const detail::DeferredDot<Sums, decltype(detail::stage<Sums, true>(left)), decltype(right.whole())> product{
      detail::stage<Sums, true>(left), right.whole(), keep};
  warptune_cpu_defer(detail::product_queue, &sums, &sums, sizeof sums, product.finish, &product,
                     sizeof product);
  warptune_cpu_commit(detail::product_queue);
#else
  detail::start_dot(sums, detail::stage<Sums, true>(left), right.whole(), keep);
  // Also after the other instructions, so that `wait_for_dots` counts alike whatever the shapes.
  detail::commit_dots<Sums>();
#endif
}

/// Waits for all of this warp's products but the last `Pending`. Names the sums that are then to be used.
template <int Pending = 0, AnyTile... Sums>
__device__ __forceinline__ void wait_for_dots([[maybe_unused]] Sums&... sums) {
#ifdef WARPTUNE_CPU
  warptune_cpu_land(detail::product_queue, Pending);
#elif defined(__CUDA_ARCH_FEAT_SM90_ALL)
  if constexpr (detail::block_warps<Pending> >= 4 && ((Sums::layout::team::warps % 4 == 0) && ...)) {
    asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(Pending) : "memory");
    // The compiler takes a product to be done when it is issued.
    (pin(sums), ...);
  }
#endif
}

/// `sums += left * right`. Each operand is a tile in registers or in shared memory.
template <AnyTile Sums, class Left, class Right>
__device__ __forceinline__ void dot(Sums& sums, const Left& left, const Right& right) {
  static_assert((is_tile<Left> || InShared<Left>) && (is_tile<Right> || InShared<Right>),
                "dot's operands are tiles; load or copy a View first");
#ifdef WARPTUNE_CPU
  wait_for_dots(sums);
#endif
  const auto staged = detail::stage<Sums, true>(left);
  // A wait with no wgmma before it makes ptxas report that it has serialised them.
  if (!detail::start_dot(sums, staged, detail::stage<Sums, false>(right), true)) return;
  detail::commit_dots<Sums>();
  wait_for_dots(sums);
}

}  // namespace warptune::tile
