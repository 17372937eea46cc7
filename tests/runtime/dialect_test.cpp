// The kernels of tests/data/dialect, through LLVM and through nvcc.

#include <algorithm>
#include <array>
#include <cstring>
#include <random>

#include "support/fixtures.hpp"

namespace {

using testing::HasSubstr;
using testing::Not;

struct Record {
  std::array<char, 64> text;
  std::array<std::uint64_t, 256> bits;
};

class Dialect : public support::Test, public testing::WithParamInterface<std::string> {
 protected:
  static std::filesystem::path path() {
    return wt::data_folder() / "test-data/dialect" / (GetParam() + ".cu");
  }

  static std::vector<Record> run(const wt::Source& source, wt::Options options) {
    constexpr std::size_t most_records = 400;
    options.name = "probe";
    options.grid = {2};
    const wt::Device device = wt::Device::cuda(0);
    std::vector<std::uint64_t> words(4096);
    std::ranges::generate(words, std::mt19937_64(1));  // NOLINT(bugprone-random-generator-seed): repeatable
    const wt::Buffer<std::byte> out(device, most_records * sizeof(Record));
    wt::Kernel(source, options)(device.stream(), wt::Buffer(device, words), out);
    std::vector<Record> records(most_records);
    std::memcpy(records.data(), out.to_host().data(), out.size());
    std::erase_if(records, [](const Record& record) { return record.text[0] == '\0'; });
    return records;
  }
};

TEST_P(Dialect, CompilesThroughLlvm) {
  const wt::Binary binary = wt::compile(wt::read(path()), {.name = "probe", .compiler = "llvm"});
  EXPECT_THAT(binary.compiler, testing::StartsWith("LLVM"));
  EXPECT_THAT(binary.ptx, HasSubstr("record"));
}

TEST_P(Dialect, GivesWhatNvccGives) {
  if (wt::Device::cuda_count() == 0) GTEST_SKIP() << "there is no GPU";
  const support::Finished nvcc =
      support::run_program({"nvcc", "-cubin", "-std=c++20", "--expt-relaxed-constexpr",
                            "-arch=" + wt::Device::cuda(0).info().arch, path(), "-o", "k.cubin"},
                           folder());
  if (nvcc.status == 127) GTEST_SKIP() << "nvcc is not on PATH";
  ASSERT_EQ(nvcc.status, 0) << nvcc.err;
  const std::vector<Record> expected =
      run(wt::read(folder() / "k.cubin"), {.signature = "const uint64_t* in, void* out"});
  const std::vector<Record> actual = run(wt::read(path()), {.compiler = "llvm"});
  ASSERT_EQ(actual.size(), expected.size());
  ASSERT_GT(actual.size(), 5);
  for (std::size_t index = 0; index < actual.size(); ++index) {
    // The two compilers fuse different products in these.
    const std::string_view text = actual[index].text.data();
    const std::uint64_t slack = text == "y1(a)" || text == "yn(2, a)" ? 4 : 0;
    const auto [ours, theirs] = std::ranges::mismatch(
        actual[index].bits, expected[index].bits, [&](std::uint64_t left, std::uint64_t right) {
          return std::max(left, right) - std::min(left, right) <= slack;
        });
    if (ours == actual[index].bits.end()) continue;
    ADD_FAILURE() << "record " << index << ", " << text << ", thread " << ours - actual[index].bits.begin()
                  << ": " << std::hex << *ours << " against " << *theirs;
  }
}

INSTANTIATE_TEST_SUITE_P(, Dialect,
                         testing::Values("atomics", "double_math", "float_intrinsics", "float_math", "groups",
                                         "integer_intrinsics", "language", "libraries", "memory",
                                         "small_floats", "warps"),
                         [](const testing::TestParamInfo<std::string>& each) { return each.param; });

class Llvm : public support::Test {
 protected:
  static wt::Binary compile(const std::string& source, wt::CompileOptions options = {}) {
    options.compiler = "llvm";
    return wt::compile(source, options);
  }
};

TEST_F(Llvm, LaunchAttributesTakeTemplateArguments) {
  const std::string ptx = compile(R"(struct P { int v[9]; };
    template <class T, int N> __global__ void __launch_bounds__(32 * N, N / 2, N) k(const __grid_constant__ T p, const int** out) {
      asm volatile("prefetch.param.tensormap [%0];" :: "l"(&p));
    })",
                                  {.name = "k<P, 4>"})
                              .ptx;
  for (const char* part : {".maxntid 128", ".minnctapersm 2", ".maxclusterrank 4", "cvta.param"})
    EXPECT_THAT(ptx, HasSubstr(part));
  EXPECT_THAT(ptx, Not(HasSubstr(".local")));
}

