#pragma once

#include <warptune/spec.hpp>

#include "subjects.hpp"

namespace cli {

/// Those of the command line, or else the spec's.
std::vector<warptune::Range> chosen_ranges(const KernelChoices& choices, const warptune::Spec& spec);

/// Widens each shape to the ranges. Shapes that then agree become one case, and their calls weight it.
std::vector<Case> over_ranges(std::vector<Case> cases, const KernelChoices& choices,
                              const warptune::Spec& spec);

/// For what needs a single shape: a name that only a range gives takes its last value.
warptune::Config within_ranges(warptune::Config shape, const std::vector<warptune::Range>& ranges);

/// Up to `count` cases that share a range's shapes, and about equally its cost.
std::vector<Case> divide_range(const Case& whole, std::size_t count);

}  // namespace cli
