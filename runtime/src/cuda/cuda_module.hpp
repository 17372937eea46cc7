#pragma once

#include <memory>
#include <warptune/compile.hpp>

#include "cuda/scope.hpp"
#include "device/module.hpp"

namespace warptune::cuda {

/// Unloads on destruction, unless the driver has already shut down.
std::shared_ptr<Module> load_module(const Context& context, const DeviceInfo& device, const Binary& binary);

}  // namespace warptune::cuda
