#include "support/fixtures.hpp"

namespace {

using testing::ElementsAre;

constexpr const char* relay = R"(
  struct Pair { int count; double sum; };
  __device__ int table[2][3];
  static __device__ Pair pair;
  __device__ int* where;
  __global__ void put(int* y) { table[1][threadIdx.x % 3] = y[0] + STEP; pair = {7, 0.5}; where = &table[1][2]; }
  __global__ void take(int* y) { if (threadIdx.x == 0) y[1] = *where - STEP + pair.count + (where == &table[1][2]) + table[0][0]; })";

class Variables : public support::DeviceTest {
 protected:
  static wt::Options relaying() {
    return {.space = wt::Space{}.tune("STEP", {1, 2}),
            .stages = {{.kernel = "put", .grid = {1}, .num_warps = 2}, {.kernel = "take", .grid = {1}}}};
  }
};

TEST_P(Variables, AreSharedByStagesInTuningInCallsAndInBundles) {
  wt::Kernel kernel(support::fresh(relay), relaying());
  kernel.set("table", std::vector{100});
  for (const bool is_bundled : {false, true}) {
    const wt::Buffer y(device(), std::vector{40, 0});
    kernel(stream(), y);
    EXPECT_THAT(y.to_host(), ElementsAre(40, 148));
    if (is_bundled) break;
    EXPECT_EQ(kernel.table().entries().at(0).candidates.size(), 2);
    kernel = wt::Kernel::load(kernel.bundle());
    kernel.set("table", std::vector{100});
  }
}

TEST_P(Variables, AreReadBackFromTheLastLaunch) {
  struct Pair {
    int count;
    double sum;
  };
  const wt::Kernel kernel(relay, relaying());
  const wt::Buffer y(device(), std::vector{40, 0});
  EXPECT_ERROR(OptionError, kernel.get<int>("table"), "has been launched");
  for (const int step : {1, 2, 1}) {
    kernel.launch({{"STEP", step}}, stream(), y);
    EXPECT_THAT(kernel.get<std::vector<int>>("table"), ElementsAre(0, 0, 0, 40 + step, 40 + step, 40 + step));
  }
  EXPECT_THAT(kernel.get_array("table").shape, ElementsAre(2, 3));
  EXPECT_EQ(kernel.get<Pair>("pair").sum, 0.5);
  EXPECT_ERROR(ArgumentError, kernel.get<std::vector<float>>("table"), "a list of float");
  EXPECT_ERROR(ArgumentError, kernel.get<int>("table"), "cannot be read as int");
  EXPECT_ERROR(OptionError, kernel.get<int>("tabel"), "'table'");
}

TEST_P(Variables, AreSharedUnderNvidiasCompilersToo) {
  for (const char* compiler : {"nvrtc", "nvcc"}) {
    if (!support::has_compiler(compiler)) continue;
    wt::Options options = relaying();
    options.compiler = compiler;
    const wt::Kernel kernel(relay, options);
    EXPECT_THAT(kernel.compile("sm_80").at(1).ptx, testing::HasSubstr("[warptune_address_of_table]"));
    if (device().is_cpu()) continue;
    const wt::Buffer y(device(), std::vector{40, 0});
    kernel(stream(), y);
    EXPECT_THAT(y.to_host(), ElementsAre(40, 48)) << compiler;
  }
}

ON_EACH_DEVICE(Variables);

TEST(ManagedVariables, AreDeviceVariablesUnderEveryCompiler) {
  constexpr const char* source = R"(#include <cuda_fp16.h>
    __managed__ int one = 41;
    __device__ __managed__ int other = 43;
    __global__ void k(int* x) { *x = one++ + other++; })";
  for (const char* compiler : {"llvm", "nvrtc", "nvcc"}) {
    if (!support::has_compiler(compiler)) continue;
    const std::string ptx = wt::compile(source, {.compiler = compiler}).ptx;
    EXPECT_THAT(ptx, testing::AllOf(testing::HasSubstr("one = 41"), testing::HasSubstr("other = 43")));
    EXPECT_THAT(ptx, testing::Not(testing::HasSubstr(".managed"))) << compiler;
  }
}

}  // namespace
