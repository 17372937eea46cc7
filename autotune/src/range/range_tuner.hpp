#pragma once

#include "range/survey.hpp"

namespace warptune {

/// Measures a range until its winners are known or a limit is reached, and stores its stretches in the cache,
/// now and then as well as at the end. Leaves `compiled` to the caller.
RangeResult tune_surveyed_range(Survey& survey, const RangeOptions& options, const std::string& kernel);

}  // namespace warptune
