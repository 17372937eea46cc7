#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>
#include <vector>
#include <warptune/buffer.hpp>
#include <warptune/dtype.hpp>
#include <warptune/export.hpp>

namespace warptune {

namespace detail {

/// Keeps the compiler from reading this word and its neighbour as one. If they were written apart just now,
/// that read would wait for every earlier write, and the driver's last one, to the GPU, is slow.
template <class Word>
Word read_alone(Word word) {
  asm("" : "+r"(word));
  return word;
}

}  // namespace detail

/// A `DLTensor`, recognised by its fields, so that any release of dlpack.h serves.
template <class T>
concept DLPackTensor = requires(const T& tensor) {
  tensor.data;
  tensor.device.device_type;
  tensor.dtype.code;
  tensor.shape;
  tensor.strides;
  tensor.byte_offset;
};

/// Whatever a pointer parameter takes, with what is known about it. Does not own the memory.
struct WARPTUNE_API Memory {
  static constexpr std::size_t unknown_size = SIZE_MAX;
  enum class Location : std::uint8_t { unknown, cpu, cuda };

  void* data = nullptr;
  /// From `data` to the end of the last element.
  std::size_t bytes = 0;
  /// How far negative strides reach below `data`.
  std::size_t bytes_before = 0;
  /// 0 for memory of no stated type, which fits any pointer.
  std::uint32_t element_bytes = 0;
  dtype type = dtype::opaque;
  bool read_only = false;
  Location location = Location::unknown;
  std::uint8_t ordinal = 0;

  Memory() = default;
  Memory(std::nullptr_t) {}

  template <class T>
  Memory(T* pointer)
      : data(const_cast<std::remove_cv_t<T>*>(pointer)),
        bytes(pointer != nullptr ? unknown_size : 0),
        type(dtype_of<T>),
        read_only(std::is_const_v<T>) {
    if constexpr (dtype_of<T> != dtype::opaque) {
      element_bytes = static_cast<std::uint32_t>(size_of(dtype_of<T>));
    } else if constexpr (!std::is_void_v<T>) {
      element_bytes = sizeof(T);
    }
    if constexpr (std::is_same_v<std::remove_cv_t<T>, std::byte>) set_untyped();
  }

  /// A `CUdeviceptr`, or for an `InPlace` a handle such as a `cudaSurfaceObject_t`.
  template <std::same_as<unsigned long long> Address>
  Memory(Address address) : Memory(reinterpret_cast<void*>(address)) {}

  template <class T>
  Memory(Span<T> span) : Memory(span.data()) {
    bytes = span.size() * sizeof(T);
  }
  template <class T, std::size_t Extent>
  Memory(std::span<T, Extent> span) : Memory(Span<T>(span.data(), span.size())) {}

  template <class T>
  Memory(const Buffer<T>& buffer) : Memory(buffer.span()) {
    locate(buffer.device());
  }
  Memory(const Allocation& allocation) : data(allocation.data()), bytes(allocation.bytes()) {
    locate(allocation.device());
  }

  /// Host memory, for the CPU device.
  template <class T>
  Memory(std::vector<T>& host) : Memory(std::span(host)) {
    location = Location::cpu;
  }
  template <class T>
  Memory(const std::vector<T>& host) : Memory(std::span(host)) {
    location = Location::cpu;
  }

  template <DLPackTensor Foreign>
  Memory(const Foreign& tensor) : data(static_cast<std::byte*>(tensor.data) + tensor.byte_offset) {
    const std::span<const std::int64_t> shape(tensor.shape, static_cast<std::size_t>(tensor.ndim));
    describe_dlpack(static_cast<int>(tensor.device.device_type), tensor.device.device_id, tensor.dtype.code,
                    tensor.dtype.bits, tensor.dtype.lanes, shape, tensor.strides);
  }
  template <DLPackTensor Foreign>
  Memory(Foreign* tensor) : Memory(*tensor) {}

  /// The same memory, holding values of `element`.
  [[nodiscard]] Memory as(dtype element) const {
    Memory typed = *this;
    typed.type = element;
    typed.element_bytes = static_cast<std::uint32_t>(size_of(element));
    return typed;
  }

 private:
  friend class Tensor;
  friend struct Argument;

  /// For the path of a launch.
  [[nodiscard]] Memory copy_by_fields() const {
    Memory copy;
    copy.data = detail::read_alone(data);
    copy.bytes = detail::read_alone(bytes);
    copy.bytes_before = detail::read_alone(bytes_before);
    copy.element_bytes = detail::read_alone(element_bytes);
    copy.type = detail::read_alone(type);
    copy.read_only = detail::read_alone(read_only);
    copy.location = detail::read_alone(location);
    copy.ordinal = detail::read_alone(ordinal);
    return copy;
  }

  /// Sets the sizes. Null strides are dense.
  void measure(std::span<const std::int64_t> shape, const std::int64_t* strides, std::size_t element_bits);
  void set_untyped() {
    type = dtype::opaque;
    element_bytes = 0;
  }
  void locate(Device device) {
    const DeviceInfo& info = device.info();
    location = info.kind == DeviceKind::cpu ? Location::cpu : Location::cuda;
    ordinal = static_cast<std::uint8_t>(info.ordinal);
  }
  void describe_dlpack(int device_type, int device_id, int code, int bits, int lanes,
                       std::span<const std::int64_t> shape, const std::int64_t* strides);
};

}  // namespace warptune
