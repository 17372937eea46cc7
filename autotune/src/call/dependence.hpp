#pragma once

#include <cstdint>
#include <vector>

#include "call/recipe.hpp"

namespace warptune {

/// The bits of a call's arguments that any expression reads on the way to one variant's launch. Calls that
/// agree in those, and in which pointers are null, are checked and launched alike.
struct Dependence {
  struct Field {
    std::size_t position;
    std::size_t offset;
    std::size_t size;
    std::uint64_t mask;
    bool is_pointer;
  };

  explicit Dependence(const Recipe& recipe);
  /// Adds what these read, which know no configuration.
  void add(std::span<const BoundExpression> expressions, const Recipe::Context& context);

  /// By parameter. Of a pointer, most expressions read only the low bits.
  std::vector<std::uint64_t> masks;
  std::vector<Field> fields;
};

}  // namespace warptune
