// Runs the manual's fragments of C++, each among the variables that it assumes.

#include <map>
#include <set>
#include <warptune/attention.hpp>
#include <warptune/benchmark.hpp>
#include <warptune/gemm.hpp>
#include <warptune/rows.hpp>
#include <warptune/shipped.hpp>

#include "support/fixtures.hpp"

namespace {

namespace fs = std::filesystem;
using testing::Each;
using testing::FloatNear;

class Manual : public support::DeviceTest {
 protected:
  Manual() : before_(fs::current_path()) {
    fs::current_path(folder());
    for (const char* name : {"matmul.cu", "matmul.toml"})
      fs::copy(wt::data_folder() / "examples" / name, name);
  }
  ~Manual() override { fs::current_path(before_); }

  template <class T = wt::bfloat16>
  static wt::Buffer<T> filled(std::size_t count, float value) {
    return {device(), std::vector<T>(count, T(value))};
  }
  template <class T>
  static std::vector<float> floats(const wt::Buffer<T>& buffer) {
    const std::vector<T> host = buffer.to_host();
    return {host.begin(), host.end()};
  }

  static constexpr int M = 8, N = 16, K = 64;
  static constexpr std::size_t room = 4096;

 private:
  fs::path before_;
};

TEST_P(Manual, Readme) {
  const wt::Stream stream = device().stream();
  const auto a = filled<float>(room, 1), b = filled<float>(room, 2), c = filled<float>(std::size_t{M} * N, 0);
#include "README-1.inc"
  EXPECT_THAT(c.to_host(), Each(2 * K));
  EXPECT_EQ(wt::Bundle::load("matmul.wtb").contents().at(0).keys, 1);
}

TEST_P(Manual, Launchers) {
  const wt::Stream stream = device().stream();
  const int n = 300;
  const auto x = filled<float>(n, 3);
#include "launchers-1.inc"
  EXPECT_THAT(x.to_host(), Each(6));
}

TEST_P(Manual, Ranges) {
  const wt::Device device = Manual::device();
#include "ranges-1.inc"
  EXPECT_EQ(wt::ranges_of(found.table.entries().back().key).at(0).last, 96);
  const auto a = filled<float>(room, 1), b = filled<float>(room, 2), c = filled<float>(room, 0);
  EXPECT_EQ(kernel.prepare(stream(), a, b, c, 50, N, K).origin, wt::Origin::stored);
}

TEST_P(Manual, Tensors) {
  const wt::Stream stream = device().stream();
  const std::string source = R"(
    __global__ void scale(const T* x, const T* weight, T* y, int width, long x_stride_0, float alpha) {
      for (int i = threadIdx.x; i < width; i += blockDim.x)
        y[blockIdx.x * width + i] = alpha * float(x[blockIdx.x * x_stride_0 + i]) * float(weight[i]);
    })";
  const auto x = filled(384, 1), weight = filled(64, 3), y = filled(384, 0);
#include "tensors-1.inc"
  EXPECT_THAT(floats(y), Each(6));
}

TEST_P(Manual, SpacesAndTensorMaps) {
  const auto a = filled(room, 1);
#include "kernel-1.inc"
#include "tuning-1.inc"
  EXPECT_EQ(map.memory.memory.data, a.data());
  const auto count = [](const wt::Space& space) {
    const wt::Kernel kernel(support::fresh("__global__ void nothing() {}"), {.space = space, .grid = {1}});
    return kernel.tune(stream()).candidates.size();
  };
  EXPECT_EQ(count(combined), 3);
  EXPECT_EQ(count(listed), 2);
}

TEST_P(Manual, References) {
  wt::Options options{.grid = {1}};
#include "checks-1.inc"
#include "checks-2.inc"
  const wt::Kernel kernel("__global__ void twice(const float* x, float* y) { *y = 2 * *x; }", options);
  EXPECT_EQ(kernel.tune(stream(), filled<float>(1, 3), filled<float>(1, 0)).checked, wt::Check::reference);
}

