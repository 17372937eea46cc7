#include <cmath>
#include <warptune/gemm.hpp>
#include <warptune/shipped.hpp>

#include "kernels/array.hpp"

namespace {

using support::Array;
using support::Numbers;

struct Case {
  wt::GemmShape shape;
  wt::GemmOptions options{};
  wt::dtype type = wt::dtype::bf16;
  /// Moves each matrix off its alignment.
  std::int64_t shift = 0;
  bool has_bias = false;
  /// What the activation and the epilogue do, given the index in C with no gaps. `data` holds those indices.
  std::function<double(double, std::int64_t)> finish{};
  wt::dtype out_type = type;
};

struct Matrix {
  Matrix(const wt::MatrixLayout& layout, std::int64_t lines, std::int64_t depth, std::int64_t batch)
      : transposed(layout.transposed),
        stride(layout.stride.value_or(transposed ? lines : depth)),
        batch_stride(layout.batch_stride.value_or(stride * (transposed ? depth : lines))),
        size(lines * depth * batch == 0 ? 0 : at(batch - 1, lines - 1, depth - 1) + 1) {}

  [[nodiscard]] std::int64_t at(std::int64_t batch, std::int64_t line, std::int64_t k) const {
    return (batch * batch_stride) + (transposed ? (k * stride) + line : (line * stride) + k);
  }

