// What a launcher may ask about its device and its kernels. A GPU's answers are the driver's, whose context
// must be current. Each returns a status.
#pragma once

#include "launcher/host_call.hpp"

namespace warptune::launcher {

int device_attribute(const Loaded& loaded, int attribute, int* value);
int kernel_attribute(const Loaded& loaded, unsigned kernel, int attribute, int* value);
int set_kernel_attribute(const Loaded& loaded, unsigned kernel, int attribute, int value);
int resident_blocks(const Loaded& loaded, unsigned kernel, int threads, unsigned long long shared_bytes,
                    int* count);
int resident_clusters(const Loaded& loaded, unsigned kernel, const KernelLaunch* launch, int* count);

/// Null for another name than those of the driver's functions for tensor maps.
void* tensor_map_function(std::string_view name);

}  // namespace warptune::launcher
