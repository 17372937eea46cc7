#include "device/module.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <warptune/error.hpp>

namespace warptune {
namespace {

std::array<std::int64_t, 3> axes(const Grid& grid) { return {grid.x, grid.y, grid.z}; }

bool within(const Grid& grid, std::int64_t least, const Grid& limit) {
  return grid.x >= least && grid.y >= least && grid.z >= least && grid.x <= limit.x && grid.y <= limit.y &&
         grid.z <= limit.z;
}

}  // namespace

Module::Module(const DeviceInfo& device, const Binary& binary)
    : device_(&device),
      name_(binary.signature.name),
      least_shared_bytes_(binary.dynamic_shared_bytes),
      most_threads_(binary.max_threads),
      required_block_(binary.required_block[0], binary.required_block[1], binary.required_block[2]),
      has_variables_(has_variables(binary)) {}

bool has_variables(const Binary& binary) {
  return std::ranges::any_of(binary.variables, [](const Variable& each) { return !each.symbol.empty(); });
}

void Module::note_launch() const {
  static std::atomic<std::uint64_t> launches = 0;
  if (has_variables_) last_launch_.store(++launches, std::memory_order_relaxed);
}

void Module::set_demands(const Demands& demands) {
  demands_ = demands;
  if (most_threads_ != 0) demands_.max_threads = std::min(demands.max_threads, most_threads_);
}

bool Module::check(const Launch& launch, const Grid& block) const {
  if (launch.grid.empty()) return false;
  if (!within(launch.grid, 0, device_->max_grid)) check_axes("grid", launch.grid, 0, device_->max_grid);
  if (!required_block_.empty() && block != required_block_) {
    refuse(
        fmt::format("its code requires a block of {} x {} x {} threads, but the launch has {} x {} x {}; set "
                    "block or num_warps",
                    required_block_.x, required_block_.y, required_block_.z, block.x, block.y, block.z));
  }
  if (block.count() > demands_.max_threads) {
    refuse(fmt::format("a block of {} threads exceeds {} limit of {}", block.count(),
                       demands_.max_threads < device_->max_threads ? "this kernel's" : "the device's",
                       demands_.max_threads));
  }
  if (!within(block, 1, device_->max_block)) check_axes("block", block, 1, device_->max_block);
  if (launch.shared_bytes < 0 ||
      launch.shared_bytes > device_->max_shared_bytes - demands_.static_shared_bytes) {
    refuse(
        fmt::format("{} bytes of static and {} of dynamic shared memory do not fit the device's limit of {}",
                    demands_.static_shared_bytes, launch.shared_bytes, device_->max_shared_bytes));
  }
  if (launch.shared_bytes < least_shared_bytes_) {
    refuse(fmt::format(
        "its code takes {} bytes of dynamic shared memory, but shared_bytes is {}; leave that out",
        least_shared_bytes_, launch.shared_bytes));
  }
  if (launch.cluster != Grid{} || demands_.cluster != Grid{}) check_cluster(launch);
  if (launch.cooperative && !device_->supports_cooperative) {
    refuse(device_->name + " does not support cooperative launches");
  }
  return true;
}

void Module::check_axes(const char* what, const Grid& extents, std::int64_t least, const Grid& limit) const {
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const std::int64_t extent = axes(extents)[axis];
    if (extent >= least && extent <= axes(limit)[axis]) continue;
    refuse(fmt::format("the {}'s {} axis is {}, but must be from {} to the device's limit of {}", what,
                       "xyz"[axis], extent, least, axes(limit)[axis]));
  }
}

void Module::check_cluster(const Launch& launch) const {
  if (!device_->supports_clusters) refuse(device_->name + " does not support clusters");
  const Grid& cluster = launch.cluster != Grid{} ? launch.cluster : demands_.cluster;
  if (demands_.cluster != Grid{} && cluster != demands_.cluster) {
    refuse("the launch's cluster differs from the kernel's __cluster_dims__");
  }
  constexpr std::int64_t largest_cluster = 16;
  check_axes("cluster", cluster, 1, {largest_cluster, largest_cluster, largest_cluster});
  for (std::size_t axis = 0; axis < 3; ++axis) {
    if (axes(launch.grid)[axis] % axes(cluster)[axis] == 0) continue;
    refuse(fmt::format("the grid's {} axis is {}, but must be a multiple of the cluster's {}", "xyz"[axis],
                       axes(launch.grid)[axis], axes(cluster)[axis]));
  }
}

void Module::refuse(const std::string& problem) const { throw LaunchError(name_ + ": " + problem); }

}  // namespace warptune
