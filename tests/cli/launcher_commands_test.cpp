#include "cli/command_test.hpp"

namespace {

using LauncherCommands = support::CommandTest;

TEST_P(LauncherCommands, ACapturedCallKeepsItsShapesAndHeadersAndIsExported) {
  write(
      "system/tensor.h",
      R"(struct DLTensor { void* data; int device[2], ndim, dtype; long *shape, *strides; long byte_offset; };)");
  write("first.h", "constexpr int scale = 10;");
  write("rows.cu", support::fresh(R"(#include <tensor.h>
    __global__ void number(int* y) { y[blockIdx.x * blockDim.x + threadIdx.x] = scale * blockIdx.x + threadIdx.x; }
    int run(DLTensor* y) {
      if (y->ndim != 2) return 1;
      number<<<y->shape[0], y->shape[1]>>>((int*)y->data);
      return 0;
    })"));
  write("rows.toml", R"(source = "rows.cu"
    launcher = "run"
    flags = ["-isystem", "system", "-include", "first.h"]
    key = "y.shape[0]"
    space = { UNUSED = [1, 2] }
    arguments = { y = { size = [2, 3], type = "i32", fill = 0 } })");
  EXPECT_EQ(run_json({"compile", "rows.toml", "--emit", "signature"})["parameters"][0]["type"], "DLTensor *");
  run_json({"run", "rows.toml"}, {"WARPTUNE_CAPTURE=calls.wtc"});
  for (const char* name : {"rows.cu", "system", "first.h"}) std::filesystem::remove_all(folder() / name);

  EXPECT_EQ(run_json({"tune", "calls.wtc", "-o", "t.json"})["results"][0]["key"],
            (nlohmann::json{{"y.shape[0]", 2}}));
  run_json({"export", "calls.wtc", "--table", "t.json", "-o", "rows.wtb"});
  const wt::Buffer<int> y(device(), 4);
  wt::Kernel::load(folder() / "rows.wtb")(stream(), wt::Tensor(y, {2, 2}));
  EXPECT_THAT(y.to_host(), testing::ElementsAre(0, 1, 10, 11));
  run_json({"run", "calls.wtc", "--save", "y=y.npy"});
  EXPECT_THAT(wt::load_npy(folder() / "y.npy").to_vector<int>(), testing::ElementsAre(0, 1, 2, 10, 11, 12));
}

ON_EACH_DEVICE(LauncherCommands);

}  // namespace
