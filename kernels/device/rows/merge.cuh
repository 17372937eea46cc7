#pragma once

/// Stands for the `merge` of any summary, as an argument.
struct Merge {
  template <class Summary>
  __device__ __forceinline__ Summary operator()(Summary one, Summary other) const {
    return merge(one, other);
  }
};
