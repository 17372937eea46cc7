#pragma once

#include <map>
#include <memory>
#include <vector>

#include "trial/cache_sweep.hpp"
#include "trial/lab.hpp"
#include "trial/output_checker.hpp"
#include "trial/runner.hpp"
#include "trial/snapshot.hpp"

namespace warptune {

/// Runs candidates in this process, on private copies of the caller's memory, each time from the same data.
class LocalRunner final : public Runner {
 public:
  /// The regions' contents must not change while the runner lives. Memory is asked for on the caller's
  /// stream, and resets run there. `on_relaunch` is called before a check launches a candidate once more.
  LocalRunner(Stream caller, Footprint footprint, const Settings& settings,
              std::function<void()> on_relaunch = {});
  LocalRunner(const LocalRunner&) = delete;
  LocalRunner& operator=(const LocalRunner&) = delete;
  ~LocalRunner() override;

  Admission admit(std::size_t id, Trial trial) override;
  std::vector<double> sample(std::size_t id, std::size_t count) override;
  void require_power() override;
  double power(std::size_t id) override;
  /// Loads a trial for `sample` or `power`, without running it.
  void enrol(std::size_t id, Trial trial);

 private:
  struct Candidate {
    Trial trial;
    std::vector<std::shared_ptr<const TrialModule>> modules;
  };
  /// A step with its pointers redirected.
  struct ReadyStep {
    std::vector<cuda::EncodedTensorMap> buffer;
    std::vector<void*> addresses;
  };

  void provide_workspaces(const Trial& trial);
  [[nodiscard]] void* redirect(const void* pointer, const Trial& trial) const;
  [[nodiscard]] std::vector<ReadyStep> make_ready(Candidate& candidate);
  void poison_workspaces(const Candidate& candidate) const;
  void run(const Candidate& candidate, std::vector<ReadyStep>& steps) const;
  /// On the copies as they are. Returns the microseconds that it took, roughly.
  double run_once(Candidate& candidate);
  void reset_in_place() const;
  [[nodiscard]] std::string find_damage() const;

  Lab* lab_;
  Stream stream_;
  MemoryStreams streams_;
  Backend* backend_;
  Footprint footprint_;
  std::function<void()> on_relaunch_;
  StreamMemory pattern_;
  std::unique_ptr<Snapshot> copies_;
  /// Those of the candidate that ran last.
  std::vector<GuardedMemory> workspaces_;
  /// Each is null if its option is off.
  std::unique_ptr<OutputChecker> checker_;
  std::shared_ptr<const CacheSweep> sweep_;
  std::map<std::size_t, Candidate> candidates_;
};

}  // namespace warptune
