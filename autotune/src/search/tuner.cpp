#include "search/tuner.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <warptune/error.hpp>

#include "search/contest.hpp"
#include "search/omissions.hpp"
#include "search/parts.hpp"
#include "search/search_loop.hpp"
#include "system/log.hpp"
#include "variants/compile_queue.hpp"

namespace warptune {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::size_t default_budget = 128;
constexpr std::size_t least_budget_for_default = 4;
constexpr std::size_t budget_after_failure = 8;
constexpr auto checkpoint_interval = std::chrono::seconds(1);

std::size_t budget_of(const Search& search) {
  if (search.budget != 0) return search.budget;
  return search.strategy == "exhaustive" || search.seconds > 0 ? SIZE_MAX : default_budget;
}

StrategyFactory strategy_for(const Search& search, const SearchProblem& problem) {
  if (search.custom) return search.custom;
  // With only a limit in seconds, "auto" would take the budget to cover any space.
  const bool is_large = search.strategy == "auto" && problem.budget == SIZE_MAX &&
                        problem.list(default_budget + 1).size() > default_budget;
  return strategy(is_large ? "model" : search.strategy);
}

/// A passing failure, such as a full GPU, says nothing about a configuration. The times of an outcome that
/// has no energy stand in for its costs.
std::vector<std::map<Point, std::optional<double>>> as_points(const std::vector<Outcome>& outcomes,
                                                              const ValidSpace& space,
                                                              const Objective& objective) {
  std::vector<std::map<Point, std::optional<double>>> sources;
  for (const Outcome& outcome : outcomes) {
    auto& times = sources.emplace_back();
    const Objective known = objective.cost(outcome) > 0 ? objective : Objective();
    for (const Measurement& each : outcome.candidates) {
      if (const std::optional<Point> point = space.locate(each.config))
        times.emplace(*point, known.cost(each));
    }
    for (const Rejection& each : outcome.rejected) {
      const std::optional<Point> point = space.locate(each.config);
      if (point && !each.transient) times.emplace(*point, std::nullopt);
    }
  }
  return sources;
}

class Tuner {
 public:
  explicit Tuner(const TuningJob& job) : job_(job), contest_(job) {}

  /// Empty if the parts' outputs disagree, since only all candidates together can tell which are right.
  std::optional<Result> conclude() {
    const Finalists finalists(job_.assignment.findings, job_.space->default_config(), job_.objective);
    if (job_.check != Check::reference && finalists.are_disputed) return std::nullopt;
    for (const Measurement& each : finalists.others) ledger_.carry_over(each);
    for (const Rejection& each : finalists.rejected) ledger_.reject(each);
    for (const auto& [config, weight] : finalists.weighted)
      contest_.try_candidate(job_.variants->get(config), weight);
    const std::size_t rejected = ledger_.rejected().size();
    const Check agreement = ledger_.drop_dissenters();
    if (ledger_.rejected().size() != rejected) return std::nullopt;
    return finish(agreement);
  }

  Result run() {
    job_.shortlist.empty() ? search() : try_shortlist();
    if (job_.assignment.parts > 1 && ledger_.contenders().empty()) {
      Result none;
      none.rejected = ledger_.rejected();
      return none;
    }
    return finish(ledger_.drop_dissenters());
  }

  Recheck recheck(const Outcome& stored) {
    const std::optional<Ledger::Contender> winner = contest_.admit(job_.variants->get(stored.config), 1);
    if (!winner) {
      if (const Rejection& rejection = ledger_.rejected().front(); rejection.transient)
        throw Postponed(rejection.detail);
      return Recheck::failed;
    }
    if (!find_doubt(*winner).empty()) return Recheck::inconclusive;
    return job_.has_compare ? recheck_others(stored, *winner) : Recheck::passed;
  }

