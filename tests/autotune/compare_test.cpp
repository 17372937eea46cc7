// A function of the program's own says which outputs agree.

#include <algorithm>

#include "support/fixtures.hpp"

namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// V from 0 to 2 write 1 to 128 in orders of their own. With 3 a value is off by 0.001, which the usual
/// tolerance allows, and 4 writes nothing.
constexpr const char* shuffling_source = R"(
  __global__ void shuffle(float* y) {
    if (V != 4) y[(threadIdx.x + V % 3) % 128] = threadIdx.x + 1 + (V == 3 && threadIdx.x == 100 ? 0.001f : 0);
  })";

std::vector<float> counting() {
  std::vector<float> values(128);
  std::ranges::generate(values, [next = 0.0F]() mutable { return ++next; });
  return values;
}

wt::Compare in_any_order(float slack = 0) {
  return [slack](const std::string& /*output*/, const wt::HostArray& values, const wt::HostArray& expected) {
    std::vector<float> own = values.to_vector<float>();
    std::vector<float> right = expected.to_vector<float>();
    std::ranges::sort(own);
    std::ranges::sort(right);
    const auto is_near = [&](float one, float other) { return std::abs(one - other) <= slack; };
    return wt::Match(std::ranges::equal(own, right, is_near), "another set of values");
  };
}

class OwnComparison : public support::DeviceTest {
 protected:
  /// With a new Kernel, as in another process.
  static wt::Result tune(wt::Options options, const std::vector<float>& before = std::vector<float>(128)) {
    if (options.space.empty()) options.space.tune("V", {0, 1, 2, 3});
    options.grid = {1};
    return wt::Kernel(support::fresh(shuffling_source), options)
        .tune(stream(), wt::Buffer<float>(device(), before));
  }
  static std::vector<int> rejected(const wt::Result& result) {
    std::vector<int> all;
    std::ranges::transform(result.rejected, std::back_inserter(all),
                           [](const wt::Rejection& each) { return each.config["V"].as<int>(); });
    std::ranges::sort(all);
    return all;
  }
  [[nodiscard]] wt::Reference file() const {
    const std::vector<float> values = counting();
    const auto bytes = std::as_bytes(std::span(values));
    wt::save_npy(folder() / "y.npy", {.shape = {128}, .bytes = {bytes.begin(), bytes.end()}});
    return {{"y", folder() / "y.npy"}};
  }
};

TEST_P(OwnComparison, ReplacesTheToleranceHereAndInTheWorker) {
  for (const bool worker : {false, true}) {
    for (const wt::Reference& reference : {wt::Reference(), file()}) {
      const wt::Result result = tune({.reference = reference,
                                      .tolerance = {.relative = 10},
                                      .worker = worker,
                                      .retune = true,
                                      .compare = in_any_order()});
      EXPECT_EQ(result.checked, reference.empty() ? wt::Check::consensus : wt::Check::reference);
      ASSERT_THAT(rejected(result), ElementsAre(3));
      EXPECT_THAT(result.rejected[0].detail, HasSubstr("compare rejects y: another set of values"));
    }
  }
}

TEST_P(OwnComparison, ACandidateMustStillWriteItsOutputs) {
  const wt::Result result =
      tune({.space = wt::Space{}.tune("V", {0, 1, 4}), .compare = in_any_order()}, counting());
  EXPECT_THAT(rejected(result), ElementsAre(4));
}

TEST_P(OwnComparison, ItsExceptionEndsTheTuning) {
  const wt::Compare throwing = [](const auto&...) -> bool { throw std::domain_error("no opinion"); };
  for (const bool worker : {false, true}) {
    EXPECT_THROW(tune({.worker = worker, .retune = true, .compare = throwing}), std::domain_error);
    EXPECT_EQ(tune({.worker = worker, .retune = true, .compare = in_any_order()}).candidates.size(), 3);
  }
}

TEST_P(OwnComparison, AStoredResultFollowsItsChanges) {
  for (const wt::Reference& reference : {wt::Reference(), file()}) {
    SCOPED_TRACE(reference.empty() ? "by consensus" : "with a reference");
    const auto with = [&](const wt::Compare& compare, bool retune = false) {
      return tune({.reference = reference, .retune = retune, .compare = compare});
    };
    EXPECT_THAT(rejected(with({}, true)), ElementsAre(1, 2));
    const wt::Result added = with(in_any_order());
    EXPECT_EQ(added.origin, wt::Origin::tuned);
    EXPECT_THAT(rejected(added), ElementsAre(3));
    EXPECT_EQ(with(in_any_order()).origin, wt::Origin::stored);
    EXPECT_THAT(rejected(with(in_any_order(1))), ElementsAre());
  }
  EXPECT_ERROR(TuningError, tune({.reference = file(), .compare = [](const auto&...) { return "never"; }}),
               "never");
  EXPECT_THAT(warnings(), HasSubstr("fails the present check"));
}

TEST_P(OwnComparison, AWinnerThatOnlyItAcceptedDoesNotOutliveIt) {
  const wt::Space shifted = wt::Space{}.tune("V", {1, 2});
  EXPECT_EQ(tune({.space = shifted, .reference = file(), .compare = in_any_order()}).checked,
            wt::Check::reference);
  EXPECT_ERROR(TuningError, tune({.space = shifted, .reference = file()}), "differs from the reference");
}

TEST_P(OwnComparison, AStoredConsensusIsTakenAgain) {
  EXPECT_EQ(tune({.compare = in_any_order()}).checked, wt::Check::consensus);
  const wt::Result strict = tune({.compare = [](const auto&, const auto& values, const auto& expected) {
    return values.bytes == expected.bytes;
  }});
  EXPECT_EQ(strict.origin, wt::Origin::tuned);
  EXPECT_EQ(strict.checked, wt::Check::none);
}

ON_EACH_DEVICE(OwnComparison);

}  // namespace
