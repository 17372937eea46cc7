#include "policy/verdict.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "options/method.hpp"
#include "store/device_text.hpp"

namespace warptune {
namespace {

using Standing = Verdict::Standing;

/// How the present check stands to the one that a result passed. A different one counts as stricter.
enum class CheckChange : std::uint8_t { none, looser, stricter };

std::optional<double> number_in(const Config& method, std::string_view name) {
  const Value* value = method.find(name);
  return value != nullptr && !value->is_text() ? std::optional(value->as<double>()) : std::nullopt;
}

/// The names that two methods disagree on, among the options that invalidate `what`.
std::vector<std::string> changed_names(const Config& before, const Config& now, Invalidates what) {
  std::vector<std::string> names;
  const Config both = Config(before).update(now);
  for (const auto& [name, value] : both) {
    if (invalidated_by(name) != what || name == reference_content) continue;
    // A JSON tool may have respelled a number.
    const bool is_same =
        before.contains(name) && now.contains(name) &&
        (value.is_text() ? before[name] == now[name] : number_in(before, name) == number_in(now, name));
    if (!is_same) names.push_back(name);
  }
  return names;
}

bool is_looser(const std::string& name, const Config& before, const Config& now) {
  if (name == "reference") return !now.contains(name);
  const std::optional<double> was = number_in(before, name);
  const std::optional<double> is = number_in(now, name);
  if (name == "tolerance.of_largest") return is.value_or(0) > was.value_or(0);
  return name.starts_with("tolerance.") && was && is && *is > *was;
}

CheckChange compare_checks(const StoredResult& stored, const Situation& situation) {
  const Config& before = stored.entry.method;
  const Config& now = situation.wanted.method;
  if (now["check"] == 0) return CheckChange::looser;
  // Of the first release's results, only `checked` is known. A table's were handed over on purpose.
  if (before.empty()) {
    const bool holds = stored.shelf != Shelf::cache && !situation.has_compare() &&
                       (!situation.has_reference() || stored.entry.checked == Check::reference);
    return holds ? CheckChange::none : CheckChange::stricter;
  }
  const std::vector<std::string> names = changed_names(before, now, Invalidates::check);
  if (!std::ranges::all_of(names, [&](const std::string& name) { return is_looser(name, before, now); }))
    return CheckChange::stricter;
  // Learning the content may take a compile, which is only worth while if something can come of it.
  if (situation.has_reference() && before.contains(reference_content) && situation.may_tune()) {
    const std::string content = situation.reference_content();
    if (!content.empty() && content != before[reference_content].text()) return CheckChange::stricter;
  }
  return names.empty() ? CheckChange::none : CheckChange::looser;
}

bool has_lapsed(const Rejection& rejection, const TableEntry& entry, CheckChange change,
                const Situation& situation) {
  if (!situation.is_in_space(rejection.config)) return false;
  if (rejection.transient || (rejection.reason == Reason::wrong && change == CheckChange::looser))
    return true;
  const auto timeout_in = [](const Config& method) {
    return number_in(method, "timeout").value_or(Options().timeout);
  };
  if (rejection.reason == Reason::timeout && timeout_in(situation.wanted.method) > timeout_in(entry.method))
    return true;
  if (rejection.reason != Reason::compile && rejection.code.empty()) return false;
  const CodeState code = situation.code_of(rejection.config);
  return code.kind == CodeState::Kind::compiled && code.hash != rejection.code;
}

bool has_tried_enough(const TableEntry& entry, const Situation& situation) {
  if (entry.space.empty()) return false;
  if (entry.space == situation.wanted.space) return true;
  const auto is_in_space = [&](const auto& each) { return situation.is_in_space(each.config); };
  return situation.enough != 0 && is_in_space(entry) &&
         std::cmp_greater_equal(std::ranges::count_if(entry.candidates, is_in_space) +
                                    std::ranges::count_if(entry.rejected, is_in_space),
                                situation.enough);
}

/// For a result whose winner stands: whether the search has more to do.
Verdict judge_search(const StoredResult& stored, CheckChange change, const Situation& situation) {
  const TableEntry& entry = stored.entry;
  Verdict verdict;
  std::ranges::copy_if(entry.rejected, std::back_inserter(verdict.lasting_rejections),
                       [&](const Rejection& each) { return !has_lapsed(each, entry, change, situation); });
  const bool is_searched =
      (stored.is_settled && situation.request == Request::tune) || has_tried_enough(entry, situation);
  if (!is_searched || verdict.lasting_rejections.size() != entry.rejected.size())
    verdict.standing = Standing::unfinished;
  return verdict;
}

std::string objective_in(const Config& method) {
  return method.contains("objective") ? method["objective"].to_string() : "time";
}

bool has_other_objective(const TableEntry& entry, const Situation& situation) {
  return objective_in(entry.method) != objective_in(situation.wanted.method);
}

bool serves_device(const StoredResult& stored, const Situation& situation) {
  if (has_same_device(stored.entry, situation.wanted)) return true;
  if (stored.shelf == Shelf::cache) return false;
  // An assignment is to measure this device, unless all it has to measure is made up.
  return situation.request != Request::assignment ||
         (situation.wanted.made_up_indices && !stored.entry.made_up_indices);
}

std::string find_caveat(const StoredResult& stored, const Situation& situation) {
  const TableEntry& entry = stored.entry;
  if (!has_same_device(entry, situation.wanted)) {
    const bool is_part = entry.device == situation.wanted.device;
    return fmt::format("{}: the {} has winners for {}, which are used on {} since both run {}", entry.kernel,
                       stored.shelf == Shelf::bundle ? "bundle" : "table",
                       is_part ? device_text(entry) : entry.device,
                       is_part ? device_text(situation.wanted) : situation.wanted.device, entry.arch);
  }
  if (stored.shelf != Shelf::bundle && has_other_objective(entry, situation)) {
    return fmt::format(
        R"({}: a stored winner is used that was chosen by "{}", but the objective is "{}"; tune it again)",
        entry.kernel, objective_in(entry.method), objective_in(situation.wanted.method));
  }
  if (stored.shelf == Shelf::table && entry.made_up_indices && !situation.wanted.made_up_indices)
    return entry.kernel +
           ": the table has winners that were tuned on made-up indices, so they may be slow on real ones";
  if (stored.shelf == Shelf::cache && !stored.is_settled && entry.checked == Check::none &&
      !entry.inconclusive && situation.wanted.method["check"] != 0 &&
      std::ranges::count(entry.rejected, Reason::wrong, &Rejection::reason) != 0) {
    return describe(stored) +
           " is unchecked, since its candidates disagreed; once the cause is mended, run with "
           "WARPTUNE_RETUNE=1";
  }
  return {};
}

/// For a result whose winner is the code that was timed.
Verdict judge_current(const StoredResult& stored, const Situation& situation) {
  const TableEntry& entry = stored.entry;
  if (stored.shelf == Shelf::bundle || (stored.is_settled && situation.request == Request::launch)) return {};

  const bool is_confirmed = stored.is_confirmed || stored.is_settled;
  CheckChange change = compare_checks(stored, situation);
  if (is_confirmed && change == CheckChange::stricter) change = CheckChange::none;
  const bool is_unchecked = change == CheckChange::stricter;
  // A program follows a table as it is, so that all that load it choose alike. And nothing that is measured
  // on made-up indices can improve on real data.
  const bool may_improve = (stored.shelf == Shelf::cache || situation.request == Request::assignment) &&
                           (entry.made_up_indices || !situation.wanted.made_up_indices);
  const bool has_other_times =
      (entry.contended && !(stored.is_settled && situation.request == Request::tune)) ||
      entry.made_up_indices != situation.wanted.made_up_indices || has_other_objective(entry, situation) ||
      (!entry.method.empty() &&
       !changed_names(entry.method, situation.wanted.method, Invalidates::times).empty());
  if (may_improve && has_other_times) return {.standing = Standing::obsolete, .is_unchecked = is_unchecked};
  if (is_unchecked && situation.has_reference())
    return {.standing = Standing::doubtful, .is_unchecked = true};
  // A consensus takes all the candidates.
  if (is_unchecked) {
    const bool is_irreplaceable = situation.wanted.made_up_indices && !entry.made_up_indices;
    return {.standing = is_irreplaceable ? Standing::final : Standing::obsolete, .is_unchecked = true};
  }
  const bool has_function =
      situation.has_compare() ||
      (situation.has_reference() && situation.wanted.method["reference"].text() == function_reference);
  const bool may_conclude = entry.inconclusive && stored.shelf == Shelf::cache &&
                            situation.wanted.method["check"] != 0 && !situation.wanted.made_up_indices;
  if (!is_confirmed && (has_function || may_conclude)) return {.standing = Standing::doubtful};
  if (!may_improve) return {};
  // Whether a rejection has lapsed may take a compile to learn.
  return situation.may_tune() ? judge_search(stored, change, situation)
                              : Verdict{.standing = Standing::unfinished};
}

}  // namespace

std::string describe(const StoredResult& stored) {
  constexpr std::array shelves{"cache", "table", "bundle"};
  return fmt::format("{}: the winner for {{{}}} in the {}", stored.entry.kernel, stored.entry.key.to_string(),
                     shelves.at(static_cast<std::size_t>(stored.shelf)));
}

Config present_method(const Situation& situation) {
  Config method = situation.wanted.method;
  const std::string content = situation.has_reference() ? situation.reference_content() : "";
  return content.empty() ? method : method.set(reference_content, content);
}

Verdict judge(const StoredResult& stored, const Situation& situation) {
  using enum CodeState::Kind;
  // An estimate is remembered only to be saved, and even in a table it is no answer to a request to tune.
  const bool is_mere_estimate =
      stored.entry.estimated && (stored.shelf == Shelf::cache || situation.request != Request::launch);
  if (is_mere_estimate || !serves_device(stored, situation)) return {.standing = Standing::irrelevant};
  const CodeState code = situation.code_of(stored.entry.config);
  if (code.kind == missing || (code.kind == foreign && stored.shelf == Shelf::cache))
    return {.standing = Standing::irrelevant};
  if (code.kind != compiled || code.hash != stored.entry.code) {
    return {.standing = Standing::outdated,
            .warning =
                describe(stored) +
                (code.kind == broken ? " no longer compiles" : " was timed with another source or compiler") +
                ", so it is not used"};
  }
  Verdict verdict = judge_current(stored, situation);
  verdict.warning = find_caveat(stored, situation);
  return verdict;
}

std::optional<StoredResult> after_recheck(StoredResult stored, Recheck found, const Situation& situation) {
  TableEntry& entry = stored.entry;
  const bool is_changed = compare_checks(stored, situation) == CheckChange::stricter;
  // The function that compares has become looser, so a better configuration may be right. A program still
  // follows a table as it is.
  if (found == Recheck::passed_with_others) {
    if (stored.shelf == Shelf::cache || situation.request == Request::assignment) return std::nullopt;
    found = Recheck::passed;
  }
  // With no reference, passing on its own only shows that this data is good enough for a consensus.
  const bool needs_consensus = !situation.has_reference() && (!situation.has_compare() || entry.inconclusive);
  if (found == Recheck::failed || (found == Recheck::passed && needs_consensus) ||
      (found == Recheck::inconclusive && is_changed && !entry.inconclusive))
    return std::nullopt;
  stored.is_confirmed = true;
  if (found == Recheck::inconclusive || !situation.has_reference()) return stored;
  if (is_changed || entry.inconclusive) {
    for (Measurement& each : entry.candidates) each.unchecked = each.config != entry.config;
    for (Rejection& each : entry.rejected) each.transient |= each.reason == Reason::wrong;
    // Only the check is new. The times and the timeouts are still those of the old method.
    Config method;
    for (const auto& [name, value] : present_method(situation)) {
      if ((entry.method.empty() && name != "objective") || invalidated_by(name) == Invalidates::check)
        method.set(name, value);
    }
    for (const auto& [name, value] : entry.method) {
      if (invalidated_by(name) != Invalidates::check) method.set(name, value);
    }
    entry.method = std::move(method);
  }
  entry.checked = Check::reference;
  entry.inconclusive = false;
  return stored;
}

}  // namespace warptune
