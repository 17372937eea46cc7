#pragma once

#include <memory>
#include <warptune/compile.hpp>

#include "device/module.hpp"

namespace warptune::cpu {

/// A kernel in a shared object, whose launches spread their blocks over the cores.
std::shared_ptr<Module> load_kernel(const DeviceInfo& device, const Binary& binary);

}  // namespace warptune::cpu
