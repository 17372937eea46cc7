// What the back end makes of a kernel: where its parameters live, and what it keeps in registers.

#include <array>

#include "support/fixtures.hpp"

namespace {

using testing::HasSubstr;
using testing::Not;

class ParameterSpace : public support::Test {
 protected:
  static wt::Binary compile(const std::string& source, const std::string& compiler = "llvm") {
    return wt::compile(R"(#include <cuda.h>
      struct Numbers { int count; int values[20]; };
      struct Maps { int count; CUtensorMap maps[2]; };
      __device__ __forceinline__ void load_box(const void* map, int at) {
        asm volatile("cp.async.bulk.tensor.1d.shared::cluster.global.mbarrier::complete_tx::bytes"
                     " [%0], [%1, {%2}], [%3];" :: "r"(1024), "l"((unsigned long)map), "r"(at), "r"(0) : "memory");
      }
      __device__ __noinline__ void load_box_apart(const CUtensorMap& map) { load_box(&map, 0); }
      )" + source,
                       {.name = "k", .arch = "sm_90a", .compiler = compiler});
  }
};

TEST_F(ParameterSpace, HoldsWhatIsOnlyRead) {
  for (const char* source : {
           "__global__ void k(Maps p) { load_box(&p.maps[p.count], p.count); }",
           "__global__ void k(Maps a, Maps b) { load_box(threadIdx.x < 3 ? a.maps : b.maps, 0); }",
           "__global__ void k(const CUtensorMap map) { load_box_apart(map); }",
           R"(__device__ __noinline__ const int* pick(const Numbers& p, int i) { return &p.values[i]; }
              __global__ void k(Numbers p, int* out) { *out = *pick(p, *out); })",
           R"(__global__ void k(Numbers p, int* out) {
                asm volatile("{ .reg .u64 at; add.u64 at, %1, 4; ld.u32 %0, [at]; }" : "=r"(*out) : "l"(&p));
              })",
           R"(__global__ void k(Maps p) {
                __shared__ const CUtensorMap* volatile chosen;
                chosen = &p.maps[1];
                load_box(chosen, 0);
              })",
       }) {
    const wt::Binary binary = compile(source);
    EXPECT_THAT(binary.ptx, Not(HasSubstr(".local"))) << source;
    EXPECT_THAT(binary.ptx, HasSubstr("cvta.param")) << source;
  }
}

TEST_F(ParameterSpace, WhatMayBeWrittenIsCopied) {
  for (const char* source : {
           "__global__ void k(Numbers p, int* out) { p.values[out[0]] = 1; out[0] = p.values[out[1]]; }",
           R"(__device__ __noinline__ int* pick(Numbers& p, int i) { return &p.values[i]; }
              __global__ void k(Numbers p, int* out) { *pick(p, *out) = 1; *out = p.values[3]; })",
           R"(__global__ void k(Numbers p, int* out) {
                asm volatile("{ .reg .u64 at; add.u64 at, %0, 4; st.u32 [at], 1; }" :: "l"(&p) : "memory");
                *out = p.values[0];
              })",
           R"(__global__ void k(Numbers p, int* out) {
                int* at = &p.count;
                asm("add.u64 %0, %0, 4;" : "+l"(at));
                *at = 1;
                *out = p.values[0];
              })",
           R"(__global__ void k(Numbers p, int* volatile* out) { *out = &p.count; **out = 1; })",
       }) {
    const wt::Binary binary = compile(source);
    EXPECT_THAT(binary.ptx, HasSubstr(".local")) << source;
    EXPECT_THAT(binary.ptx, Not(HasSubstr("cvta.param"))) << source;
  }
}

TEST_F(ParameterSpace, ATensorMapInLocalMemoryIsRefused) {
  for (const char* source : {
           "__global__ void k(const CUtensorMap* map) { CUtensorMap copy = *map; load_box(&copy, 0); }",
           "__global__ void k(const CUtensorMap* map) { CUtensorMap copy = *map; load_box_apart(copy); }",
           "__global__ void k(Maps p) { p.maps[p.count].opaque[0] = 0; load_box(&p.maps[1], 0); }",
           R"(__global__ void k(const Maps* p) {
                Maps copy = *p;
                asm volatile("prefetch.tensormap [%0];" :: "l"(&copy.maps[copy.count]) : "memory");
              })",
       }) {
    for (const char* compiler : {"llvm", "auto"})
      EXPECT_ERROR(CompileError, compile(source, compiler), "tensor map in local memory",
                   "__grid_constant__");
  }
}

TEST_F(ParameterSpace, OtherLocalMemoryMayStandBesideATensorMap) {
  const wt::Binary binary = compile(R"(
    __device__ __noinline__ void fill(int* values) { values[threadIdx.x] = 1; }
    __global__ void k(const CUtensorMap map, int i) {
      int values[64];
      fill(values);
      load_box_apart(map);
      load_box(&map, values[i]);
    })");
  EXPECT_THAT(binary.ptx, HasSubstr("cvta.local"));
}

class CodeQuality : public support::Test {
 protected:
  static wt::Binary compile(const std::string& source, const std::vector<std::string>& flags = {}) {
    return wt::compile(source, {.name = "k", .flags = flags, .compiler = "llvm"});
  }

