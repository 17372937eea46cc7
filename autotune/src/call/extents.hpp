#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "expression/scope.hpp"

namespace warptune {

/// The declared sizes behind a call's pointers.
class Extents {
 public:
  Extents(const std::map<std::string, Expression>& declared, const Scope& scope);

  /// Throws if memory of known size is smaller than declared.
  void check(const Call& call) const {
    if (!extents_.empty()) check_each(call);
  }
  [[nodiscard]] std::optional<std::size_t> bytes(const std::string& path, const Call& call) const;

 private:
  struct Extent {
    std::string path;
    Place place;
    BoundExpression count;
  };

  [[gnu::noinline]] void check_each(const Call& call) const;
  void check(const Extent& extent, const Call& call) const;
  [[nodiscard]] std::size_t bytes(const Extent& extent, const Call& call) const;

  std::vector<Extent> extents_;
  std::string kernel_;
};

}  // namespace warptune
