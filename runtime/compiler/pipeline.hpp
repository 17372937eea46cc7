#pragma once

#include "compile/protocol.hpp"

namespace warptune {

/// Source to loadable image. Any failure is reported in the response.
CompileResponse handle(const CompileRequest& request);

}  // namespace warptune
