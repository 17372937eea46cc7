#include "support/fixtures.hpp"

namespace {

using testing::Each;
using testing::HasSubstr;

/// Only V = 2 is right, so the consensus would be wrong.
constexpr const char* fast_and_plain = R"(
  __global__ void fast(const float* x, float* y, int n) { const int i = blockIdx.x * 128 + threadIdx.x; if (i < n) y[i] += x[i] * (V == 2 ? 2 : 3); }
  __global__ void plain(float* y, const float* x, int n) { const int i = blockIdx.x * 128 + threadIdx.x; if (i < n) y[i] += 2 * x[i]; })";

class Reference : public support::DeviceTest {
 protected:
  static wt::Kernel make(const wt::Reference& reference) {
    return wt::Kernel(support::fresh(fast_and_plain), {.name = "fast",
                                                       .space = wt::Space{}.tune("V", {0, 1, 2}),
                                                       .grid = {"cdiv(n, 128)"},
                                                       .reference = reference});
  }

  static void expect_the_minority_to_win(const wt::Reference& reference) {
    const wt::Kernel kernel = make(reference);
    const wt::Buffer x(device(), std::vector(300, 1.0F));
    const wt::Buffer y(device(), std::vector(300, 5.0F));
    kernel(stream(), x, y, 300);
    EXPECT_THAT(y.to_host(), Each(7));
    const wt::TableEntry entry = kernel.table().entries().at(0);
    EXPECT_EQ(entry.checked, wt::Check::reference);
    ASSERT_EQ(entry.rejected.size(), 2);
    EXPECT_THAT(entry.rejected[0].detail,
                HasSubstr("reference: 300 of 300 values of y differ, first at [0]: 8 against 7"));
  }

  [[nodiscard]] std::filesystem::path sevens(std::size_t count) const {
    const std::vector<double> values(count, 7);
    const auto bytes = std::as_bytes(std::span(values));
    wt::save_npy(folder() / "y.npy", {.type = wt::dtype::f64,
                                      .shape = {static_cast<std::int64_t>(count)},
                                      .bytes = {bytes.begin(), bytes.end()}});
    return folder() / "y.npy";
  }
};

TEST_P(Reference, MayBeAnotherKernelOfTheSource) { expect_the_minority_to_win("plain"); }

TEST_P(Reference, MayHaveASourceAndAGridOfItsOwn) {
  expect_the_minority_to_win(
      {"#ifndef V\n__global__ void plain(const float* x, float* y) { if (threadIdx.x == 0) "
       "y[blockIdx.x] += 2 * x[blockIdx.x]; }\n#endif",
       {"n"}});
  EXPECT_ERROR(OptionError, make({wt::Source(fast_and_plain), {}, "plain"}), "needs a grid of its own");
}

TEST_P(Reference, ThatIsAdvisoryLetsACallThroughWhenNothingAgrees) {
  wt::Reference reference([](const wt::ReferenceCall&) {});
  const wt::Buffer x(device(), std::vector(300, 1.0F));
  const wt::Buffer<float> y(device(), 300);
  EXPECT_ERROR(TuningError, make(reference)(stream(), x, y, 300), "differs from the reference");
  reference.advisory = true;
  const wt::Kernel kernel = make(reference);
  kernel(stream(), x, y, 300);
  EXPECT_THAT(y.to_host(), Each(3));
  EXPECT_THAT(warnings(), HasSubstr("stays untuned"));
  EXPECT_TRUE(kernel.table().entries().empty());
  EXPECT_ERROR(TuningError, kernel.tune(stream(), x, y, 300), "differs from the reference");
}

TEST_P(Reference, AllowsErrorsInProportionToTheLargestOutputIfAsked) {
  const auto rejected = [](double share) {
    const wt::Kernel kernel(
        R"(__global__ void fast(float* y) { y[threadIdx.x] = threadIdx.x == 0 ? 1000 : 1e-6f + V; }
                               __global__ void plain(float* y) { y[threadIdx.x] = threadIdx.x == 0 ? 1000 : 1e-6f; })" +
            support::fresh("// " + std::to_string(share) + "\n"),
        {.name = "fast",
         .space = wt::Space{}.tune("V", {0, 1, 100}),
         .grid = {1},
         .reference = "plain",
         .tolerance = {.of_largest = share}});
    return kernel.tune(stream(), wt::Buffer<float>(device(), 128)).rejected.size();
  };
  EXPECT_EQ(rejected(0), 2);
  EXPECT_EQ(rejected(0.01), 1);
}

TEST_P(Reference, MayBeAKernelObject) {
  expect_the_minority_to_win(
      wt::Kernel(fast_and_plain, {.name = "fast", .defines = {{"V", 2}}, .grid = {"cdiv(n, 128)"}}));
}

TEST_P(Reference, MayBeACallback) {
  const wt::Kernel plain(fast_and_plain, {.name = "plain", .defines = {{"V", 0}}});
  expect_the_minority_to_win([&](const wt::ReferenceCall& call) {
    plain(call.stream, wt::Grid{wt::cdiv(call.value("n"), 128)}, call.pointer<float>("y"), call["x"],
          call["n"]);
  });
}

TEST_P(Reference, MayBeFiles) {
  const wt::Buffer<float> x(device(), 300);
  EXPECT_ERROR(ArgumentError, make({{"y", sevens(299)}})(stream(), x, wt::Buffer<float>(device(), 300), 300),
               "y has 300 values", "has 299");
  EXPECT_ERROR(OptionError, make({{"x", sevens(300)}})(stream(), x, wt::Buffer<float>(device(), 300), 300),
               "'x', which is not an output");
  expect_the_minority_to_win({{"y", sevens(300)}});
}

TEST_P(Reference, ReplacesAWinnerThatOnlyTheConsensusChecked) {
  EXPECT_NE(
      make({})
          .tune(stream(), wt::Buffer(device(), std::vector(300, 1.0F)), wt::Buffer<float>(device(), 300), 300)
          .config["V"],
      2);
  expect_the_minority_to_win("plain");
}

ON_EACH_DEVICE(Reference);

}  // namespace
