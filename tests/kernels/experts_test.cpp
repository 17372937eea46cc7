// The C++ functions for experts and quantised weights. The Python tests compare the kernels with PyTorch.

#include <warptune/experts.hpp>

#include "kernels/array.hpp"

namespace {

using support::Array;
using support::Numbers;
using enum wt::dtype;

using Experts = support::DeviceTest;

TEST_P(Experts, EachGroupHasItsWeightsAndRowsAreScattered) {
  const Array a(device(), bf16, support::tabulate(3, 8, [](int row, int) { return row + 1.0; }));
  const Array b(device(), bf16,
                support::tabulate(3 * 8, 8, [](int line, int) { return line < 8 ? 1.0 : -2.0; }));
  const Array c(device(), bf16, Numbers(24, 0));
  const wt::Buffer<int> sizes(device(), std::vector{1, 0, 2}), scatter(device(), std::vector{2, 1, 0});
  wt::gemm_grouped(stream(), {a.memory(), {3, 8}}, {b.memory(), {3, 8, 8}}, sizes, {c.memory(), {3, 8}},
                   {.scatter = scatter});
  EXPECT_TRUE(
      c.holds(support::tabulate(3, 8, [](int row, int) { return row == 2 ? 8 : (16.0 * row) - 48; }), 0));
}

TEST_P(Experts, QuantisedRowsGoThroughGroupsAndThroughScalesForRows) {
  const Array x(device(), bf16, support::tabulate(2, 256, [](int row, int) { return 7.0 * (row + 1); }));
  const Array b(device(), wt::dtype::f8e4m3, Numbers(16 * 256, 1)), c(device(), bf16, Numbers(16, 0));
  const wt::Buffer<wt::float8_e4m3> values(device(), std::size_t{512});
  const wt::Buffer<float> scales(device(), std::size_t{4}),
      b_scales(device(), std::vector{1.0F, 1.0F, 0.5F, 0.5F});
  const wt::Buffer<int> sizes(device(), std::vector{1, 1});
  wt::quantize_fp8(stream(), {x.memory(), {2, 256}}, {values, {2, 256}}, {scales, {2, 2}});
  wt::gemm_grouped_fp8(stream(), {values, {2, 256}}, {scales, {2, 2}}, {b.memory(), {2, 8, 256}},
                       {b_scales, {2, 1, 2}}, sizes, {c.memory(), {2, 8}});
  EXPECT_TRUE(c.holds(Numbers(16, 7 * 256), 0));

  wt::quantize_fp8(stream(), {x.memory(), {2, 256}}, {values, {2, 256}}, {scales, {2, 1}});
  wt::gemm_fp8(stream(), {values, scales}, {b.memory(), b_scales.span(2, 1)}, c.memory(),
               {.m = 2, .n = 8, .k = 256}, {.a_scaling = wt::Scaling::row, .b_scaling = wt::Scaling::tensor});
  EXPECT_TRUE(c.holds(support::tabulate(2, 8, [](int row, int) { return 7.0 * 128 * (row + 1); }), 0));
}

TEST_P(Experts, Mxfp4WeightsAreReorderedAndMultiplied) {
  // Each byte holds 1.5 and -0.5, and each scale is 4.
  const wt::Buffer<std::uint8_t> packed(device(), std::vector<std::uint8_t>(64 * 32, 0x93));
  const wt::Buffer<std::uint8_t> powers(device(), std::vector<std::uint8_t>(128, 129));
  const wt::Buffer<std::uint8_t> scales(device(), std::size_t{128}), zeros(device(), std::size_t{128});
  const wt::Buffer<int> values(device(), std::size_t{512});
  const Array a(device(), bf16, Numbers(64, 1)), c(device(), bf16, Numbers(64, 0));
  const wt::Int4Checkpoint checkpoint{
      .layout = wt::Int4Layout::mxfp4, .packed = {packed, {64, 32}}, .scales = {powers, {64, 2}}};
  const wt::Int4Weights weights{{values, {1, 512}}, {scales, {2, 64}}};
  EXPECT_ERROR(ArgumentError, wt::reorder_int4(stream(), checkpoint, weights), "room for zeros");
  wt::reorder_int4(stream(), checkpoint, {weights.values, weights.scales, wt::Tensor(zeros, {2, 64})});
  wt::gemm_int4(stream(), {a.memory(), {1, 64}}, weights, nullptr, {c.memory(), {1, 64}});
  EXPECT_TRUE(c.holds(Numbers(64, 128), 0));
}

TEST_P(Experts, ALayerWeighsItsPicks) {
  const Array x(device(), bf16, Numbers(8, 1)), gate_up(device(), bf16, Numbers(3 * 16 * 8, 0.125));
  const Array down(device(), bf16, support::tabulate(3, 64, [](int expert, int) { return expert / 8.0; }));
  const wt::Buffer<float> logits(device(), std::vector{-1.0F, 2.0F, 2.0F});
  const wt::Tensor row(x.memory(), {1, 8});
  wt::moe(stream(), row, {logits, {1, 3}}, {gate_up.memory(), {3, 16, 8}}, {down.memory(), {3, 8, 8}}, row,
          {.top_k = 2, .activation = wt::Activation::relu});
  EXPECT_TRUE(x.holds(Numbers(8, 1.5), 0));
}

ON_EACH_DEVICE(Experts);

}  // namespace
