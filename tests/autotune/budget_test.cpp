// Searching within a budget, resuming, and tuning in the background.

#include <future>
#include <thread>

#include "support/fixtures.hpp"

namespace {

using namespace std::chrono_literals;
using testing::Each;

constexpr const char* add =
    "__global__ void add(const int* x, int* y, int n) { if (threadIdx.x < n) y[threadIdx.x] += "
    "x[threadIdx.x]; }";

class Budget : public support::DeviceTest {
 protected:
  static wt::Options options(int values) {
    return {.space = wt::Space{}.tune("A", std::views::iota(0, values)), .key = {"n"}, .grid = {1}};
  }
  static wt::Kernel make(const wt::Options& given) { return wt::Kernel(support::fresh(add), given); }
  static wt::Buffer<int> ones() { return {device(), std::vector(128, 1)}; }

  static bool becomes_tuned(const wt::Kernel& kernel, std::size_t keys) {
    for (int wait = 0; wait < 6000 && kernel.table().entries().size() < keys; ++wait)
      std::this_thread::sleep_for(10ms);
    return kernel.table().entries().size() == keys;
  }
};

TEST_P(Budget, AHugeSpaceIsSearchedWithinItAndALargerOneGoesOn) {
  wt::Options huge = options(1000);
  huge.space.tune("B", std::views::iota(0, 1000))
      .tune("C", std::views::iota(0, 1000))
      .where("(A + B + C) % 7 == 0");
  huge.search.budget = 4;
  const wt::Result first = make(huge).tune(stream(), ones(), ones(), 128);
  EXPECT_EQ(first.measured, 4);
  for (const wt::Measurement& each : first.candidates)
    EXPECT_EQ(wt::Expression("(A + B + C) % 7").evaluate(each.config), 0);
  huge.search.budget = 6;
  const wt::Result second = make(huge).tune(stream(), ones(), ones(), 128);
  EXPECT_EQ(second.measured, 3);
  EXPECT_EQ(second.candidates.size(), 6);
}

TEST_P(Budget, SecondsEndTheSearchOnceOneCandidateHasWorked) {
  wt::Options timed = options(20);
  timed.search.seconds = 1e-6;
  EXPECT_EQ(make(timed).tune(stream(), ones(), ones(), 128).measured, 1);
}

TEST_P(Budget, AUsersStrategyIsGivenTheWinnersOfNearbyKeys) {
  class Only : public wt::Strategy {
   public:
    explicit Only(wt::Point point) : points_{std::move(point)} {}
    std::vector<wt::Point> propose(std::size_t /*count*/) override { return std::exchange(points_, {}); }
    void report(const wt::Point& /*point*/, std::optional<double> /*time_us*/) override {}

   private:
    std::vector<wt::Point> points_;
  };
  wt::Options custom = options(9);
  custom.search.custom = [](const wt::SearchProblem& problem) {
    return std::make_unique<Only>(wt::Point{problem.starts.empty() ? 5 : problem.starts[0][0] + 1});
  };
  const wt::Kernel kernel = make(custom);
  EXPECT_EQ(kernel.tune(stream(), ones(), ones(), 100).config["A"], 5);
  EXPECT_EQ(kernel.tune(stream(), ones(), ones(), 101).config["A"], 6);
}

TEST_P(Budget, InterruptedTuningResumes) {
  wt::Kernel interrupted = make(options(6));
  interrupted.on_progress([](const wt::Progress& progress) {
    if (progress.done == 4) throw wt::Error("interrupted");
  });
  EXPECT_ERROR(Error, interrupted.tune(stream(), ones(), ones(), 128), "interrupted");
  const wt::Result resumed = make(options(6)).tune(stream(), ones(), ones(), 128);
  EXPECT_EQ(resumed.measured, 3);
  EXPECT_EQ(resumed.candidates.size(), 6);
}

TEST_P(Budget, TheInterruptCheckStopsATuningAndAWaitForOne) {
  static thread_local bool is_interrupted = false;
  wt::set_interrupt_check([] {
    if (is_interrupted) throw wt::Error("interrupted");
  });
  wt::Kernel kernel = make(options(6));
  kernel.on_progress([&](const wt::Progress&) {
    std::thread([&] {
      is_interrupted = true;
      EXPECT_ERROR(Error, kernel.tune(stream(), ones(), ones(), 128), "interrupted");
    }).join();
    is_interrupted = true;
  });
  EXPECT_ERROR(Error, kernel.tune(stream(), ones(), ones(), 128), "interrupted");
  is_interrupted = false;
  wt::set_interrupt_check(nullptr);
  kernel.on_progress({});
  EXPECT_EQ(kernel.tune(stream(), ones(), ones(), 128).candidates.size(), 6);
}

TEST_P(Budget, BackgroundTuningLaunchesAtOnceAndSwitchesLater) {
  wt::Options later = options(3);
  later.on_miss = wt::OnMiss::background;
  wt::Kernel kernel = make(later);
  std::promise<void> release;
  kernel.on_progress([held = release.get_future().share()](const wt::Progress&) { held.wait(); });
  const wt::Buffer<int> y = ones();
  {
    // Neither the input nor the callback outlives these calls.
    const auto grid = [one = std::make_unique<int>(1)](const wt::Config&) { return wt::Grid{*one}; };
    const wt::Buffer<int> x = ones();
    kernel(stream(), grid, x, y, 128);
    kernel(stream(), grid, x, y, 128);
    EXPECT_EQ(kernel.prepare(stream(), grid, x, y, 128).origin, wt::Origin::default_config);
  }
  release.set_value();
  ASSERT_TRUE(becomes_tuned(kernel, 1)) << warnings();
  EXPECT_THAT(y.to_host(), Each(3));
  const wt::Plan plan = kernel.prepare(stream(), ones(), y, 128);
  EXPECT_EQ(plan.origin, wt::Origin::stored);
  EXPECT_EQ(plan.checked, wt::Check::consensus);
  EXPECT_EQ(kernel.prepare(stream(), ones(), y, 100).config, plan.config);
}

TEST_P(Budget, AStreamOfNewKeysQueuesFewJobsAndTheyEndWithTheKernel) {
  wt::Options later = options(3);
  later.key = {"tick"};
  later.on_miss = wt::OnMiss::background;
  auto kernel = std::make_optional(make(later));
  std::promise<void> release;
  kernel->on_progress([held = release.get_future().share()](const wt::Progress&) { held.wait(); });
  const wt::Buffer<int> x = ones();
  const wt::Buffer<int> y = ones();
  for (int tick = 0; tick < 500; ++tick) (*kernel)(stream(), x, y, 128, wt::Hint{"tick", tick});
  release.set_value();
  EXPECT_TRUE(becomes_tuned(*kernel, 4)) << warnings();
  (*kernel)(stream(), x, y, 128, wt::Hint{"tick", -1});
  kernel.reset();
  EXPECT_THAT(y.to_host(), Each(502));
  EXPECT_EQ(warnings(), "");
}

ON_EACH_DEVICE(Budget);

using Contention = support::GpuTest;

TEST_F(Contention, AResultMeasuredBesideAnotherProcessIsNotFinal) {
  write(
      "busy.cu",
      R"(__global__ void busy(int* x) { for (const long long t = clock64(); clock64() - t < 4000000000;) {} })");
  const std::filesystem::path spec =
      write("busy.toml", "source = 'busy.cu'\ngrid = 1\n[arguments]\nx = { size = 1, fill = 0 }");
  const auto tune = [] {
    return wt::Kernel(support::fresh(add),
                      {.space = wt::Space{}.tune("A", {1, 2}), .key = {"n"}, .grid = {1}});
  };
  const wt::Buffer<int> x(device(), 128);
  EXPECT_FALSE(tune().tune(stream(), x, x, 1).contended);
  auto neighbour = std::async(std::launch::async, [&] {
    return support::run_program({support::prefix() / "bin/warptune", "tune", spec, "--in-process"}, folder());
  });
  int n = 1;
  while (neighbour.wait_for(100ms) != std::future_status::ready &&
         !tune().tune(stream(), x, x, ++n).contended) {
  }
  EXPECT_EQ(neighbour.get().status, 0);
  EXPECT_THAT(warnings(), testing::HasSubstr("another process was using the GPU"));
  const wt::Result again = tune().tune(stream(), x, x, n);
  EXPECT_EQ(again.origin, wt::Origin::tuned);
  EXPECT_FALSE(again.contended);
}

}  // namespace
