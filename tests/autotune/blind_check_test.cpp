// Data that would blind a plain comparison, and memory that a comparison must leave alone.

#include <dlpack/dlpack.h>
#include <numeric>

#include "support/fixtures.hpp"
#include "support/raw_driver.hpp"

namespace {

using testing::HasSubstr;

class BlindCheck : public support::DeviceTest {
 protected:
  static wt::Kernel make(const std::string& source, const wt::Reference& reference = {}) {
    return wt::Kernel(support::fresh(source), {.name = "k",
                                               .defines = {{"BY_CONSENSUS", reference.empty()}},
                                               .space = wt::Space{}.tune("V", {0, 1, 2, 3, 4}),
                                               .grid = {1},
                                               .reference = reference,
                                               .retune = true});
  }
  template <class T>
  static wt::Buffer<T> ramp(int first = 1) {
    std::vector<T> values(128);
    std::iota(values.begin(), values.end(), T(first));
    return {device(), values};
  }
  static std::vector<int> wrong(const wt::Result& result) {
    std::vector<int> values;
    values.reserve(result.rejected.size());
    for (const wt::Rejection& each : result.rejected)
      values.push_back(each.reason == wt::Reason::wrong ? each.config["V"].as<int>() : -1);
    std::ranges::sort(values);
    return values;
  }
};

TEST_P(BlindCheck, AnOutputThatHoldsTheAnswerHidesNoOmission) {
  constexpr const char* source = R"(
    __global__ void k(const float* x, float* y, int* count) {
      const int i = threadIdx.x;
      if (V != 1 || i != 77) y[i] = x[i];
      if (V != 2) count[i] = i + 1;
    }
    __global__ void right(const float* x, float* y, int* count) { y[threadIdx.x] = count[threadIdx.x] = x[threadIdx.x]; })";
  for (const wt::Reference& reference : {wt::Reference(), wt::Reference("right")}) {
    const wt::Result result =
        make(source, reference).tune(stream(), ramp<float>(), ramp<float>(), ramp<int>());
    EXPECT_THAT(wrong(result), testing::ElementsAre(1, 2));
    EXPECT_NE(result.checked, wt::Check::none);
  }
}

TEST_P(BlindCheck, ZerosThatAreNeverWrittenAreFoundOut) {
  const wt::Result result = make(R"(
    __global__ void k(const float* x, float* y) {
      if (V != 3 || x[threadIdx.x] > 0) y[threadIdx.x] = fmaxf(x[threadIdx.x], 0);
    })")
                                .tune(stream(), ramp<float>(-64), wt::Buffer<float>(device(), 128));
  EXPECT_THAT(wrong(result), testing::ElementsAre(3));
  EXPECT_THAT(result.rejected.at(0).detail, HasSubstr("does not write 65 values of y"));
}

TEST_P(BlindCheck, WhatNoCandidateWritesOrEveryOneReadsIsNoMistake) {
  const wt::Result result =
      make(R"(
    __global__ void k(float* not_const, float* largest, float* padded) {
      const int i = threadIdx.x;
      if (V % 2 == 0 || not_const[i] > largest[i]) largest[i] = fmaxf(largest[i], not_const[i]);
      if (i < 100) padded[i] = 2 * not_const[i];
    })")
          .tune(stream(), ramp<float>(), wt::Buffer<float>(device(), std::vector(128, 64.F)), ramp<float>());
  EXPECT_THAT(wrong(result), testing::ElementsAre());
  EXPECT_EQ(result.checked, wt::Check::consensus);
}

TEST_P(BlindCheck, ThatProvesNothingSaysSo) {
  constexpr const char* source = R"(
    __global__ void k(const float* x, float* y, int n) { if (threadIdx.x < n) y[threadIdx.x] = (1 + V) * x[threadIdx.x]; }
    __global__ void right(const float* x, float* y, int n) { if (threadIdx.x < n) y[threadIdx.x] = x[threadIdx.x]; })";
  const auto all = [](float value) { return wt::Buffer<float>(device(), std::vector(128, value)); };
  for (const wt::Reference& reference : {wt::Reference(), wt::Reference("right")}) {
    for (const auto& [x, n] : {std::pair{all(0), 128}, {all(NAN), 128}, {all(INFINITY), 128}, {all(1), 0}}) {
      const wt::Result result = make(source, reference).tune(stream(), x, all(0), n);
      EXPECT_EQ(std::pair(result.checked, result.inconclusive), std::pair(wt::Check::none, true))
          << x.to_host()[0];
    }
  }
}

