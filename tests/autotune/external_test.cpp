// Binaries from a compiler of the user's, and code that assumes something of a call.

#include "support/fixtures.hpp"

namespace {

using Kind = wt::Parameter::Kind;

/// Writes what its launch was like. Its parameters are in another order than the call's, and it lacks one.
constexpr const char* probe = R"(
  __global__ void probe(int n, int* scratch, void* unused, int* out) {
    if (threadIdx.x != 0) return;
    for (int i = 0; i < 1024; ++i) scratch[1024 * blockIdx.x + i] = n;
    out[blockIdx.x] = scratch[1024 * blockIdx.x + 1023] + 1000 * blockDim.x + (unused != nullptr);
  })";

wt::ExternalCompiler probe_compiler() {
  return {.text = support::fresh(""),
          .parameters = {{.name = "out", .kind = Kind::pointer, .scalar = wt::dtype::i32},
                         {.name = "ignored", .kind = Kind::scalar, .scalar = wt::dtype::f32},
                         {.name = "n", .kind = Kind::scalar, .scalar = wt::dtype::i64},
                         {.name = "also_ignored", .kind = Kind::scalar, .scalar = wt::dtype::boolean}},
          .compile = [](const wt::Config& config, const std::string& arch) {
            if (config["V"] == 2) throw wt::CompileError("V is even");
            wt::Binary binary = wt::compile(probe, {.arch = arch});
            binary.signature.parameters[1].is_scratch = binary.signature.parameters[2].is_scratch = true;
            binary.signature.parameters[1].scratch_bytes = 4096;
            binary.needs.threads = 64;
            return binary;
          }};
}

class External : public support::DeviceTest {};
ON_EACH_DEVICE(External);

TEST_P(External, ABinaryBringsItsBlockAndItsScratchMemoryIntoABundle) {
  const wt::Kernel kernel(probe_compiler(), {.name = "probe", .space = wt::Space{}.tune("V", {1, 2, 3})});
  const wt::Buffer<int> out(device(), 3000);
  const wt::Result result = kernel.tune(stream(), wt::Grid{2}, out, 0.5F, 7, true);
  EXPECT_EQ(result.candidates.size(), 2);
  ASSERT_EQ(result.rejected.size(), 1);
  EXPECT_EQ(result.rejected[0].detail, "V is even");

  const wt::Bundle bundle = kernel.bundle();
  EXPECT_THAT(bundle.contents().at(0).features, testing::Contains("binaries.external"));
  const wt::Kernel loaded = wt::Kernel::load(bundle);
  EXPECT_EQ(loaded.signature(device()).parameters.at(0).declaration(), "int *out");
  // The second call differs only in its grid, which its scratch memory has to follow.
  for (const int blocks : {1, 3000}) loaded(stream(), wt::Grid{blocks}, out, 0.5F, 7, true);
  EXPECT_THAT(out.to_host(), testing::Each(64'007));
  EXPECT_GE(loaded.prepare(stream(), wt::Grid{3000}, out, 0.5F, 7, true).workspace_bytes, 3000 * 4096);
}

TEST_P(External, WhatIsNoImageOrNoParameterIsRefused) {
  wt::ExternalCompiler compiler = probe_compiler();
  compiler.compile = [](const wt::Config&, const std::string&) { return wt::Binary{.image = "text"}; };
  EXPECT_ERROR(CompileError, wt::Kernel(compiler).compile("sm_90a"), "neither a cubin nor PTX");
  compiler.parameters[0].kind = Kind::record;
  EXPECT_ERROR(CompileError, wt::Kernel(compiler), "out must be a number, a pointer or a tensor map");
}

class Assumptions : public support::DeviceTest {
 protected:
  /// It writes the bits that it was compiled with.
  static wt::Kernel make(const std::string& body = "", wt::Space space = {}) {
    return wt::Kernel(support::fresh("__global__ void k(int* out, int n) { " + body + " *out = ASSUMED; }"),
                      {.num_warps = 1,
                       .space = std::move(space),
                       .key = {"n"},
                       .grid = {1},
                       .assume = {"aligned(out, 16)", "n % 4 == 0", "n < 100"}});
  }
  static int assumed_by(const wt::Kernel& kernel, int offset, int n) {
    const wt::Buffer<int> out(device(), 2);
    kernel(stream(), wt::Span<int>(out.data() + offset, 1), n);
    return out.to_host()[offset];
  }
};
ON_EACH_DEVICE(Assumptions);

TEST_P(Assumptions, ASourceSeesThoseThatHold) {
  const wt::Kernel kernel = make();
  EXPECT_EQ(assumed_by(kernel, 0, 8), 0b111);
  EXPECT_EQ(assumed_by(kernel, 1, 8), 0b110);
  EXPECT_EQ(assumed_by(kernel, 0, 101), 0b001);
  EXPECT_EQ(assumed_by(kernel, 0, 8), 0b111);
}

TEST_P(Assumptions, ABundleServesWithTheMostThatHoldAndHasAVariantForNone) {
  for (const wt::Space& space : {wt::Space{}, wt::Space{}.tune("V", {1, 2})}) {
    const wt::Kernel kernel = make("", space);
    assumed_by(kernel, 0, 400);
    const wt::Kernel loaded = wt::Kernel::load(kernel.bundle());
    EXPECT_EQ(assumed_by(loaded, 0, 400), 0b011);
    EXPECT_EQ(assumed_by(loaded, 0, 8), 0b011);
    EXPECT_EQ(assumed_by(loaded, 1, 400), 0);
    EXPECT_EQ(assumed_by(loaded, 0, 401), 0);
  }
}

TEST_P(Assumptions, WithoutAGeneralVariantTheErrorNamesWhatIsUnmet) {
  const wt::Kernel kernel = make("static_assert(ASSUMED & 2);");
  assumed_by(kernel, 0, 400);
  EXPECT_ERROR(CompileError, assumed_by(wt::Kernel::load(kernel.bundle()), 0, 401),
               "one that needs n % 4 == 0");
}

TEST_P(Assumptions, ThoseBeyondOneMaskGetAnother) {
  wt::Options options{.num_warps = 1, .grid = {1}};
  for (int bound = 0; bound < 50; ++bound) options.assume.emplace_back("n == " + std::to_string(bound));
  const wt::Kernel kernel("__global__ void k(int* out, int n) { *out = ASSUMED != 0 ? -1 : ASSUMED_1; }",
                          options);
  EXPECT_EQ(assumed_by(kernel, 0, 47), -1);
  EXPECT_EQ(assumed_by(kernel, 0, 49), 2);
  options.defines.set("ASSUMED", 1);
  EXPECT_ERROR(OptionError, wt::Kernel("__global__ void k() {}", options), "assume sets ASSUMED");
}

TEST_P(Assumptions, ABundleHoldsTheConfigurationsThatItIsGiven) {
  const wt::Kernel kernel = make();
  const wt::Bundle bundle = kernel.bundle({.archs = {device().info().arch}, .configs = {{{"ASSUMED", 5}}}});
  EXPECT_EQ(assumed_by(wt::Kernel::load(bundle), 0, 8), 0b101);
  EXPECT_ERROR(OptionError, kernel.bundle({.archs = {"cpu"}, .configs = {{{"V", 1}}}}), "does not give just");
}

}  // namespace
