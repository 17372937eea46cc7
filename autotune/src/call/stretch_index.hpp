#pragma once

#include <span>
#include <vector>

#include "call/key_reader.hpp"

namespace warptune {

struct StretchKey {
  Config key;
  /// It comes from no table or bundle.
  bool is_cached = false;
  /// It was tuned on another device of the architecture.
  bool is_foreign = false;
};

/// Finds the stretch of a tuned range that a call lies in. Each part of a stretch's key is an expression,
/// with the value or the range that it must have.
class StretchIndex {
 public:
  struct Found {
    Key key;
    bool is_cached;
  };

  /// Where stretches overlap, the first applies. Those that read a name which the scope lacks never do.
  StretchIndex(std::span<const StretchKey> stretches, const Options& options, const Scope& scope,
               KeyReader& keys);

  /// Null if there is none. Allocates nothing.
  [[nodiscard]] const Found* find(const Call& call) const;
  /// All that `find` reads.
  [[nodiscard]] std::span<const BoundExpression> expressions() const { return expressions_; }

 private:
  struct Bound {
    std::size_t expression;
    double low;
    double high;

    bool operator==(const Bound&) const = default;
  };
  struct Stretch {
    std::vector<Bound> ranged;
    Found found;
  };
  /// Neighbours that differ only in their ranges, so that one test passes over them all.
  struct Run {
    std::vector<Bound> fixed;
    std::vector<Stretch> stretches{};
  };

  void add(const StretchKey& stretch, const Options& options, const Scope& scope, KeyReader& keys);
  std::size_t place_of(const Expression& expression, const Scope& scope);

  std::vector<BoundExpression> expressions_;
  std::vector<Run> runs_;
};

}  // namespace warptune
