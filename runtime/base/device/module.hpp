#pragma once

#include <cstdint>
#include <string>
#include <warptune/device.hpp>
#include <warptune/grid.hpp>

#include "device/direct_launch.hpp"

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

  /// A short cut past `check` and `launch`, for blocks of this shape.
  [[nodiscard]] virtual DirectLaunch direct_launch(const Grid& /*block*/) const { return {}; }

  /// After `check`. `parameters` holds the address of each packed argument.
  virtual void launch(CUstream_st* stream, const Launch& launch, const Grid& block,
                      void** parameters) const = 0;

  /// The device address of a variable, or null if the assembler dropped it.
  [[nodiscard]] virtual void* variable(const std::string& symbol) const = 0;

 protected:
  Module(const DeviceInfo& device, std::string name) : device_(&device), name_(std::move(name)) {}

  void set_demands(const Demands& demands) { demands_ = demands; }
  [[nodiscard]] const Demands& demands() const { return demands_; }
  [[nodiscard]] const DeviceInfo& device() const { return *device_; }
  [[nodiscard]] const std::string& name() const { return name_; }

 private:
  void check_axes(const char* what, const Grid& extents, std::int64_t least, const Grid& limit) const;
  void check_cluster(const Launch& launch) const;
  [[noreturn]] void refuse(const std::string& problem) const;

  const DeviceInfo* device_;
  std::string name_;
  Demands demands_;
};

}  // namespace warptune
