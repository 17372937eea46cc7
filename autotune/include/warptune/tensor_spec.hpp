#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>
#include <warptune/dtype.hpp>
#include <warptune/expression.hpp>

namespace warptune {

/// What a kernel takes as one of its tensors.
struct TensorSpec {
  /// A name, which takes its value from the call, or an expression. With a star, as in "*rows", the first
  /// axis takes all of a tensor's leading axes as one.
  struct Axis {
    Expression extent;
    bool is_starred = false;

    Axis() = default;
    Axis(const std::string& text)
        : extent(text.substr(text.starts_with('*') ? 1 : 0)), is_starred(text.starts_with('*')) {}
    Axis(const char* text) : Axis(std::string(text)) {}
    template <std::integral T>
    Axis(T constant) : extent(constant) {}

    [[nodiscard]] std::string text() const { return (is_starred ? "*" : "") + extent.text(); }
  };

  std::vector<Axis> shape{};
  /// Such as "f32", or the name of a define that the tensor sets. Left out, what the parameter points to.
  std::string type{};
  /// The kernel writes all of it, and reads none. Python makes it if the call leaves it out.
  bool output = false;
  /// The kernel reads it too, or writes only a part, so every call passes it.
  bool updated = false;
  /// It may be null.
  bool optional = false;
  /// The types that the define may take. Left out, any.
  std::vector<dtype> among{};
  /// For each axis, the parameter that takes its stride, or the value that the stride must have. Left out,
  /// parameters such as `x_stride_0`. A define that chooses between two is set from the tensor.
  std::vector<Expression> strides{};
  /// An input that this tensor may be, element for element.
  std::string may_alias{};
  /// It may lack the starred axis, and then serves all of that axis with a stride of 0.
  bool broadcast = false;

  [[nodiscard]] bool is_written() const { return output || updated; }
};

/// By name, in the order of the kernel's pointers.
using TensorSpecs = std::vector<std::pair<std::string, TensorSpec>>;

/// An output that a call is still to be given.
struct OutputShape {
  std::string name;
  dtype type = dtype::opaque;
  std::vector<std::int64_t> shape;
};

}  // namespace warptune