 private:
  Recheck recheck_others(const Outcome& stored, const Ledger::Contender& winner) {
    std::vector<Config> others;
    for (const Rejection& each : stored.rejected) {
      if (each.reason == Reason::wrong) others.push_back(each.config);
    }
    const std::vector<Config> wrong = others;
    for (const Measurement& each : stored.candidates) {
      if (job_.check == Check::consensus && each.config != stored.config) others.push_back(each.config);
    }
    std::erase_if(others, [&](const Config& each) { return !job_.space->point(each); });
    ledger_.add(winner);
    CompileQueue queue(*job_.variants, others);
    for (std::size_t index = 0; index < others.size(); ++index) {
      if (std::optional<Ledger::Contender> other = contest_.admit(queue.take(index), 1))
        ledger_.add(std::move(*other));
    }
    const Check agreement = ledger_.drop_dissenters();
    const auto agrees = [&](const Config& config) {
      return std::ranges::count(ledger_.rejected(), config, &Rejection::config) == 0;
    };
    if (!agrees(stored.config) || (agreement == Check::none && stored.checked != Check::none))
      return Recheck::failed;
    const auto passes_now = [&](const Config& config) { return job_.space->point(config) && agrees(config); };
    return std::ranges::any_of(wrong, passes_now) ? Recheck::passed_with_others : Recheck::passed;
  }

  /// Why its passing the check proves nothing, if it does not.
  [[nodiscard]] std::string find_doubt(const Ledger::Contender& contender) const {
    const std::optional<Unwritten> omitted =
        omitted_beside(contender.vote.coverage, ledger_.reference_coverage());
    if (omitted && omitted->values != 0) {
      return fmt::format(
          "it does not write {} values of {} that the reference does, and agrees only because they were "
          "there already",
          omitted->values, omitted->output);
    }
    if (!contender.is_conclusive)
      return "on this data, a kernel that wrote zeros or nothing could pass too; tune on data like the "
             "program's";
    if (omitted) {
      const std::string message = fmt::format(
          "{}: it does not write {} zeros of {} that the reference does, which is right only if every caller "
          "clears {} first",
          job_.kernel, omitted->zeros, omitted->output, omitted->output);
      warn_once(job_.kernel + " zeros " + omitted->output, message);
    }
    return {};
  }

  Result finish(Check agreement) {
    const Clock::time_point searched = Clock::now();
    const Config winner = contest_.choose_winner();
    if (log_enabled()) {
      using Milliseconds = std::chrono::duration<double, std::milli>;
      log(fmt::format("{}: tried {} candidates in {:.0f} ms, and timed the best again for {:.0f} ms",
                      job_.kernel, contest_.measured(), Milliseconds(searched - start_).count(),
                      Milliseconds(Clock::now() - searched).count()));
    }
    Result result;
    static_cast<Outcome&>(result) = ledger_.outcome(&winner);
    if (job_.check != Check::none && agreement != Check::none) {
      const std::string doubt = find_doubt(*std::ranges::find(
          ledger_.contenders(), winner, [](const Ledger::Contender& each) { return each.vote.config; }));
      result.inconclusive = !doubt.empty();
      result.checked = result.inconclusive ? Check::none : agreement;
      if (result.inconclusive && !job_.is_advisory)
        warn_once(job_.kernel + " is unchecked", job_.kernel + ": its winner is unchecked, since " + doubt);
    }
    result.measured = contest_.measured();
    if (const Resources& used = result.candidates.front().resources;
        used.spill_bytes != 0 || used.serialized_wgmma) {
      const std::string finding =
          describe(job_.kernel, winner) + " wins, but is held back: " + used.to_string();
      warn_once(finding, finding);
    }
    if (const char* other = contest_.runner().rival()) {
      result.contended = true;
      if (job_.warns_of_rival)
        warn(fmt::format("{}: {} was using the GPU, so this winner will be tuned again by the next process",
                         job_.kernel, other));
    }
    return result;
  }

  void try_shortlist() {
    std::vector<Point> points;
    for (const Config& config : job_.shortlist) {
      if (const std::optional<Point> point = job_.space->point(config)) points.push_back(*point);
    }
    total_ = points.size();
    measure(points);
  }

