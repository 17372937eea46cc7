// What a kernel may use on either device. The GPU's run shows that the expectations are CUDA's.

#include <cmath>
#include <numeric>

#include "support/fixtures.hpp"

namespace {

using testing::Each;
using testing::ElementsAre;

class Language : public support::DeviceTest {
 protected:
  /// Runs `body` with `out`, `t` and `lane` in scope.
  template <class T = int>
  static std::vector<T> run(const std::string& body, std::size_t outputs, wt::Launch launch = {},
                            int warps = 2) {
    const wt::Kernel kernel(
        "__global__ void k(T* out) { const int t = threadIdx.x, lane = t % 32; " + body + " }",
        {.defines = {{"T", wt::dtype_of<T>}}, .num_warps = warps});
    const wt::Buffer<T> out(device(), outputs);
    kernel(stream(), launch, out);
    return out.to_host();
  }

  static std::vector<int> for_threads(int count, int (*value)(int)) {
    std::vector<int> values(count);
    for (int thread = 0; thread < count; ++thread) values[thread] = value(thread);
    return values;
  }
};

TEST_P(Language, IndicesCoverAThreeDimensionalLaunch) {
  const wt::Kernel kernel(R"(__global__ void k(int* out) {
    const int block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    const int i = ((block * blockDim.z + threadIdx.z) * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
    out[i] = i + NUM_WARPS; })",
                          {.block = {5, 3, 4}});
  const wt::Buffer<int> out(device(), std::size_t{24} * 60);
  kernel(stream(), wt::Grid{2, 3, 4}, out);
  EXPECT_EQ(out.to_host(), for_threads(24 * 60, [](int i) { return i + 2; }));
}

TEST_P(Language, BarriersOrderStaticAndDynamicSharedMemory) {
  const char* body = R"(
    __shared__ int fixed[1024]; extern __shared__ int sized[];
    fixed[t] = t; sized[t] = blockIdx.x; __syncthreads();
    for (int half = 512; half > 0; half /= 2) { if (t < half) { fixed[t] += fixed[t + half]; sized[t] += sized[t + half]; } __syncthreads(); }
    if (t == 0) out[blockIdx.x] = fixed[0] + sized[0];)";
  EXPECT_EQ(run(body, 9, {.grid = 9, .shared_bytes = 4096}, 32),
            for_threads(9, [](int block) { return (1023 * 512) + (1024 * block); }));
}

TEST_P(Language, BarriersCountAndIgnoreThreadsThatHaveExited) {
  EXPECT_THAT(run("int n = __syncthreads_count(t % 3 == 0), all = __syncthreads_and(t < 63), any = "
                  "__syncthreads_or(t == 63);"
                  "if (t >= 32) return; __syncthreads(); out[0] = n; out[1] = all; out[2] = any;",
                  3),
              ElementsAre(22, 0, 1));
}

TEST_P(Language, ShufflesFollowTheirWidth) {
  EXPECT_EQ(run("out[t] = __shfl_sync(~0u, t, 3, 8);", 64),
            for_threads(64, [](int t) { return (t / 8 * 8) + 3; }));
  EXPECT_EQ(run("out[t] = __shfl_up_sync(~0u, t, 2, 16);", 64),
            for_threads(64, [](int t) { return t % 16 < 2 ? t : t - 2; }));
  EXPECT_EQ(run("out[t] = __shfl_down_sync(~0u, double(t), 5);", 64),
            for_threads(64, [](int t) { return t % 32 > 26 ? t : t + 5; }));
  EXPECT_EQ(run("out[t] = __shfl_xor_sync(~0u, float(t), 9);", 64),
            for_threads(64, [](int t) { return t ^ 9; }));
}

