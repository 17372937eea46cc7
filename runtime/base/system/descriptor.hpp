#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace warptune {

/// An open file descriptor. Its methods report failure by their result, with the cause in errno.
class Descriptor {
 public:
  Descriptor() = default;
  /// Moves it above the standard streams' numbers. Those are free if the program has closed a stream, and
  /// what it went on printing would land in our file.
  explicit Descriptor(int number);
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  /// A file that lives in memory, so that neither compiling nor loading needs a writable folder.
  static Descriptor in_memory(std::string_view bytes = {});

  explicit operator bool() const { return number_ >= 0; }
  [[nodiscard]] int get() const { return number_; }
  /// A name that opens the same file.
  [[nodiscard]] std::string path() const { return "/proc/self/fd/" + std::to_string(number_); }

  [[nodiscard]] bool write_all(std::string_view bytes) const;
  /// Past `limit` bytes, it fails with EFBIG.
  [[nodiscard]] std::optional<std::string> read_to_end(std::size_t limit = SIZE_MAX) const;
  bool close();

 private:
  int number_ = -1;
};

std::string errno_text();

}  // namespace warptune
