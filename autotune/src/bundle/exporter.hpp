#pragma once

#include <vector>
#include <warptune/bundle.hpp>

#include <warptune/error.hpp>
#include "bundle/bundled_kernel.hpp"

namespace warptune {

/// The kernel has no winner, and has launched nothing.
class NothingToBundle : public OptionError {
 public:
  using OptionError::OptionError;
};

/// Compiles what a table's winners need, for their own architectures, and checks that it is the code that was
/// timed. The table may hold other kernels too. `kernel` has the interface and variants of the devices in
/// use, if any.
void export_kernel(const Definition& definition, const Table& table, const BundleOptions& options,
                   BundledKernel& kernel);

}  // namespace warptune
