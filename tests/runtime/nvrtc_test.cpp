
#include "support/fixtures.hpp"

namespace {

using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

constexpr const char* scale = R"(
  #include <cstdint>
  #include <cuda_fp16.h>
  struct Params { int64_t n; short shift[3]; };
  __constant__ float factor;
  __device__ int unused;
  __global__ void other() {}
  namespace ops { template <class T> __global__ void scale(T* x, Params p) { if (threadIdx.x < p.n) x[threadIdx.x] *= factor * N; } })";

/// The "C" constraint, a string that is known when compiling.
constexpr const char* only_nvidias = R"(__global__ void k(float* x) {
  constexpr static char mode[] = ".rz";
  asm("add%1.f32 %0, %0, %0;" : "+f"(*x) : "C"(mode));
})";

class Nvrtc : public support::Test {
 protected:
  void SetUp() override {
    if (!support::has_compiler("nvrtc")) GTEST_SKIP() << "the toolkit has no NVRTC";
  }
};

TEST_F(Nvrtc, GivesTheSameSignatureAsLlvm) {
  wt::CompileOptions options{
      .name = "ops::scale<TYPE>", .defines = {{"TYPE", wt::dtype::f16}, {"N", 3}}, .max_registers = 48};
  const wt::Binary first = wt::compile(scale, options);
  options.compiler = "nvrtc";
  const wt::Binary second = wt::compile(scale, options);
  EXPECT_THAT(first.compiler, StartsWith("LLVM"));
  EXPECT_THAT(second.compiler, StartsWith("NVRTC"));
  EXPECT_EQ(std::tie(second.signature.name, second.signature.size),
            std::tie(first.signature.name, first.signature.size));
  EXPECT_EQ(second.signature.parameters.at(1).fields.at(1).declaration(),
            first.signature.parameters.at(1).fields.at(1).declaration());
  EXPECT_EQ(second.variables.at(0).symbol, "factor");
  EXPECT_THAT(second.ptx, HasSubstr(".maxnreg 48"));
  EXPECT_THAT(second.log, Not(HasSubstr("other")));
  EXPECT_GT(second.resources.registers, 0);
}

TEST_F(Nvrtc, AutoFallsBackAndSaysWhy) {
  EXPECT_ERROR(CompileError, wt::compile(only_nvidias, {.compiler = "llvm"}), "constraint 'C'");
  const wt::Binary binary = wt::compile(only_nvidias);
  EXPECT_THAT(binary.ptx, HasSubstr("add.rz.f32"));
  EXPECT_EQ(binary.signature.parameters.at(0).name, "x");
  EXPECT_THAT(warnings(), testing::AllOf(HasSubstr("compiled by NVRTC"), HasSubstr("constraint 'C'")));
  EXPECT_FALSE(wt::compile(only_nvidias).compiled_now);
  EXPECT_ERROR(CompileError, wt::compile("__global__ void k() { oops; }"), "undeclared identifier 'oops'");
}

TEST_F(Nvrtc, AHeaderThatOnlyItReadsIsWatchedToo) {
  const auto path =
      write("k.cu", "#ifdef __CUDACC_RTC__\n#include \"v.h\"\n#endif\n__global__ void k(int* x) { *x = V; }");
  const auto compile = [&] { return wt::compile(wt::read(path), {.compiler = "nvrtc"}); };
  EXPECT_ERROR(CompileError, compile(), "v.h");
  write("v.h", "#define V 111");
  EXPECT_THAT(compile().ptx, HasSubstr("111"));
  EXPECT_FALSE(compile().compiled_now);
  write("v.h", "#define V 222");
  EXPECT_THAT(compile().ptx, HasSubstr("222"));
}

TEST_F(Nvrtc, ParameterTypesPickAnOverload) {
  const char* source = "__global__ void k(float* x) {} __global__ void k(int* y, short n) {}";
  EXPECT_EQ(wt::compile(source, {.name = "k(int *, short)", .compiler = "nvrtc"}).symbol, "_Z1kPis");
}

TEST_F(Nvrtc, ParametersThatDifferFromClangsAreRefused) {
  const char* source =
      "#ifdef __CUDACC_RTC__\n#define T long\n#else\n#define T int\n#endif\n__global__ void k(T n) {}";
  EXPECT_ERROR(CompileError, wt::compile(source, {.compiler = "nvrtc"}), "other sizes");
}

TEST_F(Nvrtc, BadChoicesAreNamed) {
  EXPECT_ERROR(CompileError, wt::compile("\n__global__ void k() { oops; }", {.compiler = "nvrtc"}),
               "source.cu(2)", "oops");
  EXPECT_ERROR(CompileError, wt::compile(only_nvidias, {.arch = "cpu", .compiler = "nvrtc"}), "GPUs only");
  EXPECT_ERROR(OptionError, wt::Kernel(only_nvidias, {.compiler = "gcc"}), "'gcc'",
               "llvm, nvrtc, nvcc or auto");
  EXPECT_ERROR(OptionError,
               wt::Kernel(only_nvidias, {.space = wt::Space{}.tune("compiler", {"llvm", "gcc"})}), "'gcc'");
}

TEST_F(Nvrtc, CompilesCubLibcudacxxAndWmma) {
  const wt::Source source = wt::read(wt::data_folder() / "test-data/dialect/libraries.cu");
  EXPECT_THAT(wt::compile(source, {.name = "probe", .compiler = "nvrtc"}).ptx, HasSubstr("wmma.mma"));
}

TEST_F(Nvrtc, HasInfinityAndNaNAsConstants) {
  const std::string ptx =
      wt::compile("constexpr float low = -INFINITY; __global__ void k(float* x) { x[0] = low; x[2] = NAN; }",
                  {.compiler = "nvrtc"})
          .ptx;
  EXPECT_THAT(ptx, testing::AllOf(HasSubstr("-8388608"), HasSubstr("2143289344")));
}

TEST_F(Nvrtc, IsTunedLikeAnyOtherValue) {
  if (wt::Device::cuda_count() == 0) GTEST_SKIP() << "there is no GPU";
  struct Params {
    std::int64_t n;
    std::array<short, 3> shift;
  };
  wt::Kernel kernel(scale, {.name = "ops::scale<float>",
                            .defines = {{"N", 3}},
                            .space = wt::Space{}.tune("compiler", {"llvm", "nvrtc"}),
                            .grid = {1}});
  kernel.set("factor", 2.0F);
  const wt::Device device = wt::Device::cuda(0);
  const wt::Buffer x(device, std::vector{1.0F, 2.0F});
  const Params params{.n = 2, .shift = {}};
  const wt::Result result = kernel.tune(device.stream(), x, params);
  EXPECT_EQ(std::tuple(result.candidates.size(), result.checked), std::tuple(2, wt::Check::consensus));
  EXPECT_GT(
      wt::Table::from_json(kernel.table().to_json()).entries().at(0).candidates.at(1).resources.registers, 0);
  kernel.launch({{"compiler", "nvrtc"}}, device.stream(), x, params);
  EXPECT_THAT(x.to_host(), testing::ElementsAre(6, 12));
}

}  // namespace
