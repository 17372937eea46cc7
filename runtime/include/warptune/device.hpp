#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <warptune/export.hpp>
#include <warptune/grid.hpp>

struct CUstream_st;

namespace warptune {

namespace detail {
struct Access;
}

enum class DeviceKind : std::uint8_t { cpu, cuda };

/// What a device is and what it supports.
struct DeviceInfo {
  DeviceKind kind = DeviceKind::cpu;
  int ordinal = 0;
  std::string name;
  /// What its kernels are compiled for, such as "sm_90a" or "cpu".
  std::string arch;
  /// The newest CUDA version that the driver runs, such as "13.0". Empty for the CPU.
  std::string driver;
  /// 90 for Hopper; 0 for the CPU.
  int compute_capability = 0;
  /// Multiprocessors, or the CPU's usable cores.
  int sm_count = 0;
  std::int64_t l2_bytes = 0;
  /// Static plus dynamic shared memory for one block.
  std::int64_t max_shared_bytes = 0;
  std::int64_t max_threads = 0;
  /// The threads that one multiprocessor holds at once; 0 for the CPU.
  std::int64_t threads_per_sm = 0;
  Grid max_block{};
  Grid max_grid{};
  bool supports_clusters = false;
  bool supports_cooperative = false;
  bool supports_pdl = false;
  bool supports_tensor_maps = false;
  /// The same in every process that uses this GPU, whatever its ordinal there. Empty for the CPU.
  std::string uuid{};
};

class Stream;
class OwnedStream;

/// A GPU context or the CPU. A handle: copying it is free, and it is never invalidated by the library.
class WARPTUNE_API Device {
 public:
  /// The first GPU, or else the CPU, which is announced once on standard error.
  static Device best();
  static Device cpu();
  /// A GPU's primary context, the one that the CUDA runtime uses.
  static Device cuda(int ordinal = 0);
  /// Takes "cpu", "cuda", "cuda:N" or "best".
  static Device parse(const std::string& name);
  /// 0 where there is no driver.
  static int cuda_count();

  [[nodiscard]] const DeviceInfo& info() const { return *info_; }
  [[nodiscard]] bool is_cpu() const { return info().kind == DeviceKind::cpu; }
  /// "cpu" or "cuda:N".
  [[nodiscard]] std::string to_string() const;

  /// CUDA's default stream. On the CPU a launch has finished when it returns.
  [[nodiscard]] Stream stream() const;
  /// A stream that does not synchronise with the default one.
  [[nodiscard]] OwnedStream create_stream() const;
  /// Waits for every stream.
  void synchronize() const;

  bool operator==(const Device&) const = default;

 private:
  friend detail::Access;
  explicit Device(const DeviceInfo& info) : info_(&info) {}

  /// The public part of the device's state.
  const DeviceInfo* info_;
};

/// A queue of work on one device. Does not own the CUDA stream.
class WARPTUNE_API Stream {
 public:
  /// A `CUstream` or `cudaStream_t`. The default streams belong to the current context, or else to GPU 0.
  Stream(CUstream_st* native) : Stream(device_of(native), native) {}
  Stream(Device device, CUstream_st* native) : device_(device), native_(native) {}
  /// The stream would be destroyed with the temporary. Keep the `OwnedStream`.
  Stream(OwnedStream&&) = delete;
  Stream& operator=(OwnedStream&&) = delete;

  [[nodiscard]] Device device() const { return device_; }
  [[nodiscard]] CUstream_st* native() const { return native_; }
  [[nodiscard]] bool is_capturing() const;
  void synchronize() const;

 private:
  static Device device_of(CUstream_st* native);

  Device device_;
  CUstream_st* native_;
};

/// A stream that is destroyed with its last copy.
class WARPTUNE_API OwnedStream : public Stream {
 private:
  friend Device;
  OwnedStream(Device device, std::shared_ptr<CUstream_st> owner)
      : Stream(device, owner.get()), owner_(std::move(owner)) {}

  std::shared_ptr<CUstream_st> owner_;
};

inline Stream Device::stream() const { return {*this, nullptr}; }

}  // namespace warptune
