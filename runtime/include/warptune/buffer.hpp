#pragma once

#include <cstddef>
#include <initializer_list>
#include <ranges>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>
#include <warptune/device.hpp>
#include <warptune/export.hpp>

namespace warptune {

/// Someone else's device memory, with its length.
template <class T>
class Span {
 public:
  constexpr Span() = default;
  constexpr Span(T* data, std::size_t count) : data_(data), count_(count) {}
  /// From writable to read-only.
  template <class Writable>
    requires std::is_same_v<const Writable, T>
  constexpr Span(Span<Writable> other) : Span(other.data(), other.size()) {}

  [[nodiscard]] constexpr T* data() const { return data_; }
  [[nodiscard]] constexpr std::size_t size() const { return count_; }

 private:
  T* data_ = nullptr;
  std::size_t count_ = 0;
};

/// Untyped device memory, aligned to 256 bytes. Its copies have finished when they return.
class WARPTUNE_API Allocation {
 public:
  /// `count` elements of `element_bytes`, copied from `host`, or zeroed if that is null.
  Allocation(Device device, std::size_t count, std::size_t element_bytes = 1, const void* host = nullptr);
  Allocation(Allocation&& other) noexcept
      : device_(other.device_),
        data_(std::exchange(other.data_, nullptr)),
        bytes_(std::exchange(other.bytes_, 0)) {}
  Allocation& operator=(Allocation other) noexcept {
    std::swap(device_, other.device_);
    std::swap(data_, other.data_);
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~Allocation();

  [[nodiscard]] Device device() const { return device_; }
  [[nodiscard]] void* data() const { return data_; }
  [[nodiscard]] std::size_t bytes() const { return bytes_; }

  /// Both wait for `stream`, or without one for all work on the device. Sizes must match.
  void read(std::span<std::byte> host, const Stream* stream = nullptr) const;
  void write(std::span<const std::byte> host, const Stream* stream = nullptr);
  /// Throws unless the bytes lie within the allocation.
  void check_range(std::size_t first, std::size_t count, std::size_t element_bytes) const;

 private:
  Device device_;
  void* data_ = nullptr;
  std::size_t bytes_ = 0;
};

/// An array in device memory.
template <class T>
class Buffer {
  static_assert(std::is_trivially_copyable_v<T>, "a Buffer's elements are copied as bytes");

 public:
  /// `count` zeroes.
  Buffer(Device device, std::size_t count) : memory_(device, count, sizeof(T)) {}
  /// A copy of host data.
  Buffer(Device device, std::span<const T> host) : memory_(device, host.size(), sizeof(T), host.data()) {}
  Buffer(Device device, std::initializer_list<T> host) : Buffer(device, std::span<const T>(host)) {}

  [[nodiscard]] Device device() const { return memory_.device(); }
  [[nodiscard]] T* data() const { return static_cast<T*>(memory_.data()); }
  [[nodiscard]] std::size_t size() const { return memory_.bytes() / sizeof(T); }

  [[nodiscard]] Span<T> span() const { return {data(), size()}; }
  [[nodiscard]] Span<T> span(std::size_t first, std::size_t count) const {
    memory_.check_range(first, count, sizeof(T));
    return {data() + first, count};
  }

  /// Waits for all work on the device.
  [[nodiscard]] std::vector<T> to_host() const { return download(nullptr); }
  /// Waits for `stream` alone.
  [[nodiscard]] std::vector<T> to_host(Stream stream) const { return download(&stream); }

  void from_host(std::span<const T> host) { memory_.write(std::as_bytes(host)); }
  void from_host(std::span<const T> host, Stream stream) { memory_.write(std::as_bytes(host), &stream); }

 private:
  [[nodiscard]] std::vector<T> download(const Stream* stream) const {
    // std::vector<bool> packs its bits, so bools come through bytes.
    std::vector<std::conditional_t<std::is_same_v<T, bool>, char, T>> host(size());
    memory_.read(std::as_writable_bytes(std::span(host)), stream);
    if constexpr (std::is_same_v<T, bool>) {
      return {host.begin(), host.end()};
    } else {
      return host;
    }
  }

  Allocation memory_;
};

template <std::ranges::contiguous_range Range>
Buffer(Device, const Range&) -> Buffer<std::ranges::range_value_t<Range>>;

}  // namespace warptune
