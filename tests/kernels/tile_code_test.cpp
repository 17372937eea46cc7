// The tile library's tensor maps, what it compiles to, and the errors that it gives.

#include "kernels/array.hpp"

namespace {

using support::Array;
using support::Numbers;
using support::tabulate;
using testing::HasSubstr;
using enum wt::dtype;

using HopperTiles = support::HopperTest;

constexpr const char* box_copy = R"(#include <warptune/hopper.cuh>
  namespace tl = warptune::tile;
  using Box = tl::SharedTile<TYPE, 16, 32>;
  __global__ void k(const __grid_constant__ tl::TensorMap<Box> x_map, TYPE* y, int rows) {
    auto& box = tl::shared_memory<Box>();
    __shared__ tl::Barrier landed;
    if (threadIdx.x == 0) {
      landed.init(1);
      tl::publish_barriers();
      landed.arrive_expecting(sizeof box);
      tl::tma_load(box, x_map, {int(16 * blockIdx.x), 0}, landed);
    }
    __syncthreads();
    landed.wait(0);
    tl::store(tl::View(y, rows, 32).from(16 * blockIdx.x, 0), tl::load<tl::Tile<TYPE, 16, 32>>(box));
  })";

wt::Options box_options() {
  return {.grid = {"cdiv(rows, 16)"},
          .tensors = {{"x", {.shape = {"rows", 32}, .type = "TYPE"}},
                      {"y", {.shape = {"rows", 32}, .type = "TYPE", .output = true}}}};
}

TEST_F(HopperTiles, ATensorMapFollowsItsTileAndItsTensor) {
  const wt::Kernel kernel(box_copy, box_options());
  for (const wt::dtype type : {f32, bf16}) {
    for (const unsigned seed : {1, 2, 3}) {
      const Array x(device(), type, support::draw_whole(40 * 48, seed), std::int64_t{8} * seed);
      const Array y(device(), type, Numbers(40 * 32));
      kernel(stream(), wt::Tensor(x.memory(), {40, 32}, {48, 1}), wt::Tensor(y.memory(), {40, 32}));
      EXPECT_TRUE(y.holds(tabulate(40, 32, [&](int row, int column) { return x[(row * 48) + column]; }), 0));
    }
  }
  const wt::Buffer<float> x(device(), 2000), y(device(), 2000);
  EXPECT_ERROR(ArgumentError,
               kernel(stream(), wt::Tensor(x.span(1, 1999), {40, 32}, {48, 1}), wt::Tensor(y, {40, 32})),
               "aligned to 16");
  for (const auto& [map, problem] :
       {std::pair{wt::TensorMap{.memory = "x", .box = {8, 32}}, "its tile's is [16, 32]"},
        {wt::TensorMap{.memory = "x", .swizzle = 64}, "its tile's is 128"}}) {
    wt::Options options = box_options();
    options.tensor_maps["x_map"] = map;
    EXPECT_ERROR(ArgumentError,
                 wt::Kernel(box_copy, options)(stream(), wt::Tensor(x, {40, 32}), wt::Tensor(y, {40, 32})),
                 problem);
  }
}

TEST(TileCode, ATensorMapsBoxIsPartOfTheSignature) {
  const wt::Parameter map =
      wt::Kernel(box_copy, box_options()).compile("sm_90a").front().signature.parameters.at(0);
  EXPECT_EQ(map.kind, wt::Parameter::Kind::tensor_map);
  EXPECT_EQ(std::tuple(map.scalar, map.box_rows, map.swizzle_bytes), std::tuple(f32, 16, 128));
}

TEST(TileCode, AnErrorStartsWithTheUsersLine) {
  try {
    wt::compile(
        "#include <warptune/tile.cuh>\nusing namespace warptune::tile;\n__global__ void k(const float* x) {\n"
        "  store(View(x, 8), Tile<float, 1, 8>{});\n}");
    FAIL() << "it compiled";
  } catch (const wt::CompileError& error) {
    const std::string text = error.what();
    EXPECT_THAT(text.substr(0, text.find('\n')),
                testing::EndsWith(":4:3: error: store cannot write to a View of const"));
  }
}

wt::Binary compile(const std::string& body, const std::string& header = "tile",
                   const std::string& arch = "sm_90a") {
  return wt::compile("#include <warptune/" + header + ".cuh>\nusing namespace warptune::tile;\n" +
                         "__global__ void k(__half* x, const __half* y, int n) {" + body + "}",
                     {.arch = arch});
}

TEST(TileCode, MovesSixteenBytesAtATimeAndInlinesAFunctionThatItIsPassed) {
  const std::string ptx = wt::compile(R"(#include <warptune/tile.cuh>
    using namespace warptune::tile;
    __device__ float twice(float x) { return 2 * x; }
    __global__ void k(__half* x, int n) {
      store<in_whole_runs>(View(x, n), map(twice, 0.5 * load<Tile<__half, 1, 4096>, in_whole_runs>(View(x, n)))); })")
                              .ptx;
  EXPECT_THAT(ptx, testing::ContainsRegex("ld.global.v(4.b32|2.b64)"));
  EXPECT_THAT(ptx, testing::ContainsRegex("st.global.v(4.b32|2.b64)"));
  EXPECT_THAT(ptx, testing::Not(testing::ContainsRegex("call|\\.local|f64|ld.global.b16")));
}

TEST(TileCode, MisuseIsExplained) {
  const std::string tiles = "__shared__ SharedTile<__half, 64, 32> a; Accumulator<64, 64> sums{};";
  const std::vector<std::pair<std::string, std::string>> mistakes{
      {"convert<Tile<float, 8, 64>>(Tile<__half, 64, 8>{});", "convert keeps a tile's shape"},
      {"Tile<float, 32, 32>{} + Tile<float, 64, 32>{};", "different numbers of rows"},
      {"Tile<float, 32, 32>::Row row{}; row += Tile<float, 32, 32>{};", "smaller than the one on the right"},
      {"Tile<float, 512, 512> big;", "use a smaller tile or more warps"},
      {"store(View(y, n), Tile<float, 1, 128>{});", "View of const"},
      {"__shared__ SharedTile<__half, 8, 8> s;", "multiple of 32 bytes"},
      {"shared_memory<SharedTile<float, 256, 256>>();", "more shared memory than"},
      {"Team<8>::sync();", "more warps than NUM_WARPS"},
      {tiles + "dot(sums, a, a);", "is a transpose missing?"},
      {tiles + "Tile<float, 64, 64> plain{}; dot(plain, a, transpose(a));", "adds to an Accumulator"},
      {tiles + "dot(sums, Tile<float, 64, 32>{}, transpose(a));", "different elements"},
      {tiles + "dot(sums, View(y, n), a);", "load or copy a View first"},
      {tiles + "store(a, sums);", "different shapes"}};
  for (const auto& mistake : mistakes)
    EXPECT_ERROR(CompileError, compile(mistake.first), "static assertion", mistake.second);
  EXPECT_ERROR(CompileError, compile("run_roles([] {}, [](unsigned) {});", "hopper"),
               "set num_warps to 8, 12 or 16");
  EXPECT_ERROR(CompileError, compile("", "hopper", "sm_80"), "needs a GPU of architecture 90");
}

}  // namespace
