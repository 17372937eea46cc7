// Kernels that declare their tensors.

#include <dlpack/dlpack.h>
#include <numeric>

#include "support/allocation_count.hpp"
#include "support/fixtures.hpp"

namespace {

using testing::ElementsAre;

constexpr const char* scale_rows = R"(
  __global__ void scale(const TYPE* x, const TYPE* weight, TYPE* y, int width, long x_stride_0, float alpha) {
    for (int i = threadIdx.x; i < width; i += blockDim.x)
      y[blockIdx.x * width + i] = alpha * float(x[blockIdx.x * x_stride_0 + i]) * (weight ? float(weight[i]) : 1);
  })";

class Tensors : public support::DeviceTest {
 protected:
  static wt::Options options() {
    return {
        .space = wt::Space{}.tune("num_warps", {1, 2}),
        .key = {"pow2(rows)"},
        .grid = {"rows"},
        .tensors =
            {{"x", {.shape = {"*rows", "width"}, .type = "TYPE", .among = {wt::dtype::f32, wt::dtype::f64}}},
             {"weight", {.shape = {"width"}, .type = "TYPE", .optional = true}},
             {"y", {.shape = {"*rows", "width"}, .type = "TYPE", .output = true, .may_alias = "x"}}},
        .defaults = {{"alpha", 1}}};
  }
  static wt::Kernel make() { return wt::Kernel(support::fresh(scale_rows), options()); }
  template <class T = float>
  static wt::Buffer<T> ramp(int count) {
    std::vector<T> values(count);
    std::iota(values.begin(), values.end(), T(0));
    return {device(), values};
  }
};

TEST_P(Tensors, GiveTheirAxesStridesAndType) {
  const wt::Kernel kernel = make();
  const auto x = ramp(16), weight = ramp(2), y = ramp(8);
  kernel(stream(), wt::Tensor(x, {2, 2, 2}, {8, 4, 1}), weight, wt::Tensor(y, {2, 2, 2}), 2);
  EXPECT_THAT(y.to_host(), ElementsAre(0, 2, 0, 10, 0, 18, 0, 26));

  const auto wide = ramp<double>(4);
  std::array<std::int64_t, 2> shape{2, 2};
  const DLTensor foreign{
      wide.data(), {device().is_cpu() ? kDLCPU : kDLCUDA, 0}, 2, {kDLFloat, 64, 1}, shape.data(), nullptr, 0};
  kernel(stream(), foreign, nullptr, &foreign, wt::Hint{"alpha", -1});
  EXPECT_THAT(wide.to_host(), ElementsAre(0, -1, -2, -3));
  EXPECT_EQ(kernel.table().entries().size(), 2);
  EXPECT_THAT(kernel.tensor_parameters(device()), ElementsAre("x", "weight", "y", "alpha"));
}

TEST_P(Tensors, MayStillBePassedAsPointersAndNumbers) {
  const wt::Kernel kernel = make();
  const auto x = ramp(6), y = ramp(6);
  kernel(stream(), x.data(), nullptr, y.data(), 3, 3, 2, wt::Hint{"rows", 2});
  EXPECT_THAT(y.to_host(), ElementsAre(0, 2, 4, 6, 8, 10));
  EXPECT_ERROR(ArgumentError, kernel(stream(), x, nullptr, y, 3, 4, wt::Hint{"rows", 2}),
               "x needs 28 bytes for the shape [2, 3]");
  EXPECT_ERROR(ArgumentError, kernel(stream(), x, nullptr, nullptr, 3, wt::Hint{"rows", 2}),
               "y has the shape [2, 3], but is null");
}

