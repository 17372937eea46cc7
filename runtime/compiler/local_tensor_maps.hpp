#pragma once

#include <string_view>

namespace warptune {

/// Throws CompileError if the address of local memory reaches an instruction as its tensor map, where the GPU
/// would fault. It reads PTX, so that it serves every compiler. If `kernel` is given, other kernels are
/// ignored.
void refuse_local_tensor_maps(std::string_view ptx, std::string_view kernel = {});

}  // namespace warptune
