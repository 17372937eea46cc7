#pragma once

#include <string>
#include <vector>

#include "compile/protocol.hpp"

namespace llvm {
class Module;
}

namespace warptune {

/// Source to append, so that the launcher is instantiated and, on the host side, can be entered.
std::string launcher_entry(const CompileRequest& request);

/// A launcher's host side to `binary.host_image`, with the symbols of the kernels that it can reach in
/// `binary.kernels`. Returns the symbols of the variables that it names.
std::vector<std::string> compile_launcher(llvm::Module& module, const CompileRequest& request,
                                          Binary& binary);

}  // namespace warptune
