#pragma once

#include "tma.cuh"

namespace warptune::tile {

/// One warp's way out for its rows of an Accumulator, as 16-bit floats. They go through `Slots` buffers of
/// its own, a box of 16 rows at a time, so warps never wait for each other. The warp calls `wait_for_stores`
/// before it ends.
template <class Element, int Columns, int Slots = 2>
class Outbox {
  static_assert(detail::is_16_bit_float<Element>, "an Outbox sends half or bfloat16");
  static_assert(Columns % 16 == 0, "an Outbox sends a multiple of 16 columns");

 public:
  static constexpr int box_columns = Columns >= 64 ? 64 : detail::power_dividing(Columns);
  /// The type for the parameter that `send` takes.
  using Map = TensorMap<SharedTile<Element, 16, box_columns>>;
  /// If the boxes do not divide a row, the last overlaps the one before.
  static constexpr int boxes_across = cdiv(Columns, box_columns);
  /// How many boxes a warp's part of a tile makes.
  template <AnyTile Sums>
  static constexpr int boxes = Sums::own_rows / 2 * boxes_across;
  using Slot = SharedTile<Element, 16, box_columns>;

  /// Puts the box at `down` and `column` of a thread's part in a slot, as number `box` of a tile's `Boxes`.
  /// The elected lane must then make one `tma_store` or `skip_store`, unless the warp copies the slot itself.
  template <int Boxes, AnyTile Sums>
  __device__ __forceinline__ const Slot& fill(int box, const Sums& sums, int down = 0, int column = 0) {
    static_assert(Sums::layout::is_fragments && Sums::layout::warps_across == 1 && Sums::columns == Columns,
                  "an Outbox takes an Accumulator of its own width, with 16 rows or more for each warp");
    wait_for_slot<Boxes>(box);
    __syncwarp();
    const Slot& slot = slots_[box % Slots];
    put_box(slot, sums, down, column);
    publish_writes();
    __syncwarp();
    return slot;
  }

  /// The same for the transpose of a warp group's sums. Its warps fill each other's slots, and each gets 16
  /// rows, as far as there are any.
  template <int Boxes, AnyTile Sums>
  __device__ __forceinline__ static const Slot& fill_transposed(Outbox* four, int box, const Sums& sums) {
    wait_for_slot<Boxes>(box);
    put_transposed(four, box % Slots, sums);
    sync<typename Sums::layout::team>();
    return four[warp_index() % 4].slots_[box % Slots];
  }

  /// Sends one box by TMA. `at` is where the tile starts, which may be whole boxes above the tensor, and
  /// `box` must be a constant once loops are unrolled.
  template <AnyTile Sums, int Rank>
  __device__ __forceinline__ void send_box(const CUtensorMap& map, const int (&at)[Rank], const Sums& sums,
                                           int box, Access how = plain_access) {
    const int down = box / boxes_across * 2;
    const int column = detail::least(box % boxes_across * box_columns, Columns - box_columns);
    const Slot& slot = fill<boxes<Sums>>(box, sums, down, column);
    int own[Rank];
#pragma unroll
    for (int axis = 0; axis < Rank; ++axis) own[axis] = at[axis];
    own[Rank - 2] += (16 * (warp_index() % Sums::layout::warps_down)) + (down / 2 * Sums::layout::band);
    own[Rank - 1] += column;
    if (is_elected()) own[Rank - 2] >= 0 ? tma_store(map, own, slot, how) : skip_store();
  }

  template <AnyTile Sums, int Rank>
  __device__ __forceinline__ void send(const CUtensorMap& map, const int (&at)[Rank], const Sums& sums,
                                       Access how = plain_access) {
#pragma unroll
    for (int box = 0; box < boxes<Sums>; ++box) send_box(map, at, sums, box, how);
  }

  /// Sends a warp's 16 rows to places of their own, without TMA. Lane i gives row i's, or null. Rows start
  /// and end at multiples of 16 bytes.
  template <AnyTile Sums>
  __device__ __forceinline__ void send_rows(Element* own_row, int columns, const Sums& sums) {
    static_assert(Sums::own_rows == 2 && Columns % 64 == 0, "send_rows takes 16 rows of whole boxes");
    const Rows rows(own_row);
#pragma unroll
    for (int column = 0; column < Columns; column += 64) {
      __syncwarp();
      put_box(slots_[0], sums, 0, column);
      __syncwarp();
      rows.copy(slots_[0], column, columns);
    }
  }

