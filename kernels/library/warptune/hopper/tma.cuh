#pragma once

// TMA, the engine that copies boxes between a tensor and a SharedTile. One thread starts a copy. A plain
// CUtensorMap's swizzle must be the tile's `span`, and its box that many bytes wide with the tile's rows.
// Coordinates are outermost first. Loads read zeros outside the tensor, and stores leave that out.

#include <cuda.h>

#include "../tile/copy.cuh"
#include "barrier.cuh"

// On sm_120, a copy to the cluster's memory is a call into the driver, which then takes gigabytes for stacks.
// The other form came with CUDA 12.8, as Blackwell did.
#if __CUDA_ARCH__ >= 1000
#define WARPTUNE_OWN_SHARED ".shared::cta"
#else
#define WARPTUNE_OWN_SHARED ".shared::cluster"
#endif

namespace warptune::tile {

/// The compiler reads the box and the swizzle from these arguments.
template <class Element, int Rows, int Span>
struct BoxMap : CUtensorMap {};

/// A kernel's parameter for copies to or from a `Shared` tile, or for multicasts by `Blocks` blocks.
template <class Shared, int Blocks = 1, class Part = decltype(static_cast<Shared*>(nullptr)->whole())>
using TensorMap = BoxMap<typename Part::element, Part::rows / Blocks, Part::span>;

/// Hides the first use's wait for the map.
__device__ __forceinline__ void prefetch(const CUtensorMap& map) {
  asm volatile("prefetch.tensormap [%0];" ::"l"(&map) : "memory");
}

namespace detail {

// The coordinates come after the other operands, innermost first, and those past the rank go unused.
#define WARPTUNE_BY_RANK(issue)                                          \
  static_assert(Rank >= 2 && Rank <= 5, "TMA takes 2 to 5 coordinates"); \
  if constexpr (Rank == 2) issue("2d", "{%5, %6}");                      \
  if constexpr (Rank == 3) issue("3d", "{%5, %6, %7}");                  \
  if constexpr (Rank == 4) issue("4d", "{%5, %6, %7, %8}");              \
  if constexpr (Rank == 5) issue("5d", "{%5, %6, %7, %8, %9}")
#define WARPTUNE_ISSUE_COPY(text)                                                                       \
  asm volatile("cp.async.bulk.tensor." text ::"r"(shared), "l"(&map), "l"(evict_first()), "r"(barrier), \
               "h"(blocks), "r"(at[Rank - 1] + column), "r"(at[Rank - 2]), "r"(at[most(Rank - 3, 0)]),  \
               "r"(at[most(Rank - 4, 0)]), "r"(at[0])                                                   \
               : "memory")
// Other copies take no hint: with an explicit evict_normal, a GEMM without multicast ran a fifth slower.
#define WARPTUNE_COPY(form, operands)                                \
  do {                                                               \
    if (how == streaming)                                            \
      WARPTUNE_ISSUE_COPY(form ".L2::cache_hint " operands ", %2;"); \
    else                                                             \
      WARPTUNE_ISSUE_COPY(form " " operands ";");                    \
  } while (false)
#define WARPTUNE_LOADING WARPTUNE_OWN_SHARED ".global.mbarrier::complete_tx::bytes"
#define WARPTUNE_LOAD(rank, list) WARPTUNE_COPY(rank WARPTUNE_LOADING, "[%0], [%1, " list "], [%3]")
#define WARPTUNE_MULTICAST(rank, list)                                                          \
  WARPTUNE_COPY(rank ".shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster", \
                "[%0], [%1, " list "], [%3], %4")
#define WARPTUNE_STORE(rank, list) \
  WARPTUNE_COPY(rank ".global.shared::cta.bulk_group", "[%1, " list "], [%0]")

enum class Copy { load, multicast, store };

template <class Part, class Map>
inline constexpr bool suits_map = true;
template <class Part, class Element, int Rows, int Span>
inline constexpr bool suits_map<Part, BoxMap<Element, Rows, Span>> =
    is_same<Element, typename Part::element> && Rows == Part::rows && Span == Part::span;

template <Copy Kind, class Part, class Map, int Rank>
__device__ __forceinline__ void copy_boxes(const Part& part, const Map& map, const int (&at)[Rank],
                                           Access how, uint32_t barrier, uint16_t blocks) {
  static_assert(!Part::is_transposed, "TMA copies a tile as it is stored; transpose it when it is used");
  static_assert(suits_map<Part, Map>,
                "this TensorMap is declared for a tile with other rows, elements or span");
  static_assert(Part::rows <= 256, "a TMA box has at most 256 rows; copy the tile in parts");
#pragma unroll
  for (int column = 0; column < Part::columns; column += Part::panel_columns) {
    const uint32_t shared = shared_address(part.origin) + Part::offset(0, column);
    if constexpr (Kind == Copy::load) {
      WARPTUNE_BY_RANK(WARPTUNE_LOAD);
    } else if constexpr (Kind == Copy::multicast) {
      WARPTUNE_BY_RANK(WARPTUNE_MULTICAST);
    } else {
      WARPTUNE_BY_RANK(WARPTUNE_STORE);
    }
  }
}

#undef WARPTUNE_BY_RANK
#undef WARPTUNE_ISSUE_COPY
#undef WARPTUNE_COPY
#undef WARPTUNE_LOADING
#undef WARPTUNE_LOAD
#undef WARPTUNE_MULTICAST
#undef WARPTUNE_STORE

}  // namespace detail

/// The barrier counts the tile's bytes as they land.
template <InShared Target, int Rank, class Map>
__device__ __forceinline__ void tma_load(const Target& tile, const Map& map, const int (&at)[Rank],
                                         Barrier& barrier, Access how = plain_access) {
  detail::copy_boxes<detail::Copy::load>(tile.whole(), map, at, how, barrier.address(), 0);
}

/// One block fills the same tile in all whose ranks in the cluster are the bits of `mask`. The barrier of
/// each counts the bytes.
template <InShared Target, int Rank, class Map>
__device__ __forceinline__ void tma_broadcast(const Target& tile, const Map& map, const int (&at)[Rank],
                                              Barrier& barrier, uint16_t mask) {
  detail::copy_boxes<detail::Copy::multicast>(tile.whole(), map, at, plain_access, barrier.address(), mask);
}

/// Fills the same tile in `Blocks` blocks of the cluster, whose ranks are the bits of `mask`. Each calls it
/// with its own `share`, from 0, and loads that part of the rows for all. The map's box has a share's rows.
template <int Blocks, class Element, int Rows, int Columns, int Rank, class Map>
__device__ __forceinline__ void tma_multicast(const SharedTile<Element, Rows, Columns>& tile, const Map& map,
                                              const int (&at)[Rank], Barrier& barrier, unsigned share,
                                              uint16_t mask = (1 << Blocks) - 1, Access how = plain_access) {
  int own[Rank];
#pragma unroll
  for (int axis = 0; axis < Rank; ++axis)
    own[axis] = at[axis] + (axis == Rank - 2 ? share * (Rows / Blocks) : 0);
  detail::copy_boxes<Blocks == 1 ? detail::Copy::load : detail::Copy::multicast>(
      part<Rows / Blocks, Columns>(tile, share * (Rows / Blocks), 0), map, own, how, barrier.address(), mask);
}

/// The threads that wrote the tile must have done a `sync` since.
template <InShared Source, int Rank, class Map>
__device__ __forceinline__ void tma_store(const Map& map, const int (&at)[Rank], const Source& tile,
                                          Access how = plain_access) {
  detail::copy_boxes<detail::Copy::store>(tile.whole(), map, at, how, 0, 0);
  asm volatile("cp.async.bulk.commit_group;" ::: "memory");
}

/// Counts as a store for `wait_for_stores`, so that leaving one out does not shift the count.
__device__ __forceinline__ void skip_store() { asm volatile("cp.async.bulk.commit_group;" ::: "memory"); }

/// Waits until all but this thread's last `Pending` stores have read their tiles. A block must not end
/// before.
template <int Pending = 0>
__device__ __forceinline__ void wait_for_stores() {
  asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(Pending) : "memory");
}