TEST_P(Manual, Allocators) {
  struct Pool {
    std::map<void*, wt::Buffer<std::byte>> lent;
    int takes = 0;

    void* take(wt::Stream stream, std::size_t bytes) {
      ++takes;
      wt::Buffer<std::byte> memory(stream.device(), bytes);
      stream.device().stream().synchronize();
      void* const address = memory.data();
      lent.emplace(address, std::move(memory));
      return address;
    }
    void give_back(void* memory) { lent.erase(memory); }
  } pool;
  const wt::Device device = Manual::device();
#include "tuning-2.inc"
  wt::Kernel(support::fresh("__global__ void one(float* y) { *y = 1; }"),
             {.space = wt::Space{}.tune("num_warps", {1, 2}), .grid = {1}})
      .tune(stream(), filled<float>(1, 0));
  wt::set_allocator(device, {});
  EXPECT_GT(pool.takes, 0);
  EXPECT_TRUE(pool.lent.empty());
}

TEST_P(Manual, Bundles) {
  const wt::Kernel kernel =
      wt::Spec::load("matmul.toml").define({{"TYPE", wt::dtype::f16}, {"BM", 32}, {"BN", 32}}).kernel();
  const auto a = filled<wt::float16>(room, 1), c = filled<wt::float16>(std::size_t{M} * N, 0);
  kernel.tune(stream(), a, a, c, M, N, K);
  const std::vector bundles{kernel.bundle()};
#include "production-1.inc"
  matmul(stream(), a, a, c, M, N, K);
  EXPECT_THAT(floats(c), Each(K));
}

TEST_P(Manual, Benchmarks) {
#include "production-2.inc"
  std::ostringstream names;
  benchmark::ConsoleReporter reporter;
  reporter.SetOutputStream(&names);
  std::array<std::string, 2> words{"tests", "--benchmark_list_tests"};
  std::array<char*, 2> pointers{words[0].data(), words[1].data()};
  int count = 2;
  benchmark::Initialize(&count, pointers.data());
  benchmark::RunSpecifiedBenchmarks(&reporter);
  EXPECT_THAT(names.str(), testing::HasSubstr("matmul/M=256,N=256,K=256"));
}

TEST_P(Manual, Strategies) {
  fs::copy(wt::data_folder() / "test-data/formats/recorded/t4.json.gz", "gemm.json.gz");
#include "search-1.inc"
#include "search-2.inc"
  EXPECT_EQ(score, 1);
  EXPECT_EQ(starts_only({.starts = {{3}}})->propose(1), std::vector<wt::Point>{{3}});
}

TEST_P(Manual, Tiles) {
  const std::string fragment =
#include "tiles-1.text"
      ;
  const wt::Kernel kernel(
      "#include <warptune/tile.cuh>\nnamespace tl = warptune::tile;\n"
      "__global__ void softmax(const float* x, float* y, int rows, int columns, int first) {" +
          fragment + "}",
      {.defines = {{"ROWS", 4}, {"WIDTH", 128}}, .grid = {1}});
  const auto x = filled<float>(8, 1);
  kernel(stream(), x, x, 2, 4, 0);
  EXPECT_THAT(x.to_host(), Each(FloatNear(0.25, 1e-6)));
}

TEST_P(Manual, Products) {
  const wt::Stream stream = device().stream();
  const auto c = filled(std::size_t{M} * N, 0);
  {
    const auto a = filled(room, 1), b = filled(room, 1), bias = filled(N, 2);
    const wt::GemmShape shape{M, N, K};
#include "shipped-1.inc"
    EXPECT_THAT(floats(c), Each(K + 2));
  }
  const auto a = filled<wt::float8_e4m3>(room, 1), b = filled<wt::float8_e4m3>(room, 1);
  const auto a_scales = filled<float>(M, 2), b_scales = filled<float>(1, 3);
#include "shipped-2.inc"
  EXPECT_THAT(floats(c), Each(6 * K));
}

TEST_P(Manual, RowsAndAttention) {
  const wt::Stream stream = device().stream();
  const int R = 2, W = 8, B = 1, H = 4, L = 8;
  const wt::RowShape shape{R, W};
  const auto x = filled(16, 3), weight = filled(W, 2), bias = filled(W, 0), y = filled(16, 0),
             logits = filled(16, 1);
  const wt::Buffer<std::int64_t> labels(device(), R);
  const wt::Buffer<float> loss(device(), R);
#include "shipped-3.inc"
  EXPECT_THAT(floats(y), Each(2));
  EXPECT_THAT(loss.to_host(), Each(FloatNear(std::log(8.0F), 1e-4)));
  const auto q = filled(room, 1), k = filled(room, 1), v = filled(room, 5), out = filled(room, 0);
#include "shipped-4.inc"
  EXPECT_THAT(floats(out), Each(5));
}

ON_EACH_DEVICE(Manual);

}  // namespace
