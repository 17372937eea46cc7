// nvcc's and NVRTC's flags, and what else must mean the same to each compiler.

#include "support/fixtures.hpp"

namespace {

using testing::HasSubstr;

class CompilerFlags : public support::Test, public testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    for (const wt::Diagnosis& each : wt::examine_installation()) {
      if (each.topic == GetParam() && each.state != wt::Diagnosis::State::good) GTEST_SKIP() << each.detail;
    }
  }
  static std::string ptx_of(const std::string& declarations, const std::string& value,
                            std::vector<std::string> flags) {
    return wt::compile(declarations + "\n__global__ void k(int* x) { *x = " + value + "; }",
                       {.defines = {{"TUNED", 4000}}, .flags = std::move(flags), .compiler = GetParam()})
        .ptx;
  }
  /// As seen from the working directory, which is not the compiler's.
  [[nodiscard]] std::string relative(const std::string& name) const {
    return std::filesystem::relative(folder() / name);
  }
};

TEST_P(CompilerFlags, ABuildSystemsCommandLineIsTaken) {
  const std::string ptx =
      ptx_of("static_assert(__cplusplus == 201703);\n#ifdef D\n#error D\n#endif", "A + B + C",
             {"-gencode",
              "arch=compute_80,code=sm_80",
              "-arch=sm_80",
              "--gpu-architecture=compute_75",
              "-O3",
              "-O",
              "0",
              "-g",
              "--std",
              "c++17",
              "--expt-relaxed-constexpr",
              "--extended-lambda",
              "-Xcompiler",
              "-fPIC,-I/nowhere,-DC=11",
              "--compiler-options=-Wall",
              "--define-macro=A=4000,B=700,D",
              "--undefine-macro",
              "D",
              "-diag-suppress",
              "177",
              "--diag-suppress=39,161",
              "-rdc=true",
              "--ptxas-options=-v,--warn-on-spills",
              "--restrict",
              "-Werror",
              "cross-execution-space-call",
              "-Wno-deprecated-gpu-targets",
              "--threads 4",
              "-t0",
              "-lcuda",
              "-L/usr/lib",
              "-x",
              "cu",
              "-m64",
              "-ftemplate-backtrace-limit=0",
              "--device-int128"});
  EXPECT_THAT(ptx, testing::AllOf(HasSubstr("4711"), HasSubstr(".target sm_90a")));
}

TEST_P(CompilerFlags, OthersAreRefusedByName) {
  for (const std::string flag : {"-G", "--device-debug", "-dlto", "--keep", "-MD", "-E", "--options-file",
                                 "--no-such-flag", "stray", "-gencode", "-isystem"})
    EXPECT_ERROR(CompileError, ptx_of("", "1", {flag}), flag);
  EXPECT_ERROR(CompileError, ptx_of("", "1", {"-G"}), "-lineinfo");
}

TEST_P(CompilerFlags, DefaultDeviceNeedsNoSpecifiers) {
  EXPECT_THAT(ptx_of("int counter; int next() { return ++counter * 4711; }", "next()", {"-default-device"}),
              HasSubstr("4711"));
}

TEST_P(CompilerFlags, PathsAreRelativeToTheWorkingDirectory) {
  write("a/value.h", "constexpr int value = 4711;");
  for (const std::vector<std::string>& flags :
       std::vector<std::vector<std::string>>{{"-isystem", relative("a")},
                                             {"-iquote" + relative("a")},
                                             {"--include-path=" + relative("b") + "," + relative("a")}})
    EXPECT_THAT(ptx_of("#include \"value.h\"", "value", flags), HasSubstr("4711")) << flags[0];
}

TEST_P(CompilerFlags, APreIncludeSeesThePreludeAndTheDefines) {
  write("a/first.h", "__device__ int f() { return TUNED + 711; }");
  EXPECT_THAT(ptx_of("", "f()", {"-include", relative("a/first.h")}), HasSubstr("4711"));
  EXPECT_THAT(ptx_of("", "f()", {"--pre-include=first.h", "-I", relative("a")}), HasSubstr("4711"));
}

TEST_P(CompilerFlags, DependentLaunchNeedsNoInclude) {
  for (const char* include : {"", "#include <cuda_runtime.h>"}) {
    EXPECT_THAT(
        ptx_of(include, "1; cudaGridDependencySynchronize(); cudaTriggerProgrammaticLaunchCompletion()", {}),
        testing::AllOf(HasSubstr("griddepcontrol.wait"), HasSubstr("griddepcontrol.launch_dependents")));
  }
}

TEST_P(CompilerFlags, AnotherKernelMayHaveItsOwnNumWarps) {
  const char* source =
      "__global__ void other(int* x) { int NUM_WARPS = 1; *x = NUM_WARPS; }\n"
      "__global__ void k(int* x) { *x = 4700 + NUM_WARPS; }";
  EXPECT_THAT(wt::compile(source, {.name = "k", .defines = {{"NUM_WARPS", 11}}, .compiler = GetParam()}).ptx,
              HasSubstr("4711"));
}

INSTANTIATE_TEST_SUITE_P(, CompilerFlags, testing::Values("llvm", "nvrtc"),
                         [](const testing::TestParamInfo<std::string>& each) { return each.param; });

}  // namespace
