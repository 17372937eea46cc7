#pragma once

#include "search/ledger.hpp"
#include "search/tuning_job.hpp"

namespace warptune {

/// Runs, checks and times one key's candidates, and notes in its ledger what became of each.
class Contest {
 public:
  explicit Contest(const TuningJob& job);

  [[nodiscard]] Ledger& ledger() { return ledger_; }
  [[nodiscard]] Runner& runner() { return *runner_; }
  [[nodiscard]] std::size_t measured() const { return measured_; }

  /// Runs and checks it. Empty if it was rejected. Its one sample is rough.
  std::optional<Ledger::Contender> admit(const std::shared_ptr<const Variant>& variant, std::size_t weight);

  /// Also times it, and adds it to the contenders. Returns its cost.
  std::optional<double> try_candidate(const std::shared_ptr<const Variant>& variant, std::size_t weight);

  /// Measures the best contenders until one stands out.
  Config choose_winner();

 private:
  /// False if the candidate was lost. In process, a fault loses the GPU's context, so nothing else could be
  /// tried.
  bool survives(const Config& config, FunctionRef<void()> run);
  std::optional<Trial> make_trial(const std::shared_ptr<const Variant>& variant);
  /// Adds some times, and the power if the objective needs it. False if the candidate was lost.
  bool take_samples(Ledger::Contender& contender, std::size_t count);
  bool measure_finalists(std::vector<Ledger::Contender>& finalists);
  Config choose_least_costly();
  Config choose_fastest();

  const TuningJob& job_;
  std::unique_ptr<Runner> runner_;
  Ledger ledger_;
  bool has_asked_reference_ = false;
  std::size_t next_id_ = 0;
  std::size_t measured_ = 0;
};

}  // namespace warptune
