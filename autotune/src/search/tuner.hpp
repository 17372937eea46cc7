#pragma once

#include "search/tuning_job.hpp"

namespace warptune {

/// Fills in the winner, its check, the candidates, the rejections and `measured`. Throws if none works,
/// unless the job is only a part.
Result tune(const TuningJob& job);

/// Runs and checks a stored winner once more, and times nothing. With the program's function to compare, that
/// takes those too that were found wrong, and for a consensus all the candidates.
Recheck recheck(const TuningJob& job, const Outcome& stored);

/// Whether a tuning is sure to try every valid configuration.
bool tries_all(const Search& search, const ValidSpace& space);

}  // namespace warptune
