#include "policy/situation.hpp"

namespace warptune {

CodeState code_state(const Definition& definition, const ImplementationDefinition& implementation,
                     Variants& variants, const Config& config) {
  if (!has_tuned_names(definition, implementation, config)) return {.kind = CodeState::Kind::foreign};
  if (!variants.is_available(config)) return {.kind = CodeState::Kind::missing};
  const auto variant = variants.get(config);
  return variant->error.empty() ? CodeState{.hash = variant->code}
                                : CodeState{.kind = CodeState::Kind::broken};
}

}  // namespace warptune
