#pragma once

#include <string>

#include "definition.hpp"

namespace warptune {

/// A hash of the options that decide what a key's winner means. The source and the space are left out, so
/// that a change in either is noticed and dealt with, instead of looking like another kernel.
std::string identity_of(const Definition& definition, const ImplementationDefinition& implementation);

std::string identity_of(const Space& space);

}  // namespace warptune