  bool transposed;
  std::int64_t stride;
  std::int64_t batch_stride;
  std::int64_t size;
};

/// Checks the typed call and every candidate against sums in double precision.
wt::Result check(wt::Device device, Case given) {
  const wt::GemmShape& shape = given.shape;
  wt::GemmOptions& options = given.options;
  SCOPED_TRACE(testing::Message() << shape.m << "x" << shape.n << "x" << shape.k);
  const Matrix of_a(options.a, shape.m, shape.k, options.batch);
  const Matrix of_b(options.b, shape.n, shape.k, options.batch);
  const std::int64_t columns = options.gated ? shape.n / 2 : shape.n;
  const Matrix of_c(options.c, shape.m, columns, options.batch);
  const Array a(device, given.type, support::draw_whole(of_a.size, 1), given.shift);
  const Array b(device, given.type, support::draw_whole(of_b.size, 2), given.shift);
  const Array bias(device, given.type, support::draw_whole(shape.n, 3), given.shift);
  Array c(device, given.out_type,
          options.beta != 0 ? support::draw_whole(of_c.size, 4) : Numbers(of_c.size, 12345), given.shift);
  Numbers wanted = c.values();
  const auto product = [&](std::int64_t batch, std::int64_t row, std::int64_t column) {
    const double* left = a.values().data() + of_a.at(batch, row, 0);
    const double* right = b.values().data() + of_b.at(batch, column, 0);
    const std::int64_t left_step = of_a.at(0, 0, 1);
    const std::int64_t right_step = of_b.at(0, 0, 1);
    double sum = 0;
    for (std::int64_t k = 0; k < shape.k; ++k) sum += left[k * left_step] * right[k * right_step];
    return (options.alpha * sum) + (given.has_bias ? bias[column] : 0);
  };
  Numbers indices(options.batch * shape.m * columns);
  for (std::int64_t index = 0; index < std::ssize(indices); ++index) {
    const std::int64_t batch = index / (shape.m * columns);
    const std::int64_t row = index / columns % shape.m;
    const std::int64_t column = index % columns;
    double& value = wanted[of_c.at(batch, row, column)];
    value = product(batch, row, column) + (options.beta * value);
    if (given.finish) value = given.finish(value, index);
    if (options.gated) value *= product(batch, row, columns + column);
    indices[index] = static_cast<double>(index);
  }
  const Array data(device, wt::dtype::i32, options.epilogue.empty() ? Numbers() : indices);
  if (given.has_bias) options.bias = bias.memory();
  if (!options.epilogue.empty()) options.data = data.memory();

  const double relative = 1.01 * support::rounding_of(given.out_type);
  wt::gemm(device.stream(), a.memory(), b.memory(), c.memory(), shape, options);
  EXPECT_TRUE(c.holds(wanted, relative, 1e-5));
  if (indices.empty()) return {};
  c.reset();
  wt::Result tuned = wt::tune_gemm(device.stream(), a.memory(), b.memory(), c.memory(), shape, options);
  const auto launch = [&](const wt::Config& config) {
    wt::gemm_kernel(given.type, given.out_type, options)
        .launch(config, device.stream(), a.memory(), b.memory(), c.memory(), shape.m, shape.n, shape.k,
                options.batch, of_a.stride, of_b.stride, of_c.stride, of_a.batch_stride, of_b.batch_stride,
                of_c.batch_stride, options.bias, options.data, options.beta != 0 ? c.memory() : wt::Memory(),
                options.alpha, options.beta);
  };
  support::expect_all_candidates(tuned, c, launch, wanted, relative, 1e-5);
  return tuned;
}

using Gemm = support::DeviceTest;

TEST_P(Gemm, IsRightOnRaggedTinyEmptyAndUnalignedShapes) {
  for (const wt::dtype type : {wt::dtype::bf16, wt::dtype::f16}) {
    for (const wt::GemmShape& shape : std::vector<wt::GemmShape>{{1, 1, 1},
                                                                 {1, 8, 8},
                                                                 {129, 72, 200},
                                                                 {67, 131, 33},
                                                                 {67, 130, 34},
                                                                 {5, 16, 0},
                                                                 {0, 8, 8},
                                                                 {3, 0, 8}})
      check(device(), {.shape = shape, .type = type});
    check(device(), {.shape = {140, 264, 136}, .type = type, .shift = 1});
  }
}

TEST_P(Gemm, TakesTransposesStridesAndBatches) {
  for (const std::int64_t gap : {0, 1}) {
    const auto layout = [&](bool transposed) {
      return wt::MatrixLayout{.transposed = transposed, .stride = 152 + gap};
    };
    for (const auto& [a, b] : {std::pair(true, false), {false, true}, {true, true}})
      check(device(), {.shape = {139, 72, 77},
                       .options = {.a = layout(a), .b = layout(b), .c = layout(false), .batch = 2}});
  }
  check(device(), {.shape = {20, 24, 16}, .options = {.b = {.batch_stride = 0}, .batch = 3}});
  check(device(),
        {.shape = {20, 24, 16},
         .options = {.a = {.batch_stride = 0}, .c = {.stride = 72, .batch_stride = 24}, .batch = 3}});
  check(device(), {.shape = {20, 24, 33}, .options = {.a = {.stride = 34}, .b = {.stride = 40}}});
  check(device(), {.shape = {8, 8, 8}, .options = {.batch = 0}});
}

TEST_P(Gemm, AddsABiasAndAppliesAnActivation) {
  using enum wt::Activation;
  const std::vector<std::pair<wt::Activation, double (*)(double)>> activations{
      {relu, [](double x) { return std::max(x, 0.0); }},
      {gelu, [](double x) { return x / 2 * (1 + std::erf(x / std::sqrt(2))); }},
      {gelu_tanh,
       [](double x) { return x / 2 * (1 + std::tanh(std::sqrt(2 / M_PI) * (x + (0.044715 * x * x * x)))); }},
      {silu, [](double x) { return x / (1 + std::exp(-x)); }}};
  for (const auto& each : activations) {
    check(device(), {.shape = {70, each.first == relu ? 264 : 43, 8},
                     .options = {.activation = each.first},
                     .has_bias = true,
                     .finish = [&](double x, std::int64_t) { return each.second(x); }});
  }
}

TEST_P(Gemm, RunsTheUsersEpilogueOnEachValueWithinC) {
  for (const std::int64_t shift : {0, 1}) {
    check(device(),
          {.shape = {70, 88, 16},
           .options = {.batch = 2, .epilogue = "2 * x +\n data[(batch * M + row) * N + column] % 31"},
           .shift = shift,
           .finish = [](double x, std::int64_t index) { return (2 * x) + static_cast<double>(index % 31); }});
  }
}

TEST_P(Gemm, WritesFloatsAndScalesAndAddsToC) {
  for (const std::int64_t shift : {0, 1}) {
    check(device(), {.shape = {70, 88, 40}, .shift = shift, .out_type = wt::dtype::f32});
    check(device(), {.shape = {150, 200, 16},
                     .options = {.batch = 2, .alpha = 0.5, .beta = -3},
                     .shift = shift,
                     .has_bias = true,
                     .out_type = shift == 0 ? wt::dtype::bf16 : wt::dtype::f32});
  }
}

TEST_P(Gemm, DoesNotReadCIfBetaIsZero) {
  const Array a(device(), wt::dtype::bf16, Numbers(8 * 8, 1));
  const Array c(device(), wt::dtype::bf16, Numbers(8 * 8, NAN));
  wt::gemm(stream(), a.memory(), a.memory(), c.memory(), {8, 8, 8}, {.alpha = 2});
  EXPECT_TRUE(c.holds(Numbers(8 * 8, 16), 0));
}

TEST_P(Gemm, MultipliesFloatsAsTf32) {
  for (const bool transposed : {false, true}) {
    check(device(),
          {.shape = {76, 88, 100},
           .options = {.a = {.transposed = transposed}, .b = {.transposed = transposed}, .tf32 = true},
           .type = wt::dtype::f32});
  }
  const Array a(device(), wt::dtype::f32, Numbers(8 * 8, 1 + 0x1p-10 + 0x1p-12));
  const Array b(device(), wt::dtype::f32, Numbers(8 * 8, 1));
  const Array c(device(), wt::dtype::f32, Numbers(8 * 8));
  wt::gemm(stream(), a.memory(), b.memory(), c.memory(), {8, 8, 8}, {.tf32 = true});
  EXPECT_TRUE(c.holds(Numbers(8 * 8, 8 + 0x1p-7), 0));
}

TEST_P(Gemm, GatesOneHalfOfTheColumnsWithTheOther) {
  for (const auto& [n, transposed] : {std::pair(272, false), {272, true}, {86, false}}) {
    check(device(),
          {.shape = {70, n, 24},
           .options = {.b = {.transposed = transposed}, .activation = wt::Activation::relu, .gated = true},
           .has_bias = true,
           .finish = [](double x, std::int64_t) { return std::max(x, 0.0); }});
  }
}

TEST_P(Gemm, CarriesHugeValuesAndNaN) {
  Numbers left(8 * 8, 0x1p60);
  left[8] = NAN;
  left[16] = INFINITY;
  const Array a(device(), wt::dtype::bf16, left);
  const Array b(device(), wt::dtype::bf16, Numbers(8 * 8, 0x1p60));
  const Array c(device(), wt::dtype::bf16, Numbers(8 * 8));
  wt::gemm_kernel(wt::dtype::bf16)(stream(), a.memory(), b.memory(), c.memory(), 8, 8, 8);
  Numbers wanted(8 * 8, 0x1p123);
  std::fill_n(&wanted[8], 8, NAN);
  std::fill_n(&wanted[16], 8, INFINITY);
  EXPECT_TRUE(c.holds(wanted, 0));
  EXPECT_EQ(warnings(), "");
}

TEST_P(Gemm, RunsFromABundle) {
  const Array a(device(), wt::dtype::bf16, Numbers(8 * 8, 2));
  Array c(device(), wt::dtype::bf16, Numbers(8 * 8));
  const wt::Kernel kernel = wt::shipped("gemm").kernel();
  kernel.tune(stream(), a.memory(), a.memory(), c.memory(), 8, 8, 8);
  kernel.bundle().save(folder() / "gemm.wtb");
  wt::Kernel::load(folder() / "gemm.wtb")(stream(), a.memory(), a.memory(), c.memory(), 8, 8, 8);
  EXPECT_TRUE(c.holds(Numbers(8 * 8, 32), 0));
}

TEST_P(Gemm, BatchesThatShareBAreMoreRowsOfOneProduct) {
  const Array a(device(), wt::dtype::bf16, support::draw_whole(6 * 24, 1));
  const Array b(device(), wt::dtype::bf16, support::draw_whole(8 * 16, 2));
  const Array c(device(), wt::dtype::bf16, Numbers(6 * 8));
  const wt::GemmOptions options{.a = {.batch_stride = 24}, .b = {.batch_stride = 0}, .batch = 6};
  const wt::Config key = wt::tune_gemm(stream(), a.memory(), b.memory(), c.memory(), {1, 8, 16}, options).key;
  EXPECT_EQ(key["pow2(M)"], 8);
  EXPECT_EQ(key["pow2(batch)"], 1);
  wt::gemm(stream(), a.memory(), b.memory(), c.memory(), {1, 8, 16}, options);
  Numbers wanted(6 * 8);
  for (int index = 0; index < 6 * 8 * 16; ++index)
    wanted[index / 16] += a[(index / 128 * 24) + (index % 16)] * b[index % 128];
  EXPECT_TRUE(c.holds(wanted, 0));
}

TEST_P(Gemm, TakesTensorsAndFollowsTheirStrides) {
  const Array a(device(), wt::dtype::bf16, Numbers(2 * 8 * 16, 1));
  const Array b(device(), wt::dtype::bf16, support::draw_whole(8 * 16, 2));
  const Array c(device(), wt::dtype::bf16, Numbers(2 * 8 * 8));
  const wt::Kernel gemm = wt::shipped_kernel("gemm");
  for (const bool is_transposed : {true, false}) {
    gemm(stream(), wt::Tensor(a.memory(), {2, 8, 16}),
         is_transposed ? wt::Tensor(b.memory(), {8, 16}).transposed() : wt::Tensor(b.memory(), {16, 8}),
         wt::Tensor(c.memory(), {2, 8, 8}));
    Numbers wanted(2 * 8 * 8);
    for (int index = 0; index < 2 * 8 * 8 * 16; ++index)
      wanted[index / 16] += b[is_transposed ? index % 128 : (index % 16 * 8) + (index / 16 % 8)];
    EXPECT_TRUE(c.holds(wanted, 0)) << is_transposed;
  }
}

TEST_P(Gemm, RefusesWhatDoesNotFit) {
  const wt::Buffer<wt::bfloat16> x(device(), 64);
  const auto with = [&](const wt::GemmOptions& options) { wt::gemm(stream(), x, x, x, {8, 8, 8}, options); };
  EXPECT_ERROR(ArgumentError, wt::gemm(stream(), x, x, x, {8, 8, 16}), "gemm", "needs 256 bytes", "has 128");
  EXPECT_ERROR(ArgumentError, wt::gemm(stream(), wt::Buffer<wt::float16>(device(), 64), x, x, {8, 8, 8}),
               "b must hold f16, but holds bf16");
  const wt::Buffer<float> floats(device(), 64);
  EXPECT_ERROR(ArgumentError, wt::gemm(stream(), floats, floats, floats, {8, 8, 8}), "bf16 or f16", "tf32");
  EXPECT_ERROR(ArgumentError, wt::gemm(stream(), x, x, x, {8, 7, 8}, {.gated = true}), "even n");
  EXPECT_ERROR(ArgumentError, with({.beta = 1, .gated = true}), "cannot be combined");
  EXPECT_ERROR(ArgumentError, wt::gemm(stream(), x, x, x, {-1, 8, 8}), "negative");
  EXPECT_ERROR(ArgumentError, with({.a = {.stride = 7}}), "stride cannot be less");
  EXPECT_ERROR(ArgumentError, with({.c = {.transposed = true}}), "C cannot be transposed");
  EXPECT_ERROR(
      ArgumentError,
      with({.a = {.batch_stride = 0}, .b = {.batch_stride = 0}, .c = {.batch_stride = 0}, .batch = 2}),
      "c has the shape [2, 8, 8]", "overlap");
  EXPECT_ERROR(ArgumentError, with({.batch = 2}), "needs 256 bytes");
  EXPECT_ERROR(ArgumentError, with({.bias = x.span(0, 7)}), "bias", "needs 16 bytes");
  EXPECT_ERROR(ArgumentError, with({.epilogue = "x // twice\n * 2"}), "comments");
  EXPECT_ERROR(CompileError, with({.epilogue = "y"}), "undeclared identifier 'y'");
}

ON_EACH_DEVICE(Gemm);

using HopperGemm = support::HopperTest;

std::size_t count_with(const wt::Result& result, const char* name) {
  return std::ranges::count_if(result.candidates, [&](const auto& each) { return each.config[name] != 0; });
}

TEST_F(HopperGemm, EveryConfigurationIsRight) {
  // More tiles than blocks, with fewer steps than a tile has boxes and with more.
  for (const std::int64_t depth : {8, 392}) {
    const wt::Result result = check(device(), {.shape = {1090, depth == 8 ? 4104 : 264, depth},
                                               .options = {.batch = depth == 8 ? 1 : 8},
                                               .has_bias = true});
    EXPECT_EQ(result.implementation, "hopper");
    EXPECT_GT(count_with(result, "SWAP"), 0);
  }
  // Deep enough for every split.
  const wt::Result deep = check(device(), {.shape = {130, 136, 2104}, .has_bias = true});
  EXPECT_TRUE(
      std::ranges::any_of(deep.candidates, [](const auto& each) { return each.config["SPLIT"] == 8; }));
  check(device(), {.shape = {3, 136, 2104}, .options = {.b = {.transposed = true}}, .type = wt::dtype::f16});
}

TEST_F(HopperGemm, StreamKIsRightWithFewerTilesThanBlocksAndWithMore) {
  for (const std::int64_t batch : {10, 70})
    EXPECT_GT(
        count_with(check(device(), {.shape = {200, 264, 1032}, .options = {.batch = batch}}), "STREAM_K"), 0);
}

TEST_F(HopperGemm, UnalignedRowsTakeTheTensorCoresToo) {
  EXPECT_EQ(check(device(), {.shape = {1090, 4099, 264}}).implementation, "hopper_any_c");
  EXPECT_EQ(check(device(), {.shape = {300, 333, 1099}}).implementation, "hopper_packed");
}

}  // namespace
