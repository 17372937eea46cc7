#pragma once

#include <chrono>

#include "compile/protocol.hpp"

namespace warptune {

/// Compiles in a warm helper process, waiting while `compile_jobs()` are at work. A helper that crashes or
/// passes the time limit fails this request alone.
CompileResponse compile_in_helper(const CompileRequest& request, std::chrono::duration<double> time_limit);

}  // namespace warptune
