#include "support/fixtures.hpp"

namespace {

using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

class Nvcc : public support::Test {
 protected:
  void SetUp() override {
    if (!support::has_compiler("nvcc")) GTEST_SKIP() << "the toolkit has no nvcc";
  }
};

/// NVRTC lacks the header, and Clang the constraint.
constexpr const char* only_nvccs = R"(#include <vector>
static __constant__ float factor;
namespace { template <class T> __global__ void k(T* x) {
  constexpr static char mode[] = ".rz";
  asm("add%1.f32 %0, %0, %2;" : "+f"(*x) : "C"(mode), "f"(factor));
  AFTER;
} })";

TEST_F(Nvcc, IsTheLastResortAndGivesTheSameBytesEachTime) {
  wt::CompileOptions options{.name = "k<float>", .defines = {{"AFTER", "0"}}, .max_registers = 40};
  const wt::Binary binary = wt::compile(only_nvccs, options);
  EXPECT_THAT(binary.compiler, StartsWith("nvcc"));
  EXPECT_THAT(binary.ptx,
              testing::AllOf(HasSubstr("add.rz.f32"), HasSubstr(".maxnreg 40"), Not(HasSubstr("probe_0 ="))));
  EXPECT_EQ(binary.signature.parameters.at(0).declaration(), "float *x");
  EXPECT_THAT(binary.variables.at(0).symbol, HasSubstr("factor"));
  EXPECT_THAT(warnings(), testing::AllOf(HasSubstr("compiled by nvcc"), HasSubstr("constraint 'C'")));
  options.defines.set("UNUSED", 1);
  options.compiler = "nvcc";
  EXPECT_TRUE(wt::compile(only_nvccs, options).image == binary.image);
}

TEST_F(Nvcc, ItsErrorLeadsOnlyIfLlvmStoppedElsewhere) {
  try {
    wt::compile(only_nvccs, {.name = "k<float>", .defines = {{"AFTER", "oops"}}});
    FAIL();
  } catch (const wt::CompileError& error) {
    EXPECT_THAT(error.what(),
                testing::ContainsRegex("source.cu\\(6\\).*oops.*LLVM stops elsewhere.*constraint 'C'"));
  }
  EXPECT_ERROR(CompileError, wt::compile("__global__ void k() { misspelt; }"),
               "undeclared identifier 'misspelt'");
}

TEST_F(Nvcc, TheSignatureSurvivesWhatOnlyClangRefuses) {
  const auto path = write("k.cu", R"(#include "own header.h"
    #ifdef __NVCC__
    struct Params { int n; __device__ int twice() const { return ONLY_NVCC(n); } };
    __global__ void k(Params p, int* y) { *y = p.twice() + V; }
    #else
    #error Only nvcc will do.
    #endif)");
  const auto compile = [&](const char* value) {
    write("own header.h",
          std::string("#ifndef __clang__\n#define ONLY_NVCC(n) 2 * n\n#endif\n#define V ") + value);
    return wt::compile(wt::read(path));
  };
  EXPECT_EQ(compile("111").signature.parameters.at(0).fields.at(0).name, "n");
  EXPECT_FALSE(compile("111").compiled_now);
  EXPECT_THAT(compile("222").ptx, HasSubstr("222"));
}

TEST_F(Nvcc, CompilesTheTileLibrary) {
  wt::Spec spec = wt::Spec::load(wt::data_folder() / "examples/tiles/gemm.toml");
  const int shared_bytes = spec.kernel().compile("sm_90a").at(0).dynamic_shared_bytes;
  spec.options.compiler = "nvcc";
  const wt::Binary binary = spec.kernel().compile("sm_90a").at(0);
  EXPECT_THAT(binary.ptx, HasSubstr("wgmma.mma_async"));
  EXPECT_EQ(binary.dynamic_shared_bytes, shared_bytes);
}

TEST_F(Nvcc, IsTunedLikeAnyOtherValue) {
  if (wt::Device::cuda_count() == 0) GTEST_SKIP() << "there is no GPU";
  wt::Kernel kernel(
      "static __device__ float factor; namespace { __global__ void k(float* x) { *x *= factor; factor = 5; } "
      "}",
      {.block = {1}, .space = wt::Space{}.tune("compiler", {"llvm", "nvcc"}), .grid = {1}});
  kernel.set("factor", 2.0F);
  const wt::Device device = wt::Device::cuda(0);
  const wt::Buffer x(device, std::vector{3.0F});
  EXPECT_EQ(kernel.tune(device.stream(), x).candidates.size(), 2);
  kernel.launch({{"compiler", "nvcc"}}, device.stream(), x);
  EXPECT_THAT(x.to_host(), testing::ElementsAre(6));
  EXPECT_EQ(kernel.get<float>("factor"), 5);
}

}  // namespace
