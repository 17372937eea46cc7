// A stored result's method is the options under which it was checked and timed, as named values.
#pragma once

#include <string_view>
#include <warptune/options.hpp>

#include "options/option_table.hpp"

namespace warptune {

/// A method's `compare`, and its `reference` if that is a function. Nothing tells whether a function has
/// changed.
inline constexpr std::string_view function_reference = "function";
/// A hash of a reference kernel's compiled code, or of the files of expected values. Whoever knows it adds
/// it.
inline constexpr std::string_view reference_content = "reference.content";

/// Has `check`, so it is never empty. Leaves out the options that are at their defaults.
Config method_of(const Options& options);

/// For a name in a method. One from a later release counts as part of the check.
Invalidates invalidated_by(std::string_view name);

}  // namespace warptune
