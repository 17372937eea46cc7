#pragma once

#include <map>
#include <optional>
#include <string>
#include <warptune/simulate.hpp>

namespace warptune {

/// The times in `source` of the configurations that `target` has too, under `target`'s points. Throws an
/// `OptionError` that begins with `source_name` if there are none.
std::map<Point, std::optional<double>> shared_times(const RecordedSpace& target, const RecordedSpace& source,
                                                    const std::string& source_name);

}  // namespace warptune
