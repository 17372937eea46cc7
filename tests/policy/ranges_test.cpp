// Tuning a range of shapes, with times that a script gives.

#include <cmath>

#include "policy/script.hpp"

namespace {

using testing::HasSubstr;

class Ranges : public support::DeviceTest {
 protected:
  static constexpr const char* fill = R"(
    __global__ void fill(int* x, int n, int m) {
      const int i = blockIdx.x * blockDim.x + threadIdx.x;
      if (i < n) x[i] = 1 + i;
    })";

  /// TILE does nothing, but for what the script makes of it.
  static wt::Options options_with(std::vector<wt::Value> tiles) {
    return {.space = wt::Space{}.tune("TILE", std::move(tiles)),
            .key = {"pow2(n)", "m"},
            .grid = {"cdiv(n, 128)"},
            .extents = {{"x", "n"}},
            .clear_l2 = false};
  }
  wt::Kernel make(const wt::Options& options) { return script.direct(wt::Kernel(source, options)); }

  /// From now on, a candidate takes `time_us(TILE, n, m)`.
  void time_by(std::function<double(int, int, int)> time_us) {
    script.time_us = [this, time_us = std::move(time_us)](const wt::Config& config) {
      return time_us(config["TILE"].as<int>(), shape["n"].as<int>(), shape["m"].as<int>());
    };
  }

  wt::RangeOptions over(std::vector<wt::Range> ranges) {
    return {.ranges = std::move(ranges),
            .shape = {{"m", 7}},
            .arguments = {{"x", {.value = 0}}},
            .on_probe = [this](const wt::Config& next) { probed.push_back(shape = next); }};
  }

  wt::Plan plan_for(const wt::Kernel& kernel, int n, int m = 7) { return kernel.prepare(stream(), x, n, m); }
  int tile_for(const wt::Kernel& kernel, int n, int m = 7) {
    return plan_for(kernel, n, m).config["TILE"].as<int>();
  }

  /// Tiles share four multiprocessors. A wider one does its work faster, but wastes more of the last round.
  static double in_rounds(int tile, int n, int /*m*/) {
    return 5 + (wt::cdiv(wt::cdiv(n, tile), 4) * (tile + 24.0));
  }
  static wt::Options tiled() {
    wt::Options options = options_with({64, 96, 128, 160, 192, 256});
    options.rounds = "cdiv(cdiv(n, TILE), 4)";
    return options;
  }
  static double speed_of(int tile, int n) {
    double best = 1e9;
    for (const int each : {64, 96, 128, 160, 192, 256}) best = std::min(best, in_rounds(each, n, 0));
    return best / in_rounds(tile, n, 0);
  }

  std::string source = support::fresh(fill);
  support::Script script;
  wt::Config shape;
  std::vector<wt::Config> probed;
  wt::Buffer<int> x{wt::Device::cuda_count() > 0 ? device() : wt::Device::cpu(), 20000};
};

TEST_P(Ranges, EveryShapeGetsItsBestWhereTheRoundsJump) {
  time_by(in_rounds);
  const wt::Kernel kernel = make(tiled());
  const wt::RangeResult result = kernel.tune_range(device(), over({{"n", 1, 8192}}));
  EXPECT_LE(result.probes, 96);
  EXPECT_EQ(result.compiled, 6);
  script.runs.clear();
  for (int n = 1; n <= 8192; ++n) {
    const wt::Plan plan = plan_for(kernel, n);
    ASSERT_EQ(plan.origin, wt::Origin::stored) << n;
    ASSERT_GE(speed_of(plan.config["TILE"].as<int>(), n), 0.97) << n;
    ASSERT_EQ(plan.checked, wt::Check::consensus) << n;
  }
  EXPECT_EQ(script.runs.size(), 0);
  EXPECT_EQ(kernel.table().to_json(), result.table.to_json());
}

TEST_P(Ranges, AStepThatNoGridShowsIsFoundByBisection) {
  time_by([](int tile, int n, int) { return (tile == 1) == (n <= 700) ? 100 : 200; });
  const wt::RangeResult result = make(options_with({1, 2})).tune_range(device(), over({{"n", 1, 5000}}));
  ASSERT_EQ(result.table.entries().size(), 2);
  EXPECT_EQ(result.table.entries()[0].key, (wt::Config{{"m", 7}, {"n", "1..700"}}));
  EXPECT_EQ(result.table.entries()[1].key, (wt::Config{{"m", 7}, {"n", "701..5000"}}));
  EXPECT_EQ(result.table.entries()[1].config["TILE"], 2);
}

