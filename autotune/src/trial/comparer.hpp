#pragma once

#include <cstdint>
#include <warptune/options.hpp>

#include "device/stream_memory.hpp"
#include "trial/builtin_kernel.hpp"

namespace warptune {

/// Compares arrays where they lie, on the device. Each call waits for the stream.
class Comparer {
 public:
  struct Bounds {
    double relative = 0;
    double absolute = 0;
  };
  struct Differences {
    std::uint64_t count = 0;
    std::uint64_t first = 0;
  };

  explicit Comparer(Stream stream);

  /// Fills in what `tolerance` leaves out, from the type and from the expected values.
  [[nodiscard]] Bounds bounds_for(const void* expected, dtype type, std::size_t count,
                                  const Tolerance& tolerance) const;
  [[nodiscard]] Differences compare(const void* actual, const void* expected, dtype type, std::size_t count,
                                    Bounds bounds) const;

 private:
  template <class... Args>
  std::array<std::uint64_t, 3> run(const BuiltinKernel& kernel, std::size_t count, Args... args) const;

  Stream stream_;
  BuiltinKernel sum_exponents_;
  BuiltinKernel count_differences_;
  StreamMemory totals_;
};

}  // namespace warptune
