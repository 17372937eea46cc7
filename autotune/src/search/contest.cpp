#include "search/contest.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <warptune/error.hpp>

#include "search/race.hpp"
#include "system/interrupt.hpp"

namespace warptune {
namespace {

constexpr std::size_t first_samples = 3;
/// A first measurement of power was taken while the GPU was cooler or warmer, which changes it by some
/// percent.
constexpr double cost_margin = 1.1;
constexpr std::size_t most_finalists_by_cost = 4;

}  // namespace

Contest::Contest(const TuningJob& job)
    : job_(job),
      runner_(job.make_runner()),
      ledger_(job.kernel, job.check == Check::reference, job.objective) {
  if (job.objective.needs_energy()) runner_->require_power();
}

bool Contest::survives(const Config& config, FunctionRef<void()> run) {
  try {
    run();
    return true;
  } catch (const CandidateLost& lost) {
    ledger_.reject(
        {.config = config, .reason = lost.reason, .detail = lost.what(), .transient = lost.is_transient});
    return false;
  } catch (const OutOfMemoryError&) {
    throw;
  } catch (const DeviceError& error) {
    throw TuningError(fmt::format(
        "{} faulted, which stopped the tuning: {}; with .worker = true, it would only be rejected",
        describe(job_.kernel, config), error.what()));
  }
}

std::optional<Trial> Contest::make_trial(const std::shared_ptr<const Variant>& variant) {
  Rejection rejection{.config = variant->config, .reason = Reason::compile, .detail = variant->error};
  try {
    if (variant->error.empty()) return job_.make_trial(variant);
  } catch (const ArgumentError& error) {
    rejection = {.config = variant->config, .reason = Reason::resources, .detail = error.what()};
  } catch (const LaunchError& error) {
    rejection = {.config = variant->config, .reason = Reason::resources, .detail = error.what()};
  }
  ledger_.reject(std::move(rejection));
  return std::nullopt;
}

std::optional<Ledger::Contender> Contest::admit(const std::shared_ptr<const Variant>& variant,
                                                std::size_t weight) {
  ledger_.note(variant);
  std::optional<Trial> trial = make_trial(variant);
  if (!trial) return std::nullopt;
  const Config& config = variant->config;
  const std::size_t id = next_id_++;
  Admission admission;
  if (!survives(config, [&] { admission = runner_->admit(id, std::move(*trial)); })) return std::nullopt;
  if (admission.rejected) {
    ledger_.reject({.config = config,
                    .reason = *admission.rejected,
                    .detail = std::move(admission.detail),
                    .transient = admission.is_transient});
    return std::nullopt;
  }
  const auto has_gaps = [](const std::optional<Unwritten>& each) {
    return each && each->values + each->zeros != 0;
  };
  if (job_.reference_coverage && std::ranges::any_of(admission.coverage, has_gaps) &&
      !std::exchange(has_asked_reference_, true))
    ledger_.allow_unwritten(job_.reference_coverage());
  Ledger::Contender contender{.id = id,
                              .vote = {.config = config,
                                       .membership = std::move(admission.membership),
                                       .weight = weight,
                                       .coverage = std::move(admission.coverage)},
                              .samples = {},
                              .is_conclusive = admission.is_conclusive};
  contender.samples.add({&admission.rough_us, 1});
  return contender;
}

bool Contest::take_samples(Ledger::Contender& contender, std::size_t count) {
  return survives(contender.vote.config, [&] {
    contender.samples.add(runner_->sample(contender.id, count));
    if (job_.objective.needs_energy()) contender.power.add(std::array{runner_->power(contender.id)});
  });
}

std::optional<double> Contest::try_candidate(const std::shared_ptr<const Variant>& variant,
                                             std::size_t weight) {
  std::optional<Ledger::Contender> contender = admit(variant, weight);
  if (!contender) return std::nullopt;
  const std::size_t count = batch_size(contender->samples.fastest() / 10, first_samples);
  contender->samples = {};
  if (!take_samples(*contender, count)) return std::nullopt;
  ++measured_;
  const double cost = ledger_.cost(*contender);
  ledger_.add(std::move(*contender));
  return cost;
}

Config Contest::choose_winner() {
  return job_.objective.is_time() ? choose_fastest() : choose_least_costly();
}

/// Measures the best few again, back and forth, which cancels a steady drift. False if one was lost.
bool Contest::measure_finalists(std::vector<Ledger::Contender>& finalists) {
  constexpr std::size_t most_in_batch = 16;
  const auto cost = [&](const Ledger::Contender& each) { return ledger_.cost(each); };
  std::ranges::stable_sort(finalists, {}, cost);
  const double limit = cost_margin * cost(finalists.front());
  std::erase_if(finalists, [&](const Ledger::Contender& each) { return cost(each) > limit; });
  if (finalists.size() > most_finalists_by_cost)
    finalists.erase(finalists.begin() + most_finalists_by_cost, finalists.end());
  const std::size_t count = batch_size(finalists.front().samples.estimate() / 10, most_in_batch);
  for (Ledger::Contender& each : finalists) each.samples = each.power = {};
  for (int round = 0; round < 2; ++round) {
    for (Ledger::Contender& each : finalists) {
      check_interrupt();
      if (!take_samples(each, count)) return false;
    }
    std::ranges::reverse(finalists);
  }
  return true;
}

Config Contest::choose_least_costly() {
  std::vector<Ledger::Contender> finalists;
  while (finalists.empty() || !measure_finalists(finalists)) {
    if (ledger_.contenders().empty()) return ledger_.outcome().config;
    finalists = ledger_.contenders();
  }
  for (const Ledger::Contender& each : finalists)
    *std::ranges::find(ledger_.contenders(), each.id, &Ledger::Contender::id) = each;
  return std::ranges::min_element(finalists, {}, [&](const auto& each) { return ledger_.cost(each); })
      ->vote.config;
}

/// A finalist that is lost during the race is rejected, and the race starts again without it.
Config Contest::choose_fastest() {
  while (true) {
    std::vector<Ledger::Contender>& contenders = ledger_.contenders();
    if (contenders.empty()) return ledger_.outcome().config;
    std::vector<Samples> samples;
    std::ranges::transform(contenders, std::back_inserter(samples), &Ledger::Contender::samples);
    const std::optional<std::size_t> winner = race(samples, [&](std::size_t index, std::size_t count) {
      check_interrupt();
      std::vector<double> times;
      survives(Config(contenders[index].vote.config),
               [&] { times = runner_->sample(contenders[index].id, count); });
      return times;
    });
    if (!winner) continue;
    for (std::size_t index = 0; index < samples.size(); ++index)
      contenders[index].samples = std::move(samples[index]);
    return contenders[*winner].vote.config;
  }
}

}  // namespace warptune
