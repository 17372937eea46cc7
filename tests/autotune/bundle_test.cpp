#include <thread>

#include "support/fixtures.hpp"

namespace {

using testing::HasSubstr;

constexpr const char* mark = "__global__ void mark(int* x, int n) { if (threadIdx.x == 0) *x = CHOICE; }";

/// A kernel that tells which configuration ran, with tables whose times are made up.
class Bundles : public support::DeviceTest {
 protected:
  static wt::Kernel make(const wt::Config& defines = {}) {
    return wt::Kernel(support::fresh(mark), {.defines = defines,
                                             .space = wt::Space{}.tune("CHOICE", {1, 2, 3}),
                                             .key = {"n"},
                                             .grid = {1},
                                             .check = false});
  }

  /// `times` are those of choices 1, 2 and 3.
  static wt::TableEntry entry(int n, std::array<double, 3> times, const wt::Config& defines = {}) {
    const int winner = static_cast<int>(std::ranges::min_element(times) - times.begin()) + 1;
    const wt::Kernel only(support::fresh(mark), {.defines = defines,
                                                 .space = wt::Space{}.tune("CHOICE", {winner}),
                                                 .key = {"n"},
                                                 .grid = {1},
                                                 .check = false});
    only.tune(stream(), wt::Buffer<int>(device(), 1), n);
    wt::TableEntry result = only.table().entries().at(0);
    result.time_us = result.candidates.at(0).time_us = times[winner - 1];
    for (const int other : {1, 2, 3}) {
      if (other != winner)
        result.candidates.push_back({.config = {{"CHOICE", other}}, .time_us = times[other - 1]});
    }
    return result;
  }

  static wt::Bundle bundle(std::vector<wt::TableEntry> entries, const wt::BundleOptions& options = {}) {
    wt::Kernel kernel = make(entries.at(0).defines);
    kernel.use(wt::Table(std::move(entries)));
    return kernel.bundle(options);
  }

  static int choice(const wt::Kernel& kernel, int n) {
    const wt::Buffer<int> x(device(), 1);
    kernel(stream(), x, n);
    return x.to_host()[0];
  }
};

TEST_P(Bundles, MissesTakeTheNearestWinnerAndAreCountedOnEveryThread) {
  const wt::Bundle stored = bundle({entry(10, {1, 2, 3}), entry(1000, {3, 2, 1})});
  wt::Kernel kernel = wt::Kernel::load(stored.bytes());
  EXPECT_EQ(choice(kernel, 10), 1);
  EXPECT_EQ(choice(kernel, 1000), 3);
  EXPECT_EQ(kernel.misses().calls, 0);
  EXPECT_EQ(choice(kernel, 11), 1);
  {
    std::array<std::jthread, 4> threads;
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        for (int call = 0; call < 25; ++call) EXPECT_EQ(choice(kernel, 900), 3);
      });
    }
  }
  const wt::Misses misses = kernel.misses();
  EXPECT_EQ(misses.calls, 101);
  ASSERT_EQ(misses.keys.size(), 2);
  EXPECT_EQ(misses.keys[0].key["n"], 900);
  EXPECT_EQ(misses.keys[0].calls, 100);
  EXPECT_EQ(kernel.table().entries().at(0).candidates.size(), 3);
  EXPECT_TRUE(kernel.bundle() == stored);
  kernel.on_miss(wt::OnMiss::error);
  EXPECT_ERROR(TuningError, choice(kernel, 11), "n=11");
}

