#pragma once

#include "hopper_producer.cuh"

/// A consumer warp's view of the block's pieces. Its 64 rows start at `top`.
class Pieces {
 public:
  /// What each step reads is kept in registers.
  struct Work {
    const Piece* piece;
    int blocks;
    int first_unmasked;
    int end_of_unmasked;
  };

  __device__ Pieces(const Problem& problem, PieceRing& ring, Partial* partials, int top)
      : problem_(problem), reader_(ring), partials_(partials), top_(top) {}

  __device__ __forceinline__ bool next(Work& work) {
    const Piece& piece = reader_.next();
    // The assembler can tell that what comes from a shuffle is the same in all lanes.
    work = {&piece, __shfl_sync(~0U, piece.blocks, 0), __shfl_sync(~0U, piece.first_unmasked, 0),
            __shfl_sync(~0U, piece.end_of_unmasked, 0)};
    return work.blocks != 0;
  }

  /// What is left to the softmax, which takes only a positive one.
  [[nodiscard]] __device__ float scale() const { return is_scaled_here() ? 1 : problem_.scale * tl::log2_e; }

  template <class Scores>
  __device__ __forceinline__ void adjust(Scores& scores, const Work& work, int block) const {
    const Piece& piece = *work.piece;
    if (is_scaled_here()) [[unlikely]]
      piece.rows.score(problem_, scores, top_, piece.first_key + (block * BN));
    if (block < work.first_unmasked || block >= work.end_of_unmasked) [[unlikely]]
      piece.rows.mask(problem_, scores, top_, piece.first_key + (block * BN));
  }

  /// Gives what `store` multiplies the sums by.
  template <class Scores>
  __device__ __forceinline__ Scores::Column conclude(const Work& work,
                                                     const OnlineSoftmax<Scores>& softmax) const {
    const Piece& piece = *work.piece;
    if (is_whole(piece)) return piece.rows.conclude(problem_, masses_of(softmax), top_);
    partials_[piece.partial].store_masses(masses_of(softmax), piece.rows.count);
    return {};
  }

  /// `left` is the sums' first column.
  template <class Sums>
  __device__ __forceinline__ void store(const Work& work, const Sums& sums, const Sums::Column& factors,
                                        int left) {
    const Piece& piece = *work.piece;
    if (is_whole(piece)) {
      piece.rows.store(problem_, sums, factors, left);
    } else {
      partials_[piece.partial].store_sums(sums, piece.rows.count, left);
    }
  }

  /// Frees the oldest piece.
  __device__ __forceinline__ void release() { reader_.release_by_thread(); }

 private:
  [[nodiscard]] __device__ bool is_scaled_here() const {
    return Problem::changes_scores || !(problem_.scale > 0);
  }
  __device__ static bool is_whole(const Piece& piece) { return BLOCKS == 0 || piece.partial < 0; }

  const Problem& problem_;
  PieceRing::Reader reader_;
  Partial* partials_;
  int top_;
};
