// What must not show in a candidate's time.

#include <thread>

#include "support/fixtures.hpp"
#include "trial/steady_samples.hpp"

namespace {

using namespace std::chrono_literals;
using testing::Each;
using testing::ElementsAre;

constexpr const char* work = R"(
  #ifdef WARPTUNE_CPU
  #define SPINS 100000
  #else
  #define SPINS 2000
  #endif
  __device__ float work(int rounds, float seed) {
    for (int spin = 0; spin < SPINS * rounds; ++spin) seed = seed * seed / 4 + 0.25f;
    return seed;
  }
  __global__ void slow(float* x) { if (threadIdx.x == 0) *x = work(ROUNDS, *x); }
  __global__ void watchful(int* inside, int* met) {
    if (threadIdx.x != 0) return;
    if (atomicAdd(inside, 1) != 0) *met = 1;
    if (work(10 * ROUNDS, *inside) < 0) *met = 2;
    atomicSub(inside, 1);
  })";

class Timing : public support::DeviceTest {
 protected:
  static wt::Kernel make(const std::string& name, const wt::Config& defines = {}) {
    return wt::Kernel(
        support::fresh(work),
        {.name = name, .defines = defines, .space = wt::Space{}.tune("ROUNDS", {3, 1, 2}), .grid = {1}});
  }
};

TEST_P(Timing, DelayOnTheHostDoesNotChangeTheWinner) {
  wt::Kernel kernel = make("slow");
  kernel.on_progress([](const wt::Progress&) { std::this_thread::sleep_for(20ms); });
  const auto grid = [](const wt::Config& config) {
    if (config["ROUNDS"] == 1) std::this_thread::sleep_for(20ms);
    return wt::Grid{1};
  };
  const wt::Buffer<float> x(device(), 1);
  const auto slow_reset = [&](wt::Stream) { std::this_thread::sleep_for(2ms); };
  const wt::Result result = kernel.tune(stream(), grid, wt::InPlace{x, slow_reset});
  EXPECT_EQ(result.config["ROUNDS"], 1);
  EXPECT_LT(result.time_us, 2000);
}

TEST_P(Timing, KernelsThatTuneAtOnceTakeTurns) {
  const wt::Buffer<int> inside(device(), 1);
  const wt::Buffer<int> met(device(), 1);
  const auto keep = [](wt::Stream) {};
  std::vector<std::jthread> threads;
  threads.reserve(3);
  for (int index = 0; index < 3; ++index) {
    threads.emplace_back([&, index] {
      const wt::OwnedStream own = device().create_stream();
      const wt::Kernel kernel = make("watchful", {{"INDEX", index}});
      EXPECT_EQ(kernel.tune(own, wt::InPlace{inside, keep}, wt::InPlace{met, keep}).measured, 3);
    });
  }
  threads.clear();
  EXPECT_THAT(met.to_host(), ElementsAre(0));
}

ON_EACH_DEVICE(Timing);

using GpuTiming = support::GpuTest;

TEST_F(GpuTiming, AHostThatIsSlowToLaunchAddsNothing) {
  const wt::Kernel kernel(work, {.name = "slow", .defines = {{"ROUNDS", 0}}, .grid = {1}});
  const wt::Buffer<float> x(device(), 1);
  wt::Timer timer(device());
  kernel(timer.stream(), x);
  const auto launch_late = [&](std::size_t) {
    std::this_thread::sleep_for(1ms);
    kernel(timer.stream(), x);
  };
  EXPECT_THAT(timer.time(4, [](std::size_t) {}, launch_late), Each(testing::Lt(100)));
}

TEST_F(GpuTiming, AResultMeasuredBesideAnotherStreamIsNotFinal) {
  const wt::Options options{
      .name = "slow", .space = wt::Space{}.tune("ROUNDS", {1, 2}), .key = {"turn"}, .grid = {1}};
  const wt::Kernel kernel(support::fresh(work), options);
  const wt::Kernel busy(work, {.name = "slow", .defines = {{"ROUNDS", 30000}}, .grid = {1}});
  const wt::Buffer<float> x(device(), 2);
  EXPECT_FALSE(kernel.tune(stream(), x.span(0, 1), wt::Hint{"turn", 0}).contended);
  const wt::OwnedStream other = device().create_stream();
  const wt::OwnedStream own = device().create_stream();
  busy(other, x.span(1, 1));
  EXPECT_TRUE(kernel.tune(own, x.span(0, 1), wt::Hint{"turn", 1}).contended);
  EXPECT_THAT(warnings(), testing::HasSubstr("another stream was using the GPU"));
  other.synchronize();
}

TEST(Throttling, DropsBatchesButNotForEver) {
  double serial = 0;
  const auto take = [&] { return std::vector<double>(2, ++serial); };
  EXPECT_THAT(wt::steady_samples(4, take, [&] { return serial == 2; }), ElementsAre(1, 1, 3, 3));
  EXPECT_THAT(wt::steady_samples(2, take, [] { return true; }), ElementsAre(6, 6));
}

}  // namespace
