#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/array.hpp"

namespace {

using support::Array;
using support::Numbers;
using testing::HasSubstr;
using enum wt::dtype;

wt::Source source(const std::string& name) { return wt::read(wt::data_folder() / "test-data/tiles" / name); }

struct Statistics {
  wt::dtype type;
  int rows;
  int columns;
  int warps;
  bool fragments = false;
};

struct Product {
  wt::dtype type;
  wt::Grid sizes;
  int warps;
  std::string left;
  std::string right;
  /// What Hopper does it with.
  const char* instruction;
};

class Tiles : public support::DeviceTest {
 protected:
  static void check(const wt::Kernel& kernel, const Statistics& tile, int rows, int columns, int shift) {
    const Array x(device(), tile.type, support::draw_whole(rows * columns, 1), shift);
    const Array y(device(), tile.type, Numbers(rows * columns), shift);
    const Array of_rows(device(), f32, Numbers(tile.rows));
    const Array of_columns(device(), f32, Numbers(tile.columns));
    const Array totals(device(), f32, Numbers(2));
    kernel(stream(), wt::Grid{1}, x.memory(), rows, columns, y.memory(), of_rows.memory(),
           of_columns.memory(), totals.memory());

    Numbers mixed;
    std::vector<Numbers> by_row(tile.rows);
    std::vector<Numbers> by_column(tile.columns);
    Numbers all(2);
    for (int index = 0; index < tile.rows * tile.columns; ++index) {
      const int row = index / tile.columns;
      const int column = index % tile.columns;
      const bool is_inside = row < rows && column < columns;
      const double value = is_inside ? x[(row * columns) + column] : 5;
      if (is_inside)
        mixed.push_back((row < column && value != 0 ? 2 * value : std::max(-value, x[column])) -
                        std::fabs(x[row * columns]));
      by_row[row].push_back(value);
      by_column[column].push_back(value);
      all[0] += value;
      all[1] += value > 0 ? 1 : 0;
    }
    const auto summed = [](const std::vector<Numbers>& lines, const auto& extreme) {
      Numbers results;
      results.reserve(lines.size());
      for (const Numbers& line : lines)
        results.push_back(std::accumulate(line.begin(), line.end(), 100 * extreme(line)));
      return results;
    };
    EXPECT_TRUE(y.holds(mixed, 0));
    EXPECT_TRUE(of_rows.holds(summed(by_row, [](const Numbers& line) { return std::ranges::min(line); }), 0));
    EXPECT_TRUE(of_columns.holds(
        summed(by_column, [](const Numbers& line) { return std::ranges::max(line) - 9; }), 0));
    EXPECT_TRUE(totals.holds(all, 0));
  }

