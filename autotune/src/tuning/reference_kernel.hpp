#pragma once

#include <thread>

#include "options/definition.hpp"

namespace warptune {

/// A function that launches the kernel which the options name as their reference. `config` is the default
/// configuration. The function borrows the call's grid.
Reference reference_from_kernel(const Definition& definition, const ImplementationDefinition& implementation,
                                const Config& config, const Call& call);

/// Brings that kernel, if there is one, into the cache while the caller compiles something else.
std::jthread compile_reference_ahead(const Definition& definition,
                                     const ImplementationDefinition& implementation, const Config& config,
                                     const std::string& arch);

}  // namespace warptune
