#pragma once

#include <cuda.h>

#include <cstdint>
#include <warptune/grid.hpp>

namespace warptune {

/// The usual launch of one kernel on a GPU, as nothing but the driver's call.
struct DirectLaunch {
  /// Null if every launch needs the module's full check.
  decltype(&cuLaunchKernel) driver_launch = nullptr;
  CUfunction function = nullptr;
  std::uint32_t most_shared_bytes = 0;
  std::uint16_t block_x = 0;
  std::uint16_t block_y = 0;

  /// False if nothing ran: the launch is unusual, or the driver refused it.
  [[nodiscard, gnu::always_inline]] bool try_launch(CUstream stream, const Launch& launch,
                                                    void** parameters) const {
    // The grid is within what every GPU allows, so this one's limits need not be read.
    const auto within = [](std::int64_t extent, std::uint64_t most) {
      return static_cast<std::uint64_t>(extent) - 1 < most;
    };
    const Grid& grid = launch.grid;
    const bool is_usual = driver_launch != nullptr && within(grid.x, INT32_MAX) &&
                          within(grid.y, UINT16_MAX) && within(grid.z, UINT16_MAX) &&
                          static_cast<std::uint64_t>(launch.shared_bytes) <= most_shared_bytes &&
                          launch.cluster == Grid{} && !launch.cooperative && !launch.pdl;
    // Asking which context is current would cost 30 ns. In the wrong one, the driver refuses and runs
    // nothing.
    return is_usual && driver_launch(function, grid.x, grid.y, grid.z, block_x, block_y, 1,
                                     launch.shared_bytes, stream, parameters, nullptr) == CUDA_SUCCESS;
  }
};

}  // namespace warptune
