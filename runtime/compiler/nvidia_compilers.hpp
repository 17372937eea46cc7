// What NVRTC and nvcc have in common.
#pragma once

#include <string>

#include <vector>
#include "compile/protocol.hpp"

namespace warptune {

std::vector<std::string> common_options(const CompileRequest& request);

/// The source as one text: a file of the prelude, and the defines after the first `covered` bytes.
std::string source_for(const CompileRequest& request, std::size_t covered, const std::string& prelude);

/// Sets the directives that stand between a kernel's parameters and its body.
void limit_registers(const CompileRequest& request, const std::string& kernel, std::string& ptx);

}  // namespace warptune
