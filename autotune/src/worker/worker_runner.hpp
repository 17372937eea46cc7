#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <set>
#include <vector>

#include "system/idle_pool.hpp"
#include "trial/runner.hpp"
#include "worker/messages.hpp"

namespace warptune {

/// Runs candidates in a worker process, so that a crash or a hang costs only that candidate. A worker
/// stays alive from key to key, because starting CUDA is slow.
class WorkerRunner final : public Runner {
 public:
  /// The footprint must hold the inputs too. `timeout` bounds one launch.
  WorkerRunner(Device device, const Footprint& footprint, const Settings& settings,
               std::chrono::duration<double> timeout);
  WorkerRunner(const WorkerRunner&) = delete;
  WorkerRunner& operator=(const WorkerRunner&) = delete;
  ~WorkerRunner() override;

  Admission admit(std::size_t id, Trial trial) override;
  std::vector<double> sample(std::size_t id, std::size_t count) override;
  void require_power() override;
  double power(std::size_t id) override;

 private:
  struct Worker;

  static IdlePool<Worker>& idle_workers(Device device);
  void ensure_open();
  WorkerReply ask(const WorkerRequest& request, std::chrono::duration<double> limit);
  /// Asks about a candidate that was admitted, perhaps by an earlier worker.
  WorkerReply measure(WorkerRequest request, std::chrono::duration<double> limit);
  /// Receives the question's values, and has the program's function judge them. Empty if the worker has gone.
  [[nodiscard]] std::optional<Match> judge(const Question& question) const;

  Device device_;
  std::unique_ptr<Worker> worker_;
  std::chrono::duration<double> timeout_;
  WorkerRequest opening_;
  bool is_open_ = false;
  std::map<std::size_t, Trial> trials_;
  /// The trials that the present worker has.
  std::set<std::size_t> sent_;
  /// The first member of each group of outputs. A new worker runs them again, and so has the same groups.
  std::vector<std::size_t> founders_;
};

}  // namespace warptune