  /// The same for the transpose of a warp group's sums, of which each warp sends 16 rows.
  template <AnyTile Sums>
  __device__ __forceinline__ static void send_transposed_rows(Outbox* four, Element* own_row, int columns,
                                                              const Sums& sums) {
    const Rows rows(own_row);
    const unsigned warp = threadIdx.x / 32 % 4;
    put_transposed(four, 0, sums);
    Sums::layout::team::sync();
    if (16 * warp < Sums::columns) rows.copy(four[warp].slots_[0], 0, columns);
  }

 private:
  /// Those of a box's rows that this lane writes to.
  struct Rows {
    Element* starts[4];

    __device__ __forceinline__ explicit Rows(Element* own_row) {
#pragma unroll
      for (int turn = 0; turn < 4; ++turn) {
        starts[turn] = reinterpret_cast<Element*>(
            __shfl_sync(~0U, reinterpret_cast<unsigned long long>(own_row), (4 * turn) + (lane_index() / 8)));
      }
    }

    __device__ __forceinline__ void copy(const Slot& slot, int column, int columns) const {
      const int left = static_cast<int>(lane_index() % 8) * 8;
      uint4 words[4];
#pragma unroll
      for (int turn = 0; turn < 4; ++turn)
        words[turn] = *reinterpret_cast<const uint4*>(&slot.at((4 * turn) + (lane_index() / 8), left));
#pragma unroll
      for (int turn = 0; turn < 4; ++turn) {
        if (starts[turn] != nullptr && column + left < columns)
          __stwb(reinterpret_cast<uint4*>(starts[turn] + column + left), words[turn]);
      }
    }
  };

  template <class Sums>
  __device__ __forceinline__ static void put_transposed(Outbox* four, int slot, const Sums& sums) {
    using Group = typename Sums::layout::team;
    static_assert(Sums::layout::is_fragments && Group::warps == 4 && Sums::rows == 64 && Columns == 64 &&
                      Sums::columns % 16 == 0 && Sums::columns <= 64,
                  "transposed, an Outbox of 64 columns takes a warp group's Accumulator of 64 rows, and 16, "
                  "32, 48 or 64 columns");
    const unsigned lane = lane_index();
    const unsigned warp = warp_index() % 4;
    Group::sync();
#pragma unroll
    for (int owner = 0; owner < Sums::columns / 16; ++owner) {
      put<true>(four[owner].slots_[slot].at((lane % 8) + (lane / 16 * 8), (16 * warp) + (lane & 8)), sums, 0,
                16 * owner);
    }
  }

  template <class Sums>
  __device__ __forceinline__ static void put_box(const Slot& slot, const Sums& sums, int down, int column) {
    const unsigned lane = lane_index();
#pragma unroll
    for (int piece = 0; piece < box_columns; piece += 16)
      put<false>(slot.at(lane % 16, piece + (lane / 16 * 8)), sums, down, column + piece);
  }

  template <int Boxes>
  __device__ __forceinline__ static void wait_for_slot(int box) {
    // If the slots do not divide the boxes, the next tile starts in one that was used more recently.
    constexpr int last_round = ((Boxes - 1) % Slots) + 1;
    if (box < last_round) wait_for_stores<last_round - 1>();
    if (box >= last_round) wait_for_stores<Slots - 1>();
  }

  /// Stores 16 x 16 values. Each lane names the start of eight.
  template <bool IsTransposed, class Sums>
  __device__ __forceinline__ static void put(Element& first, const Sums& sums, int down, int column) {
    const int across = column / 4;
#define WARPTUNE_STMATRIX(form)                                                             \
  asm volatile("stmatrix.sync.aligned.m8n8.x4" form                                         \
               ".shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(detail::shared_address(&first)), \
               "r"(pair(sums, down, across)), "r"(pair(sums, down + 1, across)),            \
               "r"(pair(sums, down, across + 2)), "r"(pair(sums, down + 1, across + 2))     \
               : "memory")
    if constexpr (IsTransposed) {
      WARPTUNE_STMATRIX(".trans");
    } else {
      WARPTUNE_STMATRIX("");
    }
#undef WARPTUNE_STMATRIX
  }

  template <class Sums>
  __device__ __forceinline__ static uint32_t pair(const Sums& sums, int down, int across) {
    if constexpr (detail::is_same<typename Sums::element, Element>) {
      return sums.values[down][across / 2];
    } else {
      return detail::round_pair<Element>(sums.own(down, across), sums.own(down, across + 1));
    }
  }

  Slot slots_[Slots];
};

}  // namespace warptune::tile
