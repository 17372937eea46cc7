#include <warptune/gemm.hpp>
#include <warptune/rows.hpp>
#include <warptune/shipped.hpp>

#include <cmath>
#include <warptune/attention.hpp>
#include "support/fixtures.hpp"

namespace {

using ShippedBundle = support::DeviceTest;

// In a process of its own, since a bundle serves the typed functions for good.
TEST_P(ShippedBundle, ServesTheTypedFunctionsWithNoToolkit) {
  if (std::getenv("WARPTUNE_TEST_BUNDLE") != nullptr) {  // NOLINT(concurrency-mt-unsafe)
    wt::use_for_shipped(wt::Bundle::load("kernels.wtb"));
    const wt::Buffer<wt::bfloat16> ones(device(), std::vector<wt::bfloat16>(64 * 64, 1.0F));
    const wt::Buffer<wt::bfloat16> out(device(), 64 * 64);
    wt::gemm(stream(), ones, ones, out, {64, 64, 64});
    EXPECT_EQ(static_cast<float>(out.to_host()[100]), 64);
    EXPECT_EQ(wt::gemm_kernel(wt::dtype::bf16).misses().calls, 0);
    // On Hopper, these rows need the implementation that was never tuned.
    wt::gemm(stream(), ones, ones, out, {3, 5, 7});
    EXPECT_EQ(static_cast<float>(out.to_host()[14]), 7);
    EXPECT_EQ(wt::gemm_kernel(wt::dtype::bf16).misses().calls, 1);
    wt::softmax(stream(), ones, out, {64, 64});
    EXPECT_EQ(static_cast<float>(out.to_host()[100]), 1.0F / 64);
    return;
  }
  const std::string warptune = support::prefix() / "bin/warptune";
  const std::vector<std::vector<std::string>> commands{
      {warptune, "tune", "gemm", "--shape", "M=64,N=64,K=64", "--budget", "1", "--device", GetParam(), "-o",
       "t.json"},
      {warptune, "tune", "softmax", "--shape", "rows=64,width=64", "--budget", "1", "--device", GetParam(),
       "-o", "t.json"},
      // It defines a name that softmax tunes.
      {warptune, "tune", "cross_entropy", "--shape", "rows=4,width=64", "--budget", "1", "--device",
       GetParam(), "-o", "t.json"},
      {warptune, "export", "gemm", "softmax", "--table", "t.json", "-o", "kernels.wtb"}};
  for (const std::vector<std::string>& command : commands) {
    const support::Finished finished = support::run_program(command, folder());
    ASSERT_EQ(finished.status, 0) << finished.err;
  }
  const support::Finished child = support::run_program(
      {"/proc/self/exe", "--gtest_filter=ShippedBundle.Serves*/" + GetParam()}, folder(),
      {"WARPTUNE_TEST_BUNDLE=1", "CUDA_HOME=/nonexistent", "WARPTUNE_CACHE=/dev/null/cache"});
  EXPECT_THAT(child.out, testing::HasSubstr("[  PASSED  ] 1 test"));
}

void check_every_function(wt::Device device) {
  const wt::Stream stream = device.stream();
  const wt::Buffer<wt::bfloat16> twos(device, std::vector<wt::bfloat16>(64 * 128, 2.0F));
  const auto result_of = [&](auto call) {
    const wt::Buffer<wt::bfloat16> out(device, 64 * 128);
    call(out);
    return static_cast<float>(out.to_host()[100]);
  };
  EXPECT_EQ(result_of([&](auto& out) { wt::gemm(stream, twos, twos, out, {64, 64, 64}); }), 256);
  EXPECT_EQ(result_of([&](auto& out) {
              wt::gemm(stream, twos, twos, out, {8, 16, 16},
                       {.a = {.stride = 32}, .c = {.stride = 24}, .batch = 2});
            }),
            64);
  EXPECT_EQ(result_of([&](auto& out) { wt::softmax(stream, twos, out, {8, 64}); }), 1.0F / 64);
  EXPECT_EQ(result_of([&](auto& out) { wt::rms_norm(stream, twos, twos, out, {8, 64, 128}); }), 2);
  EXPECT_EQ(result_of([&](auto& out) { wt::layer_norm(stream, twos, nullptr, twos, out, {8, 64}); }), 2);
  EXPECT_EQ(result_of([&](auto& out) { wt::attention(stream, twos, twos, twos, out, {1, 2, 16, 64}); }), 2);
  const wt::Buffer<wt::float8_e4m3> small(device, std::vector<wt::float8_e4m3>(128 * 128, 1.0F));
  const wt::Buffer<float> scales(device, std::vector<float>(64, 2));
  EXPECT_EQ(result_of([&](auto& out) {
              wt::gemm_fp8(stream, {small, scales}, {small, scales}, out, {64, 128, 128});
            }),
            512);
  wt::cross_entropy(stream, twos, wt::Buffer<std::int64_t>(device, 8), scales, {8, 64});
  EXPECT_NEAR(scales.to_host()[7], std::log(64.0), 1e-4);
}

TEST_P(ShippedBundle, OfVersion1ServesEveryFunction) {
  if (device().is_cpu() ? !__builtin_cpu_supports("avx2") : device().info().arch != "sm_90a")
    GTEST_SKIP() << "the sample has no code for this device";
  if (std::getenv("WARPTUNE_TEST_BUNDLE") != nullptr) {  // NOLINT(concurrency-mt-unsafe)
    wt::use_for_shipped(wt::Bundle::load(wt::data_folder() / "test-data/formats/shipped/v1.wtb"));
    check_every_function(device());
    return;
  }
  const support::Finished child = support::run_program(
      {"/proc/self/exe", "--gtest_filter=ShippedBundle.OfVersion1*/" + GetParam()}, folder(),
      {"WARPTUNE_TEST_BUNDLE=1", "CUDA_HOME=/nonexistent", "WARPTUNE_CACHE=/dev/null/cache"});
  EXPECT_THAT(child.out, testing::HasSubstr("[  PASSED  ] 1 test"));
}

ON_EACH_DEVICE(ShippedBundle);

}  // namespace
