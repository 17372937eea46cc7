#pragma once

#include <string>
#include <vector>

namespace warptune {

/// A user's flags, which may be Clang's, nvcc's or NVRTC's, sorted by what they mean.
struct Flags {
  explicit Flags(const std::vector<std::string>& given);

  /// For every compiler: -D, -U, -std=, -w, and whatever is not known here.
  std::vector<std::string> front_end;
  /// For Clang alone, and for NVIDIA's compilers alone.
  std::vector<std::string> clang;
  std::vector<std::string> nvidia;
  /// From -isystem, -iquote and -idirafter, which are also among Clang's.
  std::vector<std::string> system_folders;
  std::vector<std::string> ptxas;
  int max_registers = 0;
  bool fast_math = false;
  bool fuse = true;
  bool flush_denormals = false;
  bool precise_division = true;
  bool precise_root = true;
};

}  // namespace warptune
