#pragma once

// A capture cannot keep a source that is a function, so it keeps what the function gives for each
// configuration of the calls that were seen.

#include "capture/records.hpp"
#include "options/valid_space.hpp"

namespace warptune {

/// The results for the call's valid configurations, but for those whose names `is_known`. An external
/// compiler runs on all cores.
GeneratedRecord record_generated(const Recipe::Context& context, Variants& variants, const ValidSpace& space,
                                 FunctionRef<bool(const std::string&)> is_known);

/// Makes functions that look the results up.
void restore_generated(const KernelRecord& kernel, Spec& spec);

}  // namespace warptune
