#include <thread>

#include "support/fixtures.hpp"

namespace {

using testing::Each;
using testing::ElementsAre;

class Tuning : public support::DeviceTest {
 protected:
  static wt::Options bump_options() {
    return {.space = wt::Space{}.tune("DELAY", {1, 2, 3}),
            .key = {"pow2(n)", "fastest"},
            .grid = {"cdiv(n, 128)"}};
  }
  static wt::Kernel make(const wt::Options& options = bump_options()) {
    return wt::Kernel(support::fresh(support::bump), options);
  }

  [[nodiscard]] static wt::Buffer<float> zeroes() { return {device(), 1000}; }
};

TEST_P(Tuning, SixteenThreadsTuneANewKeyOnce) {
  wt::Kernel kernel = make();
  std::atomic<int> tried = 0;
  kernel.on_progress([&](const wt::Progress&) { ++tried; });
  std::vector<wt::Buffer<float>> buffers;
  while (buffers.size() < 16) buffers.push_back(zeroes());
  std::vector<std::jthread> threads;
  threads.reserve(buffers.size());
  for (const auto& x : buffers) threads.emplace_back([&] { kernel(stream(), x, 1000, 2); });
  threads.clear();
  EXPECT_EQ(tried, 3);
  for (const auto& x : buffers) EXPECT_THAT(x.to_host(), Each(1));
}

TEST_P(Tuning, AKnownKeyLaunchesWhileAnotherIsBeingTuned) {
  wt::Kernel kernel = make();
  const wt::Buffer<float> known = zeroes();
  const wt::Buffer<float> other = zeroes();
  kernel(stream(), known, 1000, 1);
  // The tuning thread waits here, with all that it holds, until the other thread's launch has returned.
  kernel.on_progress(
      [&](const wt::Progress&) { std::jthread([&] { kernel(stream(), known, 1000, 1); }).join(); });
  kernel(stream(), other, 1000, 2);
  EXPECT_THAT(known.to_host(), Each(4));
}

TEST_P(Tuning, ACallWithNoWorkTunesAndStoresNothing) {
  const wt::Kernel kernel = make();
  EXPECT_EQ(kernel.tune(stream(), zeroes(), 0, 2).origin, wt::Origin::default_config);
  EXPECT_TRUE(kernel.table().entries().empty());
}

TEST_P(Tuning, LaunchForcesAConfiguration) {
  wt::Options options = bump_options();
  options.space.where("DELAY < 9");
  const wt::Kernel kernel = make(options);
  const wt::Buffer<float> x = zeroes();
  kernel.launch({{"DELAY", 7}}, stream(), x, 1000, 7);
  EXPECT_ERROR(OptionError, kernel.launch({{"DELAY", 9}}, stream(), x, 1000, 7), "DELAY=9", "\"DELAY < 9\"");
  EXPECT_ERROR(OptionError, kernel.launch({{"DELY", 1}}, stream(), x, 1000, 7), "did you mean 'DELAY'");
  EXPECT_ERROR(OptionError, kernel.launch({}, stream(), x, 1000, 7), "no value for DELAY");
  EXPECT_THAT(x.to_host(), Each(1));
  EXPECT_TRUE(kernel.table().entries().empty());
}

struct Tile {
  BOOST_HANA_DEFINE_STRUCT(Tile, (int, WIDTH), (int, num_warps));
};

TEST_P(Tuning, TypedConfigurationsServeSpacesSourcesAndGrids) {
  const std::string tag = support::fresh("");
  const auto generate = [tag](const Tile& tile) {
    return "template <int W> __global__ void fill(int* x) { for (int i = threadIdx.x; i < W; i += " +
           std::to_string(32 * tile.num_warps) + ") x[blockIdx.x * W + i] = NUM_WARPS * 32 / blockDim.x; }" +
           tag;
  };
  const wt::Kernel kernel(generate, {.name = "fill<WIDTH>",
                                     .space = wt::Space{Tile{64, 1}, Tile{128, 2}, Tile{256, 16}}.where(
                                         [](const Tile& tile) { return tile.num_warps < 8; })});
  const wt::Buffer<int> x(device(), 1024);
  kernel(stream(), [](const Tile& tile) { return wt::Grid{1024 / tile.WIDTH}; }, x);
  EXPECT_THAT(x.to_host(), Each(1));
  EXPECT_EQ(kernel.table().entries().at(0).candidates.size(), 2);
}

TEST_P(Tuning, KeysReadStructFieldsAndHintsAndSpecialisedValuesBecomeDefines) {
  struct Params {
    int n;
    int mode;
  };
  const wt::Kernel kernel(
      support::fresh(
          "struct P { int n; int mode; }; __global__ void k(int* out, P p) { *out = 10 * MODE + A / A; }"),
      {.space = wt::Space{}.tune("A", {1, 2}),
       .key = {"p.n", "pow2(longest)"},
       .grid = {1},
       .specialize = {{"MODE", "p.mode"}}});
  const wt::Buffer<int> out(device(), 1);
  for (const int mode : {3, 4, 3}) {
    kernel(stream(), out, wt::Hint{"longest", 100}, Params{.n = 5, .mode = mode});
    EXPECT_THAT(out.to_host(), ElementsAre((10 * mode) + 1));
  }
  EXPECT_EQ(kernel.table().entries().at(1).key,
            (wt::Config{{"p.n", 5}, {"pow2(longest)", 128}, {"MODE", 4}}));
  EXPECT_ERROR(ExpressionError, kernel(stream(), out, Params{}), "no value for 'longest'", "wt::Hint");
}

TEST_P(Tuning, BadInputNamesTheCauseAndChangesNothing) {
  const wt::Buffer<float> x = zeroes();
  const auto call = [&](const std::function<void(wt::Options&)>& change) {
    wt::Options options = bump_options();
    change(options);
    make(options)(stream(), x, 1000, 1);
  };
  EXPECT_ERROR(ExpressionError, call([](auto& o) { o.key = {"fastets"}; }), "bump: unknown name 'fastets'",
               "did you mean 'fastest'");
  EXPECT_ERROR(ExpressionError, call([](auto& o) { o.grid = {"n / 128"}; }), "7.8125 is not an integer",
               "cdiv");
  EXPECT_ERROR(ExpressionError, call([](auto& o) { o.space.where("DELAI > 1"); }), "did you mean 'DELAY'");
  EXPECT_ERROR(OptionError,
               call([](auto& o) { o.space.where("DELAY > 1").where("DELAY < 2").where("DELAY > 0"); }),
               "constraint \"DELAY < 2\"");
  EXPECT_ERROR(OptionError, call([](auto& o) { o.space.where([](const wt::Config&) { return false; }); }),
               "number 1 (a function)");
  EXPECT_ERROR(OptionError, call([](auto& o) { o.defines = {{"DELAY", 1}}; }),
               "DELAY is both tuned and defined");
  EXPECT_ERROR(OptionError, call([](auto& o) { o.space.tune("DELAY", {5}); }), "tunes DELAY twice");
  EXPECT_ERROR(OptionError, call([](auto& o) { o.extents = {{"y", "n"}}; }), "'y'",
               "not a pointer parameter");
  EXPECT_ERROR(ArgumentError, call([](auto& o) { o.extents = {{"x", "n + 1"}}; }),
               "(float *x) needs 4004 bytes", "has 4000");
  EXPECT_ERROR(CompileError, call([](auto& o) { o.name = "bmp"; }), "did you mean 'bump'");
  EXPECT_ERROR(CompileError, call([](auto& o) { o.defines = {{"blockIdx", "+"}}; }), "none of its 3",
               "source.cu:3");
  EXPECT_ERROR(ArgumentError, make()(stream(), x, 3'000'000'000, 1),
               "bump: argument 2 (int n) cannot hold 3000000000; declare it as int64_t");
  EXPECT_ERROR(ArgumentError, make()(stream(), x, x, 1), "(int n) takes a number");
  EXPECT_THAT(x.to_host(), Each(0));
}

ON_EACH_DEVICE(Tuning);

}  // namespace
