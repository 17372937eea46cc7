#pragma once

#include <cuda.h>

#include <cstdint>
#include <string>
#include <warptune/device.hpp>
#include <warptune/grid.hpp>

namespace warptune {

/// One kernel, loaded on one device.
class Module {
 public:
  /// What the kernel's own code asks of a launch.
  struct Demands {
    std::int64_t static_shared_bytes = 0;
    std::int64_t max_threads = 0;
    /// From __cluster_dims__.
    Grid cluster;
  };

  virtual ~Module() = default;

  /// Throws a LaunchError that names what exceeds which limit. False for an empty grid, which is not
  /// launched.
  [[nodiscard]] bool check(const Launch& launch, const Grid& block) const;

  /// `check` and `launch` in one, and for the usual launch on a GPU, nothing but the driver's call.
  void check_and_launch(CUstream_st* stream, const Launch& shape, const Grid& block,
                        void** parameters) const {
    // The grid is within what every GPU allows, so this one's limits need not be read.
    const auto within = [](std::int64_t extent, std::uint64_t most) {
      return static_cast<std::uint64_t>(extent) - 1 < most;
    };
    const bool is_usual = within(block.x * block.y, usual_threads_) && block.z == 1 &&
                          within(shape.grid.x, INT32_MAX) && within(shape.grid.y, UINT16_MAX) &&
                          within(shape.grid.z, UINT16_MAX) &&
                          static_cast<std::uint64_t>(shape.shared_bytes) <= usual_shared_bytes_ &&
                          shape.cluster == Grid{} && !shape.cooperative && !shape.pdl;
    // Asking which context is current would cost 30 ns. The driver refuses a launch in the wrong one and runs
    // nothing, and `launch` then switches.
    if (is_usual && driver_launch_(function_, shape.grid.x, shape.grid.y, shape.grid.z, block.x, block.y, 1,
                                   shape.shared_bytes, stream, parameters, nullptr) == CUDA_SUCCESS) {
      return;
    }
    if (check(shape, block)) launch(stream, shape, block, parameters);
  }

  /// After `check`. `parameters` holds the address of each packed argument.
  virtual void launch(CUstream_st* stream, const Launch& launch, const Grid& block,
                      void** parameters) const = 0;

  /// The device address of a variable, or null if the assembler dropped it.
  [[nodiscard]] virtual void* variable(const std::string& symbol) const = 0;

 protected:
  Module(const DeviceInfo& device, std::string name) : device_(&device), name_(std::move(name)) {}

  void set_demands(const Demands& demands) { demands_ = demands; }
  /// After `set_demands`.
  void allow_direct_launch(decltype(&cuLaunchKernel) driver_launch, CUfunction function);
  [[nodiscard]] const DeviceInfo& device() const { return *device_; }
  [[nodiscard]] const std::string& name() const { return name_; }

 private:
  void check_axes(const char* what, const Grid& extents, std::int64_t least, const Grid& limit) const;
  void check_cluster(const Launch& launch) const;
  [[noreturn]] void refuse(const std::string& problem) const;

  decltype(&cuLaunchKernel) driver_launch_ = nullptr;
  CUfunction function_ = nullptr;
  std::uint32_t usual_shared_bytes_ = 0;
  /// 0 if every launch needs the full check.
  std::uint32_t usual_threads_ = 0;
  const DeviceInfo* device_;
  std::string name_;
  Demands demands_;
};

}  // namespace warptune
