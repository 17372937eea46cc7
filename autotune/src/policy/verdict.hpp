// The only place that judges a stored result.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "policy/situation.hpp"
#include "store/known_results.hpp"
#include "trial/admission.hpp"

namespace warptune {

struct Verdict {
  /// The best first. All that come before `outdated` can be launched.
  enum class Standing : std::uint8_t {
    final,
    /// Its winner has to be checked once more.
    doubtful,
    /// Tuning goes on from it.
    unfinished,
    /// Tuning starts anew.
    obsolete,
    /// Its winner is not the code that was timed.
    outdated,
    /// It is for another device or other tuned names, or only an estimate.
    irrelevant,
  };

  Standing standing = Standing::final;
  /// Its winner passed only a check that was looser than the present one, or different.
  bool is_unchecked = false;
  /// Of an unfinished one: the rejections whose causes still hold.
  std::vector<Rejection> lasting_rejections{};
  /// Why it is outdated, or what to beware of in using it.
  std::string warning{};

  [[nodiscard]] bool can_launch() const { return standing < Standing::outdated; }
};

Verdict judge(const StoredResult& stored, const Situation& situation);

/// What is left of a doubtful result once its winner has been checked again. Nothing, if it has to be tuned
/// anew.
std::optional<StoredResult> after_recheck(StoredResult stored, Recheck found, const Situation& situation);

/// Such as "scale: the winner for {n=4} in the cache".
std::string describe(const StoredResult& stored);

/// The method of a result that is tuned now.
Config present_method(const Situation& situation);

}  // namespace warptune
