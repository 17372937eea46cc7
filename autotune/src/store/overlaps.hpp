#pragma once

#include <vector>
#include <warptune/table.hpp>

namespace warptune {

bool is_stretch(const TableEntry& entry);

/// Cuts out of each stretch what later ones of the same range cover. The other entries keep their order.
void remove_overlaps(std::vector<TableEntry>& entries);

}  // namespace warptune
