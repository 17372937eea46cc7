#pragma once

#include <string>
#include <vector>
#include <warptune/signature.hpp>

#include "binary/build.hpp"
#include "options/definition.hpp"
#include "variants/variants.hpp"

namespace warptune {

/// A mistake in a declaration is nearly always in every configuration, so few are tried.
inline constexpr std::size_t interface_configurations_tried = 4;

/// What a call takes. If `.signature` does not say, these are the parameters of the last implementation's
/// default configuration: those of all its stages, in order of first use, without the declared workspaces,
/// and with each declared tensor map replaced by its memory.
Signature find_interface(const Definition& definition, Variants& last_implementation, const std::string& arch,
                         const Config& device, Precompiled::Use use = Precompiled::Use::read);

/// The first configurations that are valid as far as can be told without a call. Specialised values are 1,
/// and nothing is assumed.
std::vector<Config> first_configs(const Definition& definition,
                                  const ImplementationDefinition& implementation, const Config& device,
                                  std::size_t limit);

/// The first of those that also suits its specialised values, or those that `given` has in their place.
Config default_for(const Definition& definition, const ImplementationDefinition& implementation,
                   const Config& device, const Config& given);

/// The source's text, which for a function is that of the first configuration.
std::string first_text(const Definition& definition, const ImplementationDefinition& implementation,
                       const Config& device);

}  // namespace warptune
