#include "tune/coordinator.hpp"

#include <algorithm>
#include <set>
#include <warptune/error.hpp>

namespace cli {

namespace wt = warptune;

namespace {

/// Even --retune must not replace a winner of real data by one of made-up indices.
std::function<bool(const wt::TableEntry&)> entries_to_resume(const TuneCommand& command,
                                                             const std::vector<Rank::Job>& jobs) {
  if (!command.retune) return [](const wt::TableEntry&) { return true; };
  std::set<std::pair<std::string, std::string>> made_up;
  for (const Rank::Job& job : jobs) {
    if (const auto& key = job.shape->made_up_key) made_up.emplace(job.subject->name, key->to_string());
  }
  return [made_up](const wt::TableEntry& entry) {
    return !entry.made_up_indices && made_up.contains({entry.kernel, entry.key.to_string()});
  };
}

}  // namespace

Coordinator::Coordinator(const TuneCommand& command, const Rank& own, std::vector<Greeting> greetings)
    : jobs_(own.jobs()),
      greetings_(std::move(greetings)),
      told_(greetings_.size()),
      results_(command.output, entries_to_resume(command, jobs_)),
      printer_(command.json) {
  constexpr std::size_t usual_budget = 128;
  std::vector<Schedule::Order> orders;
  std::size_t total_budget = 0;
  for (const Subject& subject : own.subjects()) {
    for (const wt::TableEntry& winner : subject.kept_winners) results_.keep(winner);
    left_out_ += subject.left_out;
  }
  for (const Rank::Job& job : jobs_) {
    orders.push_back({.calls = job.shape->calls, .is_divisible = !job.shape->range});
    total_budget += job.subject->budget != 0 ? job.subject->budget : usual_budget;
  }
  for (const Greeting& each : greetings_) {
    const std::string rank = "rank " + std::to_string(idle_.size());
    if (!each.error.empty()) throw wt::Error(rank + ": " + each.error);
    if (each.hash != greetings_.front().hash)
      throw wt::Error(rank + " has other kernels or shapes than rank 0; give all the same files");
    idle_.push_back(static_cast<int>(idle_.size()));
    schedules_.try_emplace(each.device_name, orders, command.budget != 0 ? command.budget : total_budget,
                           std::ranges::count(greetings_, each.device_name, &Greeting::device_name));
  }
}

std::optional<std::pair<int, Task>> Coordinator::assign() {
  // One shape that fails must not cost a night's work, but several in a row have a common cause.
  constexpr int most_failures_in_a_row = 8;
  if (failures_in_a_row_ >= most_failures_in_a_row) return std::nullopt;
  for (auto place = idle_.begin(); place != idle_.end(); ++place) {
    const int rank = *place;
    const Greeting& own = greetings_[rank];
    if (std::ranges::any_of(running_,
                            [&](const auto& other) { return greetings_[other.first].place == own.place; }))
      continue;
    std::optional<Task> task = schedules_.at(own.device_name).next();
    if (!task) continue;
    running_[rank] = *task;
    const std::vector<wt::TableEntry>& history = results_.history();
    task->news =
        wt::Table({history.begin() + static_cast<std::ptrdiff_t>(std::exchange(told_[rank], history.size())),
                   history.end()});
    idle_.erase(place);
    return std::pair(rank, std::move(*task));
  }
  return std::nullopt;
}

void Coordinator::accept(int rank, Reply reply) {
  const Task task = std::move(running_.extract(rank).mapped());
  idle_.push_back(rank);
  const TaskSpan span{.rank = rank,
                      .start_s = static_cast<double>(reply.start_us) / 1e6,
                      .end_s = static_cast<double>(reply.end_us) / 1e6};
  Schedule& schedule = schedules_.at(greetings_[rank].device_name);
  // Thrown from here, an error would leave the other ranks waiting.
  try {
    if (!reply.error.empty()) throw wt::Error(reply.error);
    if (const auto finished = schedule.take(task, span, std::move(reply.findings)))
      record(rank, *finished, std::move(reply.stretches));
    failures_in_a_row_ = 0;
  } catch (const std::exception& error) {
    // A job that failed only to be saved has ended already, and so has one whose other part failed.
    if (!schedule.drop(task) && errors_.contains(error.what())) return;
    errors_[error.what()].push_back(jobs_[task.job].shape->shape.to_string());
    ++failures_in_a_row_;
  }
}

void Coordinator::record(int rank, const Schedule::Finished& finished, wt::Table stretches) {
  const wt::Findings& found = finished.findings;
  const Rank::Job& job = jobs_[finished.job];
  const wt::Result result{results_.add(found.entry), found.origin, found.compiled, found.measured};
  results_.add_range(stretches);
  results_.save(false);
  printer_.add(finished.job,
               {result, job.subject->name, job.shape->shape, greetings_[rank].device,
                greetings_[rank].device_name, job.shape->calls, finished.tasks, std::move(stretches)});
}

void Coordinator::catch_up() {
  try {
    results_.save(false);
  } catch (const wt::Error&) {  // NOLINT(bugprone-empty-catch): `finish` tries again, and reports it
  }
}

void Coordinator::finish() {
  if (errors_.empty() || !results_.history().empty()) results_.save(true);
  std::string message;
  for (const auto& [cause, shapes] : errors_) {
    const std::string others = shapes.size() > 1 ? " and " + std::to_string(shapes.size() - 1) + " more" : "";
    message += (message.empty() ? "" : "\n") +
               (jobs_.size() > 1 ? "for {" + shapes.front() + "}" + others + ": " : "") + cause;
  }
  std::size_t left = 0;
  for (const auto& item : schedules_) left += item.second.unfinished();
  if (left != 0)
    message +=
        "\nstopped after too many failures in a row, with " + std::to_string(left) + " shape(s) not tuned";
  if (left_out_ != 0)
    message += (message.empty() ? "" : "\n") + std::to_string(left_out_) +
               " captured shape(s) cannot be replayed, and are not tuned";
  if (!message.empty()) throw wt::Error(message);
  printer_.finish();
}

}  // namespace cli