TEST_F(Llvm, WhatItCannotHonourIsAnErrorOrAWarning) {
  EXPECT_ERROR(CompileError, compile("__global__ void __block_size__((32, 1, 1)) k() {}"), "block_size");
  EXPECT_ERROR(CompileError,
               compile("__device__ int elsewhere(int); __global__ void k(int* x) { *x = elsewhere(*x); }"),
               "elsewhere(int)", "no definition");
  EXPECT_ERROR(CompileError,
               compile("extern __device__ int elsewhere; __global__ void k(int* x) { *x = elsewhere; }"),
               "elsewhere", "no definition");
  EXPECT_ERROR(CompileError, compile("__global__ void k(int* x) { __shared__ int s = 1; *x = s; }"),
               "__shared__");
  EXPECT_THAT(compile("struct S { int v = 1; }; __global__ void k(int* x) { __shared__ S s; *x = s.v; }").log,
              HasSubstr("'s' is not constructed"));
}

TEST_F(Llvm, AHostOnlyCallInAPrecompiledHeaderIsStillAnError) {
  write("both.h",
        "inline int on_host() { return 1; }\ninline __host__ __device__ int both() { return on_host(); }\n");
  const auto path = write("k.cu", "#include \"both.h\"\n__global__ void k(int* x) { *x = both(); }");
  EXPECT_ERROR(CompileError, wt::compile(wt::read(path), {.compiler = "llvm"}), "on_host");
}

TEST_F(Llvm, TakesTexturesSurfacesAndBlackwellsIntrinsics) {
  EXPECT_THAT(compile(R"(__global__ void k(float* x, cudaTextureObject_t image, cudaSurfaceObject_t surface) {
      surf2Dwrite(tex2D<float4>(image, x[0], x[1]).y, surface, 4, 5);
    })")
                  .ptx,
              testing::AllOf(HasSubstr("tex.2d"), HasSubstr("sust.b.2d")));
  EXPECT_THAT(wt::compile(wt::read(wt::data_folder() / "test-data/dialect/float_intrinsics.cu"),
                          {.arch = "sm_100a", .compiler = "llvm"})
                  .ptx,
              HasSubstr("add.rm.f32x2"));
}

TEST_F(Llvm, ParameterTypesPickAnOverload) {
  const char* source = "__global__ void k(float* x) {} __global__ void k(int* y, short n) {}";
  EXPECT_ERROR(CompileError, compile(source, {.name = "k"}), "k(float *), k(int *, short)");
  EXPECT_EQ(compile(source, {.name = "k(int *, short)"}).signature.parameters.at(0).name, "y");
}

TEST_F(Llvm, AKernelMayDefineItsOwnLerp) {
  EXPECT_NO_THROW(
      compile("#include <math.h>\n__device__ float lerp(float a, float b, float t) { return a + t * b; }\n"
              "__global__ void k(float* x) { *x = lerp(x[0], x[1], x[2]); }"));
}

TEST_F(Llvm, NvccsFlagsMeanTheSame) {
  const char* source =
      "__global__ void k(float* x) { x[0] = x[1] * x[2] + x[3]; x[4] = sqrtf(x[5]) / x[6]; }";
  EXPECT_THAT(compile(source).ptx,
              testing::AllOf(HasSubstr("fma.rn.f32"), HasSubstr("sqrt.rn.f32"), HasSubstr("div.rn.f32")));
  const std::string loose =
      compile(source, {.flags = {"--fmad=false", "-prec-div", "false", "--prec-sqrt=false",
                                 "--maxrregcount=40", "--expt-relaxed-constexpr", "-Xptxas", "-v,-O2"}})
          .ptx;
  EXPECT_THAT(loose, testing::AllOf(Not(HasSubstr("fma.")), HasSubstr("sqrt.approx"),
                                    Not(HasSubstr("div.rn")), HasSubstr(".maxnreg 40")));
  EXPECT_ERROR(CompileError, compile(source, {.flags = {"--ftz=yes"}}), "--ftz takes true or false");
}

