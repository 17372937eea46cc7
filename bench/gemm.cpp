// The shipped GEMM, tuned, beside cuBLAS.

#include <array>
#include <cmath>
#include <warptune/gemm.hpp>
#include <warptune/warptune.hpp>

#include "cublas.hpp"
#include "harness.hpp"

namespace bench {
namespace {

namespace wt = warptune;
using Matrix = wt::Buffer<wt::bfloat16>;

constexpr auto shapes = std::to_array<wt::GemmShape>({
    {1024, 1024, 1024},
    {2048, 2048, 2048},
    {4096, 4096, 4096},
    {8192, 8192, 8192},
    {4096, 14336, 4096},
    {4096, 4096, 14336},
    {16, 4096, 4096},
    {128, 14336, 4096},
    {3000, 5000, 1000},
});
constexpr int iterations = 50;

constexpr const char* helpers = R"(
#include <cuda_bf16.h>

__device__ float uniform(uint64_t bits) {
  bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
  return (((bits ^ (bits >> 31)) >> 40) + 1) * 0x1p-24f;
}

__global__ void fill_normal(__nv_bfloat16* x, int64_t n, uint64_t seed) {
  const int64_t i = blockIdx.x * int64_t{blockDim.x} + threadIdx.x;
  const uint64_t counter = ((seed << 40) + 2 * i) * 0x9E3779B97F4A7C15;
  if (i < n) x[i] = sqrtf(-2 * logf(uniform(counter))) * cospif(2 * uniform(counter + 0x9E3779B97F4A7C15));
}

__global__ void count_wrong(const __nv_bfloat16* x, const __nv_bfloat16* expected, int64_t n, float slack, int* wrong) {
  const int64_t i = blockIdx.x * int64_t{blockDim.x} + threadIdx.x;
  if (i < n && !(fabsf(float(x[i]) - float(expected[i])) <= slack + 0.01f * fabsf(expected[i]))) atomicAdd(wrong, 1);
})";

wt::Kernel helper(const char* name) { return wt::Kernel(helpers, {.name = name, .grid = {"cdiv(n, 128)"}}); }

Matrix random_matrix(wt::Stream stream, std::int64_t count, int seed) {
  Matrix matrix(stream.device(), count);
  helper("fill_normal")(stream, matrix, count, seed);
  return matrix;
}

void check(wt::Stream stream, const Matrix& ours, const Matrix& peers, std::int64_t depth) {
  const wt::Buffer<int> wrong(stream.device(), 1);
  // The values have a deviation of sqrt(depth).
  helper("count_wrong")(stream, ours, peers, ours.size(), 0.005 * std::sqrt(depth), wrong);
  const int count = wrong.to_host()[0];
  if (count != 0) throw std::runtime_error(std::to_string(count) + " values differ from cuBLAS's");
}

void run(benchmark::State& state, wt::Device device, const wt::GemmShape& shape) {
  wt::Timer timer(device);
  const wt::Stream stream = timer.stream();
  const Cublas cublas(stream);
  const Matrix a = random_matrix(stream, shape.m * shape.k, 1);
  const Matrix b = random_matrix(stream, shape.n * shape.k, 2);
  const Matrix ours = random_matrix(stream, shape.m * shape.n, 3);
  const Matrix peers = random_matrix(stream, shape.m * shape.n, 4);
  const auto launch = [&](bool is_ours) {
    if (is_ours) {
      wt::gemm(stream, a, b, ours, shape);
    } else {
      cublas.gemm(a.data(), b.data(), peers.data(), shape);
    }
  };
  const wt::Result tuned = wt::tune_gemm(stream, a, b, ours, shape);
  launch(true);
  launch(false);
  check(stream, ours, peers, shape.k);

  std::vector<double> our_times;
  std::vector<double> peer_times;
  while (state.KeepRunning()) {
    // Each takes the outer two places of four in every other round, so neither gains from the order.
    const bool ours_outside = our_times.size() % 4 == 0;
    const auto is_ours = [&](std::size_t place) { return (place == 0 || place == 3) == ours_outside; };
    const std::vector<double> times =
        timer.time(4, [](std::size_t) {}, [&](std::size_t place) { launch(is_ours(place)); });
    for (std::size_t place = 0; place < times.size(); ++place)
      (is_ours(place) ? our_times : peer_times).push_back(times[place]);
    state.SetIterationTime(our_times.back() * 1e-6);
  }
  const double megaflop = 2e-6 * static_cast<double>(shape.m * shape.n * shape.k);
  state.counters["vs_peer"] = median(peer_times) / median(our_times);
  state.counters["tflops"] = megaflop / median(our_times);
  state.counters["peer_tflops"] = megaflop / median(peer_times);
  state.SetLabel(tuned.config.to_string());
}

}  // namespace

void add_gemm_family() {
  for (const wt::GemmShape& shape : shapes) {
    add_gpu_case("gemm_bf16/" + std::to_string(shape.m) + "x" + std::to_string(shape.n) + "x" +
                     std::to_string(shape.k),
                 iterations,
                 [shape](benchmark::State& state, wt::Device device) { run(state, device, shape); });
  }
}

}  // namespace bench
