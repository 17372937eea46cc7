#include <cmath>
#include <warptune/gemm.hpp>

#include "kernels/array.hpp"

namespace {

using support::Array;
using support::Numbers;

struct Case {
  wt::GemmShape shape;
  bool transposed_scales = false;
  std::int64_t shift = 0;
  /// The values are whole numbers times this.
  double unit = 1;
};

/// Powers of two from 1/8 to 4, so that the sums stay exact and a wrong scale shows.
Numbers draw_scales(std::int64_t count, unsigned seed) {
  Numbers scales = support::draw(count, seed, -3, 3);
  for (double& scale : scales) scale = std::exp2(std::floor(scale));
  return scales;
}

wt::Result check(wt::Device device, const Case& given) {
  const wt::GemmShape& shape = given.shape;
  SCOPED_TRACE(testing::Message() << shape.m << "x" << shape.n << "x" << shape.k);
  const auto values = [&](std::int64_t lines, unsigned seed) {
    Numbers whole = support::draw_whole(lines * shape.k, seed);
    for (double& value : whole) value *= given.unit;
    return Array(device, wt::dtype::f8e4m3, whole, given.shift);
  };
  const std::int64_t steps = wt::cdiv(shape.k, 128);
  const Array a = values(shape.m, 1);
  const Array b = values(shape.n, 2);
  const Array a_scales(device, wt::dtype::f32, draw_scales(shape.m * steps, 3), given.shift);
  const Array b_scales(device, wt::dtype::f32, draw_scales(wt::cdiv(shape.n, 128) * steps, 4), given.shift);
  Array c(device, wt::dtype::bf16, Numbers(shape.m * shape.n, 12345), given.shift);
  Numbers wanted(shape.m * shape.n);
  for (std::int64_t index = 0; index < std::ssize(wanted); ++index) {
    const std::int64_t row = index / shape.n;
    const std::int64_t column = index % shape.n;
    const double* left = a.values().data() + (row * shape.k);
    const double* right = b.values().data() + (column * shape.k);
    for (std::int64_t step = 0; step < steps; ++step) {
      double sum = 0;
      for (std::int64_t k = 128 * step; k < shape.k && k < 128 * (step + 1); ++k) sum += left[k] * right[k];
      wanted[index] += sum *
                       a_scales[given.transposed_scales ? (step * shape.m) + row : (row * steps) + step] *
                       b_scales[(column / 128 * steps) + step];
    }
  }

  const wt::GemmFp8Options options{.transposed_a_scales = given.transposed_scales};
  const wt::ScaledMatrix left{a.memory(), a_scales.memory()};
  const wt::ScaledMatrix right{b.memory(), b_scales.memory()};
  const double relative = 1.01 * support::rounding_of(wt::dtype::bf16);
  wt::gemm_fp8(device.stream(), left, right, c.memory(), shape, options);
  EXPECT_TRUE(c.holds(wanted, relative));
  if (wanted.empty()) return {};
  wt::Result tuned = wt::tune_gemm_fp8(device.stream(), left, right, c.memory(), shape, options);
  const auto launch = [&](const wt::Config& config) {
    wt::gemm_fp8_kernel(options).launch(config, device.stream(), left.values, left.scales, right.values,
                                        right.scales, c.memory(), shape.m, shape.n, shape.k);
  };
  support::expect_all_candidates(tuned, c, launch, wanted, relative);
  return tuned;
}

using GemmFp8 = support::DeviceTest;

TEST_P(GemmFp8, IsRightOnRaggedTinyEmptyAndUnalignedShapes) {
  for (const wt::GemmShape& shape : std::vector<wt::GemmShape>{
           {1, 1, 1}, {1, 8, 16}, {67, 131, 257}, {70, 136, 272}, {5, 16, 0}, {0, 8, 16}})
    check(device(), {.shape = shape});
  check(device(), {.shape = {70, 136, 144}, .shift = 1});
  check(device(), {.shape = {33, 136, 272}, .transposed_scales = true});
  check(device(), {.shape = {33, 135, 130}, .transposed_scales = true});
}

TEST_P(GemmFp8, TakesTheLargestAndSmallestValues) {
  check(device(), {.shape = {16, 16, 16}, .unit = 112});
  check(device(), {.shape = {16, 16, 16}, .unit = 0x1p-9});
}

TEST_P(GemmFp8, RefusesWhatDoesNotFit) {
  const wt::Buffer<wt::float8_e4m3> x(device(), 8 * 256);
  const wt::Buffer<float> scales(device(), 8);
  const wt::Buffer<wt::bfloat16> c(device(), 64);
  EXPECT_ERROR(ArgumentError, wt::gemm_fp8(stream(), {x, scales}, {x, scales}, c, {8, 8, 256}), "a_scales",
               "needs 64 bytes");
  EXPECT_ERROR(ArgumentError, wt::gemm_fp8(stream(), {x}, {x, scales}, c, {8, 8, 128}), "is null");
  EXPECT_ERROR(ArgumentError, wt::gemm_fp8(stream(), {c, scales}, {x, scales}, c, {8, 8, 8}),
               "a must hold f8e4m3, but holds bf16");
}

ON_EACH_DEVICE(GemmFp8);

using HopperGemmFp8 = support::HopperTest;

TEST_F(HopperGemmFp8, EveryConfigurationIsRight) {
  const wt::Result many = check(device(), {.shape = {1090, 4104, 16}, .transposed_scales = true});
  EXPECT_EQ(std::tuple(many.implementation, many.candidates.size()), std::tuple("hopper", 22));
  EXPECT_EQ(check(device(), {.shape = {67, 248, 4112}}).candidates.size(), 29);
}

}  // namespace
