#include <atomic>
#include <cstring>
#include <thread>

#include "support/allocation_count.hpp"
#include "support/fixtures.hpp"

namespace {

using testing::Each;
using testing::ElementsAre;
using Launch = support::DeviceTest;

constexpr const char* increment =
    "__global__ void increment(int* x) { if (threadIdx.x == 0) atomicAdd(x, 1); }";

enum class Mode : std::int16_t { last = -7 };
struct alignas(64) Aligned {
  char tag;
  double value;
};

TEST_P(Launch, EveryKindOfValueArrivesBitForBit) {
  const wt::Kernel kernel(R"(
    #include <cuda_fp16.h>
    #include <cuda_bf16.h>
    enum class Mode : short {};
    struct alignas(64) Aligned { char tag; double value; };
    __global__ void k(bool b, char c, uint64_t* out, short s, half h, Aligned a, nv_bfloat16 f, int64_t i, Mode m, uint64_t u) {
      const uint64_t all[] = {b, uint8_t(c), uint16_t(s), __half_as_ushort(h), uint8_t(a.tag), uint64_t(__double_as_longlong(a.value)),
                              __bfloat16_as_ushort(f), uint64_t(i), uint16_t(m), u};
      for (int n = 0; n < 10; ++n) out[n] = all[n];
    })");
  const wt::Buffer<std::uint64_t> out(device(), 10);
  kernel(stream(), wt::Grid{1}, true, '\x93', out, short{-2}, wt::float16::from_bits(0x7E01),
         Aligned{.tag = 'x', .value = -2}, wt::bfloat16::from_bits(0x8001), INT64_MIN + 1, Mode::last,
         UINT64_MAX);
  EXPECT_THAT(out.to_host(), ElementsAre(1, 0x93, 0xFFFE, 0x7E01, 'x', 0xC000000000000000, 0x8001,
                                         0x8000000000000001, 0xFFF9, UINT64_MAX));
}

TEST_P(Launch, NarrowScalarsAreCheckedOnEveryCall) {
  const wt::Kernel kernel(
      "__global__ void k(int* out, char c, unsigned short s, bool b, int i) { *out = c + s + b + i; }");
  const wt::Buffer<int> out(device(), 1);
  kernel(stream(), wt::Grid{1}, out, -100, 65535L, 1, std::size_t{1} << 30);
  EXPECT_ERROR(ArgumentError, kernel(stream(), wt::Grid{1}, out, 128, 0, false, 0),
               "(char c) cannot hold 128");
  EXPECT_ERROR(ArgumentError, kernel(stream(), wt::Grid{1}, out, 0, -1, false, 0),
               "(unsigned short s) cannot hold -1");
  EXPECT_ERROR(ArgumentError, kernel(stream(), wt::Grid{1}, out, 0, 0, 2, 0), "(bool b) cannot hold 2");
  EXPECT_ERROR(ArgumentError, kernel(stream(), wt::Grid{1}, out, 0, 0, false, 1U << 31),
               "(int i) cannot hold 2147483648");
  EXPECT_ERROR(ArgumentError, kernel(stream(), wt::Grid{1}, wt::Buffer<float>(device(), 1), 0, 0, false, 0),
               "cannot point to float");
  EXPECT_ERROR(ArgumentError, kernel(stream(), wt::Grid{1}, out), "takes 5 arguments");
  EXPECT_THAT(out.to_host(), ElementsAre(65436 + (1 << 30)));
}

TEST_P(Launch, TakesBuffersSpansAndRawPointers) {
  const wt::Kernel kernel(increment);
  const wt::Buffer<int> x(device(), 4);
  kernel(stream(), wt::Grid{1}, x);
  kernel(stream(), wt::Grid{2}, x.span(1, 1));
  kernel(stream(), wt::Grid{3}, x.data() + 2);
  kernel(stream(), wt::Grid{4}, reinterpret_cast<unsigned long long>(x.data() + 3));
  EXPECT_THAT(x.to_host(), ElementsAre(1, 2, 3, 4));
  EXPECT_ERROR(ArgumentError, x.span(3, 2), "within a Buffer of 4");
}

TEST_P(Launch, AnEmptyGridDoesNothingAndALargeOneNamesItsAxis) {
  const wt::Kernel kernel(increment);
  const wt::Buffer<int> x(device(), 1);
  kernel(stream(), wt::Grid{0}, x);
  kernel(stream(), wt::Grid{5, 0, 5}, x);
  EXPECT_ERROR(LaunchError, kernel(stream(), wt::Grid{1, 65536}, x), "increment", "y axis is 65536",
               "limit of 65535");
  EXPECT_ERROR(LaunchError, kernel(stream(), wt::Grid{(1LL << 32) + 1}, x), "x axis is 4294967297",
               "2147483647");
  EXPECT_ERROR(LaunchError, kernel(stream(), wt::Grid{1, 1, -1}, x), "z axis is -1");
  EXPECT_ERROR(LaunchError, wt::Kernel(increment, {.num_warps = 33})(stream(), wt::Grid{1}, x),
               "1056 threads", "1024");
  EXPECT_ERROR(ArgumentError, kernel(stream(), x), "no grid");
  EXPECT_THAT(x.to_host(), ElementsAre(0));
}

TEST_P(Launch, SharedMemoryMayReachTheLimitFromSeveralThreads) {
  const wt::Kernel kernel(R"(__global__ void k(int* count, int bytes) {
    __shared__ volatile char fixed[4096]; extern __shared__ volatile char sized[];
    fixed[4095] = 1; sized[bytes - 1] = 2; __syncthreads();
    if (threadIdx.x == 0 && fixed[4095] + sized[bytes - 1] == 3) atomicAdd(count, 1); })");
  const std::int64_t most = device().info().max_shared_bytes - 4096;
  const wt::Buffer<int> count(device(), 1);
  const auto repeat = [&](std::int64_t bytes) {
    for (int turn = 0; turn < 200; ++turn)
      kernel(stream(), wt::Launch{.grid = 1, .shared_bytes = bytes}, count, bytes);
  };
  {
    const std::jthread large(repeat, most);
    const std::jthread small(repeat, 50'000);
  }
  EXPECT_THAT(count.to_host(), ElementsAre(400));
  EXPECT_ERROR(LaunchError, repeat(most + 1), "4096 bytes of static", std::to_string(most + 4096));
}

TEST_P(Launch, AKnownKeyAllocatesNothing) {
  const wt::Kernel plain(
      support::fresh("__global__ void k(float* x, int n) { x[0] = n + B / B; }"),
      {.space = wt::Space{}.tune("B", {1, 2}).where("n >= B"), .key = {"pow2(n)", "n % 2", "batch"}});
  const wt::Kernel staged(
      "struct P { int n; }; __global__ void a(float* w, P p) { *w = p.n; } __global__ void b(const float* w, "
      "float* x) { *x = *w; }",
      {.key = {"p.n"},
       .grid = {"cdiv(p.n, 64)"},
       .extents = {{"x", 1}},
       .workspaces = {{"w", {.bytes = 4, .zeroed = true}}},
       .stages = {{.kernel = "a"}, {.kernel = "b"}}});
  const wt::Buffer<float> x(device(), 1);
  struct P {
    int n;
  };
  const auto launch = [&] {
    plain(
        stream(), [](const wt::Config& config) { return wt::Grid{config["B"] / config["B"]}; }, x, 8,
        wt::Hint{"batch", 3});
    staged(stream(), P{9}, x);
  };
  launch();
  const std::size_t before = support::allocation_count();
  for (int turn = 0; turn < 10; ++turn) launch();
  EXPECT_EQ(support::allocation_count(), before);
  EXPECT_THAT(x.to_host(), ElementsAre(9));
}

TEST_P(Launch, VariablesReachEveryVariantAlsoLaterOnes) {
  wt::Kernel kernel(R"(
    __constant__ float weights[3]; namespace ns { static __device__ int offset = 1; } __constant__ int unused;
    __global__ void k(float* out) { *out = weights[I] + ns::offset; })",
                    {.space = wt::Space{}.tune("I", {0, 1, 2})});
  const wt::Buffer<float> out(device(), 1);
  const auto result = [&](int index) {
    kernel.launch({{"I", index}}, stream(), wt::Grid{1}, out);
    return out.to_host()[0];
  };
  kernel.set("weights", std::vector<float>{10, 20, 30});
  EXPECT_EQ(result(0), 11);
  kernel.set("ns::offset", 5L);
  kernel.set("unused", 1);
  EXPECT_EQ(result(0), 15);
  EXPECT_EQ(result(2), 35);
  EXPECT_ERROR(OptionError, kernel.set("weight", 1), "'weight'", "did you mean 'weights'");
  EXPECT_ERROR(ArgumentError, kernel.set("weights", std::vector<float>(4)), "has 12 bytes, but was given 16");
  EXPECT_ERROR(ArgumentError, kernel.set("weights", std::vector<int>(3)), "int values");
  EXPECT_ERROR(ArgumentError, kernel.set("ns::offset", 0.5), "cannot hold 0.5");
  EXPECT_EQ(result(1), 25);
}

