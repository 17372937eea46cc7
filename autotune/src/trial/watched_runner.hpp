#pragma once

#include <memory>

#include "trial/lab.hpp"
#include "trial/runner.hpp"

namespace warptune {

/// Adds to a runner a watch for anything else that uses the GPU between its samples.
class WatchedRunner final : public Runner {
 public:
  WatchedRunner(std::unique_ptr<Runner> runner, Device device)
      : runner_(std::move(runner)), lab_(&Lab::of(device)), was_contended_(lab_->is_contended()) {}

  Admission admit(std::size_t id, Trial trial) override { return runner_->admit(id, std::move(trial)); }

  std::vector<double> sample(std::size_t id, std::size_t count) override {
    std::vector<double> times = runner_->sample(id, count);
    ++looks_;
    if (lab_->is_crowded()) ++crowded_;
    return times;
  }

  void require_power() override { runner_->require_power(); }
  double power(std::size_t id) override { return runner_->power(id); }

  /// Times are trimmed by a quarter, so they withstand rarer company.
  const char* rival() override {
    if (crowded_ > 1 && 4 * crowded_ > looks_) return "another stream";
    return was_contended_ || lab_->is_contended() ? "another process" : nullptr;
  }

 private:
  std::unique_ptr<Runner> runner_;
  Lab* lab_;
  bool was_contended_;
  int looks_ = 0;
  int crowded_ = 0;
};

}  // namespace warptune
