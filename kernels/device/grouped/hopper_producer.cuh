#pragma once

// The warp group that picks a block's tiles and loads for them, the weights through TMA.

#include <warptune/hopper.cuh>

#include "schedule.cuh"
#include "stage.cuh"

template <class Form>
struct Memory {
  using Outbox = tl::Outbox<TYPE, 64, 1>;
  using Stages = tl::Ring<Stage<Form>, tl::stages_that_fit<Stage<Form>>(4 * Form::teams * sizeof(Outbox))>;
  using Tiles = tl::Ring<Tile, 4>;

  Outbox outboxes[Form::teams][4];
  /// The tiles lie in the padding after its barriers.
  [[no_unique_address]] Stages stages;
  Tiles tiles;

  /// Where threads read a stage themselves, each releases it, which compute-sanitizer can follow.
  static constexpr bool is_read_by_threads = Form::Weights::pending == 0;

  __device__ __forceinline__ static void release(typename Stages::Reader& reader) {
    is_read_by_threads ? reader.release_by_thread() : reader.release();
  }
};

/// Every lane has the same, and after a shuffle the assembler knows it.
__device__ __forceinline__ int uniform(int value) { return __shfl_sync(~0U, value, 0); }
__device__ __forceinline__ Tile uniform(const Tile& tile) {
  return {uniform(tile.group), uniform(tile.first_row),  uniform(tile.rows), uniform(tile.left),
          uniform(tile.slice), uniform(tile.first_step), uniform(tile.steps)};
}

/// Only the boxes that the tile has rows in. Past the end of a, TMA would take longer to fill them with zeros
/// than to load them.
template <class Form>
__device__ __forceinline__ void load_rows(Stage<Form>& stage, const Problem& problem, const Tile& tile,
                                          int step, tl::Barrier& full) {
  using Box = typename Stage<Form>::Box;
  constexpr int depth = Form::Weights::depth;
  full.arrive_expecting(tl::cdiv(tile.rows, box_rows) * sizeof(Box));
#pragma unroll
  for (int top = 0; top < Form::height; top += box_rows) {
    if (top < tile.rows)
      tl::tma_load(tl::part<box_rows, depth>(stage.rows, top, 0),
                   *static_cast<const CUtensorMap*>(problem.a_map), {tile.first_row + top, step * depth},
                   full);
  }
}

/// With a `queue`, which starts at zero, a block takes the next tile that is free. That evens out heights.
template <class Form>
__device__ __forceinline__ void produce(Memory<Form>& memory, const Problem& problem,
                                        const typename Form::Weights& weights, unsigned* queue) {
  typename Memory<Form>::Stages::Writer stages(memory.stages);
  typename Memory<Form>::Tiles::Writer announcer(memory.tiles);
  typename Memory<Form>::Tiles::Reader tiles(memory.tiles);
  Schedule<Form> schedule(problem);
  const auto warp = static_cast<int>(tl::warp_index() % 4);
  for (unsigned index = blockIdx.x;;) {
    if (warp == 0) {
      const Tile found = schedule.find(index);
      const auto [place, full] = announcer.next();
      if (tl::lane_index() == 0) {
        place = found;
        full.arrive();
      }
    }
    __syncwarp();
    const Tile tile = uniform(tiles.next());
    tiles.release_by_thread();
    if (tile.rows == 0) break;
    const RowLoader<Form> rows(problem, weights, tile);
#pragma unroll 1
    for (int step = tile.first_step; step < tile.first_step + tile.steps; ++step) {
      const auto [stage, full] = stages.next();
      // Each warp has its share of the slabs, since one thread alone would fall behind.
      if (warp < Form::teams && tl::is_elected()) {
        full.arrive_expecting(Form::slabs * sizeof stage.slabs[0]);
#pragma unroll
        for (int own = 0; own < Form::slabs; ++own) {
          const int slab = (warp * Form::slabs) + own;
          weights.load(stage.slabs[slab], problem, tile, Form::line_of(problem, tile, slab), step, full);
        }
      }
      if constexpr (Form::maps_rows) {
        if (warp == 3 && tl::is_elected()) load_rows(stage, problem, tile, step, full);
      }
      __syncwarp();
      if (Form::maps_rows && warp != 2) continue;
      rows.copy(stage, step);
      full.arrive_after_copies();
    }
    if (queue == nullptr) {
      index += gridDim.x;
    } else if (warp == 0) {
      index = gridDim.x + uniform(static_cast<int>(tl::lane_index() == 0 ? atomicAdd(queue, 1) : 0));
    }
  }
  // The arrivals are still to come, and need their thread.
  tl::commit_copies();
  tl::wait_for_copies<0, tl::Warp, false>();
}
