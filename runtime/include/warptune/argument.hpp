#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <string_view>
#include <type_traits>
#include <warptune/dtype.hpp>
#include <warptune/memory.hpp>
#include <warptune/reflection.hpp>
#include <warptune/tensor.hpp>

namespace warptune {

namespace detail {

/// A field of a Hana-adapted host struct, to compare with the device's.
struct HostField {
  std::string_view name;
  std::size_t offset = 0;
  std::size_t size = 0;
  /// Of the field, of an array's elements, or of what a pointer points to.
  dtype type = dtype::opaque;
  bool is_pointer = false;
  const HostField* fields = nullptr;
  std::size_t field_count = 0;
};

template <class T>
struct ElementOf : std::type_identity<T> {};
template <class T, std::size_t N>
struct ElementOf<T[N]> : ElementOf<T> {};
template <class T, std::size_t N>
struct ElementOf<std::array<T, N>> : ElementOf<T> {};

/// Built once for each type. Its address identifies the type, so that a check is not repeated.
template <Adapted T>
const HostField& layout_of(const T& sample) {
  static const auto fields = [&sample] {
    std::array<HostField, field_count<T>> result;
    HostField* next = result.data();
    for_each_field(sample, [&]<class Field>(std::string_view name, const Field& field) {
      using Element = typename ElementOf<Field>::type;
      if constexpr (Adapted<Field>) *next = layout_of(field);
      next->name = name;
      next->offset = reinterpret_cast<std::uintptr_t>(std::addressof(field)) -
                     reinterpret_cast<std::uintptr_t>(std::addressof(sample));
      next->size = sizeof(Field);  // NOLINT(bugprone-sizeof-expression): a pointer's own size is meant
      next->type = dtype_of<std::remove_pointer_t<Element>>;
      next->is_pointer = std::is_pointer_v<Element>;
      ++next;
    });
    return result;
  }();
  static const HostField layout{
      .name = {}, .size = sizeof(T), .fields = fields.data(), .field_count = fields.size()};
  return layout;
}

template <class T>
concept IsMemory = std::is_constructible_v<Memory, T> && !std::is_arithmetic_v<std::remove_cvref_t<T>>;

/// `std::complex`, and its likes in libcu++ and Thrust.
template <class T>
concept IsComplex = requires(const T& number) {
  number.real();
  number.imag();
} && is_floating(dtype_of<typename T::value_type>) && sizeof(T) == 2 * sizeof(typename T::value_type);

}  // namespace detail

/// One argument of a call, with its C++ type erased. Calls make these themselves; a program needs them only
/// to build a list of arguments at run time. A scalar is copied, and anything else is borrowed.
struct Argument {
  enum class Kind : std::uint8_t {
    scalar,
    memory,
    /// A struct passed by value: `memory` holds its bytes on the host.
    object,
    /// These two depend on the configuration, and are resolved before packing.
    tensor_map,
    workspace,
  };

  Kind kind = Kind::scalar;
  /// A scalar's type, or that of both parts of an object that is a complex number.
  dtype type = dtype::opaque;
  /// The scalar has the type of `CUdeviceptr`, so a pointer parameter takes it too.
  bool may_be_address = false;
  /// The number of a tensor's axes. -1 for all else, and for memory of no shape.
  std::int8_t rank = -1;
  /// A scalar's bytes. A signed integer is sign-extended.
  std::uint64_t bits = 0;
  Memory memory;
  /// An object's `HostField`, the `TensorMap` or `Workspace`, or the `InPlace` around memory.
  const void* details = nullptr;
  /// A tensor's. Null strides leave no gaps.
  const std::int64_t* shape = nullptr;
  const std::int64_t* strides = nullptr;

  Argument() = default;

  template <class T>
    requires detail::IsMemory<T&>
  Argument(T&& given) : kind(Kind::memory), memory(memory_of(given)) {
    using Plain = std::remove_cvref_t<T>;
    if constexpr (std::is_same_v<Plain, Tensor>) {
      set_layout(given.shape().size(), given.shape().data(), given.strides().data());
    } else if constexpr (DLPackTensor<Plain>) {
      set_layout(static_cast<std::size_t>(given.ndim), given.shape, given.strides);
    } else if constexpr (DLPackTensor<std::remove_pointer_t<Plain>>) {
      set_layout(static_cast<std::size_t>(given->ndim), given->shape, given->strides);
    }
  }

  template <class T>
    requires(!std::is_same_v<std::remove_cvref_t<T>, Argument> && !detail::IsMemory<T&>)
  Argument(T&& value) {
    using Plain = std::remove_cvref_t<T>;
    if constexpr (requires { value.to_argument(); }) {
      *this = value.to_argument();
    } else if constexpr (dtype_of<Plain> != dtype::opaque) {
      const Plain copy = value;
      type = dtype_of<Plain>;
      may_be_address = std::is_same_v<Plain, unsigned long long>;
      if constexpr (is_integer(dtype_of<Plain>)) {
        bits = static_cast<std::uint64_t>(copy);  // NOLINT(bugprone-signed-char-misuse): the sign is wanted
      } else {
        std::memcpy(&bits, &copy, sizeof copy);
      }
    } else if constexpr (requires { value.is_real(); }) {
      *this = value.is_real() ? Argument(value.template as<double>())
                              : Argument(value.template as<std::int64_t>());
    } else {
      static_assert(std::is_class_v<Plain> || std::is_union_v<Plain>,
                    "a kernel argument is a number, memory or a struct");
      static_assert(std::is_trivially_destructible_v<Plain> && !std::is_polymorphic_v<Plain>,
                    "a struct is passed to a kernel as bytes, so it cannot own resources or be polymorphic");
      *this = object(std::as_bytes(std::span(std::addressof(value), 1)));
      if constexpr (Adapted<Plain>) details = &detail::layout_of<Plain>(value);
      if constexpr (detail::IsComplex<Plain>) type = dtype_of<typename Plain::value_type>;
    }
  }

  /// Makes memory a tensor. The two arrays are borrowed.
  void set_layout(std::size_t axes, const std::int64_t* extents, const std::int64_t* steps) {
    rank = static_cast<std::int8_t>(axes <= INT8_MAX ? axes : INT8_MAX);
    shape = extents;
    strides = steps;
  }

  /// A scalar whose type is known only at run time.
  static Argument scalar(dtype type, const void* value) {
    Argument result;
    result.type = type;
    std::memcpy(&result.bits, value, size_of(type));
    if (is_signed_integer(type)) {
      const auto unused = static_cast<unsigned>(64 - (8 * size_of(type)));
      result.bits = static_cast<std::uint64_t>(static_cast<std::int64_t>(result.bits << unused) >> unused);
    }
    return result;
  }

  /// A struct given as the bytes that the device expects.
  static Argument object(std::span<const std::byte> bytes) {
    Argument result;
    result.kind = Kind::object;
    result.memory = bytes;
    return result;
  }

 private:
  template <class T>
  static Memory memory_of(T& given) {
    if constexpr (detail::is_one_of<std::remove_cv_t<T>, Memory, Tensor>) {
      return static_cast<const Memory&>(given).copy_by_fields();
    } else {
      return Memory(given);
    }
  }
};

}  // namespace warptune
