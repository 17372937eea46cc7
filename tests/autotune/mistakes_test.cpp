// A newcomer's mistakes, which must not pass in silence.

#include <sstream>

#include "support/fixtures.hpp"

namespace {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr const char* twice =
    "__global__ void twice(const float* x, float* y) { y[threadIdx.x] = 2 * x[threadIdx.x]; }";

template <class Values>
concept CanBeAnAxis = requires(wt::Space space, const Values& values) { space.tune("A", values); };
static_assert(CanBeAnAxis<std::vector<int>> && !CanBeAnAxis<char[6]> && !CanBeAnAxis<std::string>);
static_assert(!std::is_constructible_v<wt::Stream, wt::OwnedStream>);

class Mistakes : public support::DeviceTest {
 protected:
  [[nodiscard]] static wt::Buffer<float> filled(float value) { return {device(), std::vector(128, value)}; }
};

TEST_P(Mistakes, SmallTypesMeanWhatTheySay) {
  EXPECT_THAT(wt::Buffer<int>(device(), {5}).to_host(), ElementsAre(5));
  EXPECT_EQ(wt::Grid(std::ceil(100 / 16.0)).x, 7);
  EXPECT_ERROR(Error, wt::Grid(100 / 16.0), "cdiv");
  std::ostringstream text;
  text << wt::Value(wt::dtype::f32) << ' ' << wt::Config{{"A", 0.5}};
  EXPECT_EQ(text.str(), "float A=0.5");
}

TEST_P(Mistakes, APathIsNotASourceAndASourceIsNotASpec) {
  EXPECT_ERROR(CompileError, wt::Kernel("twice.cu"), "wt::read");
  EXPECT_ERROR(FileError, wt::Kernel::load(write("twice.cu", twice)), "is a source");
}

TEST_P(Mistakes, AnAddressIsNoKeyAndAMisspeltOptionIsNamed) {
  const wt::Kernel kernel(twice, {.space = wt::Space{}.tune("num_warp", {2, 4}), .key = {"x"}, .grid = {1}});
  EXPECT_THAT(warnings(), HasSubstr("num_warp is tuned, but"));
  EXPECT_ERROR(OptionError, kernel(stream(), filled(1), filled(0)), "alignment(x)");
}

TEST_P(Mistakes, OnlyCharAndByteLookAtWiderValues) {
  const auto pass_floats_as = [](const std::string& type) {
    wt::Kernel("#include <cstddef>\n__global__ void k(const " + type + "* x) {}")(stream(), wt::Grid{1},
                                                                                  filled(1));
  };
  for (const char* type : {"char", "std::byte"}) EXPECT_NO_THROW(pass_floats_as(type));
  for (const char* type : {"unsigned char", "int8_t"})
    EXPECT_ERROR(ArgumentError, pass_floats_as(type), "float");
}

TEST_P(Mistakes, ASourceCannotHideATunedValue) {
  const wt::Kernel kernel("#define BLOCK 128\n" + support::fresh(twice),
                          {.block = {"BLOCK"}, .space = wt::Space{}.tune("BLOCK", {32, 64}), .grid = {1}});
  EXPECT_ERROR(CompileError, kernel(stream(), filled(1), filled(0)), "#ifndef BLOCK");
}

TEST_P(Mistakes, ASingleConfigurationIsCheckedAgainstAReferenceOnTheHost) {
  const auto with_factor = [](float factor) {
    const auto reference = [factor](const wt::ReferenceCall& call) {
      std::vector<float> values = call.to_host<float>("x");
      EXPECT_ERROR(ArgumentError, call.to_host<int>("x"), "holds float");
      EXPECT_ERROR(ArgumentError, call.from_host("x", values), "is an input");
      EXPECT_ERROR(ArgumentError, call.from_host("y", std::vector<float>(3)), "has 128 values");
      for (float& value : values) value *= factor;
      call.from_host("y", values);
    };
    return wt::Kernel(support::fresh(twice), {.grid = {1}, .reference = reference});
  };
  const wt::Buffer<float> y = filled(0);
  EXPECT_ERROR(TuningError, with_factor(3)(stream(), filled(1), y), "differs from the reference");
  with_factor(2)(stream(), filled(1), y);
  EXPECT_THAT(y.to_host(), Each(2));
}

TEST_P(Mistakes, AnUncheckedWinnerWarnsAgainUntilItIsTunedAnew) {
  const std::string source =
      support::fresh("__global__ void k(float* y) { y[blockIdx.x * BLOCK + threadIdx.x] = 1; }");
  const auto tune = [&](bool retune, auto grid) {
    const wt::Kernel kernel(
        source, {.block = {"BLOCK"}, .space = wt::Space{}.tune("BLOCK", {32, 64}), .retune = retune});
    return kernel.tune(stream(), grid, filled(0));
  };
  const auto right = [](const wt::Config& config) { return wt::Grid{128 / config["BLOCK"]}; };
  EXPECT_EQ(tune(false, wt::Grid{1}).checked, wt::Check::none);
  EXPECT_EQ(tune(false, right).checked, wt::Check::none);
  EXPECT_THAT(warnings(), HasSubstr("WARPTUNE_RETUNE=1"));
  EXPECT_EQ(tune(true, right).origin, wt::Origin::tuned);
  const wt::Result stored = tune(false, right);
  EXPECT_EQ(std::pair(stored.origin, stored.checked), std::pair(wt::Origin::stored, wt::Check::consensus));
}

ON_EACH_DEVICE(Mistakes);

TEST(CpuMistakes, WritingPastSharedMemoryFailsAsOnAGpu) {
  const wt::Kernel kernel(
      "__global__ void k() { extern __shared__ volatile int bins[]; bins[threadIdx.x] = 0; }");
  const wt::Stream stream = wt::Device::cpu().stream();
  EXPECT_ERROR(DeviceError, kernel(stream, wt::Grid{1}), "shared_bytes is 0");
  EXPECT_NO_THROW(kernel(stream, wt::Launch{.shared_bytes = 512}));
}

}  // namespace
