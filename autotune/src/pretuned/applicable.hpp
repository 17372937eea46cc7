#pragma once

#include "options/definition.hpp"
#include "pretuned/times_file.hpp"

namespace warptune {

/// The file's times for an implementation, less the configurations that its space does not have. None if the
/// kernel now specialises on other names.
PretunedTimes applicable_times(const TimesFile& file, const Definition& definition,
                               const ImplementationDefinition& implementation);

}  // namespace warptune
