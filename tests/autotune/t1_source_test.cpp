// What the source of a T1 input finds around it: Kernel Tuner's macros, and constant memory.

#include "support/fixtures.hpp"

namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class T1Sources : public support::DeviceTest {
 protected:
  /// Runs a configuration, and returns the four values of its first argument.
  [[nodiscard]] std::vector<float> run(const std::string& source, const std::string& more_arguments = "",
                                       const wt::Config& config = {{"threads", 32},
                                                                   {"loop_unroll_factor_i", 0}}) const {
    write("k.cu", source);
    const wt::Spec spec = wt::Spec::load(write("k.json", R"({
      "ConfigurationSpace": {"TuningParameters": [{"Name": "threads", "Values": [32, 64]},
                                                  {"Name": "loop_unroll_factor_i", "Values": [0, 2]}]},
      "KernelSpecification": {"KernelName": "k", "KernelFile": "k.cu", "LocalSize": {"X": "threads", "Y": 2},
        "ProblemSize": [100], "GridDivX": ["threads"],
        "Arguments": [{"Name": "y", "Type": "float", "MemoryType": "Vector", "Size": 4, "FillValue": 0})" +
                                                             more_arguments + "]}}"));
    const wt::Kernel kernel = spec.kernel();
    const wt::Workload workload(spec, kernel.signature(device()), device(), {});
    kernel.launch(config, workload.call());
    return workload.read("y").to_vector<float>();
  }
};

TEST_P(T1Sources, HaveKernelTunersMacros) {
  const std::string source = R"(#ifndef kernel_tuner
    #define block_size_y 16
    #endif
    __global__ void k(float* y) {
      constexpr int values[] = {block_size_x, block_size_y * block_size_z, grid_size_x, __LINE__};
    #pragma unroll loop_unroll_factor_i
      for (int i = 0; i < 4; ++i) y[i] = values[i] + (__LINE__ - 7);
    })";
  EXPECT_THAT(run(source), ElementsAre(32, 2, 4, 5));
  EXPECT_THAT(run(source, "", {{"threads", 64}, {"loop_unroll_factor_i", 2}}), ElementsAre(64, 2, 2, 5));
}

TEST_P(T1Sources, KeepTheirOwnVariablesOfThoseNames) {
  EXPECT_THAT(run("__global__ void k(float* y) { const int grid_size_x = 9; *y = grid_size_x; }"),
              ElementsAre(9, 0, 0, 0));
}

TEST_P(T1Sources, HaveTheirConstantMemoryFilled) {
  const std::string filter =
      R"(, {"Name": "weights", "Type": "float", "MemoryType": "Vector", "MemType": "Constant",
                                   "Size": "max(threads) // 16", "FillType": )";
  const std::string symbols =
      R"(, {"Name": "table", "Type": "int32", "MemoryType": "Symbol", "Size": 3, "FillValue": 5},
                                   {"Name": "scale", "Type": "double", "MemoryType": "Symbol", "FillValue": 0.5})";
  EXPECT_THAT(run(R"(__constant__ float weights[8]; __constant__ int table[3] = {1}; __device__ double scale;
                     __global__ void k(float* y) { y[0] = weights[3]; y[1] = weights[4]; y[2] = table[2]; y[3] = scale; })",
                  symbols + filter + R"("Generator", "DataSource": "10 * i"})"),
              ElementsAre(30, 0, 5, 0.5));
  const std::vector<float> both = run(R"(__constant__ float weights[4];
      __global__ void k(float* y, const float* passed) { y[0] = weights[3]; y[1] = passed[3]; })",
                                      filter + R"("Random"})");
  EXPECT_NE(both[0], 0);
  EXPECT_EQ(both[0], both[1]);
  EXPECT_EQ(warnings(), "");

  EXPECT_THAT(run("__global__ void k(float* y, const float* weights) { *y = *weights; }",
                  filter + R"("Constant", "FillValue": 2})"),
              ElementsAre(2, 0, 0, 0));
  EXPECT_THAT(warnings(), HasSubstr("declares no __constant__ variable 'weights'"));
  EXPECT_ERROR(ArgumentError,
               run("__constant__ float weights[2]; __global__ void k(float* y) { *y = *weights; }",
                   filter + R"("Random"})"),
               "weights", "has 8 bytes, but was given 16");
}

ON_EACH_DEVICE(T1Sources);

}  // namespace
