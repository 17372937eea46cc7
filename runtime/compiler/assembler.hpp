#pragma once

#include <string>

#include "compile/protocol.hpp"

namespace warptune {

/// Throws a CompileError that lists the architectures, unless ptxas has the request's.
void check_arch(const CompileRequest& request);

/// The last part of the toolkit's version: the 88 of 13.0.88.
int cuda_build(const CompileRequest& request);

/// Makes `binary.image` from `binary.ptx`, or finds it in the cache, and fills in the resources.
void assemble(const CompileRequest& request, Binary& binary);

}  // namespace warptune
