#pragma once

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
  [[nodiscard]] bool check(const Launch& launch, const Grid& block) const {
    // What every device allows, so that the usual launch need not look at this one's limits.
    const auto within = [](std::int64_t extent, std::uint64_t most) {
      return static_cast<std::uint64_t>(extent) - 1 < most;
    };
    const bool is_usual = within(launch.grid.x, INT32_MAX) && within(launch.grid.y, UINT16_MAX) &&
                          within(launch.grid.z, UINT16_MAX) &&
                          within(launch.shared_bytes + 1, usual_shared_bytes_ + 1) &&
                          within(block.x * block.y, usual_threads_) && block.z == 1 &&
                          launch.cluster == Grid{} && !launch.cooperative;
    return is_usual || check_fully(launch, block);
  }

  /// After `check`. `parameters` holds the address of each packed argument.
  virtual void launch(CUstream_st* stream, const Launch& launch, const Grid& block,
                      void** parameters) const = 0;

  /// The device address of a variable, or null if the assembler dropped it.
  [[nodiscard]] virtual void* variable(const std::string& symbol) const = 0;

 protected:
  Module(const DeviceInfo& device, std::string name) : device_(&device), name_(std::move(name)) {}

  void set_demands(const Demands& demands);
  [[nodiscard]] const DeviceInfo& device() const { return *device_; }
  [[nodiscard]] const std::string& name() const { return name_; }

 private:
  [[nodiscard]] bool check_fully(const Launch& launch, const Grid& block) const;
  void check_axes(const char* what, const Grid& extents, std::int64_t least, const Grid& limit) const;
  void check_cluster(const Launch& launch) const;
  [[noreturn]] void refuse(const std::string& problem) const;

  std::uint32_t usual_shared_bytes_ = 0;
  /// 0 if every launch needs the full check.
  std::uint32_t usual_threads_ = 0;
  const DeviceInfo* device_;
  std::string name_;
  Demands demands_;
};

}  // namespace warptune
