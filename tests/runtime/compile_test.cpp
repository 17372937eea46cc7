#include <dlfcn.h>
#include <sys/wait.h>

#include <sstream>

#include "support/fixtures.hpp"

namespace {

using testing::HasSubstr;
using testing::Not;
using Compile = support::Test;

std::string layout(const wt::Signature& signature) {
  std::string text;
  for (const wt::Parameter& each : signature.parameters)
    text += each.declaration() + "@" + std::to_string(each.offset) + "; ";
  return text + std::to_string(signature.size);
}

TEST_F(Compile, SignatureSeesThroughMacrosTypedefsCommentsAndTemplates) {
  const wt::Binary binary =
      wt::compile(R"(
    // __global__ void decoy(int x) {}
    #define INPUT(name) const T* __restrict__ name
    typedef unsigned short count_t;
    namespace ops {
    template <class T, int N> __global__ void scale(INPUT(in), /* float* gone, */ T* out, char flag, count_t n, T by) {}
    })",
                  {.name = "ops::scale<TYPE, 4>", .defines = {{"TYPE", wt::dtype::f64}}});
  EXPECT_EQ(binary.signature.name, "ops::scale<double, 4>");
  EXPECT_EQ(layout(binary.signature),
            "const double *in@0; double *out@8; char flag@16; unsigned short n@18; double by@24; 32");
}

TEST_F(Compile, TheBufferEndsWithTheLastParameter) {
  EXPECT_EQ(wt::compile("__global__ void k(uint64_t a, uint16_t b) {}").signature.size, 10);
  EXPECT_EQ(
      layout(wt::compile(
                 "#include <cuda.h>\n__global__ void k(int a, const __grid_constant__ CUtensorMap m, int) {}")
                 .signature),
      "int a@0; CUtensorMap m@128; int arg2@256; 260");
}

TEST_F(Compile, StructLayoutsIncludeBasesAndArrays) {
  const wt::Parameter p = wt::compile(R"(
    struct Base { char tag; };
    struct alignas(32) P : Base { float4 v; int sizes[3]; float* out; };
    __global__ void k(int first, P p) {})")
                              .signature.parameters[1];
  EXPECT_EQ(p.offset, 32);
  EXPECT_EQ(layout({.parameters = p.fields, .size = p.size}),
            "char tag@0; float4 v@16; int[3] sizes@32; float *out@48; 64");
}

TEST_F(Compile, OnlyTheNamedKernelIsCompiled) {
  const char* source =
      "namespace a { __global__ void wanted(int* x) { *x = 1; } } __global__ void other(int* x) { *x = 2; }";
  const wt::Binary binary = wt::compile(source, {.name = "wanted"});
  EXPECT_THAT(binary.ptx, HasSubstr("wanted"));
  EXPECT_THAT(binary.ptx, Not(HasSubstr("other")));
  EXPECT_TRUE(binary.image.starts_with("\177ELF"));
  EXPECT_ERROR(CompileError, wt::compile(source), "several kernels", "a::wanted, other");
  EXPECT_ERROR(CompileError, wt::compile(source, {.name = "othr"}), "no kernel is named 'othr'",
               "did you mean 'other'");
}

TEST_F(Compile, BadSourcesNameTheCause) {
  EXPECT_ERROR(CompileError, wt::compile(" \n"), "empty");
  EXPECT_ERROR(CompileError, wt::Kernel(""), "empty");
  EXPECT_ERROR(CompileError, wt::compile("__device__ int f() { return 1; }"), "no __global__ function");
  EXPECT_ERROR(CompileError, wt::compile("template <int N> __global__ void k() {}"), "k is a template");
  EXPECT_ERROR(CompileError, wt::compile("__global__ void k() {}", {.arch = "sm_9000"}), "sm_9000");
  EXPECT_ERROR(CompileError, wt::compile("__global__ void k() { asm(\"nonsense;\"); }"), "does not assemble");
  EXPECT_ERROR(OptionError, wt::compile("__global__ void k() {}", {.defines = {{"A", "1\n2"}}}), "one line");
  EXPECT_ERROR(FileError, wt::read(folder() / "absent.cu"), "absent.cu", "No such file");
}

