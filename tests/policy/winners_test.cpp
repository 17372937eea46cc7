// Which configuration wins a key, and which serves a call.

#include "policy/script.hpp"

namespace {

using testing::Each;
using testing::HasSubstr;

class Winners : public support::DeviceTest {
 protected:
  static wt::Options bump_options(std::vector<wt::Value> delays = {1, 2, 3}) {
    return {.space = wt::Space{}.tune("DELAY", std::move(delays)),
            .key = {"pow2(n)", "fastest"},
            .grid = {"cdiv(n, 128)"}};
  }
  wt::Kernel make(const wt::Options& options = bump_options()) {
    return script.direct(wt::Kernel(support::fresh(support::bump), options));
  }
  [[nodiscard]] static wt::Buffer<float> zeroes() { return {device(), 1000}; }

  /// From now on, the further DELAY is from this, the longer a candidate takes.
  int fastest(int delay) {
    script.time_us = [delay](const wt::Config& config) {
      return 100 * (1 + std::abs(config["DELAY"].as<int>() - delay));
    };
    return delay;
  }

  support::Script script;
};

TEST_P(Winners, FindsTheFastestForEachKeyAndLaunchesOnce) {
  const wt::Kernel kernel = make();
  const wt::Buffer<float> x = zeroes();
  kernel(stream(), x, 1000, fastest(3));
  EXPECT_THAT(x.to_host(), Each(1));
  const wt::Result second = kernel.tune(stream(), x, 1000, fastest(2));
  EXPECT_THAT(x.to_host(), Each(1));
  EXPECT_EQ(second.config, (wt::Config{{"DELAY", 2}}));
  EXPECT_EQ(second.key, (wt::Config{{"pow2(n)", 1024}, {"fastest", 2}}));
  EXPECT_EQ(second.origin, wt::Origin::tuned);
  EXPECT_EQ(second.checked, wt::Check::consensus);
  EXPECT_EQ(second.measured, 3);
  EXPECT_GT(second.time_us, 0);

  const wt::Plan same_bucket = kernel.prepare(stream(), x, 600, fastest(3));
  EXPECT_EQ(same_bucket.config["DELAY"], 3);
  EXPECT_EQ(same_bucket.origin, wt::Origin::stored);
  EXPECT_EQ(kernel.table().entries().size(), 2);
}

TEST_P(Winners, ASearchIsToldAllThatOtherShapesMeasured) {
  std::vector<std::map<wt::Point, std::optional<double>>> sources;
  wt::Options options = bump_options();
  options.search.custom = [&](const wt::SearchProblem& problem) {
    sources = problem.sources;
    return wt::strategy("exhaustive")(problem);
  };
  const wt::Buffer<float> x = zeroes();
  make(options).tune(stream(), x, 10, fastest(1));
  EXPECT_TRUE(sources.empty());
  // The first is in the cache, and the second in memory.
  const wt::Kernel kernel = make(options);
  kernel.tune(stream(), x, 500, fastest(3));
  kernel.tune(stream(), x, 1000, fastest(2));
  using Times = std::map<wt::Point, std::optional<double>>;
  EXPECT_THAT(sources, testing::ElementsAre(Times{{{0}, 300}, {{1}, 200}, {{2}, 100}},
                                            Times{{{0}, 100}, {{1}, 200}, {{2}, 300}}));
}

TEST_P(Winners, AReproducibleKernelLaunchesOnlyWhatRoundsAlike) {
  const wt::Buffer<float> x = zeroes();
  wt::Options options = bump_options({1, 2, 3, 4});
  options.same_bits = "DELAY % 2 == 0";
  EXPECT_EQ(make(options).prepare(stream(), x, 1000, fastest(1)).config["DELAY"], 1);
  options.reproducible = true;
  const wt::Kernel kernel = make(options);
  EXPECT_EQ(kernel.prepare(stream(), x, 1000, fastest(1)).config["DELAY"], 2)
      << "from the same stored result";
  EXPECT_EQ(kernel.prepare(stream(), x, 1000, fastest(5)).config["DELAY"], 4);
  EXPECT_EQ(kernel.misses().calls, 0);
  const wt::Kernel served = wt::Kernel::load(kernel.bundle());
  EXPECT_EQ(served.prepare(stream(), x, 1000, 1).config["DELAY"] % 2, 0);
}

TEST_P(Winners, WithoutSameBitsAReproducibleKernelTakesTheFirstValid) {
  const wt::Buffer<float> x = zeroes();
  wt::Options options = bump_options();
  options.space.where("DELAY > 1 or n % 2 == 0");
  make(options).tune(stream(), x, 1000, fastest(3));
  options.reproducible = true;
  const wt::Kernel kernel = make(options);
  script.runs.clear();
  for (const int n : {999, 1000, 999, 10}) {
    kernel(stream(), x, n, 3);
    EXPECT_EQ(kernel.tune(stream(), x, n, 3).config["DELAY"], n % 2 == 0 ? 1 : 2);
  }
  EXPECT_EQ(script.runs.size(), 0);
  EXPECT_EQ(kernel.misses().calls, 0);
}

TEST_P(Winners, AnotherKernelObjectCompilesAndMeasuresNothing) {
  const wt::Buffer<float> x = zeroes();
  const wt::Result first = make().tune(stream(), x, 1000, fastest(2));
  const wt::Result second = make().tune(stream(), x, 1000, fastest(2));
  EXPECT_EQ(std::tie(first.compiled, first.measured), std::tuple(3, 3));
  EXPECT_EQ(std::tie(second.compiled, second.measured), std::tuple(0, 0));
  EXPECT_EQ(second.origin, wt::Origin::stored);
  EXPECT_EQ(second.config, first.config);
}

TEST_P(Winners, AnAddedConfigurationIsMeasuredBesideTheOldWinner) {
  const wt::Buffer<float> x = zeroes();
  EXPECT_EQ(make().tune(stream(), x, 1000, fastest(4)).config["DELAY"], 3);
  const wt::Result wider = make(bump_options({1, 2, 3, 4})).tune(stream(), x, 1000, fastest(4));
  EXPECT_EQ(std::tie(wider.compiled, wider.measured), std::tuple(1, 2));
  EXPECT_EQ(wider.config["DELAY"], 4);
  EXPECT_EQ(wider.candidates.size(), 4);
  EXPECT_EQ(make(bump_options({1, 2})).tune(stream(), x, 1000, fastest(4)).config["DELAY"], 2);
}

TEST_P(Winners, AWinnerWhoseSourceOrHeaderChangedIsReportedAndReplaced) {
  const wt::Buffer<float> x = zeroes();
  const auto tune = [&] {
    return script.direct(wt::Kernel(wt::read(folder() / "k.cu"), bump_options())).tune(stream(), x, 1000, 1);
  };
  fastest(1);
  write("shift.h", "");
  write("k.cu", "#include \"shift.h\"\n" + support::fresh(support::bump));
  EXPECT_EQ(tune().config["DELAY"], 1);
  fastest(2);
  write("shift.h", "#define blockDim dim3(128)\n");
  EXPECT_EQ(tune().config["DELAY"], 2);
  EXPECT_THAT(warnings(), HasSubstr("was timed with another source"));
  fastest(1);
  write("k.cu", support::fresh(support::bump));
  EXPECT_EQ(tune().config["DELAY"], 1);
  EXPECT_THAT(warnings(), HasSubstr("the source has changed"));
}

TEST_P(Winners, AWinnerThatNoLongerCompilesIsReportedAndReplaced) {
  const auto tune = [&] {
    return script.direct(wt::Kernel(wt::read(folder() / "k.cu"), bump_options()))
        .tune(stream(), zeroes(), 1000, fastest(1));
  };
  write("rule.h", "");
  write("k.cu", "#include \"rule.h\"\n" + support::fresh(support::bump));
  EXPECT_EQ(tune().config["DELAY"], 1);
  write("rule.h", "static_assert(DELAY != 1);\n");
  EXPECT_EQ(tune().config["DELAY"], 2);
  EXPECT_THAT(warnings(), HasSubstr("no longer compiles"));
  EXPECT_EQ(tune().origin, wt::Origin::stored);
}

TEST_P(Winners, ABucketsWinnerGivesWayWhenItBreaksAConstraint) {
  wt::Options options = bump_options({2, 3, 4});
  options.space.where("n % DELAY == 0");
  const wt::Kernel kernel = make(options);
  const wt::Buffer<float> x = zeroes();
  EXPECT_EQ(kernel.prepare(stream(), x, 600, fastest(4)).config["DELAY"], 4);
  EXPECT_EQ(kernel.prepare(stream(), x, 606, fastest(4)).config["DELAY"], 3);
  EXPECT_EQ(kernel.prepare(stream(), x, 602, fastest(4)).config["DELAY"], 2);
  EXPECT_ERROR(OptionError, kernel(stream(), x, 601, 4), "\"n % DELAY == 0\" for these arguments");
}

TEST_P(Winners, AMissCanTakeTheNearestWinnerOrFail) {
  wt::Options options = bump_options();
  options.key = {"n", "exact(fastest == 1)"};
  options.on_miss = wt::OnMiss::nearest;
  wt::Kernel kernel = make(options);
  const wt::Buffer<float> x = zeroes();
  kernel.tune(stream(), x, 10, fastest(2));
  kernel.tune(stream(), x, 1000, fastest(3));
  const wt::Plan near =
      kernel.prepare(stream(), x, 150, fastest(2));  // Nearer to 1000 as a ratio, though not as a difference.
  EXPECT_EQ(near.config["DELAY"], 3);
  EXPECT_EQ(near.origin, wt::Origin::nearest);
  EXPECT_EQ(kernel.prepare(stream(), x, 1000, fastest(1)).origin, wt::Origin::default_config);
  kernel.on_miss(wt::OnMiss::error);
  EXPECT_ERROR(TuningError, kernel(stream(), x, 150, 2), "n=150", "no winner");
  EXPECT_EQ(kernel.prepare(stream(), x, 10, fastest(2)).origin, wt::Origin::stored);
}

TEST_P(Winners, AConstraintThatTheWinnerBreaksIsSearchedAroundOnce) {
  int asked = 0;
  wt::Options options = bump_options({2, 3, 4});
  options.space.where([&](const wt::Config&) { return ++asked > 0; }).where("n % DELAY == 0");
  const wt::Kernel kernel = make(options);
  const wt::Buffer<float> x = zeroes();
  for (const int n : {600, 606, 602}) kernel(stream(), x, n, fastest(4));
  asked = 0;
  for (const int n : {606, 602, 606, 602}) kernel(stream(), zeroes(), n, 4);
  EXPECT_EQ(asked, 0);
  EXPECT_EQ(kernel.misses().calls, 6);
}

TEST_P(Winners, ThatWereTimedBesideOtherWorkServeThisKernelButNotTheNext) {
  script.rival = "another process";
  const wt::Kernel kernel = make();
  EXPECT_TRUE(kernel.tune(stream(), zeroes(), 1000, fastest(2)).contended);
  script.rival = nullptr;
  fastest(3);
  EXPECT_EQ(kernel.tune(stream(), zeroes(), 1000, 2).config["DELAY"], 2);
  EXPECT_EQ(make().tune(stream(), zeroes(), 1000, 2).config["DELAY"], 3);
}

TEST_P(Winners, OfMadeUpIndicesAreMarkedAndNeverReplaceOrServeARealCall) {
  wt::Options retuning = bump_options();
  retuning.retune = true;
  const auto made_up = [&](const wt::Options& options, int n) {
    fastest(1);
    return make(options).tune(stream(), zeroes(), n, 0, wt::made_up_indices());
  };
  const auto real = [&](int n) {
    fastest(3);
    return make().tune(stream(), zeroes(), n, 0);
  };
  EXPECT_TRUE(made_up(bump_options(), 100).made_up_indices);
  EXPECT_EQ(made_up(bump_options(), 100).origin, wt::Origin::stored);
  EXPECT_EQ(real(100).config["DELAY"], 3);

  const wt::Result replayed = made_up(bump_options({1, 2, 3, 4}), 100);
  EXPECT_EQ(std::tuple(replayed.config["DELAY"].as<int>(), replayed.made_up_indices, replayed.measured),
            std::tuple(3, false, 0));
  EXPECT_EQ(made_up(retuning, 100).config["DELAY"], 1);
  EXPECT_EQ(real(100).origin, wt::Origin::stored);
}

ON_EACH_DEVICE(Winners);

}  // namespace
