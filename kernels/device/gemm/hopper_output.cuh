#pragma once

// How a warp group's sums reach C on Hopper. They are finished and sent a box at a time, since the registers
// could not hold the whole tile twice.

#include <warptune/hopper.cuh>

#include "hopper_plan.cuh"
#include "tile_epilogue.cuh"

static_assert(!(SWAP && GATED), "a swapped tile would have the two halves of B in different threads");

constexpr int part_width = Sums::columns / b_parts;
constexpr int box_width = part_width >= 64 ? 64 : SWAP ? part_width : part_width & -part_width;
/// If they do not divide a row, the last overlaps the one before.
constexpr int boxes_across = tl::cdiv(part_width, box_width);
constexpr int boxes = own_rows / 64 * boxes_across;
static_assert(!SCALED || part_width % box_width == 0,
              "C may be the addend, so no value can be finished twice");

/// Else the values go from registers to C. The warps of a split take turns, so they cannot transpose
/// together.
constexpr bool has_outbox = sizeof(OUT_TYPE) == 2 && !(SWAP && SPLIT > 1) && !splits_among_clusters;
using Narrow = tl::detail::Choose<sizeof(OUT_TYPE) == 2, OUT_TYPE, __half>;
template <int Slots>
using Outbox = tl::Outbox<Narrow, SWAP ? 64 : box_width, Slots>;

using BoxSums = tl::Accumulator<64, box_width, tl::WarpGroup>;
using Box = BoxSums::Of<OUT_TYPE>;

/// Where a warp group's part of a tile starts in C. Rows above `first_row` are another tile's.
struct Destination : Place {
  int first_row;
};

class Output {
 public:
  /// `map` is null if TMA cannot write to C.
  __device__ Output(const CUtensorMap* map, OUT_TYPE* c, const Epilogue& epilogue)
      : map_(map), c_(c), epilogue_(epilogue) {}

  [[nodiscard]] __device__ int rows() const { return static_cast<int>(epilogue_.M); }
  [[nodiscard]] __device__ int columns() const { return static_cast<int>(epilogue_.N); }

  /// Of the rows of the sums, how many lie within C.
  [[nodiscard]] __device__ int rows_within(const Place& at) const {
    return SWAP ? columns() - at.column : rows() - at.row;
  }

  /// Brings near what `finish` will read.
  __device__ __forceinline__ void prefetch(const Place& at) const {
    constexpr int width = SWAP ? own_rows : part_width;
    const int thread = static_cast<int>(tl::WarpGroup::thread());
    if (const int column = at.column + (thread / b_parts * 16);
        BIAS && column < min(at.column + width, columns()))
      asm volatile(
          "prefetch.global.L1 [%0];" ::"l"(epilogue_.bias + (thread % b_parts * epilogue_.N) + column));
    if (!epilogue_.adds() || thread >= min(own_rows, rows_within(at))) return;
    const OUT_TYPE* line =
        epilogue_.addend + (at.batch * epilogue_.c_batch_stride) + ((at.row + thread) * epilogue_.ldc);
    for (int column = at.column; column < min(at.column + width, columns()); column += 128 / sizeof(OUT_TYPE))
      asm volatile("prefetch.global.L2 [%0];" ::"l"(line + column));
  }

  /// `box` must be a constant once loops are unrolled.
  [[nodiscard]] __device__ __forceinline__ Box finish(const Sums& sums, const Place& tile, int box) const {
    BoxSums parts[b_parts];
#pragma unroll
    for (int part = 0; part < b_parts; ++part) {
      parts[part] = BoxSums::from_own([&](int down, int across) {
        return sums.own((box / boxes_across * 2) + down,
                        (((part * part_width) + column_of(box)) / 4) + across);
      });
    }
    const Place at = place_of(tile, box);
    return tl::cast<OUT_TYPE>(apply<SWAP>(epilogue_, parts, at.batch, at.row, at.column));
  }

