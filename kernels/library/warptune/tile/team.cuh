#pragma once

#include "numbers.cuh"

namespace warptune::tile {
namespace detail {

/// Depends on `Later`, so that NUM_WARPS is not asked for before the source uses a tile.
template <int Later>
inline constexpr int block_warps = __warptune_block<Choose<Later == 0, void, void>>::__warps;

#ifndef WARPTUNE_CPU
__device__ __forceinline__ uint32_t shared_address(const void* pointer) {
  return static_cast<uint32_t>(__cvta_generic_to_shared(pointer));
}
#endif

}  // namespace detail

__device__ __forceinline__ unsigned lane_index() { return threadIdx.x % 32; }

/// The warp's place in its block. It goes through a shuffle, so that the assembler knows it to be the same in
/// all lanes, and keeps what follows from it in uniform registers.
__device__ __forceinline__ unsigned warp_index() { return __shfl_sync(~0U, threadIdx.x / 32, 0); }

/// The warps that hold a tile between them: a run of `Warps`, starting at a multiple of that, in a block of
/// one dimension. 0 stands for the whole block.
template <int Warps>
struct Team {
  static constexpr int warps = Warps != 0 ? Warps : detail::block_warps<Warps>;
  static constexpr int threads = 32 * warps;
  /// How many the block has.
  static constexpr int count = cdiv(detail::block_warps<Warps>, warps);
  static_assert(warps <= detail::block_warps<Warps>, "a Team cannot have more warps than NUM_WARPS");

  __device__ static unsigned index() { return count == 1 ? 0 : threadIdx.x / threads; }
  __device__ static unsigned thread() { return threadIdx.x % threads; }
  __device__ static unsigned warp() { return thread() / 32; }

  /// A team of several warps that is not the block takes the hardware barrier `1 + index()`.
  __device__ static void sync() {
    if constexpr (count == 1) {
      __syncthreads();
    } else if constexpr (warps == 1) {
      __syncwarp();
    } else {
#ifdef WARPTUNE_CPU
      static_assert(count == 1, "on the CPU, only a warp or the whole block can synchronise");
#else
      static_assert(count <= 15, "a block has barriers for at most 15 teams");
      asm volatile("bar.sync %0, %1;" ::"r"(1 + index()), "n"(threads) : "memory");
#endif
    }
  }
};

using Block = Team<0>;
using Warp = Team<1>;
using WarpGroup = Team<4>;

}  // namespace warptune::tile