  void search() {
    const Search& options = job_.search;
    SearchProblem problem = job_.space->problem();
    problem.budget = budget_of(options);
    problem.seed = options.seed;
    // Throws if a search with no limit could never end.
    if (problem.budget == SIZE_MAX && options.seconds == 0 && !options.custom)
      static_cast<void>(job_.space->list());
    for (const Config& config : job_.starts) {
      if (const std::optional<Point> point = job_.space->point(config)) problem.starts.push_back(*point);
    }
    if (job_.assignment.parts > 1 && !keep_part(problem, job_.assignment.part, job_.assignment.parts)) return;
    constexpr std::size_t most_counted = 100'000;
    total_ =
        job_.on_progress ? problem.list(std::clamp<std::size_t>(problem.budget, 1, most_counted)).size() : 0;
    std::vector<Observation> known = carry_over(problem);
    if (problem.budget == 0) return;
    try {
      // A table tells the gain over the default, so a search that may pass that by starts with it.
      const Point first = job_.space->list(1).front();
      if (!options.custom && !tries_all(options, *job_.space) &&
          (problem.budget >= least_budget_for_default || job_.assignment.budget == 1) &&
          known.size() < problem.budget && problem.is_valid(first) &&
          std::ranges::count(known, first, &Observation::point) == 0) {
        for (const std::optional<double> time : measure({&first, 1}))
          known.push_back({.point = first, .time_us = time});
        // An assignment of one asks how long the call takes, which a default that fails does not tell.
        if (job_.assignment.budget != 0 && ledger_.contenders().empty())
          problem.budget = std::max(problem.budget, budget_after_failure);
      }
      if (job_.sources && !tries_all(options, *job_.space))
        problem.sources = as_points(job_.sources(), *job_.space, job_.objective);
      run_search(problem, strategy_for(options, problem), known,
                 [this](std::span<const Point> points) { return measure(points); });
    } catch (...) {
      checkpoint();
      throw;
    }
  }

  /// Keeps what is known about the configurations that are still in the space, and times their best again.
  std::vector<Observation> carry_over(const SearchProblem& problem) {
    std::vector<Observation> known;
    if (job_.earlier == nullptr) return known;
    const auto is_kept = [&](const Config& config, std::optional<double> time_us) {
      const std::optional<Point> point = job_.space->point(config);
      if (point && problem.is_valid(*point)) known.push_back({.point = *point, .time_us = time_us});
      return point && problem.is_valid(*point);
    };
    std::vector<const Measurement*> kept;
    for (const Measurement& each : job_.earlier->candidates) {
      if (is_kept(each.config, job_.objective.cost(each))) kept.push_back(&each);
    }
    if (kept.empty()) return known;
    for (const Rejection& each : job_.earlier->rejected) {
      if (is_kept(each.config, std::nullopt)) ledger_.reject(each);
    }
    for (std::size_t index = 0; index < kept.size(); ++index) {
      if (ledger_.contenders().empty()) {
        known[index].time_us =
            contest_.try_candidate(job_.variants->get(kept[index]->config), kept.size() - index);
      } else {
        ledger_.carry_over(*kept[index]);
      }
    }
    done_ = known.size();
    return known;
  }

  std::vector<std::optional<double>> measure(std::span<const Point> points) {
    std::vector<Config> configs;
    for (const Point& point : points) configs.push_back(job_.space->config(point));
    CompileQueue queue(*job_.variants, configs);
    const double seconds = job_.search.seconds;
    if (!job_.compiles_while_timing && seconds == 0) queue.wait_for_all();
    std::vector<std::optional<double>> times;
    for (std::size_t index = 0; index < points.size(); ++index) {
      if (seconds > 0 && ledger_.best_us() > 0 &&
          Clock::now() - start_ > std::chrono::duration<double>(seconds))
        break;
      times.push_back(contest_.try_candidate(queue.take(index), 1));
      if (Clock::now() - last_checkpoint_ > checkpoint_interval) checkpoint();
      ++done_;
      if (job_.on_progress)
        job_.on_progress({.kernel = job_.kernel,
                          .done = done_,
                          .total = std::max(total_, done_),
                          .best_us = ledger_.best_us()});
    }
    return times;
  }

  void checkpoint() {
    last_checkpoint_ = Clock::now();
    if (job_.on_checkpoint && !ledger_.contenders().empty()) job_.on_checkpoint(ledger_.outcome());
  }

  const TuningJob& job_;
  Clock::time_point start_ = Clock::now();
  Clock::time_point last_checkpoint_ = start_;
  Contest contest_;
  Ledger& ledger_ = contest_.ledger();
  std::size_t done_ = 0;
  std::size_t total_ = 0;
};

}  // namespace

Result tune(const TuningJob& job) {
  if (job.assignment.findings.empty()) return Tuner(job).run();
  std::optional<Result> concluded = Tuner(job).conclude();
  return concluded ? std::move(*concluded) : Tuner(job).run();
}

Recheck recheck(const TuningJob& job, const Outcome& stored) { return Tuner(job).recheck(stored); }

bool tries_all(const Search& search, const ValidSpace& space) {
  const std::size_t budget = std::min(budget_of(search), default_budget);
  return !search.custom && search.seconds == 0 && space.list(budget + 1).size() <= budget;
}

}  // namespace warptune
