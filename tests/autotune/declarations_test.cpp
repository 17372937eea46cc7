// What a kernel's own declarations may be like.

#include "support/fixtures.hpp"

namespace {

using testing::ElementsAre;

using Declarations = support::DeviceTest;

TEST_P(Declarations, WideWordsPointToAnyType) {
  const wt::Kernel kernel(
      "__global__ void k(const int4* x, uint2* y, const float4* z) { *y = make_uint2(x->x, x->y); }",
      {.grid = {1}});
  const wt::Buffer x(device(), std::vector(8, wt::float16(1.5F)));
  const wt::Buffer<wt::float16> y(device(), 4);
  kernel(stream(), x, y, nullptr);
  EXPECT_EQ(static_cast<float>(y.to_host().at(3)), 1.5F);
  EXPECT_ERROR(ArgumentError, kernel(stream(), x.data() + 1, y, nullptr), "aligned to 16");
  EXPECT_ERROR(ArgumentError, kernel(stream(), x, y, x), "cannot point to");
}

TEST_P(Declarations, ASignatureMayNameTheSourcesTypes) {
  const char* source =
      "#include <cuda_bf16.h>\nstruct Own { short n; };\n__global__ void k(__nv_bfloat16* x, Own p) {}";
  const auto read = [&](const char* list) {
    return wt::Kernel(source, {.signature = list}).signature(device()).parameters;
  };
  EXPECT_EQ(read("__nv_bfloat16* x").at(0).scalar, wt::dtype::bf16);
  EXPECT_EQ(read("__nv_bfloat16* x, Own p").at(1).fields.at(0).name, "n");
  EXPECT_ERROR(CompileError, read("Other p"), "Other");
}

TEST_P(Declarations, NumWarpsCanBeTunedIfTheBlockFollowsIt) {
  const char* source = "__global__ void k(int* y) { *y = blockDim.x * 100 + NUM_WARPS; }";
  const wt::Space space = wt::Space{}.tune("NUM_WARPS", {3});
  const wt::Buffer<int> y(device(), 1);
  wt::Kernel(source, {.num_warps = "NUM_WARPS", .space = space, .grid = {1}})(stream(), y);
  EXPECT_THAT(y.to_host(), ElementsAre(9603));
  EXPECT_ERROR(OptionError, wt::Kernel(source, {.space = space}), "follows from the block");
}

ON_EACH_DEVICE(Declarations);

}  // namespace
