#pragma once

// Divides the work of sequences with many queries. A first kernel lists all tiles, about in the order of
// their cost, and the blocks of the second take them as they become free.

#include "tile_rows.cuh"

struct alignas(16) Ticket {
  int sequence;
  int kv_head;
  int tile;
};

struct Queue {
  int count;
  int taken;

  /// They follow the counts.
  [[nodiscard]] __device__ Ticket* tickets() { return reinterpret_cast<Ticket*>(this) + 1; }

  /// For a warp. A block's first two are fixed, a longer one with a shorter, so it starts without asking.
  [[nodiscard]] __device__ __forceinline__ const Ticket* take(int turn) {
    auto number = static_cast<int>(turn == 0 ? blockIdx.x : (2 * gridDim.x) - 1 - blockIdx.x);
    if (turn > 1) {
      if (tl::lane_index() == 0) number = static_cast<int>(2 * gridDim.x) + atomicAdd(&taken, 1);
      number = __shfl_sync(~0U, number, 0);
    }
    return number < count ? tickets() + number : nullptr;
  }
};

/// A block lists one sequence's tiles. Sequences with more keys come first, and so do a sequence's later
/// queries.
__global__ void __launch_bounds__(32 * NUM_WARPS) attention_plan(ATTENTION_PARAMETERS, Queue* queue) {
  using Threads = tl::Tile<int64_t, 1, 32 * NUM_WARPS, tl::Layout<tl::Block, 1, 1, 32, NUM_WARPS>>;
  tl::follow_last_kernel();
  const Problem problem = ATTENTION_PROBLEM;
  const auto tiles_of = [&](const Sequence& sequence) {
    return tl::cdiv(sequence.queries * problem.group(), BM);
  };
  const Sequence own = problem.sequence(static_cast<int>(blockIdx.x));
  Threads before{};
  Threads all{};
  for (int index = static_cast<int>(threadIdx.x); index < batch; index += Threads::columns) {
    const Sequence other = problem.sequence(index);
    all += int64_t{tiles_of(other)};
    if (other.keys > own.keys || (other.keys == own.keys && index < own.index))
      before += int64_t{tiles_of(other)};
  }
  // Only starts that are out of order give more.
  const int64_t room = int64_t{kv_heads} * ((tokens * problem.group() / BM) + batch);
  const int64_t first = tl::total_sum(before) * kv_heads;
  const int64_t count = min(tl::total_sum(all) * kv_heads, room);
  if (blockIdx.x == 0 && threadIdx.x == 0) *queue = {.count = static_cast<int>(count), .taken = 0};

  // So many heads go side by side as L2 has room for.
  constexpr int64_t keys_in_l2 = (16 << 20) / ((DEPTH + V_DEPTH) * sizeof(KV_TYPE));
  int together = kv_heads;
  while (together > 1 && (kv_heads % together != 0 || int64_t{together} * own.keys > keys_in_l2)) --together;
  const int tiles = tiles_of(own);
  for (int index = static_cast<int>(threadIdx.x); index < tiles * kv_heads && first + index < room;
       index += Threads::columns) {
    queue->tickets()[first + index] = {
        .sequence = own.index,
        .kv_head = (index / (together * tiles) * together) + (index % together),
        .tile = tiles - 1 - (index / together % tiles)};
  }
}
