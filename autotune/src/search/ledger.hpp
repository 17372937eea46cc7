#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>
#include <warptune/objective.hpp>
#include <warptune/table.hpp>

#include "search/consensus.hpp"
#include "search/samples.hpp"
#include "variants/variants.hpp"

namespace warptune {

/// What one key's tuning has found so far.
class Ledger {
 public:
  struct Contender {
    /// The runner's name for it.
    std::size_t id;
    Vote vote;
    Samples samples;
    bool is_conclusive = true;
    /// In watts. It has none unless the objective needs energy.
    Samples power{};

    [[nodiscard]] double energy_uj() const {
      return power.size() != 0 ? power.estimate() * samples.estimate() : 0;
    }
  };

  Ledger(std::string kernel, bool has_reference, Objective objective)
      : kernel_(std::move(kernel)), has_reference_(has_reference), objective_(std::move(objective)) {}

  /// Its resources and its code go with the configuration's measurement or rejection.
  void note(const std::shared_ptr<const Variant>& variant) { variants_[variant->config] = variant; }
  /// What the reference leaves unwritten, and so the candidates may too.
  void allow_unwritten(Coverage of_reference) { reference_coverage_ = std::move(of_reference); }
  void add(Contender contender) { contenders_.push_back(std::move(contender)); }
  /// Measured by an earlier tuning, and not run again.
  void carry_over(const Measurement& measurement) { carried_.push_back(measurement); }
  /// Also takes it out of the contenders.
  void reject(Rejection rejection);

  /// Rejects the contenders that differ from the largest group or omit what it writes, and says how sure that
  /// is.
  Check drop_dissenters();

  [[nodiscard]] std::vector<Contender>& contenders() { return contenders_; }
  [[nodiscard]] const std::vector<Rejection>& rejected() const { return rejected_; }
  [[nodiscard]] const Coverage& reference_coverage() const { return reference_coverage_; }
  /// 0 if there is none.
  [[nodiscard]] double best_us() const;
  /// By the objective. Throws an OptionError if that gives no positive number.
  [[nodiscard]] double cost(const Contender& contender) const;
  /// Leaves out the contenders that `drop_dissenters` would reject. Without `winner`, the least costly is
  /// taken. Throws an error that shows the causes if there is no contender.
  [[nodiscard]] Outcome outcome(const Config* winner = nullptr) const;

 private:
  [[nodiscard]] std::vector<Vote> votes() const;
  /// For each vote, why it is taken to be wrong, or nothing.
  [[nodiscard]] std::vector<std::string> objections(const std::vector<Vote>& all) const;
  [[noreturn]] void report_all_failed() const;

  std::string kernel_;
  bool has_reference_;
  Objective objective_;
  Coverage reference_coverage_;
  std::unordered_map<Config, std::shared_ptr<const Variant>, ConfigHash> variants_;
  std::vector<Contender> contenders_;
  std::vector<Measurement> carried_;
  std::vector<Rejection> rejected_;
};

}  // namespace warptune
