// What the shipped kernels compile to, which needs no GPU.

#include <warptune/shipped.hpp>

#include "support/fixtures.hpp"

namespace {

using testing::HasSubstr;

wt::Binary compiled(const std::string& name, const std::string& arch, const wt::Config& config = {},
                    const char* compiler = "llvm") {
  return wt::shipped(name).define({{"compiler", compiler}}).kernel().compile(arch, config).front();
}

/// The stage that multiplies.
wt::Binary with_wgmma(const std::string& name, const wt::Config& config) {
  for (wt::Binary& stage : wt::shipped(name).kernel().compile("sm_90a", config)) {
    if (stage.ptx.find("wgmma.mma_async") != std::string::npos) return std::move(stage);
  }
  throw std::runtime_error(name + " has no wgmma");
}

TEST(ShippedCode, KeepsItsSumsInRegistersAndItsProductsAsynchronous) {
  const auto varlen = [](int rows, int keys, int blocks, int warps) {
    return wt::Config{{"BM", rows},         {"BN", keys},    {"STAGES", 2},   {"BLOCKS", blocks},
                      {"num_warps", warps}, {"TMA", 1},      {"K_PANELS", 2}, {"V_PANELS", 2},
                      {"LATENT", 0},        {"KV_BYTES", 2}, {"CAPPED", 0},   {"BIASED", 0}};
  };
  const std::vector<std::tuple<const char*, wt::Config, const char*>> cases{
      {"gemm", {{"BIAS", 0}, {"SCALED", 0}}, "m64n256k16.f32.bf16"},
      {"gemm", {{"BIAS", 0}, {"SCALED", 0}, {"STREAM_K", 1}}, "m64n256k16.f32.bf16"},
      {"gemm", {{"BIAS", 1}, {"SCALED", 0}, {"BM", 144}, {"SWAP", 1}}, "m64n144k16.f32.bf16"},
      {"gemm_fp8", {}, "m64n128k32.f32.e4m3"},
      {"attention", {}, "m64n128k16.f32.bf16"},
      {"attention_varlen", varlen(128, 128, 0, 12), "m64n128k16.f32.bf16"},
      {"attention_varlen", varlen(64, 64, 0, 16).update({{"LATENT", 1}, {"K_PANELS", 9}, {"V_PANELS", 8}}),
       "m64n64k16.f32.bf16"},
      {"attention_varlen",
       varlen(64, 64, 1, 16).update({{"LATENT", 1}, {"TWINS", 1}, {"K_PANELS", 9}, {"V_PANELS", 8}}),
       "m64n64k16.f32.bf16"},
      {"attention", {{"BM", 192}, {"WIDE", 0}}, "m64n64k16.f32.bf16"}};
  for (const auto& [name, config, instruction] : cases) {
    const wt::Binary binary = with_wgmma(name, config);
    EXPECT_THAT(binary.ptx, HasSubstr(std::string("wgmma.mma_async.sync.aligned.") + instruction));
    EXPECT_EQ(binary.resources.stack_bytes, 0) << name;
    EXPECT_FALSE(binary.resources.serialized_wgmma) << name;
  }
}

TEST(ShippedCode, UsesTheTensorCoresOfOtherGpus) {
  EXPECT_THAT(compiled("gemm", "sm_80").ptx, HasSubstr("mma.sync.aligned.m16n8k16"));
  EXPECT_THAT(compiled("attention", "sm_120").ptx, HasSubstr("mma.sync.aligned.m16n8k16"));
  EXPECT_THAT(compiled("gemm_fp8", "sm_89").ptx, HasSubstr("mma.sync.aligned.m16n8k32"));
  EXPECT_THAT(wt::shipped("gemm").define({{"TYPE", wt::dtype::f16}}).kernel().compile("sm_75").front().ptx,
              HasSubstr("mma.sync.aligned.m16n8k8"));
}

TEST(ShippedCode, ProjectionsOfFewRowsDoNotSpill) {
  for (const int rows : {1, 4}) {
    for (const int normed : {0, 1}) {
      const wt::Config form{{"ROWS", rows}, {"NORMED", normed}, {"RUNS", 1 + normed}};
      EXPECT_EQ(compiled("gemv", "sm_90a", wt::Config(form).set("BN", 4 << normed)).resources.stack_bytes, 0);
      EXPECT_EQ(compiled("gemv_rotary_append", "sm_90a", wt::Config(form).set("BN", 8)).resources.stack_bytes,
                0);
    }
  }
}

TEST(ShippedCode, HidesTheAddressOfAStreamingCopyFromTheAssembler) {
  const wt::Config decoding{{"K_PANELS", 1}, {"V_PANELS", 1}, {"LATENT", 0},
                            {"KV_BYTES", 2}, {"CAPPED", 0},   {"BIASED", 0}};
  const std::string ptx = wt::shipped("attention_varlen").kernel().compile("sm_90a", decoding).front().ptx;
  EXPECT_THAT(ptx, HasSubstr("L2::cache_hint [to]"));
  EXPECT_THAT(ptx, testing::Not(HasSubstr("L2::cache_hint [%")));
}

TEST(ShippedCode, ScatteredRowsLeaveSharedMemoryInWideWords) {
  const wt::Config config{{"BM", 32},   {"TEAMS", 2},  {"SLABS", 1},
                          {"SPLIT", 1}, {"HOPPER", 1}, {"GATHERS", 0}};
  EXPECT_THAT(with_wgmma("gemm_grouped", config).ptx, testing::Not(HasSubstr("ld.shared.b16")));
}

TEST(ShippedCode, RefusesATypeThatItsSharedMemoryIsNotSizedFor) {
  for (const auto& [name, type] : {std::pair("gemm", wt::dtype::f64), {"attention", wt::dtype::f32}}) {
    EXPECT_ERROR(CompileError, wt::shipped(name).define({{"TYPE", type}}).kernel().compile("sm_80"),
                 "TYPE is __nv_bfloat16");
  }
}

TEST(ShippedCode, CompilesUnderNvrtc) {
  ASSERT_THAT(
      wt::shipped_names(),
      testing::ElementsAre("add_rms_norm", "attention", "attention_varlen", "cross_entropy",
                           "gated_activation", "gemm", "gemm_fp8", "gemm_grouped", "gemm_grouped_fp8",
                           "gemm_int4", "gemv", "gemv_rotary_append", "layer_norm", "moe", "quantize_fp8",
                           "reorder_int4", "rms_norm", "rotary_append", "sample", "softmax"));
  for (const std::string& name : wt::shipped_names()) {
    // A product of groups has code for each height up to its tile's, which takes long to compile.
    const bool has_groups = name.starts_with("gemm_grouped") || name == "gemm_int4" || name == "moe";
    const wt::Config config = has_groups ? wt::Config{{"BM", 32}, {"TEAMS", 2}} : wt::Config();
    EXPECT_THAT(compiled(name, "sm_90a", config, "nvrtc").compiler, testing::StartsWith("NVRTC"));
  }
  EXPECT_THAT(compiled("attention_varlen", "sm_90a",
                       {{"TMA", 1},
                        {"BLOCKS", 1},
                        {"BM", 64},
                        {"num_warps", 8},
                        {"K_PANELS", 2},
                        {"V_PANELS", 2},
                        {"LATENT", 0},
                        {"KV_BYTES", 2}},
                       "nvrtc")
                  .ptx,
              HasSubstr("wgmma"));
  EXPECT_THAT(compiled("gemm", "sm_80", {}, "nvrtc").ptx, HasSubstr("mma.sync"));
}

TEST(ShippedCode, BulkCopiesOnSm120NeedNoCallIntoTheDriver) {
  if (wt::compile(support::bump).cuda_version < 12080) GTEST_SKIP() << "this toolkit has no sm_120";
  wt::Spec spec = wt::shipped("softmax");
  spec.options.implementations.erase(spec.options.implementations.begin());
  const wt::Binary binary = spec.kernel().compile("sm_120a", {{"CLUSTER", 2}, {"RUN", 8}}).front();
  EXPECT_THAT(binary.ptx, HasSubstr("cp.async.bulk.shared::cta"));
  EXPECT_EQ(binary.image.find("__cuda_syscall"), std::string::npos);
}

TEST(ShippedCode, WideRowsCompileForClustersUnderBothCompilers) {
  for (const char* compiler : {"llvm", "nvrtc"}) {
    wt::Spec spec = wt::shipped("layer_norm").define({{"compiler", compiler}});
    spec.options.implementations.erase(spec.options.implementations.begin());
    const wt::Binary binary = spec.kernel().compile("sm_90a", {{"CLUSTER", 8}, {"RUN", 8}}).front();
    EXPECT_THAT(binary.ptx, testing::AllOf(HasSubstr("st.async"), HasSubstr("cp.async.bulk")));
  }
}

}  // namespace
