#pragma once

#include <warptune/table.hpp>

namespace warptune {

/// Gives each entry one of a few of the winners of its implementation and architecture, such that none takes
/// longer than its best time divided by `1 - max_loss`. Only times that the table holds count.
Table cover(const Table& table, double max_loss);

}  // namespace warptune
