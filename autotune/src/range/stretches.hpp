#pragma once

#include <vector>

#include "range/chart.hpp"

namespace warptune {

/// Joins a chart's places into as few stretches as lose nothing that could be measured. Places that nothing
/// known can serve are left out.
std::vector<TableEntry> join_into_stretches(Chart& chart, Survey& survey);

}  // namespace warptune
