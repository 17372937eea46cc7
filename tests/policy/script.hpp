#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "support/fixtures.hpp"
#include "tuning/kernel_core.hpp"

namespace support {

/// Says how long each candidate takes and what befalls it, so that no test of policy depends on the clock.
/// Candidates are still compiled, run and checked.
class Script {
 public:
  std::function<double(const wt::Config&)> time_us = [](const wt::Config&) { return 100; };
  std::function<double(const wt::Config&)> watts = [](const wt::Config&) { return 200; };
  /// Before a candidate's run. It may throw what a runner would.
  std::function<void(const wt::Config&)> before_run = [](const wt::Config&) {};
  const char* rival = nullptr;
  /// Every candidate that was run, in order.
  std::vector<wt::Config> runs;

  /// The script must outlive the kernel's tuning.
  wt::Kernel direct(wt::Kernel kernel) {
    wt::detail::KernelAccess::core_of(kernel).wrap_runner = [this](std::unique_ptr<wt::Runner> real) {
      return std::make_unique<Runner>(*this, std::move(real));
    };
    return kernel;
  }

 private:
  class Runner final : public wt::Runner {
   public:
    Runner(Script& script, std::unique_ptr<wt::Runner> real) : script_(&script), real_(std::move(real)) {}

    wt::Admission admit(std::size_t id, wt::Trial trial) override {
      script_->runs.push_back(configs_[id] = trial.config);
      script_->before_run(trial.config);
      return real_->admit(id, std::move(trial));
    }
    std::vector<double> sample(std::size_t id, std::size_t count) override {
      std::vector<double> times(count, script_->time_us(configs_.at(id)));
      return times;
    }
    void require_power() override {}
    double power(std::size_t id) override { return script_->watts(configs_.at(id)); }
    const char* rival() override { return script_->rival; }

   private:
    Script* script_;
    std::unique_ptr<wt::Runner> real_;
    std::map<std::size_t, wt::Config> configs_;
  };
};

}  // namespace support
