#pragma once

// Divides the work of sequences with few queries, whose time goes into reading the keys. All sequences' steps
// are laid end to end and cut into equal shares, so uneven lengths cost nothing. A share has a block for each
// tile of each head of k, and those run side by side. A second kernel merges the sequences that were cut.

#include "tile_rows.cuh"

/// One tile's sums for some of its keys. A share has two: for a sequence that it carries on, and for one
/// that it starts and leaves unfinished.
struct alignas(16) Partial {
  float sums[BM][V_DEPTH];
  Mass masses[BM];

  template <class Sums>
  __device__ __forceinline__ void store_sums(const Sums& own, int rows, int left = 0) {
    tl::store<tl::in_whole_runs>(tl::View(sums[0] + left, rows, Sums::columns, V_DEPTH), own);
  }
  template <class Masses>
  __device__ __forceinline__ void store_masses(const Masses& own, int rows) {
    tl::store(tl::View(masses, rows, 1), own);
  }
};

/// The shares that a sequence lies in. There is one for each sequence, or for each share if those are fewer.
struct Split {
  int first_share;
  int shares;
  /// As in Sequence.
  int index;
  int first_query;
  int queries;
};

__device__ int tiles_for_a_head(const Problem& problem) {
  return tl::cdiv(problem.max_q_length * problem.group(), BM);
}

/// TMA's boxes must not straddle pages.
__device__ int first_key_of(const Problem& problem, const Sequence& sequence) {
  return problem.first_visible(sequence, 0) & (TMA ? -BN : -1);
}

/// Even with no keys, since its zeros have to be written.
__device__ __forceinline__ int steps_of(const Problem& problem, const Sequence& sequence) {
  return sequence.queries == 0 ? 0 : max(tl::cdiv(sequence.keys - first_key_of(problem, sequence), BN), 1);
}

/// Each warp works this out for itself, with a sequence in each lane.
class Share {
  using Lanes = tl::Tile<int64_t, 1, 32, tl::Layout<tl::Warp, 1, 1, 32, 1>>;

 public:
  __device__ explicit Share(const Problem& problem)
      : tiles_(tiles_for_a_head(problem)), blocks_(tiles_ * problem.kv_heads) {
    const auto lane = static_cast<int>(tl::lane_index());
    const auto steps_at = [&](int index) {
      return tl::full<Lanes>(index < problem.batch ? steps_of(problem, problem.sequence(index)) : 0);
    };
    Lanes all{};
    int most = 1;
    // A lane has neighbouring sequences here, so that only the first turn waits for memory.
    const int turns = tl::cdiv(problem.batch, 32);
#pragma unroll 1
    for (int turn = 0; turn < turns; ++turn) {
      const Lanes own = steps_at((lane * turns) + turn);
      all += own;
      most = max(most, static_cast<int>(own.own(0, 0)));
    }
    const int64_t total = tl::total_sum(all);
    most = tl::total_max(tl::full<Lanes::Of<int>>(most));
    size_ = max(tl::cdiv(total, count()), int64_t{1});
    // Sequences of one length are left whole, if that leaves few multiprocessors out.
    const int64_t whole = int64_t{tl::cdiv(problem.batch, count())} * most;
    if (total == int64_t{problem.batch} * most && whole <= size_ + (size_ / 16)) size_ = whole;
    steps_ = min(total - (number() * size_), size_);
    if (steps_ <= 0) return;
    skipped_ = number() * size_;
    for (;; sequence_ += 32) {
      const Lanes own = steps_at(sequence_ + lane);
      const auto is_before = tl::row_cumsum(own) <= skipped_;
      skipped_ -= tl::total_sum(tl::where(is_before, own, int64_t{0}));
      if (const int before = __popc(__ballot_sync(~0U, is_before.own(0, 0))); before < 32) {
        sequence_ += before;
        return;
      }
    }
  }

  /// On an H100, letting keys leave L2 first saved 7% of a small call, and cost 4% of one that read 1 GB.
  /// Where a head has several tiles, they need the keys to stay.
  [[nodiscard]] __device__ bool is_streaming() const {
    constexpr int64_t step_bytes = BN * (DEPTH + (LATENT ? 0 : V_DEPTH)) * sizeof(KV_TYPE);
    return tiles_ == 1 && size_ * gridDim.x * step_bytes < (256 << 20);
  }

  /// Calls `take(rows, first_key, steps, partial)` for the block's part of each sequence. `partial` is the
  /// number of the Partial to fill, or -1 if these are all of the keys. One thread of the block
  /// `notes_splits`.
  template <class Take>
  __device__ __forceinline__ void for_each_piece(const Problem& problem, Split* splits, bool notes_splits,
                                                 Take take) {
    const int block = static_cast<int>(blockIdx.x % blocks_);
    notes_splits &= block == 0;
    const auto note = [&](int place, const Split& split) {
      if (!notes_splits) return;
      // The last kernel may be a merge, which reads them.
      tl::follow_last_kernel();
      splits[place] = split;
    };
    bool has_noted = false;
#pragma unroll 1
    for (; steps_ > 0; ++sequence_, skipped_ = 0) {
      const Sequence sequence = problem.sequence(sequence_);
      const int all_steps = steps_of(problem, sequence);
      const int steps = static_cast<int>(min(all_steps - skipped_, steps_));
      const bool starts_here = skipped_ == 0;
      steps_ -= steps;
      const auto rows = TileRows::of(problem, sequence, block / tiles_, block % tiles_);
      if (rows.count > 0) {
        take(rows, first_key_of(problem, sequence) + (static_cast<int>(skipped_) * BN), steps,
             steps == all_steps ? -1 : (((2 * number()) + (starts_here ? 1 : 0)) * blocks_) + block);
      }
      if (!starts_here) continue;
      note(problem.batch > count() ? number() : sequence.index,
           {number(), 1 + static_cast<int>(tl::cdiv(all_steps - steps, size_)), sequence.index,
            sequence.first_query, sequence.queries});
      has_noted = true;
    }
    if (!has_noted && problem.batch > count()) note(number(), {});
  }

 private:
  [[nodiscard]] __device__ int number() const { return static_cast<int>(blockIdx.x / blocks_); }
  [[nodiscard]] __device__ int count() const { return static_cast<int>(gridDim.x / blocks_); }

  int tiles_;
  int blocks_;
  /// The steps of every share but the last, and those that are left of this one.
  int64_t size_;
  int64_t steps_;
  /// Where it goes on: in this sequence, after so many steps.
  int sequence_ = 0;
  int64_t skipped_ = 0;
};