TEST_P(Ranges, LaunchesFollowANumberThatNothingElseReads) {
  source = support::fresh("__global__ void tell(int* x, int n, int m) { x[0] = TILE; }");
  time_by([](int tile, int n, int) { return (tile == 1) == (n <= 64) ? 100 : 200; });
  const wt::Kernel kernel = make({.space = wt::Space{}.tune("TILE", {1, 2}), .grid = {1}, .check = false});
  wt::RangeOptions range = over({{"n", 1, 256}});
  range.arguments["x"].size = {1};
  kernel.tune_range(device(), range);
  for (const int n : {10, 200, 10, 64, 65, 200}) {
    kernel(stream(), x, n, 7);
    EXPECT_EQ(x.to_host()[0], n <= 64 ? 1 : 2) << n;
  }
  EXPECT_EQ(kernel.misses().calls, 0);
}

TEST_P(Ranges, ACandidateThatIsWrongAtRaggedSizesWinsNowhere) {
  source = support::fresh(R"(
    __global__ void fill(int* x, int n, int m) {
      const int i = blockIdx.x * blockDim.x + threadIdx.x;
      if (i < (TILE == 1 && n > 300 ? n / 2 * 2 : n)) x[i] = 1 + i;
    })");
  time_by([](int tile, int, int) { return 100 * tile; });
  const wt::RangeResult result =
      make(options_with({1, 2, 3, 4, 5})).tune_range(device(), over({{"n", 1, 1024}}));
  ASSERT_EQ(result.table.entries().size(), 1);
  const wt::TableEntry& all = result.table.entries()[0];
  EXPECT_EQ(all.config["TILE"], 2);
  ASSERT_EQ(all.rejected.size(), 1);
  EXPECT_THAT(all.rejected[0].detail, HasSubstr("at n="));
}

TEST_P(Ranges, ConstraintsAndAlignmentsGetStretchesOfTheirOwn) {
  wt::Options options = options_with({1, 2, 3});
  options.space.where("TILE != 2 or n % 8 == 0").where("TILE != 3 or 90 <= n < 333");
  time_by([](int tile, int, int) { return 400 - (100 * tile); });
  const wt::Kernel kernel = make(options);
  kernel.tune_range(device(), over({{"n", 1, 1000}}));
  const wt::Kernel served = wt::Kernel::load(kernel.bundle());
  for (int n = 1; n <= 1000; ++n) {
    ASSERT_EQ(tile_for(served, n), n >= 90 && n < 333 ? 3 : n % 8 == 0 ? 2 : 1) << n;
    ASSERT_EQ(plan_for(served, n).origin, wt::Origin::stored) << n;
  }
}

TEST_P(Ranges, SpecialisedValuesAndImplementationsAreTunedApart) {
  wt::Options options = options_with({1, 2});
  options.specialize = {{"EVEN", "n % 2 == 0"}};
  options.implementations = {{.name = "small", .when = "n <= 100"}, {.name = "large"}};
  script.time_us = [](const wt::Config& config) { return config["TILE"] == config["EVEN"] + 1 ? 100 : 200; };
  const wt::Kernel kernel = make(options);
  EXPECT_EQ(kernel.tune_range(device(), over({{"n", 1, 400}})).table.entries().size(), 4);
  for (int n = 1; n <= 400; ++n) {
    const wt::Plan plan = plan_for(kernel, n);
    ASSERT_EQ(plan.origin, wt::Origin::stored) << n;
    ASSERT_EQ(plan.implementation, n <= 100 ? "small" : "large") << n;
    ASSERT_EQ(plan.config["TILE"], n % 2 == 0 ? 2 : 1) << n;
  }
}

TEST_P(Ranges, TwoAxesMakeAMap) {
  time_by([](int tile, int n, int m) { return tile == 1 ? 10.0 * n : 10.0 * m; });
  const wt::Kernel kernel = make(options_with({1, 2}));
  kernel.tune_range(device(), over({{"n", 1, 256}, {"m", 1, 256}}));
  for (int n = 1; n <= 256; n += 5) {
    for (int m = 1; m <= 256; m += 5) {
      ASSERT_EQ(plan_for(kernel, n, m).origin, wt::Origin::stored);
      if (2 * std::min(n, m) < std::max(n, m)) {
        ASSERT_EQ(tile_for(kernel, n, m), n < m ? 1 : 2) << n << " " << m;
      }
    }
  }
}