  static std::vector<std::string> compilers() {
    return device().is_cpu() ? std::vector<std::string>{"llvm"} : std::vector<std::string>{"llvm", "nvrtc"};
  }
};

TEST_P(Tiles, LoadComputeReduceAndStoreInAnyShape) {
  const std::vector<Statistics> tiles{{f32, 1, 1024, 4},      {bf16, 16, 64, 4}, {f16, 3, 1000, 6},
                                      {i32, 37, 5, 1},        {f64, 200, 1, 2},  {bf16, 64, 32, 4, true},
                                      {f32, 32, 24, 8, true}, {i8, 8, 64, 2}};
  for (const std::string& compiler : compilers()) {
    for (const Statistics& tile : tiles) {
      const wt::Config defines{{"TYPE", tile.type},
                               {"ROWS", tile.rows},
                               {"COLUMNS", tile.columns},
                               {"FRAGMENTS", int{tile.fragments}}};
      SCOPED_TRACE(defines.to_string() + " by " + compiler);
      const wt::Kernel kernel(source("statistics.cu"),
                              {.defines = defines, .num_warps = tile.warps, .compiler = compiler});
      check(kernel, tile, tile.rows, tile.columns, 0);
      check(kernel, tile, tile.rows, tile.columns, 1);
      check(kernel, tile, (tile.rows + 1) / 2, (tile.columns + 1) / 2, 0);
      check(kernel, tile, tile.rows, std::max(tile.columns - 3, 1), 0);
    }
  }
}

TEST_P(Tiles, DotTakesEveryFormOfOperand) {
  const std::vector<Product> products{{bf16, {64, 48, 32}, 4, "shared", "transposed", "wgmma.mma_async"},
                                      {f16, {128, 32, 16}, 4, "transposed", "shared", "wgmma.mma_async"},
                                      {bf16, {64, 128, 48}, 8, "striped", "striped", "wgmma.mma_async"},
                                      {f16, {128, 64, 32}, 8, "fragments", "shared", "wgmma.mma_async"},
                                      {f8e4m3, {64, 32, 64}, 4, "fragments", "transposed", "wgmma.mma_async"},
                                      {bf16, {48, 32, 32}, 3, "transposed", "shared", "mma.sync"},
                                      {f16, {64, 24, 32}, 2, "fragments", "transposed", "mma.sync"},
                                      {bf16, {16, 16, 16}, 4, "shared", "transposed", "mma.sync"},
                                      {f8e5m2, {32, 32, 64}, 4, "shared", "transposed", "mma.sync"},
                                      {f32, {32, 24, 8}, 2, "fragments", "shared", "fma"}};
  for (const std::string& compiler : compilers()) {
    for (const Product& each : products) {
      const auto [m, n, k] = each.sizes;
      // Such names would break the library's headers if they came before them.
      const wt::Config defines{{"TYPE", each.type},   {"M", m},      {"N", n}, {"K", k}, {"LEFT", each.left},
                               {"RIGHT", each.right}, {"Element", 1}};
      SCOPED_TRACE(defines.to_string() + " by " + compiler);
      const wt::Kernel kernel(source("product.cu"),
                              {.defines = defines, .num_warps = each.warps, .compiler = compiler});
      const Array a(device(), each.type, support::draw_whole(m * k, 1));
      const Array b(device(), each.type, support::draw_whole(k * n, 2));
      const Array c(device(), f32, Numbers(m * n));
      kernel(stream(), wt::Grid{1}, a.memory(), b.memory(), c.memory());
      Numbers wanted(m * n, 1);
      for (std::int64_t index = 0; index < m * n * k; ++index) {
        const std::int64_t row = index / k / n;
        const std::int64_t column = index / k % n;
        const std::int64_t depth = index % k;
        wanted[index / k] += a[each.left == "transposed" ? (depth * m) + row : (row * k) + depth] *
                             b[each.right == "transposed" ? (column * k) + depth : (depth * n) + column];
      }
      EXPECT_TRUE(c.holds(wanted, 0));
      if (!device().is_cpu()) {
        EXPECT_THAT(kernel.compile("sm_90a").front().ptx, HasSubstr(each.instruction));
      }
    }
  }
}

TEST_P(Tiles, MathIsCloseToTheHosts) {
  const wt::Kernel kernel(R"(#include <warptune/tile.cuh>
    using namespace warptune::tile;
    __global__ void math(const float* x, float* y) {
      const auto v = load<Tile<float, 1, 100>>(View(x, 100), 1);
      store(View(y, 100), exp(v) + exp2(v) + log(v) + sqrt(v) + rsqrt(v) + tanh(v) + minimum(v, 0.5) / 3); })");
  const Array x(device(), f32, support::draw(100, 1, 0.1, 5));
  const Array y(device(), f32, Numbers(100));
  kernel(stream(), wt::Grid{1}, x.memory(), y.memory());
  Numbers wanted = x.values();
  for (double& v : wanted)
    v = std::exp(v) + std::exp2(v) + std::log(v) + std::sqrt(v) + (1 / std::sqrt(v)) + std::tanh(v) +
        (std::min(v, 0.5) / 3);
  EXPECT_TRUE(y.holds(wanted, 2e-6));
}

TEST_P(Tiles, InAUsersHeaderFollowNumWarps) {
  write("own.cuh",
        "using Line = warptune::tile::Tile<float, 1, 1024>; constexpr int each = Line::own_columns;");
  const wt::Kernel kernel(
      wt::read(write(
          "k.cu",
          "#include <warptune/tile.cuh>\n#include \"own.cuh\"\n__global__ void k(int* n) { *n = each; }")),
      {.space = wt::Space{}.tune("num_warps", {2, 8})});
  const wt::Buffer<int> count(device(), 1);
  for (const int warps : {2, 8}) {
    kernel.launch({{"num_warps", warps}}, stream(), wt::Grid{1}, count);
    EXPECT_EQ(count.to_host()[0], 32 / warps);
  }
}

ON_EACH_DEVICE(Tiles);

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
      {"Tile<float, 8, 64>{} + Tile<__half, 8, 64>{};", "different layouts; take one's type from the other"},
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