  static int count(std::string_view text, std::string_view part) {
    int found = 0;
    for (auto at = text.find(part); at != std::string_view::npos; at = text.find(part, at + 1)) ++found;
    return found;
  }
};

TEST_F(CodeQuality, AlignedStructsAreCopiedAndClearedSixteenBytesAtATime) {
  const std::string ptx = compile(R"(struct Two { float4 a, b; };
    __global__ void k(const Two* in, Two* out, int4* cleared) {
      out[threadIdx.x] = in[threadIdx.x];
      __builtin_memset(cleared + threadIdx.x, 0, sizeof(int4));
    })")
                              .ptx;
  EXPECT_EQ(count(ptx, "ld.global"), 2) << ptx;
  EXPECT_EQ(count(ptx, "st.global"), 3) << ptx;
}

TEST_F(CodeQuality, StructsOfLesserAlignmentAreNotCopiedWide) {
  const std::string ptx = compile(R"(struct Four { float2 a, b; };
    __global__ void k(const Four* in, Four* out) { out[threadIdx.x] = in[threadIdx.x]; })")
                              .ptx;
  EXPECT_EQ(count(ptx, "ld.global.b64"), 2) << ptx;
}

TEST_F(CodeQuality, AVectorOfWhichOneFieldChangesStaysWhole) {
  const std::string ptx = compile(R"(__global__ void k(const float4* in, float4* out) {
      float4 value = in[threadIdx.x];
      value.x += 1;
      out[threadIdx.x] = value;
    })")
                              .ptx;
  EXPECT_THAT(ptx, Not(HasSubstr(".local")));
  EXPECT_EQ(count(ptx, "ld.global"), 1) << ptx;
  EXPECT_EQ(count(ptx, "st.global"), 1) << ptx;
}

TEST_F(CodeQuality, ACopyToASharedArrayIsWideOnEachSideThatIsKnownToBeAligned) {
  for (const auto& [place, is_aligned] :
       {std::pair{"[t / 8][t % 8 * 8]", true}, {"[t][4]", false}, {"[0][t * step]", false}}) {
    const std::string ptx = compile(std::string(R"(__global__ void k(short* x, int step) {
      __shared__ short rows[64][72];
      const int t = threadIdx.x;
      *(uint4*)&rows)") + place + R"( = *(uint4*)&x[8 * t];
      __syncthreads();
      x[t] = rows[t][step];
    })")
                                .ptx;
    EXPECT_EQ(count(ptx, "ld.global"), 1) << ptx;
    EXPECT_EQ(count(ptx, "st.shared") == 1, is_aligned) << ptx;
    EXPECT_EQ(count(ptx, ".shared .align 16") == 1, is_aligned) << ptx;
  }
}

TEST_F(CodeQuality, HalvesAreJoinedByAMove) {
  const std::string ptx = compile(R"(#include <cuda_fp16.h>
    __global__ void k(const float2* in, half2* out) { *out = *out * make_half2(in->x, in->y); })")
                              .ptx;
  EXPECT_THAT(ptx, testing::ContainsRegex(R"(mov.b32\s+%r[0-9]+, \{%rs[0-9]+, %rs[0-9]+\})"));
  EXPECT_THAT(ptx, Not(HasSubstr("shl.b32")));
}

TEST_F(CodeQuality, ALoopOverHalvesIsUnrolledAsOneOverFloatsIs) {
  const auto loads = [](const std::string& type) {
    return count(
        compile("#include <cuda_fp16.h>\n__global__ void k(const " + type + R"(* in, float* out, int n) {
        float sum = 0;
        for (int i = threadIdx.x; i < n; i += 32) sum += float(in[i]);
        *out = sum;
      })")
            .ptx,
        "ld.global");
  };
  EXPECT_GE(loads("float"), 4);
  EXPECT_EQ(loads("half"), loads("float"));
}

TEST_F(CodeQuality, FastMathHasNvccsApproximations) {
  for (const std::string call : {"expf(*x)", "exp10f(*x)", "log10f(*x)", "powf(*x, x[1])", "tanf(*x)"}) {
    const auto code = [&](const std::string& expression, const std::vector<std::string>& flags) {
      return compile("__global__ void k(float* x) { *x = " + expression + "; }", flags).ptx;
    };
    EXPECT_EQ(code(call, {"--use_fast_math"}), code("__" + call, {"--use_fast_math"}));
    EXPECT_NE(code(call, {}), code("__" + call, {}));
  }
}

TEST_F(CodeQuality, ALongFunctionThatTakesAnAddressIsInlined) {
  std::string source = "__device__ void stir(unsigned (&state)[8]) {\n";
  for (int i = 0; i < 1500; ++i) {
    const std::string word = "state[" + std::to_string(i % 8) + "]";
    source += word + " ^= state[" + std::to_string((i + 3) % 8) + "] >> 3;";
    source += word + " *= " + std::to_string((2 * i) + 3) + ";\n";
  }
  const wt::Binary binary = compile(source + R"(}
    __global__ void k(unsigned* x) {
      unsigned state[8];
      for (int i = 0; i < 8; ++i) state[i] = x[i];
      stir(state);
      state[0] += x[8];
      stir(state);
      for (int i = 0; i < 8; ++i) x[i] = state[i];
    })");
  EXPECT_THAT(binary.ptx, Not(HasSubstr("call")));
  EXPECT_EQ(binary.resources.stack_bytes, 0);
}

