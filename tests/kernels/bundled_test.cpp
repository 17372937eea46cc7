#include <warptune/gemm.hpp>
#include <warptune/rows.hpp>
#include <warptune/shipped.hpp>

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
      {warptune, "export", "gemm", "softmax", "--table", "t.json", "-o", "kernels.wtb"}};
  for (const std::vector<std::string>& command : commands) {
    const support::Finished finished = support::run_program(command, folder());
    ASSERT_EQ(finished.status, 0) << finished.err;
  }
  const support::Finished child = support::run_program(
      {"/proc/self/exe", "--gtest_filter=ShippedBundle.*/" + GetParam()}, folder(),
      {"WARPTUNE_TEST_BUNDLE=1", "CUDA_HOME=/nonexistent", "WARPTUNE_CACHE=/dev/null/cache"});
  EXPECT_THAT(child.out, testing::HasSubstr("[  PASSED  ] 1 test"));
}

ON_EACH_DEVICE(ShippedBundle);

}  // namespace