/// A run of bytes, which needs no map. Its size and both addresses are multiples of 16.
__device__ __forceinline__ void tma_load(void* shared, const void* global, unsigned bytes, Barrier& barrier,
                                         Access how = plain_access) {
#define WARPTUNE_COPY(hint, policy)                                                            \
  asm volatile("cp.async.bulk" WARPTUNE_OWN_SHARED ".global.mbarrier::complete_tx::bytes" hint \
               " [%0], [%1], %2, [%3]" policy ";" ::"r"(detail::shared_address(shared)),       \
               "l"(global), "r"(bytes), "r"(barrier.address()), "l"(detail::evict_first())     \
               : "memory")
  if (how == streaming) {
    WARPTUNE_COPY(".L2::cache_hint", ", %4");
  } else {
    WARPTUNE_COPY("", "");
  }
#undef WARPTUNE_COPY
}

/// Starts to copy one value of 4 or 8 bytes, which needs no map. See `Barrier::arrive_after_copies`.
template <class Value>
__device__ __forceinline__ void copy_async(Value& shared, const Value* global) {
  static_assert(sizeof(Value) == 4 || sizeof(Value) == 8,
                "copy_async takes a View, or a value of 4 or 8 bytes");
  asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(detail::shared_address(&shared)),
               "l"(global), "n"(sizeof(Value))
               : "memory");
}

}  // namespace warptune::tile
