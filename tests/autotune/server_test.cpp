// Tuning inside a program that has other things to do: little memory, other threads, forks and resets.

#include <sys/wait.h>
#include <unistd.h>

#include <future>
#include <thread>

#include "support/fixtures.hpp"

namespace {

using namespace std::chrono_literals;
using testing::Each;
using testing::HasSubstr;

/// A program's allocator with room for so many allocations.
class Pool {
 public:
  explicit Pool(wt::Device device) : device_(device) {
    wt::set_allocator(device, {.allocate = [this](wt::Stream, std::size_t bytes) { return allocate(bytes); },
                               .release =
                                   [this](void* memory) {
                                     const std::scoped_lock lock(mutex_);
                                     EXPECT_EQ(lent_.erase(memory), 1);
                                   }});
  }
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool() { wt::set_allocator(device_, {}); }

  std::atomic<int> room = INT_MAX;
  std::atomic<int> refusals = 0;
  [[nodiscard]] std::size_t lent() const {
    const std::scoped_lock lock(mutex_);
    return lent_.size();
  }

 private:
  void* allocate(std::size_t bytes) {
    if (room-- <= 0) {
      ++refusals;
      return nullptr;
    }
    wt::Buffer<std::byte> memory(device_, bytes);
    const std::scoped_lock lock(mutex_);
    void* address = memory.data();
    lent_.emplace(address, std::move(memory));
    return address;
  }

  wt::Device device_;
  mutable std::mutex mutex_;
  std::map<void*, wt::Buffer<std::byte>> lent_;
};

class Server : public support::DeviceTest {
 protected:
  static wt::Kernel make(wt::Options options = {}) {
    options.name = "add";
    options.space.tune("A", {0, 1, 2});
    options.key = {"tag"};
    options.grid = {1};
    return wt::Kernel(support::fresh(R"(
      __global__ void add(const int* x, int* y, int tag) { y[threadIdx.x] += x[threadIdx.x]; }
      __global__ void plain(const int* x, int* y) { y[threadIdx.x] += x[threadIdx.x]; })"),
                      options);
  }
  static wt::Buffer<int> filled(int value) { return {device(), std::vector(128, value)}; }

