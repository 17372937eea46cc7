// A stored result holds only as long as the check that it passed, and a rejection only as long as its cause.

#include "policy/script.hpp"

namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// V = 1 is off by 1%, and V = 2 by 50%.
constexpr const char* doubling = R"(
  #include "factor.h"
  __global__ void twice(const float* x, float* y) { y[threadIdx.x] = factor() * x[threadIdx.x]; }
  __global__ void right(const float* x, float* y) { y[threadIdx.x] = RIGHT * x[threadIdx.x]; }
  __global__ void thrice(const float* x, float* y) { y[threadIdx.x] = 3 * x[threadIdx.x]; })";

class StoredResults : public support::DeviceTest {
 protected:
  StoredResults() {
    write_header("V == 1 ? 2.02f : V == 2 ? 3 : 2");
    script.time_us = [](const wt::Config& config) { return 100 - (20 * config["V"].as<int>()); };
  }

  void write_header(const std::string& factor, const std::string& right = "2") const {
    write("factor.h",
          "#define RIGHT " + right + "\n__device__ inline float factor() { return " + factor + "; }\n");
  }

  /// A new Kernel, as in another process. The larger V is, the faster.
  wt::Kernel make(wt::Options options) {
    options.name = "twice";
    if (options.space.empty()) options.space.tune("V", {0, 1, 2});
    options.grid = {1};
    script.runs.clear();
    return script.direct(wt::Kernel(wt::Source(support::fresh(doubling), folder() / "k.cu"), options));
  }
  static wt::Buffer<float> filled(float value) { return {device(), std::vector(128, value)}; }
  static wt::Result tune(const wt::Kernel& kernel, float x = 1) {
    return kernel.tune(stream(), filled(x), filled(0));
  }
  int winner(const wt::Options& options) { return tune(make(options)).config["V"].as<int>(); }
  [[nodiscard]] std::vector<int> runs() const {
    std::vector<int> all;
    all.reserve(script.runs.size());
    for (const wt::Config& config : script.runs) all.push_back(config["V"]);
    return all;
  }
  static wt::Reference times(float factor) {
    return [factor](const wt::ReferenceCall& call) {
      call.from_host("y", std::vector(128, factor * call.to_host<float>("x")[0]));
    };
  }

  support::Script script;
};

TEST_P(StoredResults, AStricterCheckChecksTheWinnerAgain) {
  EXPECT_EQ(winner({.check = false}), 2);
  EXPECT_EQ(winner({.reference = "right", .tolerance = {.relative = 0.1}}), 1);
  EXPECT_THAT(warnings(), HasSubstr("fails the present check"));
  EXPECT_EQ(winner({.reference = "right", .tolerance = {.relative = 1e-6}}), 0);
  EXPECT_EQ(winner({.reference = "right", .tolerance = {.relative = 1e-6}}), 0);
  EXPECT_THAT(runs(), ElementsAre());
}

TEST_P(StoredResults, AWinnerThatPassesIsNotTimedAgainAndTheOthersAreNotTrusted) {
  const wt::Space space = wt::Space{}.tune("V", {1, 3});
  EXPECT_EQ(winner({.space = space, .check = false}), 3);
  const wt::Result checked = tune(make({.space = space, .reference = "right"}));
  EXPECT_THAT(runs(), ElementsAre(3));
  EXPECT_EQ(std::tuple(checked.origin, checked.checked, checked.measured),
            std::tuple(wt::Origin::stored, wt::Check::reference, 0));
  EXPECT_TRUE(checked.candidates.at(1).unchecked);
  EXPECT_EQ(winner({.space = space, .reference = "right"}), 3);
  EXPECT_THAT(runs(), ElementsAre());
}

TEST_P(StoredResults, ALooserCheckReconsidersWhatWasRejected) {
  EXPECT_EQ(winner({.reference = "right", .tolerance = {.relative = 1e-6}}), 0);
  EXPECT_EQ(winner({.reference = "right", .tolerance = {.relative = 0.1}}), 1);
  EXPECT_EQ(winner({.check = false}), 2);
}

TEST_P(StoredResults, AnotherReferenceChecksTheWinnerAgain) {
  EXPECT_EQ(winner({.reference = "thrice"}), 2);
  EXPECT_EQ(winner({.reference = "right"}), 0);
  write_header("V == 1 ? 2.02f : V == 2 ? 3 : 2", "2.02f");
  EXPECT_EQ(winner({.reference = "right"}), 1);
  EXPECT_EQ(winner({.reference = times(3)}), 2);
  EXPECT_EQ(winner({.reference = times(2)}), 0);

  // Nothing tells that a function is the same, so each Kernel checks the winner once.
  const wt::Kernel kernel = make({.reference = times(2)});
  EXPECT_EQ(tune(kernel).origin, wt::Origin::stored);
  EXPECT_EQ(tune(kernel).origin, wt::Origin::stored);
  EXPECT_THAT(runs(), ElementsAre(0));
}