TEST_P(Launch, KernelsWithTheSameCodeDoNotShareVariables) {
  const char* source = "__device__ int value; __global__ void k(int* out) { *out = value; }";
  wt::Kernel one(source);
  wt::Kernel other(source);
  one.set("value", 1);
  other.set("value", 2);
  const wt::Buffer<int> out(device(), 2);
  other(stream(), wt::Grid{1}, out.span(1, 1));
  one(stream(), wt::Grid{1}, out);
  other(stream(), wt::Grid{1}, out.span(1, 1));
  EXPECT_THAT(out.to_host(), ElementsAre(1, 2));
}

TEST_P(Launch, AStaticKernelExitsCleanly) {
  const auto child = [] {
    // Made before the driver is loaded, and so destroyed after it has shut down.
    static std::optional<wt::Kernel> kernel;
    static std::optional<wt::Buffer<int>> x;
    kernel.emplace(support::fresh("__global__ void k(int* x, int* w) { *x = *w + N / N; }"),
                   wt::Options{.space = wt::Space{}.tune("N", {1, 2}),
                               .workspaces = {{"w", {.bytes = 4, .zeroed = true}}}});
    x.emplace(device(), 1);
    (*kernel)(stream(), wt::Grid{1}, *x);
    std::exit(x->to_host()[0] == 1 ? 0 : 1);  // NOLINT(concurrency-mt-unsafe)
  };
  EXPECT_EXIT(child(), testing::ExitedWithCode(0), "");
}

TEST_P(Launch, BuffersStartAsZeroesAndCheckTheirSizes) {
  wt::Buffer<int> x(device(), 1000);
  EXPECT_THAT(x.to_host(), Each(0));
  x.from_host(std::vector<int>(1000, 7), stream());
  EXPECT_THAT(x.to_host(stream()), Each(7));
  EXPECT_ERROR(ArgumentError, x.from_host(std::vector<int>(999)), "4000 bytes", "3996");
  EXPECT_ERROR(DeviceError, wt::Buffer<double>(device(), SIZE_MAX / 2), "cannot allocate");
  EXPECT_TRUE(wt::Buffer<int>(device(), 0).to_host().empty());
}

ON_EACH_DEVICE(Launch);

}  // namespace