  /// Calls it until it has a winner for the key, and returns how often.
  static int call_until_tuned(const wt::Kernel& kernel, const std::function<void()>& call) {
    int calls = 0;
    for (; calls < 6000 && kernel.table().entries().empty(); ++calls) {
      call();
      std::this_thread::sleep_for(10ms);
    }
    EXPECT_EQ(kernel.table().entries().size(), 1);
    return calls;
  }
};

TEST_P(Server, WhicheverAllocationFailsTheCallRunsAndNoCandidateIsBlamed) {
  Pool pool(device());
  int tag = 0;
  for (const wt::Reference& reference : {wt::Reference(), wt::Reference("plain")}) {
    const wt::Kernel kernel = make({.reference = reference});
    for (int room = 0, refusals = -1; refusals != pool.refusals; ++room, ++tag) {
      SCOPED_TRACE(room);
      refusals = pool.refusals;
      pool.room = room;
      const wt::Buffer<int> y = filled(1);
      kernel(stream(), filled(2), y, tag);
      pool.room = INT_MAX;
      kernel(stream(), filled(2), y, tag);
      EXPECT_THAT(y.to_host(), Each(5));
      const wt::Result tuned = kernel.tune(stream(), filled(2), y, tag);
      EXPECT_EQ(std::tuple(tuned.origin, tuned.candidates.size(), tuned.rejected.size()),
                std::tuple(wt::Origin::stored, 3, 0));
      EXPECT_EQ(pool.lent(), 0);
    }
  }
  EXPECT_GE(tag, 6);
  EXPECT_THAT(warnings(), HasSubstr("left to a later call"));
  EXPECT_EQ(std::ranges::count(warnings(), '\n'), 1) << warnings();
}

TEST_P(Server, ShortOfMemoryTheNearestWinnerRunsAndFewCallsTryAgain) {
  Pool pool(device());
  const wt::Kernel kernel = make();
  const wt::Config winner = kernel.tune(stream(), filled(1), filled(1), 1).config;
  pool.room = 0;
  const wt::Plan plan = kernel.prepare(stream(), filled(1), filled(1), 2);
  EXPECT_EQ(std::pair(plan.origin, plan.config), std::pair(wt::Origin::nearest, winner));
  const wt::Buffer<int> x = filled(1);
  const wt::Buffer<int> y = filled(0);
  for (int call = 0; call < 1000; ++call) kernel(stream(), x, y, 2);
  EXPECT_THAT(y.to_host(), Each(1000));
  EXPECT_LT(pool.refusals, 100);
  EXPECT_ERROR(TuningError, kernel.tune(stream(), x, y, 2), "cannot be tuned now", "allocator");
}

TEST_P(Server, BackgroundTuningWaitsForMemoryToo) {
  Pool pool(device());
  {
    const wt::Kernel kernel = make({.on_miss = wt::OnMiss::background});
    const wt::Buffer<int> y = filled(0);
    pool.room = 0;
    kernel(stream(), filled(1), y, 0);
    pool.room = INT_MAX;
    const int calls = call_until_tuned(kernel, [&] { kernel(stream(), filled(1), y, 0); });
    EXPECT_THAT(y.to_host(), Each(1 + calls));
  }
  for (int wait = 0; wait < 6000 && pool.lent() != 0; ++wait) std::this_thread::sleep_for(10ms);
  EXPECT_EQ(pool.lent(), 0);
}

TEST_P(Server, ATableBeatsABackgroundTuningThatIsUnderWay) {
  const wt::Kernel other = make({.retune = true});
  other.tune(stream(), filled(1), filled(1), 0);
  wt::TableEntry entry = other.table().entries().at(0);
  entry.time_us = 123456;

  wt::Kernel kernel = make({.on_miss = wt::OnMiss::background, .retune = true});
  std::once_flag once;
  std::promise<void> started;
  std::promise<void> release;
  kernel.on_progress([&, held = release.get_future().share()](const wt::Progress&) {
    std::call_once(once, [&] { started.set_value(); });
    held.wait();
  });
  kernel(stream(), filled(1), filled(1), 0);
  started.get_future().wait();
  kernel.use(wt::Table({entry}));
  release.set_value();
  // This waits for the background's turn to end.
  kernel.tune(stream(), filled(1), filled(1), 1);
  EXPECT_EQ(kernel.tune(stream(), filled(1), filled(1), 0).time_us, 123456);
  EXPECT_EQ(kernel.table().entries().at(0).time_us, 123456);
}

TEST_P(Server, TwoThreadsWhoseResetsTuneEachOthersKernelBothFinish) {
  const std::array kernels{make({.defines = {{"SIDE", 0}}}), make({.defines = {{"SIDE", 1}}})};
  const auto work = [&](int side) {
    const wt::Buffer<int> y = filled(0);
    const wt::Buffer<int> minus_one = filled(-1);
    const auto reset = [&](wt::Stream on) { kernels[1 - side](on, minus_one, y, 10 + side); };
    kernels[side](stream(), filled(1), wt::InPlace{y, reset}, 0);
    return y.to_host();
  };
  auto other = std::async(std::launch::async, work, 1);
  EXPECT_THAT(work(0), Each(1));
  EXPECT_THAT(other.get(), Each(1));
}

TEST_P(Server, AResetFollowsAlsoALaunchThatIsTimedAgain) {
  const wt::Buffer<int> y = filled(0);
  const wt::Buffer<int> minus_one = filled(-1);
  const wt::Kernel undo = make({.on_miss = wt::OnMiss::nearest});
  // Freeing memory waits for the device, and holds up every launch meanwhile.
  const std::jthread meddler([](const std::stop_token& stop) {
    for (int round = 0; round < 200 && !stop.stop_requested(); ++round) static_cast<void>(filled(0));
  });
  make()(stream(), filled(1), wt::InPlace{y, [&](wt::Stream on) { undo(on, minus_one, y, -1); }}, 0);
  EXPECT_THAT(y.to_host(), Each(1));
}

TEST_P(Server, AResetMayCallTheKernelThatIsBeingTuned) {
  const wt::Kernel kernel = make();
  const wt::Buffer<int> minus_one = filled(-1);
  for (const int tag : {0, 5}) {
    const wt::Buffer<int> y = filled(0);
    kernel(stream(), filled(1), wt::InPlace{y, [&](wt::Stream on) { kernel(on, minus_one, y, 0); }}, tag);
    EXPECT_THAT(y.to_host(), Each(1));
  }
  EXPECT_EQ(kernel.table().entries().size(), 2);
}

TEST_P(Server, BackgroundTuningLeavesWhatIsInPlaceAlone) {
  const wt::Kernel kernel = make({.on_miss = wt::OnMiss::background});
  const wt::Buffer<int> y = filled(0);
  const int calls = call_until_tuned(kernel, [&] { kernel(stream(), filled(1), wt::InPlace{y}, 0); });
  EXPECT_THAT(y.to_host(), Each(calls));
}

TEST_P(Server, AChildThatIsForkedDuringBackgroundTuningTunesToo) {
#ifdef __SANITIZE_THREAD__
  GTEST_SKIP() << "ThreadSanitizer lets no child of a threaded process start a thread";
#endif
  if (!device().is_cpu()) GTEST_SKIP() << "CUDA does not survive a fork";
  wt::Kernel kernel = make({.on_miss = wt::OnMiss::background});
  std::promise<void> started;
  std::promise<void> release;
  kernel.on_progress(
      [&started, parent = getpid(), held = release.get_future().share()](const wt::Progress& progress) {
        if (getpid() != parent || progress.done != 1) return;
        started.set_value();
        held.wait();
      });
  kernel(stream(), filled(1), filled(1), 0);
  started.get_future().wait();
  const pid_t child = fork();
  if (child == 0) {
    alarm(120);
    const bool tunes = kernel.tune(stream(), filled(1), filled(1), 1).measured == 3;
    // The parent's job is not here to finish the first key.
    while (kernel.prepare(stream(), filled(1), filled(1), 0).origin != wt::Origin::stored)
      std::this_thread::sleep_for(10ms);
    _exit(tunes ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  release.set_value();
  EXPECT_EQ(status, 0);
}

ON_EACH_DEVICE(Server);

}  // namespace
