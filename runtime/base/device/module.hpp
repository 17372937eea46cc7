#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <warptune/compile.hpp>
#include <warptune/device.hpp>
#include <warptune/grid.hpp>
#include "device/driver_launch.hpp"

namespace warptune {

/// One kernel or one launcher, loaded on one device.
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

  /// After `check`. Whoever repeats a launch tries this first, since asking for the current context takes 30
  /// ns.
  virtual void prepare(const Launch& /*launch*/, const Grid& /*block*/, DriverLaunch& /*ready*/) const {}

  /// After `check`. `parameters` holds the address of each packed argument.
  virtual void launch(CUstream_st* stream, const Launch& launch, const Grid& block,
                      void** parameters) const = 0;

  /// The device address of a variable, or null if the assembler dropped it.
  [[nodiscard]] virtual void* variable(const std::string& symbol) const = 0;

  /// Another kernel of a launcher's image, which shares this one's variables.
  [[nodiscard]] virtual std::shared_ptr<Module> sibling(const Binary& kernel) const = 0;
  /// Null unless it is a kernel on a GPU.
  [[nodiscard]] virtual CUfunction function() const { return nullptr; }
  [[nodiscard]] const Demands& demands() const { return demands_; }

  /// Larger for the module that was launched later, and 0 before its first launch. Kept only if it has
  /// variables.
  [[nodiscard]] std::uint64_t last_launch() const { return last_launch_.load(std::memory_order_relaxed); }

 protected:
  Module(const DeviceInfo& device, const Binary& binary);

  void set_demands(const Demands& demands);
  void note_launch() const;
  [[nodiscard]] const DeviceInfo& device() const { return *device_; }
  [[nodiscard]] const std::string& name() const { return name_; }

 private:
  void check_axes(const char* what, const Grid& extents, std::int64_t least, const Grid& limit) const;
  void check_cluster(const Launch& launch) const;
  [[noreturn]] void refuse(const std::string& problem) const;

  const DeviceInfo* device_;
  std::string name_;
  Demands demands_;
  // What the binary itself says.
  std::int64_t least_shared_bytes_;
  std::int64_t most_threads_;
  /// Empty if any will do.
  Grid required_block_;
  bool has_variables_;
  mutable std::atomic<std::uint64_t> last_launch_ = 0;
};

/// Whether its code uses any that the host can reach.
bool has_variables(const Binary& binary);

}  // namespace warptune
