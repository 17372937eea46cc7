#include <dlpack/dlpack.h>

#include <numeric>

#include "support/fixtures.hpp"

namespace {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

class Checking : public support::DeviceTest {
 protected:
  /// One block of 128 threads, with V from 0 to `variants` - 1.
  static wt::Kernel make(const std::string& source, int variants, wt::Options options = {}) {
    options.space.tune("V", std::views::iota(0, variants));
    options.grid = {1};
    return wt::Kernel(support::fresh(source), options);
  }

  static std::string reasons(const wt::Outcome& outcome) {
    std::vector<std::string> each;
    each.reserve(outcome.rejected.size());
    for (const wt::Rejection& one : outcome.rejected)
      each.push_back(one.config["V"].to_string() + ":" + std::string(to_string(one.reason)));
    std::ranges::sort(each);
    return std::accumulate(each.begin(), each.end(), std::string(),
                           [](const auto& all, const auto& one) { return all + one + " "; });
  }
};

TEST_P(Checking, EachFailedCandidateHasItsOwnReason) {
  const wt::Kernel kernel = make(R"(__global__ void k(float* x) {
      static_assert(V != 1, "not this one");
      const int i = threadIdx.x;
      x[i] = V == 0 && i == 77 ? -1 : i;
      if (V == 2) x[128 + i] = 0;
      if (V == 3) x[-1] = 0;
    })",
                                 7, {.shared_bytes = "10 ** 6 if V == 4 else 0"});
  const wt::Buffer<float> x(device(), 128);
  const wt::Result result = kernel.tune(stream(), x);
  EXPECT_EQ(reasons(result), "0:wrong 1:compile 2:out_of_bounds 3:out_of_bounds 4:resources ");
  EXPECT_GE(result.config["V"].as<int>(), 5);
  std::string details;
  for (const wt::Rejection& each : result.rejected) details += each.detail + "\n";
  for (const char* part : {"not this one", "past the end of x", "4 before the start of x", "shared memory",
                           "1 of 128 values of x differ, first at [77]"}) {
    EXPECT_THAT(details, HasSubstr(part));
  }
}

TEST_P(Checking, IfAllFailTheErrorShowsTheCauses) {
  const wt::Kernel kernel =
      make("__global__ void k(int* x) { static_assert(V != 0, \"first cause\"); x[V] = 1; }", 2);
  EXPECT_ERROR(TuningError, kernel(stream(), wt::Buffer<int>(device(), 1)), "none of its 2", "first cause",
               "{V=1} (out_of_bounds)");
}

TEST_P(Checking, ACandidateThatSkipsWritesCannotHideBehindAnothersOutput) {
  const wt::Kernel kernel = make("__global__ void k(int* x) { if (V != 2) x[threadIdx.x] = 5; }", 3);
  EXPECT_EQ(reasons(kernel.tune(stream(), wt::Buffer<int>(device(), 128))), "2:wrong ");
}

TEST_P(Checking, WithNoMajorityItSaysSo) {
  const wt::Result result =
      make("__global__ void k(int* x) { *x = V; }", 2).tune(stream(), wt::Buffer<int>(device(), 1));
  EXPECT_EQ(result.checked, wt::Check::none);
  EXPECT_EQ(result.config["V"], 0);
  EXPECT_THAT(warnings(), HasSubstr("no majority"));
}

TEST_P(Checking, TolerancesSuitTheTypeAndCanBeSet) {
  // V = 1 is off by a rounding, and V = 2 by 10%. Element 0 nearly cancels; 1 and 2 are not finite.
  const std::string source = R"(__global__ void k(T* x) {
      const int i = threadIdx.x;
      const float error = V == 1 ? STEP : V == 2 ? 0.1f : 0;
      x[i] = T(i == 0 ? error / 4 : i == 1 ? NAN : i == 2 ? -INFINITY : 1 + error);
      if (V == 3 && i == 5) x[i] = T(NAN);
    })";
  const auto tune = [&]<class T>(T, double step, const wt::Tolerance& tolerance) {
    const wt::Kernel kernel =
        make(source + "//" + std::to_string(tolerance.relative.value_or(0)), 6,
             {.defines = {{"T", wt::dtype_of<T>}, {"STEP", step}}, .tolerance = tolerance});
    return reasons(kernel.tune(stream(), wt::Buffer<T>(device(), 128)));
  };
  EXPECT_EQ(tune(float{}, 1e-5, {}), "2:wrong 3:wrong ");
  EXPECT_EQ(tune(wt::bfloat16{}, 0x1p-7, {}), "2:wrong 3:wrong ");
  EXPECT_EQ(tune(wt::float16{}, 0x1p-5, {}), "1:wrong 2:wrong 3:wrong ");
  EXPECT_EQ(tune(float{}, 1e-5, {.relative = 0.2}), "3:wrong ");
}

