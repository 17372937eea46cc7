#pragma once

#include <string>

#include "options/definition.hpp"

namespace warptune {

/// A hash of the options that decide what a key's winner means. The source and the space are left out, so
/// that a change in either is noticed and dealt with, instead of looking like another kernel.
std::string identity_of(const Definition& definition, const ImplementationDefinition& implementation);

/// A larger budget or another strategy may find a better winner, as a larger space may.
std::string identity_of(const Space& space, const Search& search);

}  // namespace warptune
