#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>
#include <warptune/export.hpp>
#include <warptune/spec.hpp>

namespace warptune {

namespace detail {
struct CallRecord;
struct CaptureAccess;
struct KernelRecord;
}  // namespace detail

/// The calls that had one key. The first of them stands for all, and a `Workload` makes it again.
struct CapturedCall {
  Config key;
  /// Its scalar arguments, struct fields and hints.
  Config shape;
  std::uint64_t calls = 0;
  /// Whether all its buffers' contents were recorded.
  bool has_data = false;
  /// Why it cannot be made again, or else empty. Its shape still serves a spec.
  std::string problem;
  struct Buffer {
    std::string name;
    std::uint64_t bytes = 0;
    dtype type = dtype::opaque;
    bool has_data = false;
  };
  std::vector<Buffer> buffers;
  /// Whether a buffer that holds no floats lacks its data, and so is made again as zeros.
  bool made_up_indices = false;
  /// What the program launched, if it had a winner.
  std::optional<TableEntry> winner;

 private:
  friend detail::CaptureAccess;
  std::shared_ptr<const detail::CallRecord> record_;
};

struct WARPTUNE_API CapturedKernel {
  std::string name;
  Config defines;
  /// Why its source is not here, as when it ran from a bundle, or else empty.
  std::string problem;
  std::vector<CapturedCall> calls;
  /// The program had `OnMiss::error`, which a bundle should keep. `spec()` leaves it out, so that a replay
  /// tunes.
  bool refuses_misses = false;

  /// Its source and options. The headers that it includes are put in a temporary folder until the process
  /// ends.
  [[nodiscard]] Spec spec() const;
  /// Sets the variables that the program had set.
  void set_variables(Kernel& kernel) const;

 private:
  friend detail::CaptureAccess;
  std::shared_ptr<const detail::KernelRecord> record_;
};

/// What programs recorded under WARPTUNE_CAPTURE. It holds source code, so tune only those that you trust.
struct WARPTUNE_API Capture {
  std::vector<CapturedKernel> kernels;

  static Capture load(const std::filesystem::path& path);
  /// `origin` starts its error messages.
  static Capture from_bytes(std::span<const std::byte> bytes, const std::string& origin = "capture");
};

}  // namespace warptune
