#pragma once

#include <deque>
#include <map>
#include <optional>

#include "printing.hpp"
#include "tune/rank.hpp"
#include "tune/results.hpp"
#include "tune/schedule.hpp"

namespace cli {

/// Hands tasks to ranks, and saves and prints what comes back. Every kind of device gets every shape. Of the
/// ranks that share a device, one works at a time.
class Coordinator {
 public:
  /// `own` is borrowed. `greetings` has one for each rank.
  Coordinator(const TuneCommand& command, const Rank& own, std::vector<Greeting> greetings);

  /// A rank that can start now, with its task.
  std::optional<std::pair<int, Task>> assign();
  void accept(int rank, Reply reply);
  [[nodiscard]] bool awaits_reply() const { return !running_.empty(); }

  /// Saves what there is, and then throws if any shape failed.
  void finish();
  /// Saves what was put off, once it is time. A reply may never come, if its host is cut off.
  void catch_up();

 private:
  void record(int rank, const Schedule::Finished& finished, warptune::Table stretches);

  const std::vector<Rank::Job>& jobs_;
  std::vector<Greeting> greetings_;
  /// By device name.
  std::map<std::string, Schedule> schedules_;
  /// The longest idle first.
  std::deque<int> idle_;
  std::map<int, Task> running_;
  /// How much of the results' history each rank knows.
  std::vector<std::size_t> told_;
  Results results_;
  ResultPrinter printer_;
  /// Each cause once, with the shapes that had it.
  std::map<std::string, std::vector<std::string>> errors_;
  int failures_in_a_row_ = 0;
  /// Captured calls that can neither be replayed nor keep a winner.
  std::size_t left_out_ = 0;
};

}  // namespace cli
