#include "tune/schedule.hpp"

#include <algorithm>

#include "tune/budget.hpp"

namespace cli {
namespace {

namespace wt = warptune;

double default_time(const wt::Outcome& outcome) {
  const auto found = std::ranges::find(outcome.candidates, outcome.default_config, &wt::Measurement::config);
  return found != outcome.candidates.end() ? found->time_us : outcome.time_us;
}

}  // namespace

Schedule::Schedule(const std::vector<Order>& orders, std::size_t total_budget, std::size_t ranks)
    : total_budget_(total_budget), ranks_(ranks) {
  for (const Order& order : orders) {
    if (order.calls == 0) {
      waiting_.push_back(jobs_.size());
    } else {
      ready_.push_back({.job = jobs_.size(), .assignment = {.budget = 1}});
    }
    jobs_.push_back({order});
  }
  probes_left_ = ready_.size();
}

std::optional<Task> Schedule::next() {
  std::erase_if(ready_, [&](const Task& task) { return jobs_[task.job].is_finished; });
  if (ready_.empty() && !waiting_.empty()) {
    const std::size_t job = waiting_.front();
    const std::size_t budget = jobs_[job].budget;
    const std::size_t most_parts = !jobs_[job].is_divisible ? 1 : budget != 0 ? budget : ranks_;
    const std::size_t parts = std::min((ranks_ + waiting_.size() - 1) / waiting_.size(), most_parts);
    waiting_.pop_front();
    for (std::size_t part = 0; part < parts; ++part)
      ready_.push_back({.job = job, .assignment = {.budget = budget, .part = part, .parts = parts}});
  }
  if (ready_.empty()) return std::nullopt;
  Task task = std::move(ready_.front());
  ready_.pop_front();
  return task;
}

std::optional<Schedule::Finished> Schedule::take(const Task& task, const TaskSpan& span,
                                                 wt::Findings findings) {
  Job& job = jobs_[task.job];
  if (job.is_finished) return std::nullopt;
  job.compiled += findings.compiled;
  job.tasks.push_back(span);
  if (probes_left_ != 0) {
    job.probe = std::move(findings);
    if (--probes_left_ == 0) end_probing();
    return std::nullopt;
  }
  // The finalists were counted in their parts.
  if (task.assignment.findings.empty()) job.measured += findings.measured;
  if (task.assignment.parts > 1 && findings.origin == wt::Origin::tuned) {
    job.parts.push_back(findings.entry);
    if (job.parts.size() == task.assignment.parts)
      ready_.push_front(
          {.job = task.job, .assignment = {.budget = job.budget, .findings = std::move(job.parts)}});
    return std::nullopt;
  }
  if (findings.origin == wt::Origin::stored && job.probe.origin == wt::Origin::tuned) {
    findings.origin = wt::Origin::tuned;
    job.measured = job.probe.measured;
  }
  findings.compiled = job.compiled;
  findings.measured = job.measured;
  job.is_finished = true;
  return Finished{.job = task.job, .findings = std::move(findings), .tasks = job.tasks};
}

bool Schedule::drop(const Task& task) {
  if (std::exchange(jobs_[task.job].is_finished, true)) return false;
  if (probes_left_ == 0) return true;
  if (--probes_left_ == 0) end_probing();
  return true;
}

std::size_t Schedule::unfinished() const { return std::ranges::count(jobs_, false, &Job::is_finished); }

void Schedule::end_probing() {
  std::vector<Claim> claims;
  for (const Job& job : jobs_) {
    if (!job.is_finished) waiting_.push_back(claims.size());
    // Without a reference, it takes three to outvote a wrong one.
    claims.push_back({.weight = static_cast<double>(job.calls) * default_time(job.probe.entry),
                      .most = job.probe.valid,
                      .least = job.probe.entry.checked == wt::Check::reference ? 1U : 3U});
  }
  const std::vector<std::size_t> shares = share_budget(claims, total_budget_);
  for (std::size_t index = 0; index < jobs_.size(); ++index) {
    // Shares move with the noise in the times, which must not make a resumed job tune a finished shape again.
    const wt::Outcome& known = jobs_[index].probe.entry;
    const std::size_t tried = known.candidates.size() + known.rejected.size();
    const std::size_t share = shares[index];
    const bool is_near = share < claims[index].most && tried >= claims[index].least && 4 * tried >= 3 * share;
    jobs_[index].budget = is_near ? std::min(tried, share) : share;
  }
  std::ranges::stable_sort(waiting_, std::greater(), [&](std::size_t job) { return claims[job].weight; });
}

}  // namespace cli
