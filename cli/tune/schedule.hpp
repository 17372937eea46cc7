#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "printing.hpp"
#include "tune/messages.hpp"

namespace cli {

/// The order of work for the ranks that have one kind of device. Each takes whole shapes, until there are
/// fewer left than ranks. Those are divided, and one rank compares the finalists.
class Schedule {
 public:
  struct Finished {
    std::size_t job;
    warptune::Findings findings;
    std::vector<TaskSpan> tasks;
  };

  struct Order {
    std::uint64_t calls = 0;
    /// A range has been divided already.
    bool is_divisible = true;
  };

  /// There is an order for each job. If their calls are not 0, each job's default is timed first, and
  /// `total_budget` is shared by where the time goes.
  Schedule(const std::vector<Order>& orders, std::size_t total_budget, std::size_t ranks);

  /// None if all that is left waits for a reply.
  std::optional<Task> next();
  std::optional<Finished> take(const Task& task, const TaskSpan& span, warptune::Findings findings);
  /// Gives up the task's job. False if it had ended already.
  bool drop(const Task& task);
  [[nodiscard]] std::size_t unfinished() const;

 private:
  struct Job : Order {
    std::size_t budget = 0;
    /// What timing the default gave.
    warptune::Findings probe{};
    std::vector<warptune::Outcome> parts{};
    std::vector<TaskSpan> tasks{};
    std::size_t compiled = 0;
    std::size_t measured = 0;
    bool is_finished = false;
  };

  void end_probing();

  std::vector<Job> jobs_;
  std::size_t total_budget_;
  std::size_t ranks_;
  std::size_t probes_left_ = 0;
  /// Jobs that have not started.
  std::deque<std::size_t> waiting_;
  /// These go first.
  std::deque<Task> ready_;
};

}  // namespace cli