TEST_P(StoredResults, ATablesWinnerIsCheckedTooOrElseSaidToBeUnchecked) {
  const wt::Kernel loose = make({.check = false, .retune = true});
  tune(loose);
  const auto with_table = [&](wt::OnMiss policy) {
    wt::Kernel kernel = make({.on_miss = policy, .reference = "right", .retune = true});
    kernel.use(loose.table());
    return kernel;
  };
  const wt::Plan unchecked = with_table(wt::OnMiss::error).prepare(stream(), filled(1), filled(0));
  EXPECT_EQ(std::pair(unchecked.config["V"].as<int>(), unchecked.checked), std::pair(2, wt::Check::none));
  EXPECT_THAT(warnings(), HasSubstr("is used unchecked"));
  static_cast<void>(with_table(wt::OnMiss::error).bundle());
  EXPECT_THAT(warnings(), HasSubstr("1 of the table's winners passed another check"));
  EXPECT_EQ(with_table(wt::OnMiss::tune).prepare(stream(), filled(1), filled(0)).config["V"], 0);

  // Raw pointers cannot be copied, and a call that worked must go on working.
  const wt::Buffer<float> y = filled(0);
  with_table(wt::OnMiss::tune)(stream(), filled(1), y.data());
  EXPECT_EQ(y.to_host()[0], 3);
}

TEST_P(StoredResults, OfTheFirstReleaseSayNoMethodAndStillApply) {
  const wt::Kernel first = make({.reference = "right", .retune = true});
  tune(first);
  wt::TableEntry entry = first.table().entries().at(0);
  entry.method = {};
  wt::Kernel kernel = make({.reference = "right", .tolerance = {.relative = 1e-5}, .retune = true});
  kernel.use(wt::Table({entry}));
  EXPECT_EQ(tune(kernel).origin, wt::Origin::stored);
  EXPECT_THAT(runs(), ElementsAre());
}

TEST_P(StoredResults, ACheckThatProvedNothingIsMadeOnceTheDataAllows) {
  for (const wt::Reference& reference : {wt::Reference("right"), wt::Reference()}) {
    const wt::Options options{.defines = {{"BY_CONSENSUS", reference.empty()}},
                              .space = wt::Space{}.tune("V", {-1, 0, 2}),
                              .reference = reference};
    const wt::Result on_zeros = tune(make(options), 0);
    EXPECT_EQ(std::tuple(on_zeros.config["V"].as<int>(), on_zeros.checked, on_zeros.inconclusive),
              std::tuple(2, wt::Check::none, true));
    EXPECT_EQ(tune(make(options), 0).measured, 0);
    const wt::Result on_ones = tune(make(options));
    EXPECT_EQ(on_ones.config["V"], 0);
    EXPECT_NE(on_ones.checked, wt::Check::none);
  }
}

TEST_P(StoredResults, AMendedHeaderBringsBackWhatItHadBroken) {
  write_header("V == 1 ? 5 : (sizeof(char[V == 2 ? -1 : 1]), 2)");
  EXPECT_EQ(winner({.reference = "right"}), 0);
  write_header("(sizeof(char[V == 2 ? -1 : 1]), 2)");
  EXPECT_EQ(winner({.reference = "right"}), 1);
  write_header("2");
  EXPECT_EQ(winner({.reference = "right"}), 2);
  EXPECT_THAT(runs(), ElementsAre(1, 2));
}

TEST_P(StoredResults, OnlyARejectionWhoseCauseMayHavePassedIsTriedAgain) {
  write_header("2");
  const wt::Space space = wt::Space{}.tune("V", {0, 1, 2, 3, 4});
  script.before_run = [](const wt::Config& config) {
    if (config["V"] == 1) throw wt::CandidateLost(wt::Reason::crash, "the worker was killed", true);
    if (config["V"] == 2) throw wt::CandidateLost(wt::Reason::resources, "its workspace does not fit", true);
    if (config["V"] == 3) throw wt::CandidateLost(wt::Reason::timeout, "it did not finish");
    if (config["V"] == 4) throw wt::CandidateLost(wt::Reason::crash, "an illegal address");
  };
  const wt::Kernel kernel = make({.space = space, .timeout = 1});
  EXPECT_EQ(tune(kernel).config["V"], 0);
  script.before_run = [](const wt::Config&) {};
  EXPECT_EQ(kernel.prepare(stream(), filled(1), filled(0)).config["V"], 0);
  EXPECT_EQ(tune(kernel).config["V"], 2);
  EXPECT_EQ(winner({.space = space, .timeout = 0.5}), 2);
  EXPECT_THAT(runs(), ElementsAre());
  EXPECT_EQ(winner({.space = space, .timeout = 2}), 3);
  EXPECT_THAT(runs(), ElementsAre(2, 3));
}

TEST_P(StoredResults, AnotherWayOfTimingTimesEveryCandidateAgain) {
  EXPECT_EQ(tune(make({.check = false})).measured, 3);
  EXPECT_EQ(tune(make({.check = false, .clear_l2 = false})).measured, 3);
}

TEST_P(StoredResults, IfEveryCandidateIsLostToAPassingCauseTheCallStillRuns) {
  script.before_run = [](const wt::Config&) {
    throw wt::CandidateLost(wt::Reason::crash, "the worker was killed", true);
  };
  const wt::Kernel kernel = make({.reference = "right", .tolerance = {.relative = 0.1}});
  const wt::Buffer<float> y = filled(0);
  kernel(stream(), filled(1), y);
  EXPECT_EQ(y.to_host()[0], 2);
  EXPECT_THAT(warnings(), HasSubstr("left to a later call"));
  script.before_run = [](const wt::Config&) {};
  kernel(stream(), filled(1), y);
  EXPECT_EQ(y.to_host()[0], 2.02F);
}

ON_EACH_DEVICE(StoredResults);

}  // namespace
