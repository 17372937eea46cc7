#pragma once

// The producer warps of attention_varlen on Hopper. The first decides what the block does, tells the other
// warps, and loads the queries. The second loads the keys, and the third the values.

#include <warptune/hopper.cuh>

#include "shares.cuh"
#include "tile_queue.cuh"

/// The blocks of a cluster. Two take the same pieces for different heads, and each loads half of the keys for
/// both.
#if LATENT && TWINS && BLOCKS
constexpr int sharers = 2;
#else
constexpr int sharers = 1;
#endif

/// A tile and some blocks of its keys, which are taken from the last to the first.
struct Piece {
  TileRows rows;
  int first_key;
  /// 0 after the block's last piece.
  int blocks;
  /// Every row sees all keys of the blocks from the first of these up to the second.
  int first_unmasked;
  int end_of_unmasked;
  /// The Partial that it fills, or -1 if it has all of the tile's keys.
  int partial;
  tl::Access how;
};

/// Consumers hold two at a time.
using PieceRing = tl::Ring<Piece, 4>;

/// Copies rows that lie anywhere, and waits for them. `address_of(row)` is null for zeros.
template <int Rows, int Columns, class Address>
__device__ __forceinline__ void gather_rows(const tl::SharedTile<TYPE, Rows, Columns>& tile, int columns,
                                            Address address_of, tl::Barrier& full) {
#pragma unroll 1
  for (int top = 0; top < Rows; top += 32) {
    tl::copy_rows_async<tl::plain_access, tl::Warp>(
        tl::part<32, Columns>(tile, top, 0), address_of(top + static_cast<int>(tl::lane_index())), columns);
  }
  tl::commit_copies();
  tl::wait_for_copies<0, tl::Warp>();
  if (tl::lane_index() == 0) full.arrive();
}

template <class QueryRing>
__device__ __forceinline__ void lead(const Problem& problem, PieceRing& pieces, QueryRing& queries,
                                     [[maybe_unused]] Split* splits, [[maybe_unused]] Queue* queue) {
  PieceRing::Writer piece_writer(pieces);
  typename QueryRing::Writer query_writer(queries);
  const auto announce = [&](const Piece& piece) {
    const auto [stage, full] = piece_writer.next();
    if (tl::lane_index() != 0) return;
    stage = piece;
    full.arrive();
  };
  const auto start = [&](const TileRows& rows, int first_key, int blocks, int partial, tl::Access how) {
    announce({.rows = rows,
              .first_key = first_key,
              .blocks = blocks,
              .first_unmasked = tl::cdiv(max(rows.first_visible(problem, BM) - first_key, 0), BN),
              .end_of_unmasked = (rows.end_of_visible(problem, 0) - first_key) / BN,
              .partial = partial,
              .how = how});
    const auto [stage, full] = query_writer.next();
    gather_rows(stage, problem.head_size, [&](int row) { return rows.q_row(problem, row); }, full);
  };
  if constexpr (BLOCKS > 0) {
    Share share(problem);
    share.for_each_piece(problem, splits, tl::lane_index() == 0,
                         [&](const TileRows& rows, int first_key, int blocks, int partial) {
                           start(rows, first_key, blocks, partial,
                                 share.is_streaming() ? tl::streaming : tl::plain_access);
                         });
  } else {
#pragma unroll 1
    for (int turn = 0;; ++turn) {
      // A tile is taken as late as can be, which evens out the blocks' ends.
      if (sizeof queries.stages > sizeof queries.stages[0]) query_writer.wait();
      const Ticket* ticket = queue->take(turn);
      if (ticket == nullptr) break;
      const auto rows =
          TileRows::of(problem, problem.sequence(ticket->sequence), ticket->kv_head, ticket->tile);
      const int first_key = rows.first_visible(problem, 0) & -BN;
      start(rows, first_key, max(tl::cdiv(rows.end_of_visible(problem, BM) - first_key, BN), 1), -1,
            tl::plain_access);
    }
  }
  announce({});
}

/// The keys or the values.
struct Cache {
  const CUtensorMap& map;
  const KV_TYPE* data;
  Strides strides;
  int size;
};

template <class Rows>
__device__ __forceinline__ void load_boxes(const Rows& rows, const CUtensorMap& map, const int (&at)[4],
                                           tl::Barrier& full, tl::Access how) {
  if constexpr (sharers == 1) {
    tl::tma_load(rows, map, at, full, how);
  } else {
#pragma unroll
    for (int first = 0; first < Rows::columns; first += 64 * sharers) {
      if (const int left = first + (64 * static_cast<int>(blockIdx.x % sharers)); left < Rows::columns)
        tl::tma_broadcast(tl::part<Rows::rows, 64>(rows, 0, left), map, {at[0], at[1], at[2], left}, full,
                          0b11);
    }
  }
}

/// TMA takes a block in boxes that stay within pages. Values that no query may see can be anything, and NaN
/// would show even under a weight of zero. So a block with such values is gathered, as are small pages.
template <bool HasValues, class Ring>
__device__ __forceinline__ void load_blocks(const Problem& problem, PieceRing& pieces, Ring& ring,
                                            const Cache& cache) {
  constexpr int columns = decltype(ring.stages[0].whole())::columns;
  constexpr int least_box = 8;
  const int box = problem.table != nullptr ? min(problem.page_size & -problem.page_size, BN) : BN;
  const int own_row = static_cast<int>(tl::lane_index()) * box;
  PieceRing::Reader reader(pieces);
  typename Ring::Writer writer(ring);
  while (true) {
    const Piece& piece = reader.next();
    const int blocks = __shfl_sync(~0U, piece.blocks, 0);
    if (blocks == 0) return;
    const Sequence& sequence = piece.rows.sequence;
    const auto page_in = [&](int block) {
      return block >= 0 && own_row < BN ? problem.page_of(sequence, piece.first_key + (block * BN) + own_row)
                                        : -1;
    };
    const int first_seen = problem.first_visible(sequence, 0);
    const auto row_of = [&](int key) {
      const int page = key >= first_seen ? problem.page_of(sequence, key) : -1;
      const int64_t offset = cache.strides(page, problem.place_in_page(sequence, key), piece.rows.kv_head);
      return problem.has_page(page) ? cache.data + offset : nullptr;
    };
    int page = page_in(blocks - 1);
#pragma unroll 1
    for (int block = blocks - 1; block >= 0; --block) {
      // A step ahead, so that nothing waits for the table.
      const int next_page = page_in(block - 1);
      const int first = piece.first_key + (block * BN);
      const int place = problem.place_in_page(sequence, first + own_row);
      const auto slot = writer.next();
      if (box < least_box || (HasValues && (first < first_seen || first + BN > sequence.keys))) {
        gather_rows(slot.stage, cache.size, [&](int row) { return row_of(first + row); }, slot.full);
      } else {
        if (tl::is_elected()) slot.full.arrive_expecting(sizeof slot.stage);
#pragma unroll 1
        for (int lane = 0; lane * box < BN; ++lane) {
          const int at[4] = {__shfl_sync(~0U, page, lane), piece.rows.kv_head, __shfl_sync(~0U, place, lane),
                             0};
          const auto rows = tl::part<least_box, columns>(slot.stage, lane * box, 0);
          if (tl::is_elected()) load_boxes(rows, cache.map, at, slot.full, piece.how);
        }
      }
      page = next_page;
    }
    reader.release_by_thread();
  }
}
