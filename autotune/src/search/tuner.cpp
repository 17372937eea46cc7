#include "search/tuner.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <warptune/error.hpp>

#include "search/compile_queue.hpp"
#include "search/consensus.hpp"
#include "search/race.hpp"
#include "system/log.hpp"

namespace warptune {
namespace {

constexpr std::size_t first_samples = 3;

[[noreturn]] void report_all_failed(const std::string& kernel, const std::vector<Rejection>& rejected) {
  constexpr std::size_t most_causes_shown = 5;
  std::string message = fmt::format("{}: none of its {} configuration(s) works", kernel, rejected.size());
  std::vector<std::string> shown;
  for (const Rejection& rejection : rejected) {
    if (std::ranges::count(shown, rejection.detail) != 0) continue;
    if (shown.size() == most_causes_shown) {
      message += "\n...";
      break;
    }
    shown.push_back(rejection.detail);
    const auto alike = std::ranges::count(rejected, rejection.detail, &Rejection::detail) - 1;
    message += fmt::format("\n{{{}}}{} ({}): {}", rejection.config.to_string(),
                           alike > 0 ? fmt::format(" and {} more", alike) : "", to_string(rejection.reason),
                           rejection.detail);
  }
  if (std::ranges::all_of(rejected, [](const Rejection& each) { return each.reason == Reason::compile; }))
    throw CompileError(message);
  throw TuningError(message);
}

class Tuner {
 public:
  explicit Tuner(const TuningJob& job) : job_(job), arena_(job.device, job.footprint, job.settings) {}

  Result run() {
    std::vector<Config> configs;
    for (const Point& point : job_.space->list()) configs.push_back(job_.space->config(point));
    if (job_.earlier != nullptr) carry_over(configs);

    CompileQueue queue(*job_.variants, configs);
    // On the CPU, the compiler would take cores from the kernel that is being timed.
    if (job_.device.is_cpu()) queue.wait_for_all();
    for (std::size_t index = 0; index < configs.size(); ++index) {
      try_candidate(queue.take(index));
      if (job_.on_progress)
        job_.on_progress(
            {.kernel = job_.kernel, .done = index + 1, .total = configs.size(), .best_us = best_us_});
    }
    if (votes_.empty()) report_all_failed(job_.kernel, result_.rejected);
    result_.measured = votes_.size();
    drop_dissenters();
    choose_winner();
    return std::move(result_);
  }

 private:
  /// Keeps what is known about the configurations that are still in the space, and leaves the rest to do.
  void carry_over(std::vector<Config>& configs) {
    const auto take = [&](const Config& config) { return std::erase(configs, config) != 0; };
    for (const Measurement& known : job_.earlier->candidates) {
      if (take(known.config)) result_.candidates.push_back(known);
    }
    if (result_.candidates.empty()) return;
    for (const Rejection& known : job_.earlier->rejected) {
      if (take(known.config)) result_.rejected.push_back(known);
    }
    incumbent_weight_ = result_.candidates.size();
    configs.insert(configs.begin(), result_.candidates.front().config);
    result_.candidates.erase(result_.candidates.begin());
  }

  void reject(const Config& config, Reason reason, std::string detail) {
    if (log_enabled())
      log(fmt::format("rejected {} ({}): {}", describe(job_.kernel, config), to_string(reason), detail));
    result_.rejected.push_back({.config = config, .reason = reason, .detail = std::move(detail)});
  }

  /// After a fault a GPU's context is lost, so nothing else could be tried.
  template <class Run>
  auto blaming(const Config& config, Run run) {
    try {
      return run();
    } catch (const DeviceError& error) {
      throw TuningError(fmt::format("{} faulted, which stopped the tuning: {}", describe(job_.kernel, config),
                                    error.what()));
    }
  }

  std::optional<Trial> make_trial(const std::shared_ptr<const Variant>& variant) {
    if (!variant->error.empty()) {
      reject(variant->config, Reason::compile, variant->error);
      return std::nullopt;
    }
    try {
      return job_.make_trial(variant);
    } catch (const ArgumentError& error) {
      reject(variant->config, Reason::resources, error.what());
    } catch (const LaunchError& error) {
      reject(variant->config, Reason::resources, error.what());
    }
    return std::nullopt;
  }

  void try_candidate(const std::shared_ptr<const Variant>& variant) {
    const std::size_t weight = std::exchange(incumbent_weight_, 1);
    std::optional<Trial> trial = make_trial(variant);
    if (!trial) return;
    const Config& config = variant->config;
    Admission admission = blaming(config, [&] { return arena_.admit(std::move(*trial)); });
    if (admission.rejected) {
      reject(config, *admission.rejected, std::move(admission.detail));
      return;
    }
    Samples samples;
    samples.add(blaming(config, [&] {
      return arena_.sample(admission.id, batch_size(admission.rough_us / 10, first_samples));
    }));
    best_us_ = votes_.empty() ? samples.estimate() : std::min(best_us_, samples.estimate());
    votes_.push_back({.config = config, .membership = std::move(admission.membership), .weight = weight});
    ids_.push_back(admission.id);
    samples_.push_back(std::move(samples));
  }

  void drop_dissenters() {
    const std::vector<Vote> all = std::exchange(votes_, {});
    const Consensus consensus(all);
    const bool compared = job_.settings.check && !job_.footprint.outputs.empty();
    result_.checked = compared && consensus.has_majority() ? Check::consensus : Check::none;
    if (consensus.is_disputed()) {
      warn(job_.kernel +
           ": the configurations' outputs have no majority, so the winner is unchecked, and comes from the "
           "largest group that agrees; if right outputs may differ, widen .tolerance or set .check = false");
    }
    for (std::size_t index = 0; index < all.size(); ++index) {
      if (!consensus.agrees(all[index])) {
        reject(all[index].config, Reason::wrong, consensus.explain(all[index]));
        continue;
      }
      ids_[votes_.size()] = ids_[index];
      samples_[votes_.size()] = samples_[index];
      votes_.push_back(all[index]);
    }
    samples_.resize(votes_.size());
  }

  void choose_winner() {
    const std::size_t winner = race(samples_, [&](std::size_t index, std::size_t count) {
      return blaming(votes_[index].config, [&] { return arena_.sample(ids_[index], count); });
    });
    for (std::size_t index = 0; index < votes_.size(); ++index) {
      result_.candidates.push_back({.config = votes_[index].config,
                                    .time_us = samples_[index].estimate(),
                                    .spread_us = samples_[index].spread()});
    }
    result_.config = votes_[winner].config;
    result_.time_us = samples_[winner].estimate();
    result_.spread_us = samples_[winner].spread();
    std::ranges::stable_sort(result_.candidates, {}, [&](const Measurement& each) {
      return each.config == result_.config ? -1 : each.time_us;
    });
  }

  const TuningJob& job_;
  Arena arena_;
  Result result_;
  // One of each for every candidate that has run.
  std::vector<Vote> votes_;
  std::vector<std::size_t> ids_;
  std::vector<Samples> samples_;
  std::size_t incumbent_weight_ = 1;
  double best_us_ = 0;
};

}  // namespace

Result tune(const TuningJob& job) { return Tuner(job).run(); }

}  // namespace warptune