TEST_F(Compile, DiagnosticsCarryTheFileAndLine) {
  const auto path = write("broken.cu", "\n\n__global__ void k(int* x) {\n  x[0] = 1\n}\n");
  EXPECT_ERROR(CompileError, wt::compile(wt::read(path), {.defines = {{"A", 1}, {"B", 2}}}),
               path.string() + ":4:11: error: expected ';'");
}

TEST_F(Compile, DefinesWithEverydayNamesDoNotBreakThePrelude) {
  const wt::Binary binary =
      wt::compile("__global__ void k(vector* out) { *out = make_float2(M * N, K + size); }",
                  {.defines = {{"M", 2}, {"N", 3}, {"K", 4}, {"vector", "float2"}, {"size", 1}}});
  EXPECT_EQ(binary.signature.parameters[0].type, "float2 *");
}

TEST_F(Compile, IncludesAndFlagsAreUsedAndAChangedHeaderRecompiles) {
  write("beside.h", "#define A 1000\n");
  write("far/away.h", "#define B 200\n");
  const auto path = write(
      "k.cu", "#include \"beside.h\"\n#include <away.h>\n__global__ void k(int* x) { *x = A + B + C; }");
  const wt::CompileOptions options{.include_dirs = {folder() / "far"}, .flags = {"-DC=34"}};
  EXPECT_THAT(wt::compile(wt::read(path), options).ptx, HasSubstr("1234"));
  EXPECT_FALSE(wt::compile(wt::read(path), options).compiled_now);
  write("far/away.h", "#define B 300\n");
  EXPECT_THAT(wt::compile(wt::read(path), options).ptx, HasSubstr("1334"));
}

TEST_F(Compile, AMissingHeaderIsFoundOnceItExists) {
  const auto path = write("k.cu", "#include \"late.h\"\n__global__ void k() {}");
  EXPECT_ERROR(CompileError, wt::compile(wt::read(path)), "late.h");
  write("late.h", "");
  EXPECT_EQ(wt::compile(wt::read(path)).signature.name, "k");
}

TEST_F(Compile, ClusterDimsAndMaxnregReachThePtx) {
  const std::string ptx =
      wt::compile("template <int N> __global__ void __cluster_dims__(N, 2, 1) __maxnreg__(8 * N) k() {}",
                  {.name = "k<4>"})
          .ptx;
  EXPECT_THAT(ptx, HasSubstr(".reqnctapercluster 4, 2, 1"));
  EXPECT_THAT(ptx, HasSubstr(".maxnreg 32"));
  EXPECT_THAT(wt::compile("__global__ void k() {}", {.max_registers = 40}).ptx, HasSubstr(".maxnreg 40"));
}

TEST_F(Compile, LargeRegisterArraysAreUnrolledOutOfLocalMemory) {
  const wt::Binary binary = wt::compile(R"(
    __global__ void k(float* x, int n) {
      float sums[8][16] = {};
      for (int step = 0; step < n; ++step)
        for (int i = 0; i < 8; ++i)
          for (int j = 0; j < 16; ++j) sums[i][j] += x[step * 8 + i] * x[step * 16 + j + 999];
      for (int i = 0; i < 8; ++i)
        for (int j = 0; j < 16; ++j) x[(i * 16 + j) * n + threadIdx.x] = sums[i][j];
    })");
  EXPECT_THAT(binary.log, HasSubstr(" 0 bytes stack frame"));
}

TEST_F(Compile, ACrashOrAnEndlessCompileFailsOnlyThatRequest) {
  EXPECT_ERROR(CompileError, wt::compile("#pragma clang __debug crash\n__global__ void k() {}"), "crashed");
  EXPECT_ERROR(CompileError,
               wt::compile(support::endless, {.flags = {"-fconstexpr-steps=2000000000"},
                                              .time_limit = std::chrono::milliseconds(500)}),
               "did not finish");
  EXPECT_EQ(wt::compile(support::fresh("__global__ void after() {}")).signature.name, "after");
}