TEST_P(BlindCheck, AReferenceSeesTheVariablesThatWereSet) {
  wt::Kernel kernel = make(R"(
    __constant__ float scale;
    __global__ void k(const float* x, float* y) { y[threadIdx.x] = (V == 1 ? 0 : scale) * x[threadIdx.x]; }
    __global__ void right(const float* x, float* y) { y[threadIdx.x] = scale * x[threadIdx.x]; })",
                           "right");
  kernel.set("scale", 3.F);
  const wt::Result result = kernel.tune(stream(), ramp<float>(), ramp<float>());
  EXPECT_THAT(wrong(result), testing::ElementsAre(1));
  EXPECT_EQ(result.checked, wt::Check::reference);
}

TEST_P(BlindCheck, TheGapsOfAStridedOutputMayChangeMeanwhile) {
  const wt::Buffer<float> both(device(), 256);
  std::array<std::int64_t, 1> shape{128};
  std::array<std::int64_t, 1> strides{2};
  const DLTensor even{.data = both.data(),
                      .device = {device().is_cpu() ? kDLCPU : kDLCUDA, 0},
                      .ndim = 1,
                      .dtype = {kDLFloat, 32, 1},
                      .shape = shape.data(),
                      .strides = strides.data(),
                      .byte_offset = 0};
  const wt::Kernel neighbour("__global__ void odd(float* y) { y[2 * threadIdx.x + 1] += 1; }", {.grid = {1}});
  wt::Kernel kernel = make(R"(
    __global__ void k(const float* x, float* y) { y[2 * threadIdx.x] = x[threadIdx.x] + (V == 2); }
    __global__ void right(const float* x, float* y) { y[2 * threadIdx.x] = x[threadIdx.x]; })",
                           "right");
  kernel.on_progress([&](const wt::Progress&) {
    neighbour(stream(), both);
    stream().synchronize();
  });
  EXPECT_THAT(wrong(kernel.tune(stream(), ramp<float>(), even)), testing::ElementsAre(2));
  EXPECT_GE(both.to_host()[1], 4);
}

ON_EACH_DEVICE(BlindCheck);

using GpuSurface = support::GpuTest;

TEST_F(GpuSurface, IsRefusedUnlessItIsInPlace) {
  const wt::Buffer<float> out(device(), 1);
  const CUDA_ARRAY3D_DESCRIPTOR description{.Width = 128,
                                            .Height = 1,
                                            .Depth = 0,
                                            .Format = CU_AD_FORMAT_FLOAT,
                                            .NumChannels = 1,
                                            .Flags = CUDA_ARRAY3D_SURFACE_LDST};
  CUcontext context = nullptr;
  RAW_CALL(cuDevicePrimaryCtxRetain, &context, 0);
  RAW_CALL(cuCtxPushCurrent, context);
  CUDA_RESOURCE_DESC resource{};
  resource.resType = CU_RESOURCE_TYPE_ARRAY;
  RAW_CALL(cuArray3DCreate, &resource.res.array.hArray, &description);
  CUsurfObject surface = 0;
  RAW_CALL(cuSurfObjectCreate, &surface, &resource);

  const auto on_surface = [](const std::string& body, const wt::Space& space = {}) {
    return wt::Kernel(
        support::fresh(
            "__global__ void k(cudaSurfaceObject_t s, float* out) { const int x = 4 * threadIdx.x; " + body +
            " }"),
        {.space = space, .grid = {1}});
  };
  const wt::Space two = wt::Space{}.tune("V", {0, 1});
  const wt::Kernel clear = on_surface("surf2Dwrite(0.f, s, x, 0);");
  const wt::Kernel bump = on_surface("surf2Dwrite(surf2Dread<float>(s, x, 0) + 1, s, x, 0);", two);
  clear(stream(), surface, out);
  EXPECT_ERROR(ArgumentError, bump(stream(), surface, out), "surface", "InPlace");
  bump(stream(), wt::InPlace{surface, [&](wt::Stream on) { clear(on, surface, out); }}, out);
  on_surface("*out = surf2Dread<float>(s, x, 0);", two)(stream(), surface, out);
  EXPECT_EQ(out.to_host()[0], 1);

  RAW_CALL(cuSurfObjectDestroy, surface);
  RAW_CALL(cuArrayDestroy, resource.res.array.hArray);
  RAW_CALL(cuCtxPopCurrent, &context);
}

}  // namespace
