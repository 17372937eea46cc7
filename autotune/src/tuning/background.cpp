#include "tuning/background.hpp"

#include <algorithm>
#include <condition_variable>
#include <cstdlib>
#include <list>
#include <mutex>
#include <thread>
#include <utility>

#include "system/per_process.hpp"

namespace warptune {
namespace {

constexpr std::size_t most_jobs = 4;

struct Queue {
  struct Job {
    const void* owner;
    std::function<void(std::stop_token)> run;
    std::stop_source stop{};
  };

  std::mutex mutex;
  std::condition_variable changed;
  /// The first is running.
  std::list<Job> jobs;
  bool has_thread = false;

  void serve() {
    std::unique_lock lock(mutex);
    while (true) {
      changed.wait(lock, [this] { return !jobs.empty(); });
      Job& job = jobs.front();
      lock.unlock();
      if (!job.stop.stop_requested()) job.run(job.stop.get_token());
      job.run = nullptr;
      lock.lock();
      jobs.pop_front();
      changed.notify_all();
    }
  }

  void add(Job job) {
    const std::scoped_lock lock(mutex);
    if (!std::exchange(has_thread, true)) {
      std::thread([this] { serve(); }).detach();
      // Registered after the driver's own handler, so it runs while the driver still works.
      static_cast<void>(std::atexit([] { cancel_background(nullptr); }));
    }
    jobs.push_back(std::move(job));
    changed.notify_all();
  }

  void cancel(const void* owner) {
    const auto is_owned = [owner](const Job& job) { return owner == nullptr || job.owner == owner; };
    std::list<Job> dropped;
    std::unique_lock lock(mutex);
    if (jobs.empty()) return;
    for (auto job = std::next(jobs.begin()); job != jobs.end();) {
      const auto each = job++;
      if (is_owned(*each)) dropped.splice(dropped.end(), jobs, each);
    }
    if (is_owned(jobs.front())) jobs.front().stop.request_stop();
    changed.wait(lock, [&] { return jobs.empty() || !is_owned(jobs.front()); });
  }
};

struct Queues {
  Queue tuning;
  Queue compiling;
};

}  // namespace

bool background_has_room() {
  Queue& queue = per_process<Queues>().tuning;
  const std::scoped_lock lock(queue.mutex);
  return queue.jobs.size() < most_jobs;
}

void run_in_background(const void* owner, std::function<void(std::stop_token)> job) {
  per_process<Queues>().tuning.add({.owner = owner, .run = std::move(job)});
}

void compile_ahead(const void* owner, std::function<void()> job) {
  per_process<Queues>().compiling.add(
      {.owner = owner, .run = [run = std::move(job)](const std::stop_token&) { run(); }});
}

void wait_for_compiles(const void* owner) {
  Queue& queue = per_process<Queues>().compiling;
  std::unique_lock lock(queue.mutex);
  queue.changed.wait(lock, [&] { return std::ranges::count(queue.jobs, owner, &Queue::Job::owner) == 0; });
}

void cancel_background(const void* owner) {
  per_process<Queues>().tuning.cancel(owner);
  per_process<Queues>().compiling.cancel(owner);
}

}  // namespace warptune
