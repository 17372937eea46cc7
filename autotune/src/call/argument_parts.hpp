// The pointers and the numbers in a call's arguments, also inside structs.
#pragma once

#include <optional>
#include <string>
#include <vector>
#include <warptune/call.hpp>
#include <warptune/function_ref.hpp>
#include <warptune/signature.hpp>

namespace warptune {

/// A tensor's shape and strides, which an argument only borrows.
struct Layout {
  std::vector<std::int64_t> shape;
  /// Empty if there are no gaps.
  std::vector<std::int64_t> strides{};

  void apply(Argument& argument) const {
    argument.set_layout(shape.size(), shape.data(), strides.empty() ? nullptr : strides.data());
  }
};

/// Empty for memory of no shape.
std::optional<Layout> layout_of(const Argument& argument);

/// Replaces the pointer that lies at `place`.
void redirect_at(void* place, FunctionRef<void*(const void*)> redirect);

/// Calls `visit(pointer, offset, path)` for each pointer in a parameter, which may be the parameter itself.
void for_each_pointer(const Parameter& part, std::size_t offset, const std::string& path,
                      FunctionRef<void(const Parameter&, std::size_t, const std::string&)> visit);

/// The call's scalar arguments, struct fields and hints, and the axes of a launcher's tensors.
Config shape_of(const Call& call, const Signature& interface);

}  // namespace warptune
