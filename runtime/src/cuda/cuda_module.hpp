#pragma once

#include <memory>
#include <warptune/compile.hpp>

#include "cuda/scope.hpp"
#include "device/module.hpp"

namespace warptune::cuda {

/// It is unloaded with its last owner, unless the driver has already shut down. With `outlives_graphs`, it
/// stays for good once a graph has captured it.
std::shared_ptr<Module> load_kernel(const Context& context, const DeviceInfo& device, const Binary& binary,
                                    bool outlives_graphs);

}  // namespace warptune::cuda
