#pragma once

#include <optional>
#include <string>

#include "precompiled.hpp"

namespace warptune {

/// The directives and comments that a source starts with, up to the last that is or holds an #include.
std::string leading_directives(const std::string& source);

Precompiled compile_prelude(const CompileRequest& request, const std::string& text);

/// Covers the directives before the first that one of the request's defines could change. Empty after
/// an error.
std::optional<Precompiled> compile_includes(const CompileRequest& request, const Precompiled& prelude,
                                            const std::string& directives);

}  // namespace warptune
