#pragma once

#include <array>
#include <cstdint>
#include <vector>
#include <warptune/options.hpp>

#include "trial/builtin_kernel.hpp"

namespace warptune {

/// What decides whether two outputs of one call agree.
struct Agreement {
  Tolerance tolerance{};
  /// Sums may be rounded to the narrowest type of float that the call reads, whatever the output's type.
  dtype narrowest_input = dtype::f64;
  /// The call's sizes, one of which is likely to be the length of an output's rows.
  std::vector<std::uint64_t> sizes{};
  /// If it is set, it alone decides. It never runs under the device's turn.
  Compare compare{};
};

/// Compares arrays where they lie, on the device. Each call takes the device's turn, and waits for the
/// stream.
class Comparer {
 public:
  // These three are as in checking.cu.
  struct Arrays {
    void* actual = nullptr;
    const void* expected = nullptr;
    const void* initial = nullptr;
    std::uint64_t count = 0;
    dtype type = dtype::u8;
    std::uint8_t size = static_cast<std::uint8_t>(size_of(type));
  };
  struct Bounds {
    double relative = 0;
    double absolute = 0;
    double noise = 0;
    std::array<std::uint64_t, 10> strides{};
  };
  enum class Step : std::uint8_t { mark, disturb, count, disturb_all };

  struct Differences {
    std::uint64_t count = 0;
    std::uint64_t first = 0;
  };
  struct Writes {
    /// The elements that were left unwritten. After `mark`, 1 if any may have been.
    std::uint64_t found = 0;
    std::uint64_t zeros = 0;
    /// A value was written that zero could not pass for.
    bool is_telling = false;
  };

  explicit Comparer(Stream stream);

  /// Fills in what the tolerance leaves out.
  [[nodiscard]] Bounds bounds_for(const Arrays& arrays, const Agreement& agreement) const;
  [[nodiscard]] Differences compare(const Arrays& arrays, const Bounds& bounds) const;
  /// Of the expected values that are finite, to within a factor of 1.5. 0 if there are none.
  [[nodiscard]] double largest(const Arrays& arrays) const;
  /// One step of telling the elements that a launch writes from those that it does not. `marks` has a byte
  /// for each.
  Writes probe(Step step, const Arrays& arrays, std::byte* marks, const Bounds& bounds) const;
  /// The steps that disturb have nothing to report, so this only enqueues one. The caller holds the turn.
  void disturb(Step step, const Arrays& arrays, std::byte* marks) const;

  [[nodiscard]] Stream stream() const { return stream_; }

 private:
  template <class... Args>
  void enqueue(const BuiltinKernel& kernel, std::size_t count, Args... args) const;
  template <class... Args>
  std::array<std::uint64_t, 3> run(const BuiltinKernel& kernel, std::size_t count, Args... args) const;

  Stream stream_;
  BuiltinKernel find_largest_;
  BuiltinKernel count_differences_;
  BuiltinKernel probe_writes_;
  /// Lasts as long as the process.
  void* totals_;
};

}  // namespace warptune
