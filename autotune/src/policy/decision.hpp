#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "policy/verdict.hpp"

namespace warptune {

/// What to do about a key.
struct Decision {
  enum class Action : std::uint8_t {
    /// There is one configuration and nothing to check.
    launch_only_one,
    use_stored,
    /// Launch what the pretuned times predict for each shape, and tune nothing.
    use_estimates,
    /// Take the nearest key's winner, or the default configuration.
    borrow,
    refuse,
    check_stored,
    tune,
  };

  Action action = Action::tune;
  /// What to use or to check. Until a check or a tuning has been done, it is what serves.
  std::optional<StoredResult> stored{};
  /// Its place among the results that were found.
  std::size_t index = 0;
  /// What tuning goes on from.
  std::optional<Outcome> earlier{};
  bool in_background = false;
  /// With nothing stored, estimates serve, for good or until the key is tuned.
  bool estimates_serve = false;
  /// The next call has to decide anew.
  bool is_for_this_call = false;
  /// Each is given once in a process.
  std::vector<std::string> warnings{};
  /// One more, if `stored` comes to serve without its check.
  std::string warning_if_unchecked{};
};

/// Whether `decide` would not even look at what is stored.
bool needs_no_result(const Situation& situation);

/// Depends on nothing but its arguments, and changes nothing. `found` is in order of preference.
Decision decide(std::span<const StoredResult> found, const Situation& situation);

}  // namespace warptune
