#pragma once

#include <cuda.h>

#include <array>

namespace warptune {

/// One launch on a GPU, as nothing but the driver's call. It points into itself, so it stays where it is.
struct DriverLaunch {
  /// Null if the module has to see each launch.
  CUfunction function = nullptr;
  decltype(&cuLaunchKernel) plain = nullptr;
  CUlaunchConfig config{};
  decltype(&cuLaunchKernelEx) with_attributes = nullptr;
  std::array<CUlaunchAttribute, 3> attributes{};

  /// If the function's context is not the current one, the driver refuses, and runs nothing.
  [[gnu::always_inline]] CUresult operator()(CUstream stream, void** parameters) {
    if (config.numAttrs == 0) {
      return plain(function, config.gridDimX, config.gridDimY, config.gridDimZ, config.blockDimX,
                   config.blockDimY, config.blockDimZ, config.sharedMemBytes, stream, parameters, nullptr);
    }
    config.hStream = stream;
    return with_attributes(&config, function, parameters, nullptr);
  }
};

}  // namespace warptune