TEST_P(Tensors, ThatDoNotFitAreRefusedInTheirOwnTermsAlsoAfterOneThatDid) {
  const wt::Kernel kernel = make();
  const auto first = ramp(64), second = ramp(64);
  const wt::Buffer<int> whole(device(), 64);
  const auto wide = ramp<double>(64);
  const wt::Tensor x(first, {2, 3, 4}), y(second, {2, 3, 4});
  kernel(stream(), x, nullptr, y);
  const auto expect_refused = [&](const wt::Tensor& in, const wt::Argument& weight, const wt::Argument& out,
                                  const std::string& words) {
    EXPECT_ERROR(ArgumentError, kernel(stream(), in, weight, out), "scale: " + words);
  };
  expect_refused(x, wt::Tensor(first, {5}), y, "weight has the shape [5], so width is 5, but x has 4");
  expect_refused(x, wt::Tensor(first, {2, 2}), y, "weight must have the shape [width], but has [2, 2]");
  expect_refused(x, nullptr, wt::Tensor(second, {3, 2, 4}),
                 "y has the shape [3, 2, 4], so rows is [3, 2], but x has [2, 3]");
  expect_refused(x, nullptr, wt::Tensor(wide, {2, 3, 4}), "y must hold f32, but holds f64");
  expect_refused(x, nullptr, wt::Tensor(second, {2, 3, 4}, {24, 8, 1}),
                 "y has the strides [24, 8, 1], but must be contiguous along rows");
  expect_refused(x, nullptr, wt::Tensor(second, {2, 3, 4}, {0, 0, 1}),
                 "y has the shape [6, 4] and the strides [0, 1], so its elements overlap");
  expect_refused(x, nullptr, wt::Tensor(first.span(4, 24), {2, 3, 4}), "y overlaps x");
  expect_refused(x, wt::Tensor(second, {4}), y, "y overlaps weight");
  expect_refused(x, nullptr, nullptr, "y is missing");
  expect_refused(x, nullptr, second.data(), "y has no shape");
  expect_refused(wt::Tensor(first, {2, 3, 4}, {16, 4, 1}), nullptr, y,
                 "x has the strides [16, 4, 1], so the axes that make up rows are not evenly spaced");
  expect_refused(wt::Tensor(first, {2, 3, 4}, {24, 8, 2}), nullptr, y,
                 "x has the strides [24, 8, 2], but must be contiguous along width");
  EXPECT_ERROR(ArgumentError, kernel(stream(), wt::Tensor(whole, {4}), nullptr, y),
               "x must hold f32 or f64, but holds i32");
  EXPECT_ERROR(ArgumentError, kernel(stream(), first, nullptr, second), "a tensor is needed for x");
  EXPECT_ERROR(ArgumentError, wt::Tensor(first, {8, 9}), "reaches outside its memory of 256 bytes");
  EXPECT_ERROR(ArgumentError, wt::Tensor(first.data(), {1LL << 40, 1LL << 40}), "larger than any memory");
}

TEST_P(Tensors, TellTheShapesOfMissingOutputs) {
  const wt::Kernel kernel(
      "__global__ void k(const float* x, int* counts, float* best, int n, int k, int part) {}",
      {.grid = {1},
       .tensors = {{"x", {.shape = {"*rows", "n"}}},
                   {"counts", {.shape = {"cdiv(n, part)"}, .output = true}},
                   {"best", {.shape = {"*rows", "k"}, .output = true}}}});
  const auto x = ramp(60);
  const wt::Tensor tensor(x, {2, 3, 10});
  const std::array<wt::Argument, 2> arguments{tensor, 4};
  const wt::Hint k{"k", 5};
  const std::vector<wt::OutputShape> outputs =
      kernel.outputs({.stream = stream(), .arguments = arguments, .hints = {&k, 1}});
  ASSERT_EQ(outputs.size(), 2);
  EXPECT_EQ(outputs[0].type, wt::dtype::i32);
  EXPECT_THAT(outputs[0].shape, ElementsAre(3));
  EXPECT_THAT(outputs[1].shape, ElementsAre(2, 3, 5));
  EXPECT_ERROR(ArgumentError, kernel.outputs({.stream = stream(), .arguments = arguments}),
               "best cannot be made", "k by name");
  const wt::Buffer<int> counts(device(), 2);
  EXPECT_ERROR(ArgumentError, kernel(stream(), tensor, counts, wt::Tensor(ramp(6), {2, 3, 1}), 4),
               "counts has the shape [2]", "cdiv(n, part) is 3");
}

TEST_P(Tensors, OfEveryTypeGoIntoOneTableAndOneBundle) {
  const std::string source = support::fresh(scale_rows);
  const wt::Kernel kernel(source, options());
  const auto x = ramp(4);
  const auto wide = ramp<double>(4);
  const auto call_both = [&](const wt::Kernel& each) {
    each(stream(), wt::Tensor(x, {4}), nullptr, x, 2);
    each(stream(), wt::Tensor(wide, {4}), nullptr, wide, 3);
  };
  call_both(kernel);
  wt::Kernel exporter(source, options());
  exporter.use(kernel.table());
  const wt::Bundle bundle = exporter.bundle();
  ASSERT_EQ(bundle.contents().size(), 2);
  EXPECT_THAT(bundle.contents()[0].features, testing::Contains("tensors"));
  wt::Kernel loaded = wt::Kernel::load(bundle);
  loaded.on_miss(wt::OnMiss::error);
  call_both(loaded);
  EXPECT_THAT(x.to_host(), ElementsAre(0, 4, 8, 12));
  EXPECT_THAT(wide.to_host(), ElementsAre(0, 9, 18, 27));
  EXPECT_ERROR(TuningError, loaded(stream(), wt::Tensor(wide, {4, 1}), nullptr, wt::Tensor(wide, {4, 1})),
               "on_miss");
}

