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

template <int Count, class Form>
__device__ __forceinline__ void load_slabs(Stage<Form>& stage, int first, const Problem& problem,
                                           const typename Form::Weights& weights, const Tile& tile, int step,
                                           tl::Barrier& full) {
  full.arrive_expecting(Count * sizeof stage.slabs[0]);
#pragma unroll
  for (int own = 0; own < Count; ++own)
    weights.load(stage.slabs[first + own], problem, tile, Form::line_of(problem, tile, first + own), step,
                 full);
}

/// Calls `load(stage, step, full)` for each of a tile's steps, once its stage is free. The whole warp waits:
/// where the assembler cannot tell that its lanes stay together, a product takes up to a tenth longer.
template <class Writer, class Load>
__device__ __forceinline__ void for_each_step(Writer& stages, const Tile& tile, Load load) {
#pragma unroll 1
  for (int step = tile.first_step; step < tile.first_step + tile.steps; ++step) {
    const auto [stage, full] = stages.next();
    load(stage, step, full);
  }
}

/// All warps copy rows. Each has its share of the slabs too, since one alone would fall behind.
template <class Form>
__device__ __forceinline__ void load_together(typename Memory<Form>::Stages::Writer& stages, int warp,
                                              const Problem& problem, const typename Form::Weights& weights,
                                              const Tile& tile) {
  const RowLoader<Form> rows(problem, weights, tile);
  for_each_step(stages, tile, [&](Stage<Form>& stage, int step, tl::Barrier& full) {
    if (warp < Form::teams && tl::is_elected())
      load_slabs<Form::slabs>(stage, warp * Form::slabs, problem, weights, tile, step, full);
    __syncwarp();
    rows.copy(stage, step);
    full.arrive_after_copies();
  });
}

/// With rows from TMA, one warp each loads the weights, the scales and the rows. That frees the first, which
/// returns `lead` steps before the others, and has found the next tile when they need it.
template <class Form>
__device__ __forceinline__ void load_apart(typename Memory<Form>::Stages::Writer& stages, int warp,
                                           const Problem& problem, const typename Form::Weights& weights,
                                           const Tile& tile) {
  // Finding a tile takes up to 3 us. One that is taken much sooner may keep the last block busy for longer.
  constexpr int lead = 6;
  const int wakes_at = tile.first_step + max(tile.steps - lead, 0);
  const RowLoader<Form> scales(problem, weights, tile);
  // Every tile has a step, so the first warp is always woken. No warp group has the hardware barrier 6.
  if (warp == 0) {
    asm volatile("bar.sync 6, 64;");
  } else if (warp == 1) {
    for_each_step(stages, tile, [&](Stage<Form>& stage, int step, tl::Barrier& full) {
      if (step == wakes_at) asm volatile("bar.arrive 6, 64;");
      if (tl::is_elected())
        load_slabs<Form::teams * Form::slabs>(stage, 0, problem, weights, tile, step, full);
      __syncwarp();
    });
  } else if (warp == 2) {
    for_each_step(stages, tile, [&](Stage<Form>& stage, int step, tl::Barrier& full) {
      scales.copy(stage, step);
      full.arrive_after_copies();
    });
  } else {
    for_each_step(stages, tile, [&](Stage<Form>& stage, int step, tl::Barrier& full) {
      if (tl::is_elected()) load_rows(stage, problem, tile, step, full);
      __syncwarp();
    });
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
    if constexpr (Form::maps_rows) {
      load_apart<Form>(stages, warp, problem, weights, tile);
    } else {
      load_together<Form>(stages, warp, problem, weights, tile);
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