TEST_P(Ranges, OtherShapesBorrowFromTheNearestStretch) {
  time_by([](int tile, int n, int) { return (tile == 1) == (n <= 64) ? 100 : 200; });
  wt::Options options = options_with({1, 2});
  options.key = {"pow2(n * m)"};
  const wt::Kernel kernel = make(options);
  kernel.tune_range(device(), over({{"n", 1, 256}}));
  const wt::Kernel served = wt::Kernel::load(kernel.bundle());
  for (const auto& [n, m, tile] : {std::tuple(300, 7, 2), {200, 8, 2}, {20, 8, 1}}) {
    EXPECT_EQ(plan_for(served, n, m).origin, wt::Origin::nearest);
    EXPECT_EQ(tile_for(served, n, m), tile);
  }
}

TEST_P(Ranges, ANumberThatFollowedTheRangeMustFollowItInACall) {
  wt::Options options = options_with({1, 2});
  options.key = {"pow2(n)", "pow2(m)"};
  const wt::Kernel kernel = make(options);
  wt::RangeOptions range = over({{"n", 1, 256}});
  range.shape = {};
  range.arguments["m"].value = "2 * n + 1";
  EXPECT_EQ(kernel.tune_range(device(), range).table.entries().at(0).key,
            (wt::Config{{"m - 2 * n", 1}, {"n", "1..256"}}));
  const wt::Kernel served = wt::Kernel::load(kernel.bundle());
  EXPECT_EQ(plan_for(served, 50, 101).origin, wt::Origin::stored);
  EXPECT_EQ(plan_for(served, 50, 8000).origin, wt::Origin::nearest);
}

TEST_P(Ranges, ResumeFromTheCacheOrATableAndServeAnotherKernel) {
  time_by(in_rounds);
  wt::RangeOptions range = over({{"n", 1, 4096}});
  range.on_probe = [&, note = range.on_probe](const wt::Config& next) {
    if (probed.size() == 12) throw std::runtime_error("interrupted");
    note(next);
  };
  EXPECT_THROW(make(tiled()).tune_range(device(), range), std::runtime_error);
  const wt::RangeResult rest = make(tiled()).tune_range(device(), over({{"n", 1, 4096}}));
  EXPECT_EQ(rest.probes, probed.size() - 12);
  for (const wt::Config& each : probed) EXPECT_EQ(std::ranges::count(probed, each), 1) << each;

  const wt::RangeResult again = make(tiled()).tune_range(device(), over({{"n", 1, 4096}}));
  EXPECT_EQ(again.probes, 0);
  EXPECT_EQ(again.table.to_json(), rest.table.to_json());
  script.runs.clear();
  EXPECT_EQ(plan_for(make(tiled()), 777).origin, wt::Origin::stored);

  source += "// Another text has nothing in the cache.";
  wt::Kernel other = make(tiled());
  other.use(wt::Table::from_json(rest.table.to_json()));
  EXPECT_EQ(other.tune_range(device(), over({{"n", 1, 4096}})).probes, 0);
  EXPECT_EQ(script.runs.size(), 0);
}

TEST_P(Ranges, AWiderRangeGetsProbesOfItsOwn) {
  time_by([](int tile, int n, int) { return 100 + (5 * std::sin(tile * n)); });
  wt::RangeOptions range = over({{"n", 1, 128}});
  range.probes = 10;
  EXPECT_EQ(make(tiled()).tune_range(device(), range).probes, 10);
  probed.clear();
  range.ranges.front().last = 8192;
  make(tiled()).tune_range(device(), range);
  EXPECT_GE(std::ranges::count_if(probed, [](const wt::Config& each) { return each["n"] > 128; }), 3);
  EXPECT_EQ(make(tiled()).tune_range(device(), range).probes, 0);
}