TEST_P(Tensors, ShareVariablesAmongTheirTypes) {
  wt::Kernel kernel("__constant__ int value; __global__ void k(T* y) { *y = value; }",
                    {.grid = {1}, .tensors = {{"y", {.shape = {}, .type = "T", .output = true}}}});
  const wt::Buffer<short> small(device(), 1);
  for (const int value : {3, 4}) {
    kernel.set("value", value);
    kernel(stream(), wt::Tensor(small, wt::Tensor::Axes()));
    EXPECT_THAT(small.to_host(), ElementsAre(value));
  }
}

TEST_P(Tensors, InASpecGiveTheDataToTuneOn) {
  write("k.cu", scale_rows);
  const wt::Spec spec = wt::Spec::load(write("k.toml", R"(
    source = "k.cu"
    grid = "rows"
    defaults = { alpha = 0 }
    [tensors]
    x = { shape = ["*rows", "width"], type = "TYPE" }
    weight = { shape = "width", type = "TYPE", optional = true }
    y = { shape = ["*rows", "width"], type = "TYPE", output = true })"));
  const wt::Kernel kernel = spec.kernel();
  const wt::Workload workload(spec, kernel.signature(device()), device(),
                              {{"rows", 3}, {"width", 5}, {"x_stride_0", 8}});
  kernel(workload.call());
  EXPECT_THAT(workload.read("x").shape, ElementsAre(3, 8));
  EXPECT_THAT(workload.read("y").shape, ElementsAre(3, 5));
  EXPECT_EQ(workload.read("weight").type, wt::dtype::f32);
}

TEST_P(Tensors, OfFourBitsTakeHalfAByteEach) {
  const wt::Kernel kernel(
      "__global__ void k(const unsigned char* x, int* y, int n) { y[threadIdx.x] = x[threadIdx.x / 2] >> "
      "threadIdx.x % 2 * 4 & 15; }",
      {.block = {4},
       .space = wt::Space{}.tune("V", {0, 1}),
       .grid = {1},
       .tensors = {{"x", {.shape = {"n"}, .type = "u4"}}, {"y", {.shape = {"n"}, .output = true}}}});
  const wt::Buffer<std::uint8_t> x(device(), {0x21, 0xF3});
  const wt::Buffer<int> y(device(), 4);
  kernel(stream(), wt::Tensor(wt::Memory(x).as(wt::dtype::u4), {4}), y);
  EXPECT_THAT(y.to_host(), ElementsAre(1, 2, 3, 15));

  std::int64_t count = 7;
  const wt::Memory packed = DLTensor{x.data(), {kDLCPU, 0}, 1, {kDLInt, 4, 1}, &count, nullptr, 0};
  EXPECT_EQ(std::pair(packed.type, packed.bytes), std::pair(wt::dtype::i4, std::size_t{4}));
  std::uint8_t pair = 0x70;
  wt::store_number(wt::dtype::f4e2m1, -2.6, &pair);
  EXPECT_EQ(std::pair(wt::load_number(wt::dtype::f4e2m1, &pair), pair >> 4), std::pair(-3.0, 7));
}

TEST_P(Tensors, OfAKnownShapeAllocateNothing) {
  const wt::Kernel kernel = make();
  const auto x = ramp(64), y = ramp(64);
  const auto launch = [&](std::size_t first) {
    kernel(stream(), wt::Tensor(x.span(first, 4), {2, 2}), nullptr, wt::Tensor(y.span(4 * first, 4), {2, 2}),
           0.5 * static_cast<double>(first));
  };
  launch(0);
  const std::size_t before = support::allocation_count();
  for (std::size_t first = 1; first < 5; ++first) launch(first);
  EXPECT_EQ(support::allocation_count(), before);
  EXPECT_EQ(y.to_host()[19], 2 * 7);
}

TEST_P(Tensors, AreDeclaredAsTheKernelHasThem) {
  const auto x = ramp(4);
  const auto with = [&](wt::TensorSpecs tensors) {
    wt::Kernel("__global__ void k(const float* a, float* b, int n) {}",
               {.space = wt::Space{}.tune("B", {1}), .grid = {1}, .tensors = std::move(tensors)})(stream(), x,
                                                                                                  x);
  };
  EXPECT_ERROR(OptionError, with({{"b", {.shape = {"n"}}}, {"a", {.shape = {"n"}}}}), "a comes before b");
  EXPECT_ERROR(OptionError, with({{"n", {.shape = {"n"}}}}), "n is not a pointer");
  EXPECT_ERROR(OptionError, with({{"a", {.shape = {"n"}, .output = true}}}), "points to const");
  EXPECT_ERROR(OptionError, with({{"a", {.shape = {"n", "*m"}}}}), "only on its first axis");
  EXPECT_ERROR(OptionError, with({{"a", {.shape = {"B"}}}}), "B, which is tuned");
  EXPECT_ERROR(OptionError, with({{"a", {.shape = {"n"}, .strides = {1, 1}}}}), "a stride for each axis");
}

ON_EACH_DEVICE(Tensors);

}  // namespace