TEST_P(Bundles, ALossLeavesTheFewConfigurationsThatCoverAllKeys) {
  const std::vector entries{entry(1, {100, 103, 200}), entry(2, {200, 100, 200}), entry(3, {200, 110, 100})};
  EXPECT_EQ(bundle(entries).contents().at(0).variants, 3);
  const wt::Bundle two = bundle(entries, {.max_loss = 0.05});
  EXPECT_EQ(two.contents().at(0).variants, 2);
  EXPECT_EQ(two.table().entries().at(0).time_us, 103);
  EXPECT_EQ(choice(wt::Kernel::load(two), 1), 2);
  EXPECT_EQ(choice(wt::Kernel::load(two), 3), 3);
  EXPECT_EQ(bundle(entries, {.max_loss = 0.1}).contents().at(0).variants, 1);
  // The second would serve both, but wins neither, so the table cannot vouch for its code.
  EXPECT_EQ(bundle({entries[0], entries[2]}, {.max_loss = 0.1}).contents().at(0).variants, 2);
  EXPECT_ERROR(OptionError, bundle(entries, {.max_loss = 5}), "such as 0.05");
}

TEST_P(Bundles, JoinedInAnyOrderTheyGiveTheSameBytes) {
  const wt::Config other{{"OTHER", 1}};
  std::vector parts{bundle({entry(1, {1, 2, 3})}), bundle({entry(1, {3, 1, 2}, other)}),
                    make().bundle({.archs = {"sm_80"}})};
  const wt::Bundle joined = wt::Bundle::join(parts);
  std::ranges::reverse(parts);
  EXPECT_TRUE(joined == wt::Bundle::join(parts));
  EXPECT_EQ(choice(wt::Kernel::load(joined, "mark"), 1), 1);
  EXPECT_EQ(joined.contents().at(0).archs.size(), 2);
  EXPECT_EQ(choice(wt::Kernel::load(joined, "mark", other), 1), 2);

  EXPECT_ERROR(OptionError, wt::Bundle::join(std::array{joined, bundle({entry(2, {3, 2, 1})})}),
               "there twice");
  const wt::Kernel stricter(
      support::fresh(mark),
      {.space = wt::Space{}.tune("CHOICE", {1}).where("n > 0"), .key = {"n"}, .grid = {1}});
  EXPECT_ERROR(OptionError, wt::Bundle::join(std::array{joined, stricter.bundle({.archs = {"sm_86"}})}),
               "differ in their options");
}

TEST_P(Bundles, AnotherDeviceOfTheSameArchitectureIsServedWithAWarning) {
  wt::TableEntry foreign = entry(7, {3, 1, 2});
  foreign.device = "Its Sibling";
  wt::Kernel kernel = make();
  kernel.use(wt::Table({foreign}));
  EXPECT_EQ(kernel.tune(stream(), wt::Buffer<int>(device(), 1), 7).origin, wt::Origin::stored);
  EXPECT_THAT(warnings(), HasSubstr("the table has winners for Its Sibling"));
  const wt::Kernel shipped = wt::Kernel::load(bundle({foreign}));
  EXPECT_EQ(choice(shipped, 7), 2);
  EXPECT_EQ(shipped.misses().calls, 0);
  EXPECT_THAT(warnings(), HasSubstr("the bundle has winners for Its Sibling"));

  foreign.arch = "sm_52";
  wt::Kernel strict = make({});
  strict.on_miss(wt::OnMiss::error);
  foreign.key = {{"n", 8}};
  strict.use(wt::Table({foreign}));
  EXPECT_ERROR(TuningError, choice(strict, 8), "has no winner");
}

TEST_P(Bundles, AnArchitectureWithNoWinnersRunsThoseOfAnother) {
  const wt::Bundle untuned = make().bundle({.archs = {device().info().arch, "sm_80"}});
  EXPECT_EQ(untuned.contents().at(0).archs.size(), 2);
  const wt::Kernel kernel = wt::Kernel::load(untuned);
  EXPECT_EQ(choice(kernel, 5), 1);
  EXPECT_EQ(kernel.misses().calls, 1);
  EXPECT_EQ(bundle({entry(1, {3, 2, 1})}, {.archs = {"sm_80"}}).contents().at(0).variants, 3);
  EXPECT_ERROR(Error, choice(wt::Kernel::load(make().bundle({.archs = {"sm_80"}})), 5), "no binary");
}

ON_EACH_DEVICE(Bundles);

}  // namespace
