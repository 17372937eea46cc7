#include "search/ledger.hpp"

#include "search/none_agrees.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <warptune/error.hpp>

#include "search/omissions.hpp"
#include "system/log.hpp"
#include "trial/runner.hpp"
#include "variants/variants.hpp"

namespace warptune {

void Ledger::reject(Rejection rejection) {
  if (log_enabled()) {
    log(fmt::format("rejected {} ({}): {}", describe(kernel_, rejection.config), to_string(rejection.reason),
                    rejection.detail));
  }
  std::erase_if(contenders_, [&](const Contender& each) { return each.vote.config == rejection.config; });
  if (const auto noted = variants_.find(rejection.config); noted != variants_.end()) {
    const Variant& variant = *noted->second;
    rejection.resources = variant.resources();
    if (variant.error.empty()) rejection.code = variant.code;
  }
  rejected_.push_back(std::move(rejection));
}

std::vector<Vote> Ledger::votes() const {
  if (contenders_.empty()) report_all_failed();
  std::vector<Vote> all;
  std::ranges::transform(contenders_, std::back_inserter(all), &Contender::vote);
  return all;
}

std::vector<std::string> Ledger::objections(const std::vector<Vote>& all) const {
  const Consensus consensus(all);
  std::vector<Vote> agreeing;
  std::ranges::copy_if(all, std::back_inserter(agreeing),
                       [&](const Vote& vote) { return consensus.agrees(vote); });
  const std::vector<std::string> omissions = find_omissions(agreeing, reference_coverage_, has_reference_);
  auto omission = omissions.begin();
  std::vector<std::string> found;
  found.reserve(all.size());
  for (const Vote& vote : all)
    found.push_back(consensus.agrees(vote) ? *omission++ : consensus.explain(vote));
  return found;
}

Check Ledger::drop_dissenters() {
  const std::vector<Vote> all = votes();
  const std::vector<std::string> found = objections(all);
  std::size_t total = 0;
  std::size_t support = 0;
  for (std::size_t index = 0; index < all.size(); ++index) {
    total += all[index].weight;
    if (found[index].empty()) {
      support += all[index].weight;
    } else {
      reject({.config = all[index].config, .reason = Reason::wrong, .detail = found[index]});
    }
  }
  if (has_reference_) return Check::reference;
  if (2 * support > total) return support > 1 ? Check::consensus : Check::none;
  warn(kernel_ +
       ": the configurations' outputs have no majority, so the winner is unchecked, and comes from the "
       "largest "
       "group that agrees; give a .reference, or if right outputs may differ, widen .tolerance or set "
       ".check = false");
  return Check::none;
}

double Ledger::best_us() const {
  double best = 0;
  for (const Contender& each : contenders_)
    best = best == 0 ? each.samples.estimate() : std::min(best, each.samples.estimate());
  return best;
}

double Ledger::cost(const Contender& contender) const {
  const double time_us = contender.samples.estimate();
  const double cost = objective_.cost(time_us, contender.energy_uj());
  if (cost > 0 || objective_.is_time()) return cost;
  throw OptionError(fmt::format(
      R"({}: the objective "{}" must be a positive number, but is not for time={:.4g}, energy={:.4g})",
      kernel_, objective_.text(), time_us, contender.energy_uj()));
}

Outcome Ledger::outcome(const Config* winner) const {
  const std::vector<std::string> found = objections(votes());
  Outcome outcome{.candidates = carried_, .rejected = rejected_};
  for (const Contender& each : contenders_) {
    if (!found[&each - contenders_.data()].empty()) continue;
    outcome.candidates.push_back({.config = each.vote.config,
                                  .time_us = each.samples.estimate(),
                                  .spread_us = each.samples.spread(),
                                  .resources = variants_.at(each.vote.config)->resources(),
                                  .energy_uj = each.energy_uj()});
  }
  std::ranges::stable_sort(outcome.candidates, {}, [&](const Measurement& each) {
    return winner != nullptr && each.config == *winner ? -1 : objective_.cost(each);
  });
  outcome.config = outcome.candidates.front().config;
  outcome.time_us = outcome.candidates.front().time_us;
  outcome.spread_us = outcome.candidates.front().spread_us;
  outcome.energy_uj = outcome.candidates.front().energy_uj;
  return outcome;
}

void Ledger::report_all_failed() const {
  constexpr std::size_t most_causes_shown = 5;
  std::string message = fmt::format("{}: none of its {} configuration(s) works", kernel_, rejected_.size());
  std::vector<std::string> shown;
  for (const Rejection& rejection : rejected_) {
    if (std::ranges::count(shown, rejection.detail) != 0) continue;
    if (shown.size() == most_causes_shown) {
      message += "\n...";
      break;
    }
    shown.push_back(rejection.detail);
    const auto alike = std::ranges::count(rejected_, rejection.detail, &Rejection::detail) - 1;
    message += fmt::format("\n{{{}}}{} ({}): {}", rejection.config.to_string(),
                           alike > 0 ? fmt::format(" and {} more", alike) : "", to_string(rejection.reason),
                           rejection.detail);
  }
  if (std::ranges::any_of(rejected_, &Rejection::transient)) throw Postponed(message);
  if (std::ranges::all_of(rejected_, [](const Rejection& each) { return each.reason == Reason::compile; }))
    throw CompileError(message);
  if (std::ranges::count(rejected_, Reason::wrong, &Rejection::reason) != 0 &&
      std::ranges::count(rejected_, Reason::out_of_bounds, &Rejection::reason) == 0)
    throw NoneAgrees(message);
  throw TuningError(message);
}

}  // namespace warptune