TEST_P(Checking, AliasedArgumentsStayAliased) {
  // Right only if the write through `out` shows through `in`, which starts one element earlier.
  const wt::Kernel kernel = make(
      "__global__ void k(const volatile int* in, volatile int* out) { if (threadIdx.x == 0) { out[0] = 7; "
      "out[1] = V == 0 ? 7 : in[1]; } }",
      3);
  const wt::Buffer<int> x(device(), 3);
  kernel(stream(), x.span(0, 2), x.span(1, 2));
  EXPECT_THAT(x.to_host(), ElementsAre(0, 7, 7));
  EXPECT_EQ(reasons(kernel.table().entries().at(0)), "");
}

TEST_P(Checking, ARawPointerNeedsItsExtentOnlyIfItIsWritten) {
  const char* source =
      "struct P { const int* in; int* out; int n; }; __global__ void k(P p) { if (threadIdx.x < p.n) "
      "p.out[threadIdx.x] += *p.in; }";
  const wt::Buffer in(device(), std::vector{3});
  const wt::Buffer<int> out(device(), 2);
  struct Params {
    const int* in;
    int* out;
    int n;
  } const params{.in = in.data(), .out = out.data(), .n = 2};
  EXPECT_ERROR(ArgumentError, make(source, 2)(stream(), params), "p.out", ".extents");
  make(source, 2, {.extents = {{"p.out", "p.n"}}})(stream(), params);
  make(source, 2, {.key = {"p.n"}})(stream(), params, wt::Hint{"p.out", out});
  EXPECT_THAT(out.to_host(), Each(6));
}

TEST_P(Checking, AStridedTensorIsCopiedAsFarAsItReaches) {
  const wt::Buffer<int> storage(device(), 5);
  std::int64_t shape = 3;
  std::int64_t stride = -2;
  const DLTensor view{.data = storage.data(),
                      .device = {device().is_cpu() ? kDLCPU : kDLCUDA, 0},
                      .ndim = 1,
                      .dtype = {kDLInt, 32, 1},
                      .shape = &shape,
                      .strides = &stride,
                      .byte_offset = 16};
  make("__global__ void k(int* x) { const int i = threadIdx.x; if (i < 3) x[-2 * i] += i + 1; }", 2)(stream(),
                                                                                                     view);
  EXPECT_THAT(storage.to_host(), ElementsAre(3, 0, 2, 0, 1));
}

TEST_P(Checking, ATableOfPointersIsPassedInPlace) {
  const wt::Kernel kernel =
      make("__global__ void k(int* const* rows) { if (threadIdx.x == 0) rows[0][0] += 1; }", 2);
  wt::Buffer<int> row(device(), 1);
  const wt::Buffer rows(device(), std::vector{row.data()});
  EXPECT_ERROR(ArgumentError, kernel(stream(), rows), "rows holds pointers", "wt::InPlace");
  kernel(stream(), wt::InPlace{rows, [&](wt::Stream where) { row.from_host(std::vector{0}, where); }});
  EXPECT_THAT(row.to_host(), ElementsAre(1));
}

TEST_P(Checking, TuningLeavesDeviceVariablesAsOneLaunchWould) {
  const wt::Kernel kernel =
      make("__device__ int calls = 10; __global__ void k(int* x) { if (threadIdx.x == 0) *x = ++calls; }", 3);
  const wt::Buffer<int> x(device(), 1);
  kernel(stream(), x);
  EXPECT_THAT(x.to_host(), ElementsAre(11));
  EXPECT_EQ(kernel.table().entries().at(0).candidates.size(), 3);
}

TEST_P(Checking, AFaultInProcessStopsTheSearchAndBlamesItsCandidate) {
  const auto child = [] {
    try {
      make("__global__ void k(int* x) { if (V == 1) __trap(); *x = 1; }", 3)(stream(),
                                                                             wt::Buffer<int>(device(), 1));
    } catch (const wt::TuningError& error) {
      std::cerr << error.what();
      _exit(0);
    }
  };
  EXPECT_EXIT(child(), testing::ExitedWithCode(0), "k \\[V=1\\] faulted");
}

ON_EACH_DEVICE(Checking);

}  // namespace
