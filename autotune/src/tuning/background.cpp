#include "tuning/background.hpp"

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
};

}  // namespace

bool background_has_room() {
  Queue& queue = per_process<Queue>();
  const std::scoped_lock lock(queue.mutex);
  return queue.jobs.size() < most_jobs;
}

void run_in_background(const void* owner, std::function<void(std::stop_token)> job) {
  Queue& queue = per_process<Queue>();
  const std::scoped_lock lock(queue.mutex);
  if (!std::exchange(queue.has_thread, true)) {
    std::thread([&queue] { queue.serve(); }).detach();
    // Registered after the driver's own handler, so it runs while the driver still works.
    static_cast<void>(std::atexit([] { cancel_background(nullptr); }));
  }
  queue.jobs.push_back({.owner = owner, .run = std::move(job)});
  queue.changed.notify_all();
}

void cancel_background(const void* owner) {
  Queue& queue = per_process<Queue>();
  const auto is_owned = [owner](const Queue::Job& job) { return owner == nullptr || job.owner == owner; };
  std::list<Queue::Job> dropped;
  std::unique_lock lock(queue.mutex);
  if (queue.jobs.empty()) return;
  for (auto job = std::next(queue.jobs.begin()); job != queue.jobs.end();) {
    const auto each = job++;
    if (is_owned(*each)) dropped.splice(dropped.end(), queue.jobs, each);
  }
  if (is_owned(queue.jobs.front())) queue.jobs.front().stop.request_stop();
  queue.changed.wait(lock, [&] { return queue.jobs.empty() || !is_owned(queue.jobs.front()); });
}

}  // namespace warptune
