#include <algorithm>
#include <cmath>
#include <numeric>

#include <bit>
#include "kernels/array.hpp"

namespace {

using support::Array;
using support::Numbers;
using support::tabulate;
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

TEST_P(Tiles, AWarpReducesIntegersByTheirSign) {
  const wt::Kernel kernel(R"(#include <warptune/tile.cuh>
    using namespace warptune::tile;
    __global__ void k(int* out) {
      const auto values = column_indices<Tile<int, 1, 64, Layout<Warp, 1, 1, 32, 1>>>() - 40;
      const auto bits = cast<unsigned>(values);
      const int results[]{total_sum(values), total_min(values), total_max(values),
                          int(total_sum(bits)), int(total_min(bits)), int(total_max(bits))};
      if (threadIdx.x == 31) memcpy(out, results, sizeof results);
    })",
                          {.num_warps = 1});
  const wt::Buffer<int> out(device(), std::size_t{6});
  kernel(stream(), wt::Grid{1}, out);
  EXPECT_THAT(out.to_host(), testing::ElementsAre(-544, -40, 23, -544, 0, -1));
  EXPECT_THAT(kernel.compile("sm_80").at(0).ptx,
              testing::AllOf(HasSubstr("redux.sync.min.s32"), HasSubstr("redux.sync.max.u32")));
  EXPECT_THAT(kernel.compile("sm_75").at(0).ptx, testing::Not(HasSubstr("redux")));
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

/// A test's function of the row and the column, for each place of a matrix.
TEST_P(Tiles, ChangeLayoutsAndScan) {
  for (const std::string& compiler : compilers()) {
    for (const auto& [rows, columns, warps] :
         {std::array{32, 96, 4}, {2, 2048, 4}, {6, 10, 1}, {64, 128, 2}}) {
      const wt::Config defines{{"ROWS", rows}, {"COLUMNS", columns}};
      SCOPED_TRACE(defines.to_string() + " by " + compiler);
      const wt::Kernel kernel(source("moves.cu"),
                              {.defines = defines, .num_warps = warps, .compiler = compiler});
      const int count = rows * columns;
      const Array x(device(), f32, support::draw_whole(count, 1));
      const Array halves(device(), f16, support::draw_whole(count, 2));
      const auto make = [&](int size) { return Array(device(), f32, Numbers(size)); };
      const Array mixed = make(count), flipped = make(count), corner = make(count / 4), across = make(count),
                  down = make(count);
      kernel(stream(), wt::Grid{1}, x.memory(), halves.memory(), mixed.memory(), flipped.memory(),
             corner.memory(), across.memory(), down.memory());
      const int width = columns;
      const auto at = [&](int row, int column) { return x[(row * width) + column]; };
      EXPECT_TRUE(mixed.holds(tabulate(rows, width,
                                       [&](int row, int column) {
                                         return at(row, column) * halves[(row * width) + column] +
                                                halves[column];
                                       }),
                              0));
      EXPECT_TRUE(
          flipped.holds(tabulate(width, rows, [&](int row, int column) { return at(column, row); }), 0));
      EXPECT_TRUE(corner.holds(tabulate(rows / 2, width / 2,
                                        [&, first = rows / 2](int row, int column) {
                                          return at(first + row, (width / 2) + column);
                                        }),
                               0));
      Numbers sums = x.values();
      for (int index = 0; index < count; ++index) sums[index] += index % width != 0 ? sums[index - 1] : 0;
      EXPECT_TRUE(across.holds(sums, 0));
      sums = x.values();
      for (int index = width; index < count; ++index) sums[index] += sums[index - width];
      EXPECT_TRUE(down.holds(sums, 0));
    }
  }
}

TEST_P(Tiles, GatherScatterAndUpdateByIndices) {
  const Numbers rows{3, -1, 0, 9, 3, 10, 7, 1};
  const auto is_row = [](double row) { return row >= 0 && row < 10; };
  for (const std::string& compiler : compilers()) {
    const Array table(device(), f32, support::draw_whole(10 * 24, 1));
    const Array indices(device(), i32, rows);
    const Array gathered(device(), f32, Numbers(8 * 24));
    const Array scattered(device(), f32, Numbers(10 * 24));
    const Array sums(device(), f32, Numbers(10 * 24));
    const Array extremes(device(), f32, Numbers(2 * 24, -0.5));
    const Array tickets(device(), i64, Numbers(1 + 24));
    wt::Kernel(source("indexed.cu"), {.name = "indexed", .compiler = compiler})(
        stream(), wt::Grid{1}, table.memory(), indices.memory(), gathered.memory(), scattered.memory(),
        sums.memory(), extremes.memory(), tickets.memory());
    const auto picked = [&](int row, int column) {
      return is_row(rows[row]) ? table[(static_cast<int>(rows[row]) * 24) + column] : 0.0;
    };
    EXPECT_TRUE(gathered.holds(tabulate(8, 24,
                                        [&](int row, int column) {
                                          return is_row(rows[row])
                                                     ? picked(row, column) + (10 * picked(row, 23 - column))
                                                     : 50;
                                        }),
                               0));
    const auto times = [&](int row) { return static_cast<double>(std::ranges::count(rows, row)); };
    EXPECT_TRUE(scattered.holds(
        tabulate(10, 24,
                 [&](int row, int column) { return times(row) != 0 ? table[(row * 24) + column] : 0; }),
        0));
    EXPECT_TRUE(sums.holds(
        tabulate(10, 24, [&](int row, int column) { return times(row) * table[(row * 24) + column]; }), 0));
    EXPECT_TRUE(extremes.holds(tabulate(2, 24,
                                        [&](int is_min, int column) {
                                          double best = -0.5;
                                          for (int row = 0; row < 8; ++row)
                                            best = is_min != 0 ? std::min(best, picked(row, column))
                                                               : std::max(best, picked(row, column));
                                          return best;
                                        }),
                               0));
    EXPECT_TRUE(tickets.holds(tabulate(1, 25, [](int, int column) { return column == 0 ? 8 : 28; }), 0));
  }
}

TEST_P(Tiles, CopyThroughAPageTableIntoParts) {
  const Numbers pages{2, 0, 7, 1};
  for (const std::string& compiler : compilers()) {
    for (const int shift : {0, 1}) {
      const Array pool(device(), f16, support::draw_whole(3 * 4 * 64, 1), shift);
      const Array table(device(), i32, pages);
      const Array out(device(), f16, Numbers(16 * 64, 9));
      wt::Kernel(source("indexed.cu"), {.name = "paged", .compiler = compiler})(
          stream(), wt::Grid{1}, pool.memory(), table.memory(), out.memory());
      EXPECT_TRUE(out.holds(tabulate(16, 64,
                                     [&](int row, int column) {
                                       const auto page = static_cast<int>(pages[row / 4]);
                                       return page < 3 && row < 14
                                                  ? pool[(((page * 4) + (row % 4)) * 64) + column]
                                                  : 0;
                                     }),
                            0));
    }
  }
}

TEST_P(Tiles, WorkOnBitsAndMultiplyBytes) {
  const wt::Kernel kernel(R"(#include <warptune/tile.cuh>
    using namespace warptune::tile;
    __global__ void k(const signed char* a, const signed char* b, int* c, int* bits, float* waves) {
      __shared__ SharedTile<signed char, 32, 64> right;
      copy_async(right, View(b, 32, 64));
      commit_copies();
      wait_for_copies();
      Accumulator<64, 32>::Of<int> sums{};
      dot(sums, load<Tile<signed char, 64, 64>>(View(a, 64, 64)), transpose(right));
      store(View(c, 64, 32), sums);
      auto index = column_indices<Tile<int, 1, 100>>();
      store(View(waves, 100), sin(index * 0.1) + cos(index * 0.2) + sigmoid(index - 50) + floor(index * 0.25));
      index <<= 2;
      store(View(bits, 100), (((index | 1) ^ 6) & ~8) + (index >> 3) + popcount(index) + (bit_cast<int>(index * 0.0F + 1) >> 23));
    })");
  const Array a(device(), i8, support::draw_whole(64 * 64, 1));
  const Array b(device(), i8, support::draw_whole(32 * 64, 2));
  const Array c(device(), i32, Numbers(64 * 32));
  const Array bits(device(), i32, Numbers(100));
  const Array waves(device(), f32, Numbers(100));
  kernel(stream(), wt::Grid{1}, a.memory(), b.memory(), c.memory(), bits.memory(), waves.memory());
  EXPECT_TRUE(c.holds(tabulate(64, 32,
                               [&](int row, int column) {
                                 double sum = 0;
                                 for (int depth = 0; depth < 64; ++depth)
                                   sum += a[(row * 64) + depth] * b[(column * 64) + depth];
                                 return sum;
                               }),
                      0));
  EXPECT_TRUE(bits.holds(tabulate(1, 100,
                                  [](int, unsigned i) {
                                    return ((((4 * i) | 1) ^ 6) & ~8U) + (i / 2) + std::popcount(i) + 127;
                                  }),
                         0));
  EXPECT_TRUE(waves.holds(tabulate(1, 100,
                                   [](int, int i) {
                                     return std::sin(i * 0.1) + std::cos(i * 0.2) +
                                            (1 / (1 + std::exp(50 - i))) + std::floor(i * 0.25);
                                   }),
                          0, 1e-5));
  EXPECT_THAT(kernel.compile("sm_80").front().ptx, HasSubstr("m16n8k32.row.col.s32.s8.s8"));
}

TEST_P(Tiles, GetTheirSharedMemoryUnasked) {
  const std::string text = R"(#include <warptune/tile.cuh>
    __global__ void other() { warptune::tile::shared_memory<int[30000]>()[0] = 1; }
    __global__ void k(int* out) {
      auto& words = warptune::tile::shared_memory<int[15000]>();
      words[14999 - threadIdx.x] = threadIdx.x;
      __syncthreads();
      *out = words[14999 - 100];
    })";
  const wt::Buffer<int> out(device(), 1);
  for (const std::string& compiler : compilers()) {
    const wt::Kernel kernel(text, {.name = "k", .compiler = compiler});
    EXPECT_ERROR(LaunchError, kernel(stream(), wt::Launch{.grid = 1, .shared_bytes = 59996}, out),
                 "takes 60000 bytes", "is 59996");
    kernel(stream(), wt::Grid{1}, out);
    EXPECT_EQ(out.to_host()[0], 100);
    EXPECT_THAT(kernel.bundle().contents().at(0).features, testing::Contains("binaries.shared_bytes"));
  }
  for (const char* compiler : {"llvm", "nvrtc"})
    EXPECT_EQ(wt::compile(text, {.name = "k", .compiler = compiler}).dynamic_shared_bytes, 60000) << compiler;
}

ON_EACH_DEVICE(Tiles);

TEST(CpuPipelines, ShowAMissingOrMiscountedWait) {
  const wt::Device cpu = wt::Device::cpu();
  const Array a(cpu, f16, support::draw_whole(16 * 64, 1));
  const Numbers wanted = tabulate(16, 16, [&](int row, int column) {
    double sum = 0;
    for (int depth = 0; depth < 64; ++depth) sum += a[(row * 64) + depth] * a[(column * 64) + depth];
    return sum;
  });
  for (const std::string mistake :
       {"none", "no_wait", "late_wait", "no_commit", "no_dot_wait", "early_reuse"}) {
    const Array c(cpu, f32, Numbers(16 * 16));
    wt::Kernel(source("pipeline.cu"), {.defines = {{"MISTAKE", mistake}}, .num_warps = 1})(
        cpu.stream(), wt::Grid{1}, a.memory(), c.memory());
    EXPECT_TRUE(c.holds(mistake == "none" ? wanted : Numbers(16 * 16, NAN), 0)) << mistake;
  }
}

}  // namespace
