#pragma once

#include <optional>

#include "mpi/communicator.hpp"
#include "progress_bar.hpp"
#include "subjects.hpp"
#include "tune/messages.hpp"

namespace cli {

/// One process's device, with the kernels and shapes that it may be asked to tune.
class Rank {
 public:
  struct Job {
    Subject* subject;
    const Case* shape;
  };

  /// `communicator` is null for a process on its own.
  Rank(const KernelChoices& choices, const Communicator* communicator);

  [[nodiscard]] const Greeting& greeting() const { return greeting_; }
  [[nodiscard]] const std::vector<Subject>& subjects() const { return subjects_; }
  [[nodiscard]] const std::vector<Job>& jobs() const { return jobs_; }

  /// When it returns, the device is idle and its memory free.
  Reply carry_out(const Task& task);

 private:
  ProgressBar bar_;
  warptune::Device device_;
  std::vector<Subject> subjects_;
  std::vector<Job> jobs_;
  Greeting greeting_;
};

}  // namespace cli