/// Compiles, and says whether a child of this thread then has `setting` in its environment.
bool compiler_has(const std::string& setting) {
  static_cast<void>(wt::compile(support::fresh("__global__ void k() {} // " + setting)));
  std::istringstream children(support::read_text("/proc/thread-self/children"));
  std::string child;
  return children >> child &&
         support::read_text("/proc/" + child + "/environ").find(setting) != std::string::npos;
}

// NOLINTBEGIN(concurrency-mt-unsafe): each runs alone in a child
TEST_F(Compile, TheCompilerAsksForHugePagesUnlessTheUserHasTunedTheAllocator) {
  const auto by_default = [] {
    unsetenv("GLIBC_TUNABLES");
    _exit(compiler_has("glibc.malloc.hugetlb=1") ? 0 : 1);
  };
  const auto tuned = [] {
    setenv("GLIBC_TUNABLES", "glibc.malloc.perturb=1", 1);
    _exit(compiler_has("glibc.malloc.perturb=1") && !compiler_has("hugetlb") ? 0 : 1);
  };
  EXPECT_EXIT(by_default(), testing::ExitedWithCode(0), "");
  EXPECT_EXIT(tuned(), testing::ExitedWithCode(0), "");
}
// NOLINTEND(concurrency-mt-unsafe)

TEST_F(Compile, NeitherConstructingNorCompilingLoadsTheDriver) {
  const auto child = [] {
    const wt::Kernel kernel("__global__ void k(int* x) { *x = N; }",
                            {.space = wt::Space{}.tune("N", {1, 2})});
    const bool compiled = !kernel.compile("sm_80").front().image.empty();
    // A forked worker gets helpers of its own.
    if (fork() == 0) _exit(kernel.compile("sm_80", {{"N", 2}}).front().image.empty() ? 1 : 0);
    int status = 1;
    wait(&status);
    _exit(compiled && status == 0 && dlopen("libcuda.so.1", RTLD_NOLOAD | RTLD_LAZY) == nullptr ? 0 : 1);
  };
  EXPECT_EXIT(child(), testing::ExitedWithCode(0), "");
}

constexpr const char* two_kernels = R"(
  struct Wide { double values[5]; };
  __constant__ float factors[4];
  namespace ops { __global__ void scale(float* x, short by, Wide wide) { x[threadIdx.x] *= by * factors[1] + wide.values[4]; } }
  )";

TEST_F(Compile, ReadyMadePtxAndCubinsGiveSizes) {
  const wt::Binary original = wt::compile(two_kernels);
  for (const std::string& image : {original.ptx, original.image}) {
    const wt::Binary found = wt::compile(image, {.name = "scale"});
    EXPECT_EQ(found.symbol, original.symbol);
    EXPECT_EQ(found.signature.name, "ops::scale");
    EXPECT_EQ(layout(found.signature), "arg0@0; arg1@8; arg2@16; 56");
    EXPECT_THAT(found.arch, testing::StartsWith("sm_90"));
    ASSERT_EQ(found.variables.size(), 1);
    EXPECT_EQ(found.variables[0].declaration.size, 16);
    EXPECT_ERROR(CompileError, wt::compile(image, {.name = "shift"}), "no kernel is named 'shift'");
  }
  EXPECT_EQ(wt::compile(original.image).cuda_version, original.cuda_version);
}

TEST_F(Compile, ASignatureNamesAReadyMadeKernelsParameters) {
  const std::string ptx = wt::compile("__global__ void k(float* x, short by) {}").ptx;
  EXPECT_EQ(layout(wt::compile(ptx, {.signature = "float* x, short by"}).signature),
            "float *x@0; short by@8; 10");
  EXPECT_ERROR(CompileError, wt::compile(ptx, {.signature = "float* x, int by"}), "has 2 bytes", "int by");
  EXPECT_ERROR(CompileError, wt::compile(ptx, {.signature = "float* x"}), "has 2 parameters");
  EXPECT_ERROR(CompileError, wt::compile(ptx, {.arch = "cpu"}), "CPU device", "PTX");
}

TEST_F(Compile, ATruncatedCubinIsRefused) {
  const std::string cubin = wt::compile(two_kernels).image;
  for (std::size_t size = 4; size < cubin.size(); size += 97)
    EXPECT_ERROR(CompileError, wt::compile(cubin.substr(0, size)), "truncated");
}

}  // namespace