/// LLVM would hold each of 96 indices in a register, where a thread has 64.
constexpr const char* many_invariants = R"(
  __global__ void __launch_bounds__(1024, 1) k(const unsigned* in, unsigned* out, int rounds) {
    unsigned sums[24] = {};
  #pragma unroll 1
    for (int round = 0; round < rounds; ++round) {
      const unsigned word = in[round];
  #pragma unroll
      for (unsigned i = 0; i < 96; ++i) sums[i % 24] = sums[i % 24] * word + ((threadIdx.x ^ (i * 37)) * 5 >> 1);
    }
  #pragma unroll
    for (unsigned i = 0; i < 24; ++i) out[threadIdx.x * 24 + i] = sums[i] + ((threadIdx.x ^ (i * 37)) * 5 >> 1);
  })";

TEST_F(CodeQuality, WhatIsCheapToComputeIsNotSpilled) {
  EXPECT_EQ(compile(many_invariants).resources.spill_bytes, 0);
}

TEST_F(CodeQuality, SparingRegistersDoesNotCarryOverToTheNextKernel) {
  const std::string strided = R"(__global__ void k(const float* in, float* out, int n, long stride) {
      for (int i = 0; i < n; ++i) out[i * stride] = in[i * stride * 3];
    })";
  const std::string before = compile(strided).ptx;
  compile(many_invariants);
  EXPECT_EQ(compile(strided + "// Not from the cache.").ptx, before);
}

/// Each lane gives the address of one row of four matrices, in three places that differ by constants.
constexpr const char* matrix_loads = R"(
  __global__ void k(unsigned* out) {
    __shared__ __align__(16) unsigned tile[3][32][4];
    for (int i = threadIdx.x; i < 3 * 32 * 4; i += 32) (&tile[0][0][0])[i] = i;
    __syncwarp();
  #pragma unroll
    for (int i = 2; i >= 0; --i) {
      unsigned* to = out + (i * 32 + threadIdx.x) * 4;
      asm volatile("ldmatrix.sync.aligned.m8n8.x4.b16 {%0, %1, %2, %3}, [%4];"
                   : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
                   : "l"(&tile[0][0][0] + ((i * 32) | (threadIdx.x & 31)) * 4) : "memory");
    }
  })";

TEST_F(CodeQuality, MatrixLoadsNameSharedMemoryAndShareABase) {
  const std::string ptx = compile(matrix_loads).ptx;
  EXPECT_EQ(count(ptx, "ldmatrix.sync.aligned.m8n8.x4.shared.b16"), 3) << ptx;
  EXPECT_THAT(ptx, Not(HasSubstr("cvta.shared")));
  for (const std::string offset : {"512", "1024"})
    EXPECT_THAT(ptx, testing::ContainsRegex(R"((add.s32|or.b32)\s+%r[0-9]+, %r[0-9]+, )" + offset + ";"));
}

class GpuCodeQuality : public support::Test {
 protected:
  void SetUp() override {
    if (wt::Device::cuda_count() == 0) GTEST_SKIP() << "there is no GPU";
  }
};

TEST_F(GpuCodeQuality, RepeatedArithmeticGivesTheSameValues) {
  const wt::Device device = wt::Device::cuda(0);
  const std::vector<unsigned> words{3, 0x9e3779b9, 77};
  const wt::Buffer<unsigned> out(device, 1024UL * 24);
  wt::Kernel(many_invariants, {.block = {1024}, .grid = {1}, .compiler = "llvm"})(
      device.stream(), wt::Buffer(device, words), out, 3);
  std::vector<unsigned> expected;
  for (unsigned thread = 0; thread < 1024; ++thread) {
    const auto term = [&](unsigned i) { return (thread ^ (i * 37)) * 5 >> 1U; };
    std::array<unsigned, 24> sums{};
    for (const unsigned word : words) {
      for (unsigned i = 0; i < 96; ++i) sums.at(i % 24) = (sums.at(i % 24) * word) + term(i);
    }
    for (unsigned i = 0; i < 24; ++i) expected.push_back(sums.at(i) + term(i));
  }
  EXPECT_EQ(out.to_host(), expected);
}

TEST_F(GpuCodeQuality, MatrixLoadsReadTheRightRows) {
  const wt::Device device = wt::Device::cuda(0);
  const wt::Buffer<unsigned> out(device, 3UL * 32 * 4);
  wt::Kernel(matrix_loads, {.block = {32}, .grid = {1}, .compiler = "llvm"})(device.stream(), out);
  const std::vector<unsigned> words = out.to_host();
  for (unsigned i = 0; i < words.size(); ++i)
    EXPECT_EQ(words[i], (i / 128 * 128) + (i % 4 * 32) + (i / 4 % 32)) << i;
}

}  // namespace
