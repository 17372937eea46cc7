#pragma once

// Attention for sequences with few queries, whose time goes into reading the keys. All sequences' steps are
// laid end to end and cut into equal shares, so uneven lengths cost nothing. A share has a block for each
// tile of each head of k, and those run side by side. A second kernel merges the sequences that were cut.

#include "query_tile.cuh"

/// One tile's sums for some of its keys. A share has two: for a sequence that it carries on, and for one
/// that it starts and leaves unfinished.
struct Partial {
  float sums[BM][V_DEPTH];
  Mass masses[BM];
};

/// The shares that a sequence lies in. There is one for each sequence, or for each share if those are fewer.
struct Split {
  int sequence;
  int first_share;
  int shares;
};

__device__ int tiles_for_a_head(const Problem& problem) {
  return tl::cdiv(problem.max_q_length * problem.group(), BM);
}

/// Even with no keys, since its zeros have to be written.
__device__ __forceinline__ int steps_of(const Problem& problem, const Sequence& sequence) {
  return sequence.queries == 0 ? 0 : max(tl::cdiv(sequence.keys - problem.first_visible(sequence, 0), BN), 1);
}

/// Each warp works this out for itself, with a sequence in each lane.
class Share {
  using Lanes = tl::Tile<int64_t, 1, 32, tl::Layout<tl::Warp, 1, 1, 32, 1>>;

 public:
  __device__ Share(const Problem& problem, int number, int count) {
    const auto steps_from = [&](int first) {
      const int index = first + static_cast<int>(tl::lane_index());
      return tl::full<Lanes>(index < problem.batch ? steps_of(problem, problem.sequence(index)) : 0);
    };
    Lanes all{};
#pragma unroll 1
    for (int first = 0; first < problem.batch; first += 32) all += steps_from(first);
    const int64_t total = tl::total_sum(all);
    size = max(tl::cdiv(total, count), int64_t{least_steps});
    steps = min(total - (number * size), size);
    if (steps <= 0) return;
    skipped = number * size;
    for (;; sequence += 32) {
      const Lanes own = steps_from(sequence);
      const auto is_before = tl::row_cumsum(own) <= skipped;
      skipped -= tl::total_sum(tl::where(is_before, own, int64_t{0}));
      if (const int before = __popc(__ballot_sync(~0U, is_before.own(0, 0))); before < 32) {
        sequence += before;
        return;
      }
    }
  }

  /// The steps of every share but the last, and of this one.
  int64_t size;
  int64_t steps;
  /// Where it starts: in this sequence, after so many steps.
  int sequence = 0;
  int64_t skipped = 0;

 private:
  /// Merging takes longer than a step, so a short sequence is better left whole.
  static constexpr int least_steps = 2;
};

__device__ __forceinline__ void store_partial(const QueryTile& tile, Partial& partial) {
  tl::store<tl::in_whole_runs>(tl::View(partial.sums[0], tile.rows(), V_DEPTH), tile.sums);
  tl::store(tl::View(partial.masses, tile.rows(), 1), tile.masses);
}

__global__ void __launch_bounds__(32 * NUM_WARPS, BLOCKS)
    attention_decode(ATTENTION_PARAMETERS, Partial* partials, Split* splits) {
  tl::follow_last_kernel();
  const Problem problem = ATTENTION_PROBLEM;
  const int tiles = tiles_for_a_head(problem);
  const int blocks = tiles * kv_heads;
  const int block = static_cast<int>(blockIdx.x) % blocks;
  const int number = static_cast<int>(blockIdx.x) / blocks;
  const int shares = static_cast<int>(gridDim.x) / blocks;
  Share share(problem, number, shares);
  // On an H100, letting keys leave L2 first saved 7% of a small call, and cost 4% of one that read 1 GB.
  // Taller tiles come several to a head, and need them to stay.
  const bool is_streaming = BM < 64 && share.size * gridDim.x * sizeof(KeysAndValues<KV_TYPE>) < (256 << 20);
  const bool notes_splits = block == 0 && threadIdx.x == 0;
  if (notes_splits && batch > shares) splits[number] = {};
#pragma unroll 1
  for (; share.steps > 0; ++share.sequence, share.skipped = 0) {
    const Sequence sequence = problem.sequence(share.sequence);
    const int all_steps = steps_of(problem, sequence);
    const int steps = static_cast<int>(min(all_steps - share.skipped, share.steps));
    const bool starts_here = share.skipped == 0;
    share.steps -= steps;
    if (notes_splits && starts_here) {
      splits[batch > shares ? number : sequence.index] = {
          sequence.index, number, 1 + static_cast<int>(tl::cdiv(all_steps - steps, share.size))};
    }
    QueryTile tile(problem, sequence, block / tiles, block % tiles);
    if (tile.rows() <= 0) continue;
    tile.attend(problem.first_visible(sequence, 0) + (static_cast<int>(share.skipped) * BN), steps,
                is_streaming);
    if (steps == all_steps) {
      tile.store();
    } else {
      store_partial(tile, partials[(((2 * number) + (starts_here ? 1 : 0)) * blocks) + block]);
    }
  }
}

/// A block makes one head of one query, for the split in its row of the grid.
__global__ void attention_merge(ATTENTION_PARAMETERS, const Partial* partials, const Split* splits) {
  tl::follow_last_kernel();
  const Problem problem = ATTENTION_PROBLEM;
  const int query = static_cast<int>(blockIdx.x) / heads;
  const int head = static_cast<int>(blockIdx.x) % heads;
  // Nobody notes a sequence that has no steps.
  if (gridDim.y == batch && problem.sequence(static_cast<int>(blockIdx.y)).queries == 0) return;
  const Split split = splits[blockIdx.y];
  if (split.shares <= 1) return;
  const Sequence sequence = problem.sequence(split.sequence);
  if (query >= sequence.queries) return;
  const int tiles = tiles_for_a_head(problem);
  const int row = (query * problem.group()) + (head % problem.group());
  const auto partial = [&](int index) -> const Partial& {
    const int slot = (2 * (split.first_share + index)) + (index == 0 ? 1 : 0);
    return partials[(((slot * kv_heads) + (head / problem.group())) * tiles) + (row / BM)];
  };
  for (int column = static_cast<int>(threadIdx.x); column < problem.v_size;
       column += static_cast<int>(blockDim.x)) {
    float sum = 0;
    Mass mass;
    // Many at once, so that their loads overlap.
    constexpr int at_once = 18;
    for (int first = 0; first < split.shares; first += at_once) {
      Mass masses[at_once];
      float sums[at_once];
      float shift = mass.shift;
#pragma unroll
      for (int index = 0; index < at_once; ++index) {
        const bool exists = first + index < split.shares;
        masses[index] = exists ? partial(first + index).masses[row % BM] : Mass{};
        sums[index] = exists ? partial(first + index).sums[row % BM][column] : 0;
        shift = fmaxf(shift, masses[index].shift);
      }
      sum *= tl::fast_exp2(mass.shift - shift);
      mass = {shift, mass.total_at(shift)};
#pragma unroll
      for (int index = 0; index < at_once; ++index) {
        sum += tl::fast_exp2(masses[index].shift - shift) * sums[index];
        mass.total += masses[index].total_at(shift);
      }
    }
    const Mass whole = mass.with_sink(problem, head);
    problem.out_row(sequence, query, head)[column] = TYPE(sum * mass.factor_in(whole) * problem.v_scale);
    if (problem.lse != nullptr && column == 0) problem.lse_of(sequence, query, head) = whole.log();
  }
}
