#pragma once

#include <string>
#include <string_view>
#include <vector>
#include <warptune/compile.hpp>

namespace warptune {

/// The kernel that `name` means, or the only one. Its parameters have only their sizes.
Binary read_ready_made(std::string image, const std::string& name);

/// Gives the parameters their declared names and types, if the sizes agree.
void adopt_signature(Binary& binary, const Signature& declared);

/// What a reader of one format finds.
struct ImageContents {
  struct Kernel {
    std::string symbol;
    std::vector<Parameter> parameters;
    /// From .reqntid and .maxntid, or zeros.
    std::array<int, 3> required_block{};
    std::array<int, 3> largest_block{};
  };
  std::vector<Kernel> kernels;
  std::vector<Variable> variables;
  std::string arch;
  int cuda_version = 0;
};

bool is_ptx(std::string_view text);
ImageContents read_ptx(std::string_view text);
ImageContents read_cubin(std::string_view bytes);

}  // namespace warptune