TEST_F(Llvm, StructsByValueStayOutOfLocalMemory) {
  const wt::Binary binary = compile(R"(
    struct Params { float* out; int sizes[16]; float scale[8]; };
    struct Sums { float v[32]; };
    __device__ Sums step(Sums sums, const Params& p, int i) {
      for (int j = 0; j < 32; ++j) sums.v[j] = expf(sums.v[j]) * p.scale[i % 8] + logf(p.out[p.sizes[j / 2]]);
      return sums;
    }
    __global__ void k(Params p) {
      Sums sums = step(step({}, p, threadIdx.x), p, blockIdx.x);
      for (int j = 0; j < 32; ++j) p.out[j * p.sizes[threadIdx.x % 16]] = sums.v[j];
    })");
  EXPECT_EQ(binary.resources.stack_bytes, 0);
}

TEST_F(Llvm, ALongLoopIsUnrolledWhollyOnlyToKeepAnArrayInRegisters) {
  const char* source = R"(__global__ void k(float* x, int n) {
      float sums[64] = {};
      for (int turn = 0; turn < n; ++turn) {
        #pragma unroll
        for (int i = 0; i < COUNT; ++i) {
          #pragma unroll
          for (int j = 0; j < 100; ++j) sums[INDEX] = sums[INDEX] * sums[INDEX] + x[j];
        }
      }
      for (int i = 0; i < 64; ++i) x[i] = sums[i];
    })";
  EXPECT_LT(compile(source, {.defines = {{"COUNT", 4096}, {"INDEX", 0}}}).ptx.size(), 1'000'000);
  EXPECT_THAT(compile(source, {.defines = {{"COUNT", 64}, {"INDEX", "i"}}}).ptx, Not(HasSubstr(".local")));
}

TEST_F(Llvm, ReportsRegistersSpillsAndSerialisedWgmma) {
  const wt::Resources spilled = compile(R"(__global__ void k(float* x, int n) {
      __shared__ float s[100];
      float v[64];
      for (int i = 0; i < 64; ++i) v[i] = x[i + threadIdx.x];
      for (int turn = 0; turn < n; ++turn) { s[turn] = v[0]; __syncthreads(); for (int i = 0; i < 64; ++i) v[i] *= s[n] + v[63 - i]; }
      for (int i = 0; i < 64; ++i) x[i] = v[i];
    })",
                                        {.max_registers = 32})
                                    .resources;
  EXPECT_EQ(std::tie(spilled.registers, spilled.shared_bytes, spilled.serialized_wgmma),
            std::tuple(32, 400, false));
  EXPECT_GT(spilled.spill_bytes, 0);
  EXPECT_GT(spilled.stack_bytes, 0);
  const wt::Resources serial = compile(R"(__global__ void k(float* x, uint64_t a) {
      asm volatile("wgmma.fence.sync.aligned;");
      for (int i = 0; i < 2; ++i) {
        asm volatile("wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%0, %1, %2, %3}, %4, %4, 1, 1, 1, 0, 0;"
                     : "+f"(x[0]), "+f"(x[1]), "+f"(x[2]), "+f"(x[3]) : "l"(a) : "memory");
        printf("between");
      }
      asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;");
    })")
                                   .resources;
  EXPECT_THAT(serial.to_string(), HasSubstr("serialised wgmma"));
}

TEST_F(Llvm, CompilesForEachArchitectureOfTheToolkit) {
  for (const std::string arch : {"sm_75", "sm_86", "sm_100f", "sm_110", "sm_120"})
    EXPECT_THAT(compile("__global__ void k(float* x) { *x = sinf(*x); }", {.arch = arch}).ptx,
                HasSubstr(".target " + arch));
  for (const std::string arch : {"sm_35", "sm_999"})
    EXPECT_ERROR(CompileError, compile("__global__ void k() {}", {.arch = arch}), "'" + arch + "'", "sm_90a",
                 "CUDA_HOME");
  EXPECT_ERROR(CompileError, compile("__global__ void k() {}", {.arch = "hopper"}), "'hopper'", "sm_90a");
}

}  // namespace
