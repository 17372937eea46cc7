#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>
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
  };

  explicit Ledger(std::string kernel) : kernel_(std::move(kernel)) {}

  /// Goes with the configuration's measurement or rejection.
  void note(const Config& config, const Resources& resources) { resources_[config] = resources; }
  void add(Contender contender) { contenders_.push_back(std::move(contender)); }
  /// Measured by an earlier tuning, and not run again.
  void carry_over(const Measurement& measurement) { carried_.push_back(measurement); }
  /// Also takes it out of the contenders.
  void reject(Rejection rejection);

  /// Rejects the contenders that differ from the largest group, and says how sure that is.
  Check drop_dissenters();

  [[nodiscard]] std::vector<Contender>& contenders() { return contenders_; }
  [[nodiscard]] const std::vector<Rejection>& rejected() const { return rejected_; }
  /// 0 if there is none.
  [[nodiscard]] double best_us() const;
  /// Leaves out the contenders that differ from the largest group. Without `winner`, the fastest is taken.
  /// Throws an error that shows the causes if there is no contender.
  [[nodiscard]] Outcome outcome(const Config* winner = nullptr) const;

 private:
  [[nodiscard]] std::vector<Vote> votes() const;
  [[noreturn]] void report_all_failed() const;

  std::string kernel_;
  std::unordered_map<Config, Resources, ConfigHash> resources_;
  std::vector<Contender> contenders_;
  std::vector<Measurement> carried_;
  std::vector<Rejection> rejected_;
};

}  // namespace warptune