TEST_P(Language, VotesTakePartialMasks) {
  EXPECT_THAT(run<unsigned>(R"(
    if (lane < 8) { out[0] = __ballot_sync(0xFF, lane % 2); out[1] = __all_sync(0xFF, lane < 8); }
    else { out[2] = __any_sync(~0xFFu, lane == 3); }
    __syncwarp();
    const unsigned same = __match_any_sync(~0u, lane / 4); int all;
    const unsigned whole = __match_all_sync(~0u, 7, &all);
    if (t == 5) { out[3] = same; out[4] = whole; out[5] = all; }
    if (lane >= 30) out[6] = __activemask();)",
                            7, {}, 1),
              ElementsAre(0xAA, 1, 0, 0xF0, ~0U, 1, 0xC0000000));
}

TEST_P(Language, AtomicsHoldAcrossBlocks) {
  EXPECT_THAT(run(R"(
    __shared__ int local; if (t == 0) local = 0; __syncthreads();
    atomicAdd_block(&local, 1); __syncthreads();
    if (t == 0) atomicAdd(&out[0], local);
    atomicMax(&out[1], int(blockIdx.x)); atomicOr(&out[2], 1 << (t % 8)); atomicInc((unsigned*)&out[3], 99);
    int seen = out[4]; for (int was; (was = atomicCAS(&out[4], seen, seen + 2)) != seen;) seen = was;)",
                  5, {.grid = 101}),
              ElementsAre(6464, 100, 255, 64, 2 * 6464));
  EXPECT_THAT(run<double>("atomicAdd(out, 0.5);", 1, {.grid = 1000}), ElementsAre(32000));
}

TEST_P(Language, HalfAndBfloat16HaveTheirDeviceFunctions) {
  const char* body = R"(
    const T two(2.0f), mine(float(lane % 4));
    if (t == 1) { out[0] = __hfma(two, T(3.0f), mine); out[1] = hsqrt(T(16.0f)) * hexp(T(0.0f)); }
    const T other = __shfl_xor_sync(~0u, mine, 2);
    if (t == 1) out[2] = __hmax(other, two) / two;
    atomicAdd(&out[3], T(0.5f));)";
  EXPECT_THAT(run<wt::float16>(body, 4), ElementsAre(7, 4, 1.5, 32));
  EXPECT_THAT(run<wt::bfloat16>(body, 4), ElementsAre(7, 4, 1.5, 32));
}

TEST_P(Language, MathFunctionsAreAccurate) {
  const std::vector<double> got = run<double>(R"(
    const float x = 0.7f + out[15]; const double y = 0.7 + out[15]; float s, c; sincosf(x, &s, &c);
    const double all[] = {expf(x), log(y), powf(x, 2.5f), rsqrtf(x), tanhf(x), erf(y), __expf(x), s + c, sqrt(y), sinpif(x),
                          __fdividef(1, x), fmaxf(x, NAN), rsqrt(y), floorf(-x), fma(y, y, y)};
    if (t == 0) for (int i = 0; i < 15; ++i) out[i] = all[i];)",
                                              16);
  const double x = 0.7;
  const std::vector<double> wanted{std::exp(x),
                                   std::log(x),
                                   std::pow(x, 2.5),
                                   1 / std::sqrt(x),
                                   std::tanh(x),
                                   std::erf(x),
                                   std::exp(x),
                                   std::sin(x) + std::cos(x),
                                   std::sqrt(x),
                                   std::sin(std::numbers::pi * x),
                                   1 / x,
                                   x,
                                   1 / std::sqrt(x),
                                   -1,
                                   (x * x) + x,
                                   0};
  EXPECT_THAT(got, testing::Pointwise(testing::DoubleNear(1e-6), wanted));
}

TEST_P(Language, IntegerAndRoundingIntrinsicsAreExact) {
  EXPECT_THAT(run<unsigned>(R"(
    const unsigned z = __ldg(out + 9); const float one = 1.0f + z;
    if (t != 0) return;
    out[0] = __popc(0xF0F0 + z) + __clz(1 + z) + __ffs(8 + z); out[1] = __byte_perm(0x11223344 + z, 0x55667788, 0x4703);
    out[2] = __umulhi(1u << 31, 6 + z); out[3] = __funnelshift_l(0x80000000 + z, 1, 4); out[4] = __float2int_rn(2.5f * one);
    out[5] = __float2uint_rz(-one); out[6] = __float_as_uint(__fadd_ru(one, 1e-20f)); out[7] = __brev(1 + z);
    __stwt(out + 8, __float_as_uint(__fdiv_rd(one, 3.0f)));)",
                            10),
              ElementsAre(43, 0x88554411, 3, 0x18, 2, 0, 0x3F800001, 0x80000000, 0x3EAAAAAA, 0));
}

