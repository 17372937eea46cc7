#include "policy/decision.hpp"

#include <tuple>

namespace warptune {
namespace {

using Action = Decision::Action;

struct Pick {
  std::size_t index;
  Verdict verdict;
};

/// Real data comes before made-up, memory before the cache, and this device before another. Within the cache,
/// whose layers have no age, the standing decides.
std::optional<Pick> pick_best(std::span<const StoredResult> found, const Situation& situation,
                              std::vector<std::string>& warnings) {
  const auto rank = [&](std::size_t index) {
    const StoredResult& each = found[index];
    return std::tuple(each.entry.made_up_indices,
                      each.shelf == Shelf::cache && !each.is_settled && !each.is_confirmed,
                      !has_same_device(each.entry, situation.wanted));
  };
  std::optional<Pick> best;
  std::vector<std::string> outdated;
  for (std::size_t index = 0; index < found.size(); ++index) {
    const bool may_be_better = !best || rank(index) < rank(best->index) ||
                               (rank(index) == rank(best->index) && std::get<1>(rank(index)) &&
                                best->verdict.standing != Verdict::Standing::final);
    if (!may_be_better) continue;
    Verdict verdict = judge(found[index], situation);
    if (verdict.standing == Verdict::Standing::outdated)
      (found[index].shelf == Shelf::cache ? outdated : warnings).push_back(verdict.warning);
    if (verdict.can_launch() &&
        (!best || rank(index) < rank(best->index) || verdict.standing < best->verdict.standing))
      best = {.index = index, .verdict = std::move(verdict)};
  }
  if (!best) warnings.insert(warnings.end(), outdated.begin(), outdated.end());
  return best;
}

}  // namespace

bool needs_no_result(const Situation& situation) {
  const bool must_check =
      situation.has_reference() && !situation.has_advisory_reference && situation.on_miss == OnMiss::tune;
  return situation.request == Request::launch && situation.has_source && situation.has_one_configuration &&
         !must_check;
}

Decision decide(std::span<const StoredResult> found, const Situation& situation) {
  if (needs_no_result(situation)) return {.action = Action::launch_only_one};
  const bool is_launch = situation.request == Request::launch;
  Decision decision;
  const bool can_tune = situation.may_tune() && !situation.is_capturing_graph;
  decision.in_background = can_tune && is_launch && situation.on_miss == OnMiss::background;
  decision.is_for_this_call = situation.may_tune() && situation.is_capturing_graph;
  std::optional<Pick> best = pick_best(found, situation, decision.warnings);
  if (!best) {
    decision.estimates_serve = is_launch && situation.is_pretuned && situation.on_miss == OnMiss::background;
    if (decision.estimates_serve && situation.has_usual_policy && situation.is_near_pretuned())
      return {
          .action = Action::use_estimates, .estimates_serve = true, .warnings = std::move(decision.warnings)};
    if (can_tune) return decision;
    decision.action =
        situation.on_miss == OnMiss::error && !situation.may_tune() ? Action::refuse : Action::borrow;
    if (decision.is_for_this_call && !decision.estimates_serve) {
      decision.warnings.push_back(
          situation.wanted.kernel +
          ": a new key cannot be tuned during graph capture, so the graph gets the nearest or the "
          "default configuration; call prepare() before capturing");
    }
    return decision;
  }

  Verdict& verdict = best->verdict;
  StoredResult& stored = decision.stored.emplace(found[best->index]);
  decision.index = best->index;
  if (verdict.is_unchecked) {
    stored.entry.checked = Check::none;
    decision.warning_if_unchecked =
        stored.entry.kernel +
        ": a stored winner passed another check, reference or tolerance than the present one, and "
        "is used unchecked; tune it again";
  }
  const bool is_final = verdict.standing == Verdict::Standing::final;
  if (is_final || !can_tune) {
    decision.action = Action::use_stored;
    decision.is_for_this_call &= !is_final;
    stored.is_settled = is_final && !verdict.is_unchecked;
    for (const std::string* warning : {&verdict.warning, &decision.warning_if_unchecked}) {
      if (!warning->empty()) decision.warnings.push_back(*warning);
    }
  } else if (verdict.standing == Verdict::Standing::doubtful) {
    decision.action = Action::check_stored;
  } else if (verdict.standing == Verdict::Standing::unfinished) {
    decision.earlier.emplace(stored.entry).rejected = std::move(verdict.lasting_rejections);
  }
  return decision;
}

}  // namespace warptune