TEST_P(Ranges, AreMeasuredAnewOnceTheCodeHasChanged) {
  time_by([](int tile, int, int) { return 100 * tile; });
  const wt::Table table = make(options_with({1, 2})).tune_range(device(), over({{"n", 1, 64}})).table;
  source.replace(source.find("1 + i"), 5, "2 + i");
  wt::Kernel changed = make(options_with({1, 2}));
  changed.use(table);
  EXPECT_EQ(plan_for(changed, 20).origin, wt::Origin::tuned);
  EXPECT_THAT(warnings(), HasSubstr("another source"));
  EXPECT_GT(changed.tune_range(device(), over({{"n", 1, 64}})).probes, 0);
}

TEST_P(Ranges, ATablesWinnerGoesBeforeTheCachesRange) {
  time_by([](int tile, int, int) { return 100 * tile; });
  shape = {{"n", 20}, {"m", 7}};
  const wt::Kernel first = make(options_with({1, 2}));
  first.tune(stream(), x, 20, 7);
  time_by([](int tile, int, int) { return 100 / tile; });
  make(options_with({1, 2})).tune_range(device(), over({{"n", 1, 64}}));
  wt::Kernel kernel = make(options_with({1, 2}));
  EXPECT_EQ(tile_for(kernel, 20), 2);
  kernel.use(first.table());
  EXPECT_EQ(tile_for(kernel, 20), 1);
  EXPECT_EQ(tile_for(kernel, 60), 2);
}

TEST_P(Ranges, MaxLossHoldsAtEveryShape) {
  time_by(in_rounds);
  const wt::Kernel kernel = make(tiled());
  kernel.tune_range(device(), over({{"n", 1500, 8192}}));
  const wt::Bundle few = kernel.bundle({.max_loss = 0.15});
  EXPECT_LT(few.contents().at(0).variants, kernel.bundle().contents().at(0).variants);
  EXPECT_THAT(few.contents().at(0).features, testing::Contains("ranges"));
  const wt::Kernel served = wt::Kernel::load(few);
  for (int n = 1500; n <= 8192; n += 3) ASSERT_GE(speed_of(tile_for(served, n), n), 0.83) << n;
}

TEST_P(Ranges, AProgramsCallsDrawTheProbes) {
  time_by([](int tile, int n, int) { return 100 + (5 * std::sin(tile * n)); });
  const auto near_300 = [&](bool is_weighted) {
    source = support::fresh(source) + (is_weighted ? "//" : "");
    probed.clear();
    wt::RangeOptions range = over({{"n", 1, 8192}});
    range.probes = 24;
    if (is_weighted) range.calls = {{{{"n", 300}, {"m", 7}}, 1000}, {{{"n", 5000}, {"m", 8}}, 100000}};
    make(options_with({1, 2, 3})).tune_range(device(), range);
    EXPECT_EQ(probed.size(), 24);
    return std::ranges::count_if(probed,
                                 [](const wt::Config& each) { return each["n"] > 150 && each["n"] < 600; });
  };
  const auto unweighted = near_300(false);
  EXPECT_GE(near_300(true), 2 * std::max<std::ptrdiff_t>(unweighted, 3));
}

TEST_P(Ranges, TakeAGridFunctionAndRefuseWhatCannotBeLookedUp) {
  wt::Options options = options_with({1, 2});
  options.grid.clear();
  const wt::Kernel kernel = make(options);
  wt::RangeOptions range = over({{"n", 1, 300}});
  EXPECT_ERROR(ArgumentError, kernel.tune_range(device(), range), "no grid");
  range.grid = [](const wt::Config& values) { return wt::Launch{.grid = wt::cdiv(values["n"], 128)}; };
  EXPECT_EQ(kernel.tune_range(device(), range).table.entries().size(), 1);

  EXPECT_ERROR(OptionError, kernel.tune_range(device(), over({{"N", 1, 9}})), "'N'", "'n'");
  EXPECT_ERROR(OptionError, kernel.tune_range(device(), over({{"n", 9, 1}})), "9..1");
  EXPECT_ERROR(OptionError, kernel.tune_range(device(), over({})), "one range");
  EXPECT_ERROR(OptionError, wt::Kernel::load(kernel.bundle()).tune_range(device(), range), "no source");
}

