#pragma once

// A capture carries the headers that its sources include, so that it can be tuned on a host that lacks them.

#include "capture/records.hpp"

namespace warptune {

/// Follows #include lines, whatever their conditions, through the sources' folders and the include folders.
/// An include that a macro names is not seen.
void gather_headers(KernelRecord& kernel);

/// Writes the headers to a temporary folder, and gives a spec whose paths lead there.
Spec restore_headers(const KernelRecord& kernel);

}  // namespace warptune
