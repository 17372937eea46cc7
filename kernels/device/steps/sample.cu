// A block takes a row, and never sorts it. For top p it draws, and if that token is not allowed, draws again
// among those that are likelier, which takes few rounds.

#include <warptune/tile.cuh>

#include "draw.cuh"

namespace tl = warptune::tile;

class Row {
  using Chunk = tl::Tile<TYPE, 1, 1024 * NUM_WARPS>;
  using Threads = tl::Tile<Count, 1, 32 * NUM_WARPS, tl::Layout<tl::Block, 1, 1, 32, NUM_WARPS>>;

 public:
  __device__ Row(const TYPE* logits, int width) : view_(logits, width) {}

  /// As `entry_of` gives it. A greedy draw needs no more, so it is worth a loop that only compares.
  [[nodiscard]] __device__ __forceinline__ Count likeliest() const {
    float best = -INFINITY;
    int token = 0;
#pragma unroll 1
    for (int first = 0; first < view_.columns; first += Chunk::columns) {
      const Chunk chunk = tl::load<Chunk>(view_.from(0, first), -INFINITY);
      int place = -1;
      Chunk::for_each_own([&](int down, int across) {
        if (const float logit = chunk.own(down, across); logit > best) {
          best = logit;
          place = Chunk::column(across) - Chunk::column(0);
        }
      });
      if (place >= 0) token = first + Chunk::column(0) + place;
    }
    return tl::total_max(tl::full<Threads>(entry_of(best, token)));
  }

  // Over `term(logit, token)`, for the tokens of `least_rank` or more.
  template <class Term>
  __device__ __forceinline__ Count sum(unsigned least_rank, Term term) const {
    return tl::total_sum(gather(least_rank, term, [](Count one, Count other) { return one + other; }));
  }
  template <class Term>
  __device__ __forceinline__ Count largest(unsigned least_rank, Term term) const {
    return tl::total_max(gather(least_rank, term, [](Count one, Count other) { return max(one, other); }));
  }

 private:
  template <class Term, class Combine>
  __device__ __forceinline__ Threads gather(unsigned least_rank, Term term, Combine combine) const {
    Count result = 0;
#pragma unroll 1
    for (int first = 0; first < view_.columns; first += Chunk::columns) {
      const Chunk chunk = tl::load<Chunk>(view_.from(0, first));
      Chunk::for_each_own([&](int down, int across) {
        const float logit = chunk.own(down, across);
        const int token = first + Chunk::column(across);
        if (token < view_.columns && rank_of(logit) >= least_rank)
          result = combine(result, term(logit, token));
      });
    }
    return tl::full<Threads>(result);
  }

  tl::View<const TYPE> view_;
};

/// Its bits that tell two values of TYPE apart.
constexpr int rank_bits = sizeof(TYPE) == 4 ? 32 : tl::detail::is_same<TYPE, __half> ? 19 : 16;

__global__ void __launch_bounds__(32 * NUM_WARPS) sample(SAMPLE_PARAMETERS) {
  tl::follow_last_kernel();
  const TYPE* const own = logits + (blockIdx.x * stride);
  const Row row(own, width);
  Draw draw = SAMPLE_DRAW;
  Count winner = row.likeliest();
  draw.largest = value_of(winner >> 32);
  if (!draw.is_greedy()) {
    unsigned least = 0;
    const bool has_top_k = draw.top_k > 0 && draw.top_k < width;
#pragma unroll 1
    for (int bit = 31; has_top_k && bit >= 32 - rank_bits; --bit) {
      if (row.sum(least | (1U << bit), [](float, int) { return Count{1}; }) >= draw.top_k) least |= 1U << bit;
    }
    const auto mass = [&](float logit, int) { return draw.mass(logit); };
    const Count total = draw.top_p < 1 ? row.sum(least, mass) : 0;
    do {
      winner = row.largest(least, [&](float logit, int token) { return draw.entry(logit, token); });
      least = rank_of(static_cast<float>(own[token_of(winner)])) + 1;
    } while (draw.top_p < 1 && !draw.allows(row.sum(least, mass), total));
  }
  if (threadIdx.x == 0) tokens[blockIdx.x] = token_of(winner);
}