TEST_P(Ranges, ABucketsChoiceDoesNotDependOnItsFirstShape) {
  time_by([](int tile, int n, int m) { return 10 * in_rounds(tile, n, m); });
  for (const int first : {1025, 1100, 1536, 2048}) {
    source = support::fresh(fill) + "//" + std::to_string(first);
    const wt::Kernel kernel = make(tiled());
    shape = {{"n", first}, {"m", 7}};
    kernel(stream(), x, first, 7);
    for (int n = 1025; n <= 2048; n += 11)
      ASSERT_GE(speed_of(tile_for(kernel, n), n), 0.97) << first << " " << n;
    EXPECT_GE(speed_of(tile_for(make(tiled()), 1280), 1280), 0.97) << "from the cache";
    EXPECT_EQ(kernel.misses().calls, 0);
  }
}

TEST_P(Ranges, ABucketLaunchesNoCandidateWhoseCodeHasChanged) {
  time_by([](int tile, int n, int m) { return 10 * in_rounds(tile, n, m); });
  source = "#include \"part.cuh\"\n" + source;
  source.replace(source.find("1 + i"), 5, "FIRST + i");
  wt::Options options = tiled();
  options.include_dirs = {folder()};
  write("part.cuh", "#define FIRST 1");
  shape = {{"n", 2048}, {"m", 7}};
  EXPECT_EQ(tile_for(make(options), 2048), 256);
  EXPECT_EQ(tile_for(make(options), 1280), 160);
  write("part.cuh", "#define FIRST (TILE == 160 ? 2 : 1)");
  EXPECT_EQ(tile_for(make(options), 1280), 256);
}

TEST_P(Ranges, AGridCallbackHearsOfOtherCandidatesOnlyForAnotherShape) {
  time_by([](int tile, int, int) { return 1000 * tile; });
  shape = {{"n", 1000}, {"m", 7}};
  std::vector<int> asked;
  const auto grid = [&](const wt::Config& config) {
    asked.push_back(config["TILE"].as<int>());
    return wt::Grid(8);
  };
  make(options_with({1, 2})).tune(stream(), grid, x, 1000, 7);
  const wt::Kernel kernel = make(options_with({1, 2}));
  asked.clear();
  kernel(stream(), grid, x, 1000, 7);
  EXPECT_THAT(asked, testing::ElementsAre(1));
  kernel(stream(), grid, x, 900, 7);
  EXPECT_THAT(asked, testing::Contains(2));
  asked.clear();
  kernel(stream(), grid, x, 900, 7);
  EXPECT_THAT(asked, testing::ElementsAre(1));
}

ON_EACH_DEVICE(Ranges);

wt::TableEntry stretch(const wt::Config& key, int tile) {
  wt::TableEntry entry;
  entry.key = key;
  entry.config = {{"TILE", tile}};
  return entry;
}

std::vector<std::string> listing(const wt::Table& table) {
  std::vector<std::string> lines;
  for (const wt::TableEntry& each : table.entries())
    lines.push_back(each.key.to_string() + ": " + each.config.to_string());
  return lines;
}

TEST(Stretches, TheLaterCutsItsShapesOutOfTheEarlier) {
  wt::Table table({stretch({{"m", 1}, {"n", "1..1000"}}, 1), stretch({{"m", 2}, {"n", "1..1000"}}, 2)});
  table.add(stretch({{"m", 1}, {"n", "90..200"}}, 3));
  EXPECT_THAT(listing(table), testing::ElementsAre("m=1, n=1..89: TILE=1", "m=1, n=90..200: TILE=3",
                                                   "m=1, n=201..1000: TILE=1", "m=2, n=1..1000: TILE=2"));
  wt::Table map({stretch({{"m", "1..9"}, {"n", "1..9"}}, 1), stretch({{"m", "5..20"}, {"n", "1..4"}}, 2)});
  EXPECT_THAT(listing(map), testing::ElementsAre("m=1..4, n=1..9: TILE=1", "m=5..20, n=1..4: TILE=2",
                                                 "m=5..9, n=5..9: TILE=1"));
}

TEST(Stretches, ARangeIsOfWholeNumbersFromOneUp) {
  EXPECT_EQ(wt::Range::parse("M", "3..3"), (wt::Range{"M", 3, 3}));
  for (const char* text :
       {"", "..", "0..5", "5..4", "1..2..3", "1.5..3", "-1..3", "1..99999999999999999999", "7"})
    EXPECT_EQ(wt::Range::parse("M", text), std::nullopt) << text;
}

}  // namespace
