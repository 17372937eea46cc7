#pragma once

#include <string>
#include <warptune/export.hpp>

namespace warptune {

/// What the assembler reports of a kernel. All zero for the CPU, and for a ready-made kernel.
struct WARPTUNE_API Resources {
  /// For each thread.
  int registers = 0;
  /// Static, for each block.
  int shared_bytes = 0;
  /// Local memory for each thread: arrays that stayed out of registers, calls and spills.
  int stack_bytes = 0;
  /// Stores of registers for which there was no room.
  int spill_bytes = 0;
  /// Each wgmma instruction waits for the last.
  bool serialized_wgmma = false;

  /// Such as "168 registers, 64-byte stack frame, 24 bytes spilled".
  [[nodiscard]] std::string to_string() const;
  bool operator==(const Resources&) const = default;
};

}  // namespace warptune
