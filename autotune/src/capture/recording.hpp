#pragma once

// Turns a live kernel and its calls into records. What cannot be kept becomes a record's `problem`.

#include "call/extents.hpp"
#include "capture/records.hpp"
#include "tuning/kernel_core.hpp"

namespace warptune {

/// With no calls.
KernelRecord record_kernel(KernelCore& core, const std::string& name);

/// Its scalar arguments, struct fields and hints.
Config shape_of(const Call& call, const Signature& interface);

/// Adds the arguments, their memory's layout and the grid's answers. Copies the memory if it fits
/// `data_bytes`.
void record_arguments(const Call& call, const Recipe::Context& context, const Extents& extents,
                      const ValidSpace& space, std::uint64_t data_bytes, CallRecord& record);

}  // namespace warptune
