#pragma once

// A warp group that multiplies, with code for each height in steps of 16.

#include "hopper_upright.cuh"
#include "output.cuh"

template <class Form>
class Consumer {
  using Outbox = typename Memory<Form>::Outbox;

 public:
  __device__ Consumer(Memory<Form>& memory, const Problem& problem, int team)
      : problem_(problem),
        outboxes_(memory.outboxes[team]),
        first_slab_(team * Form::slabs),
        stages_(memory.stages),
        tiles_(memory.tiles) {}

  __device__ __forceinline__ void run() {
    while (true) {
      const Tile& tile = tiles_.next();
      const int rows = uniform(tile.rows);
      if (rows == 0) return;
      if constexpr (!Form::is_upright) {
        make<16, Form::height>(tile, rows);
      } else if (rows <= 64) {
        make<16, 64>(tile, rows);
      } else {
        make_upright<Form>(problem_, tile, first_slab_ / Form::slabs * 64, stages_,
                           outboxes_[tl::warp_index() % 4]);
      }
      tiles_.release_by_thread();
    }
  }

 private:
  /// Finds the code for the least height that has room.
  template <int Least, int Most>
  __device__ __forceinline__ void make(const Tile& tile, int rows) {
    constexpr int middle = (Least + Most) / 32 * 16;
    if constexpr (Least == Most) {
      make<Least>(tile);
    } else if (rows <= middle) {
      make<Least, middle>(tile, rows);
    } else {
      make<middle + 16, Most>(tile, rows);
    }
  }

  template <int Height>
  __device__ __forceinline__ void make(const Tile& tile) {
    using Sums = tl::Accumulator<64, Height, tl::WarpGroup>;
    constexpr bool is_late = Form::Weights::pending > 0;
    Sums sums[Form::slabs]{};
    const int steps = uniform(tile.steps);
#pragma unroll 1
    for (int step = 0; step < steps; ++step) {
      const Stage<Form>& stage = stages_.next();
      if (!Form::maps_rows) tl::publish_writes();
      Form::Weights::multiply(sums, stage, first_slab_);
      // A stage is then released one step late, so that the next product is always queued.
      if (is_late) tl::wait_for_dots<Form::slabs>();
      if (!is_late || step > 0) Memory<Form>::release(stages_);
    }
    float biases[Form::slabs][2];
    load_biases<Form, Sums>(biases, problem_, tile, first_slab_);
    int targets[tl::cdiv(Height, 64)];
#pragma unroll
    for (int box = 0; box < tl::cdiv(Height, 64); ++box) {
      const int row = (64 * box) + (place_in_group() / 32 * 16) + (place_in_group() % 16);
      targets[box] = Form::split == 1 && row < tile.rows ? problem_.target_of(tile.first_row + row) : -1;
    }
#pragma unroll
    for (Sums& each : sums) tl::wait_for_dots(each);
    if (is_late) Memory<Form>::release(stages_);
    if constexpr (Form::split > 1) {
      store_slice<Form>(sums, biases, problem_, tile, first_slab_);
    } else {
      send<0>(sums, biases, tile, targets);
    }
  }

  template <int First, class Sums>
  __device__ __forceinline__ void send(const Sums (&sums)[Form::slabs], const float (&biases)[Form::slabs][2],
                                       const Tile& tile, const int* targets) {
    using Box = tl::Tile<TYPE, 64, tl::detail::least(Sums::columns - First, 64), typename Sums::layout>;
    TYPE* const out = problem_.row_of_c(targets[First / 64]);
#pragma unroll
    for (int slab = 0; slab < Form::slabs; slab += Form::parts) {
      const int left = Form::column_of(tile, first_slab_ + slab);
      Outbox::send_transposed_rows(outboxes_, out != nullptr ? out + left : nullptr,
                                   Form::columns(problem_) - left,
                                   finished<Form, Box>(sums, biases, slab, First));
    }
    if constexpr (First + 64 < Sums::columns) send<First + 64>(sums, biases, tile, targets);
  }

  const Problem& problem_;
  Outbox* outboxes_;
  int first_slab_;
  typename Memory<Form>::Stages::Reader stages_;
  typename Memory<Form>::Tiles::Reader tiles_;
};
