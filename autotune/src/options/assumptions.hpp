#pragma once

// The option `assume` becomes specialised values, whose bits say which of its conditions hold.

#include <string>
#include <warptune/options.hpp>

namespace warptune {

/// If no winner compiles without its assumptions, a bundle tries this many of the first configurations.
inline constexpr std::size_t general_variants_tried = 4;

/// Adds ASSUMED to `specialize`, then ASSUMED_1 for the conditions past the first 48, and so on.
void specialize_on_assumptions(Options& options, const std::string& label);

/// The values of `config` that `specialize` sets.
Config specialised_in(const Options& options, const Config& config);

bool is_assumption(const Options& options, const std::string& name);

/// Whether code that was compiled for `code` is right for a call of `call`, as far as assumptions go.
bool assumes_no_more(const Options& options, const Config& code, const Config& call);

int count_assumed(const Options& options, const Config& config);

Config assuming_nothing(const Options& options, Config config);

/// What `code` assumes and `call` does not give, such as "aligned(x, 16) and n % 16 == 0".
std::string unmet_assumptions(const Options& options, const Config& code, const Config& call);

}  // namespace warptune
