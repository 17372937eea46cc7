#pragma once

#include <span>
#include <vector>

#include "call/tiling.hpp"
#include "pretuned/sparse_fit.hpp"

namespace warptune {

/// One configuration's time, as a sum of a few terms. A term is one of the shape's sizes, alone or times the
/// launch's rounds, its blocks or both. For a GEMM the fit finds a fixed cost, rounds times K for the main
/// loop, rounds for the epilogue, and N times K for reading the weights.
class CostModel {
 public:
  struct Sample {
    std::span<const double> sizes;
    Filling filling;
    double time_us;
  };

  /// 1, each number, each product of two, and the call's work.
  static std::vector<double> sizes_of(std::span<const Scalar> shape, double flops, double bytes);

  /// Minimises relative errors.
  explicit CostModel(std::span<const Sample> samples);

  /// It had nothing to learn from.
  [[nodiscard]] bool empty() const { return terms_.empty(); }
  [[nodiscard]] double time_us(std::span<const double> sizes, const Filling& filling) const;

 private:
  std::vector<FittedTerm> terms_;
};

}  // namespace warptune
