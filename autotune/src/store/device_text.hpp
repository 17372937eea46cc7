#pragma once

#include <string>
#include <warptune/table.hpp>

namespace warptune {

inline std::string device_text(const TableEntry& entry) {
  return entry.device +
         (entry.sm_count != 0 ? " with " + std::to_string(entry.sm_count) + " multiprocessors" : "");
}

}  // namespace warptune