TEST_P(Language, AConstantMayTakeMillionsOfSteps) {
  EXPECT_THAT(
      run("constexpr int sum = [] { int s = 0; while (s < 600000) { ++s; } return s; }(); out[0] = sum;", 1),
      Each(600000));
}

TEST_P(Language, LocalArraysAndRecursionHaveRoom) {
  const wt::Kernel kernel(R"(
    __device__ __noinline__ int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
    __global__ void k(int* out, int n) { out[threadIdx.x] = fibonacci(n); })");
  const wt::Buffer<int> out(device(), 128);
  kernel(stream(), wt::Grid{1}, out, 7);
  EXPECT_THAT(out.to_host(), Each(13));
  EXPECT_THAT(run("volatile int big[20000]; for (int i = 0; i < 20000; ++i) big[i] = t; __syncthreads(); "
                  "out[t] = big[t * 300] - t + 1;",
                  64),
              Each(1));
}

ON_EACH_DEVICE(Language);

class CpuDevice : public support::Test {
 protected:
  static void run(const std::string& body, const wt::Launch& launch = {}) {
    std::vector<int> out(128);
    wt::Kernel("__global__ void k(int* out) {\n" + body + "}")(wt::Device::cpu().stream(), launch, out);
  }
};

TEST_F(CpuDevice, NamesWhatItCannotRun) {
  EXPECT_ERROR(CompileError, run(R"(asm("mov.u32 %0, %%smid;" : "=r"(*out));)"),
               "CPU device cannot run inline PTX", "%smid", "in k(");
  EXPECT_ERROR(CompileError, run("*out = __nvvm_read_ptx_sreg_smid();"), "CPU device cannot run", "smid");
  EXPECT_ERROR(CompileError, run("extern __device__ int elsewhere(); *out = elsewhere();"),
               "elsewhere() is used, but not defined");
  EXPECT_ERROR(LaunchError, run("", {.grid = 2, .cluster = 2}), "does not support clusters");
  EXPECT_ERROR(LaunchError, run("", {.cooperative = true}), "cooperative");
  EXPECT_NO_THROW(run("", {.pdl = true}));
}

TEST_F(CpuDevice, ReportsFaultsWithTheirThread) {
  EXPECT_ERROR(DeviceError, run("assert(threadIdx.x != 5 || blockIdx.x != 2);", {.grid = 4}),
               "thread (5, 0, 0) of block (2, 0, 0)", "threadIdx.x != 5", "source.cu:2");
  EXPECT_ERROR(DeviceError, run("__syncthreads(); __trap();"), "trapped");
  EXPECT_ERROR(DeviceError, run("if (threadIdx.x == 0) __syncwarp(); else __syncthreads();"), "never reach");
  EXPECT_NO_THROW(run("__syncthreads();"));
}

TEST_F(CpuDevice, PrintfReachesStandardOutput) {
  testing::internal::CaptureStdout();
  run(R"(if (threadIdx.x == 3) printf("%d %s %5.2f %lld %c%%\n", threadIdx.x, "text", 1.5f, 1LL << 40, 'x');)");
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "3 text  1.50 1099511627776 x%\n");
}

TEST_F(CpuDevice, IsTheAnnouncedDefaultWithoutAGpu) {
  const auto child = [] {
    setenv("CUDA_VISIBLE_DEVICES", "", 1);  // NOLINT(concurrency-mt-unsafe)
    wt::set_warning_handler({});
    _exit(wt::Device::best().is_cpu() ? 0 : 1);
  };
  EXPECT_EXIT(child(), testing::ExitedWithCode(0), "no GPU was found .* run on the CPU");
}

}  // namespace
