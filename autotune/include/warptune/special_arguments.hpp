#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <warptune/argument.hpp>
#include <warptune/device.hpp>
#include <warptune/error.hpp>
#include <warptune/expression.hpp>
#include <warptune/memory.hpp>

namespace warptune {

/// A number that expressions can read, but that the kernel is not given. It may stand anywhere in a call.
struct Hint {
  std::string_view name;
  Argument value;
};

/// Says that the call's indices or lengths are not a real program's. What is tuned on it is marked, and never
/// replaces a winner of real data.
inline Hint made_up_indices() { return {.name = "made-up indices", .value = true}; }

/// Memory that tuning uses as it is, because it is too large or too indirect to copy. It also takes the
/// handle of a surface.
struct InPlace {
  Memory memory{};
  /// Undoes what a launch did. It runs after each trial launch, and must enqueue its work on the given
  /// stream. Leave it out if launching twice does no harm.
  std::function<void(Stream)> reset{};
  /// In place of `memory`, for a kernel that declares its tensors.
  std::optional<Tensor> tensor{};

  [[nodiscard]] Argument to_argument() const {
    Argument argument = tensor ? Argument(*tensor) : Argument(memory);
    argument.details = this;
    return argument;
  }
};

/// Scratch memory whose size may depend on the configuration. Each stream has its own.
struct Workspace {
  Expression bytes{};
  /// Cleared before each call's first launch.
  bool zeroed = false;
  /// The caller's own memory, to use in place of the library's. `Kernel::prepare` tells the size needed.
  Memory memory{};

  [[nodiscard]] Argument to_argument() const {
    Argument argument;
    argument.kind = Argument::Kind::workspace;
    argument.details = this;
    return argument;
  }
};

/// A `CUtensorMap` parameter, encoded anew for each configuration. Axes are outermost first.
struct TensorMap {
  /// Memory, when the map is an argument. Among the options, the name of a parameter or a workspace.
  struct Target {
    Memory memory;
    std::string name;

    Target() = default;
    Target(const char* parameter) : name(parameter) {}
    Target(std::string parameter) : name(std::move(parameter)) {}
    template <class T>
      requires(std::is_constructible_v<Memory, T&> && !std::is_convertible_v<T, std::string>)
    Target(T&& given) : memory(given) {}
  };

  /// An expression for each of up to five axes, held without allocating.
  class Axes {
   public:
    Axes() = default;
    Axes(std::initializer_list<Expression> axes) {
      for (const Expression& axis : axes) push_back(axis);
    }
    void push_back(const Expression& axis) {
      if (size_ == axes_.size()) throw OptionError("a TensorMap has at most 5 axes");
      axes_[size_++] = axis;
    }
    [[nodiscard]] std::size_t size() const { return size_; }
    [[nodiscard]] const Expression* begin() const { return axes_.data(); }
    [[nodiscard]] const Expression* end() const { return axes_.data() + size_; }

   private:
    std::array<Expression, 5> axes_;
    std::size_t size_ = 0;
  };

  /// What a load reads outside the tensor.
  enum class Fill : std::uint8_t { zero, nan };

  Target memory{};
  /// Among the options, it may be left out for one of the `tensors`.
  Axes shape{};
  /// In elements. Left out, the tensor is contiguous.
  Axes strides{};
  /// What one copy moves. This and the swizzle may be left out for a parameter that is declared for a tile.
  Axes box{};
  /// 0, 32, 64 or 128 bytes.
  Expression swizzle{};
  Fill fill = Fill::zero;
  /// Needed only if the memory does not say.
  dtype type = dtype::opaque;
  /// Promises that the kernel only loads through it, which spares tuning a copy. Const memory implies it.
  bool read_only = false;

  [[nodiscard]] Argument to_argument() const {
    Argument argument;
    argument.kind = Argument::Kind::tensor_map;
    argument.details = this;
    return argument;
  }
};

}  // namespace warptune