  template <int Slots, class Values>
  __device__ __forceinline__ void send(Outbox<Slots>* outboxes, const Destination& tile, int box,
                                       const Values& values) const {
    Place at = place_of(tile, box);
    if constexpr (has_outbox) {
      const int warp = static_cast<int>(tl::warp_index());
      at.row += 16 * (warp % 4);
      const bool is_wanted = at.row + 16 > tile.first_row && (!SWAP || 16 * (warp % 4) < box_width);
      if constexpr (SWAP) {
        deliver(Outbox<Slots>::template fill_transposed<boxes>(outboxes + (warp / 4 * 4), box, values), at,
                is_wanted);
      } else {
        deliver(outboxes[warp].template fill<boxes>(box, values), at, is_wanted);
      }
    } else if constexpr (SWAP) {
      const tl::View<OUT_TYPE> view = view_from(at);
      Values::for_each_own([&](int down, int across) {
        if (Values::column(across) < static_cast<int>(view.rows) &&
            Values::row(down) < static_cast<int>(view.columns))
          view.line(Values::column(across))[Values::row(down)] = OUT_TYPE(values.own(down, across));
      });
    } else {
      tl::store(view_from(at), values);
    }
  }

  template <int Slots>
  __device__ __forceinline__ void finish_and_send(Outbox<Slots>* outboxes, const Destination& tile,
                                                  const Sums& sums) const {
#pragma unroll
    for (int box = 0; box < boxes; ++box) send(outboxes, tile, box, finish(sums, tile, box));
  }

  /// Slice number `index` of a tile's columns.
  template <class Slice>
  __device__ __forceinline__ void finish_and_store(Place at, unsigned index, const Slice& sums) const {
    at.column += static_cast<int>(index) * Slice::columns;
    Slice parts[]{sums};
    tl::store(view_from(at), apply(epilogue_, parts, at.batch, at.row, at.column));
  }

 private:
  static constexpr int column_of(int box) {
    return tl::detail::least(box % boxes_across * box_width, part_width - box_width);
  }

  __device__ __forceinline__ static Place place_of(Place at, int box) {
    (SWAP ? at.column : at.row) += box / boxes_across * 64;
    (SWAP ? at.row : at.column) += column_of(box);
    return at;
  }

  [[nodiscard]] __device__ tl::View<OUT_TYPE> view_from(const Place& at) const {
    return tl::View(c_ + (at.batch * epilogue_.c_batch_stride), epilogue_.M, epilogue_.N, epilogue_.ldc)
        .from(at.row, at.column);
  }

  template <class Slot>
  __device__ __forceinline__ void deliver(const Slot& slot, const Place& at, bool is_wanted) const {
    if constexpr (C_BY_TMA) {
      if (!tl::is_elected()) return;
      is_wanted ? tl::tma_store(*map_, {at.batch, at.row, at.column}, slot) : tl::skip_store();
    } else if (is_wanted) {
      copy_rows(slot, view_from(at));
    }
  }

  /// Neighbouring lanes write neighbouring values, at any alignment.
  template <int Columns>
  __device__ __forceinline__ static void copy_rows(const tl::SharedTile<Narrow, 16, Columns>& slot,
                                                   const tl::View<OUT_TYPE>& to) {
    int lane = static_cast<int>(tl::lane_index());
    // Else the slots' addresses are worked out before the products, and take their registers.
    asm volatile("" : "+r"(lane));
    const int rows = min(static_cast<int>(to.rows), 16);
    const int columns = min(static_cast<int>(to.columns), Columns);
    OUT_TYPE* line = to.data + lane;
#pragma unroll 2
    for (int row = 0; row < rows; ++row, line += to.stride) {
#pragma unroll
      for (int first = 0; first < Columns; first += 32) {
        if (first + lane < columns) line[first] = slot.at(row, first + lane);
      }
    }
  }

  const CUtensorMap* map_;
  OUT_TYPE* c_;
  const Epilogue& epilogue_;
};
