#pragma once

#include <string>
#include <vector>

namespace warptune {

/// A user's flags, which may be Clang's or nvcc's, sorted by what they mean.
struct Flags {
  explicit Flags(const std::vector<std::string>& given);

  /// Those that are not nvcc's, for the front end as they are.
  std::vector<std::string> front_end;
  std::vector<std::string> ptxas;
  int max_registers = 0;
  bool fast_math = false;
  bool fuse = true;
  bool flush_denormals = false;
  bool precise_division = true;
  bool precise_root = true;
};

}  // namespace warptune
