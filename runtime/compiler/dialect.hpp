// Where nvcc takes more than Clang, and no header can make up the difference. Most of dialect/ needs no call,
// since it wraps Clang's own functions.
#pragma once

namespace clang {
class DiagnosticsEngine;
class Preprocessor;
}  // namespace clang

namespace warptune {

/// While this macro is defined, functions and variables that name no execution space are the device's too.
constexpr const char* default_device_macro = "__WARPTUNE_DEFAULT_DEVICE";

/// Mends inline PTX on its way to the parser, and ends the parse at a source's own NUM_WARPS.
void watch_tokens(clang::Preprocessor& preprocessor);

/// Makes warnings of the errors that nvcc does not give, and after which Clang goes on as nvcc does.
void relax_errors(clang::DiagnosticsEngine& diagnostics);

}  // namespace warptune
