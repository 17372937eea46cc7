#pragma once

#include <thread>

#include "call/variable_settings.hpp"
#include "options/definition.hpp"

namespace warptune {

/// A function that launches the kernel which the options name as their reference. `config` is the default
/// configuration. The function borrows the call's grid.
Reference reference_from_kernel(const Definition& definition, const ImplementationDefinition& implementation,
                                const Config& config, const VariableSettings& variables, const Call& call);

/// A hash of that kernel's compiled code, or of the files of expected values. Empty for a function, and if it
/// does not compile or they cannot be read.
std::string reference_content_of(const Definition& definition, const ImplementationDefinition& implementation,
                                 const Config& config, const std::string& arch);

/// Brings that kernel, if there is one, into the cache while the caller compiles something else.
std::jthread compile_reference_ahead(const Definition& definition,
                                     const ImplementationDefinition& implementation, const Config& config,
                                     const std::string& arch);

}  // namespace warptune
