// The shipped GEMMs, tuned, beside cuBLASLt's fastest algorithm.

#include <array>
#include <cmath>

#include <random>
#include <set>
#include <warptune/shipped.hpp>
#include "cublaslt.hpp"
#include "harness.hpp"

namespace bench {
namespace {

constexpr auto bf16_shapes = std::to_array<wt::GemmShape>({
    {1024, 1024, 1024},
    {2048, 2048, 2048},
    {4096, 4096, 4096},
    {8192, 8192, 8192},
    {4096, 14336, 4096},
    {4096, 4096, 14336},
    {16, 4096, 4096},
    {128, 14336, 4096},
    {3000, 5000, 1000},
    {512, 512, 32768},
    {8192, 768, 768},
});
/// Each has the `gap` between the rows of its matrices.
struct Unaligned {
  wt::GemmShape shape;
  std::int64_t gap;
};
constexpr auto unaligned_cases = std::to_array<Unaligned>({
    {{2047, 2047, 2047}, 0},
    {{4096, 50257, 768}, 0},
    {{4096, 4096, 4096}, 1},
    {{2048, 2048, 2048}, 3},
});
constexpr auto fp8_weights = std::to_array<wt::GemmShape>({
    {.n = 4096, .k = 7168},
    {.n = 7168, .k = 2048},
    {.n = 24576, .k = 1536},
    {.n = 7168, .k = 16384},
});

/// Llama-3-8B's projections: queries with keys and values, the output, gate with up, and down.
constexpr auto llama_weights = std::to_array<wt::GemmShape>({
    {.n = 6144, .k = 4096},
    {.n = 4096, .k = 4096},
    {.n = 28672, .k = 4096},
    {.n = 4096, .k = 14336},
});
constexpr std::int64_t most_tokens = 8192;

/// `tune` and `multiply` take C.
template <class Tune, class Multiply>
void compare(benchmark::State& state, Comparison& comparison, const wt::ScaledMatrix& a,
             const wt::ScaledMatrix& b, const wt::GemmShape& shape, Tune tune, Multiply multiply) {
  const auto ours = comparison.random<wt::bfloat16>(shape.m * shape.n);
  const auto peers = comparison.random<wt::bfloat16>(shape.m * shape.n);
  const wt::Result tuned = tune(ours);
  const Launch peer = comparison.fastest(cublaslt_gemms(comparison.stream(), a, b, peers.data(), shape));
  multiply(ours);
  peer();
  // The values have a deviation of about sqrt(k).
  comparison.require_close(ours, peers, 0.01 * std::sqrt(shape.k));
  comparison.report(
      state, tuned, [&] { multiply(ours); }, peer, "tflops",
      2e-6 * static_cast<double>(shape.m * shape.n * shape.k));
}

void run_bf16(benchmark::State& state, wt::Device device, const wt::GemmShape& shape) {
  Comparison comparison(device);
  const wt::Stream stream = comparison.stream();
  const auto a = comparison.random<wt::bfloat16>(shape.m * shape.k);
  const auto b = comparison.random<wt::bfloat16>(shape.n * shape.k);
  compare(
      state, comparison, {a}, {b}, shape,
      [&](const wt::Memory& c) { return wt::tune_gemm(stream, a, b, c, shape); },
      [&](const wt::Memory& c) { wt::gemm(stream, a, b, c, shape); });
}

/// The peer is our own GEMM on the next aligned shape. Both winners are checked against the reference.
void run_unaligned(benchmark::State& state, wt::Device device, const Unaligned& given) {
  Comparison comparison(device);
  const auto prepare = [&](const wt::GemmShape shape, std::int64_t gap) {
    const auto matrix = [&](std::int64_t rows, std::int64_t columns) {
      return std::make_shared<wt::Buffer<wt::bfloat16>>(
          comparison.random<wt::bfloat16>(rows * (columns + gap)));
    };
    const wt::GemmOptions options{
        .a = {.stride = shape.k + gap}, .b = {.stride = shape.k + gap}, .c = {.stride = shape.n + gap}};
    const auto a = matrix(shape.m, shape.k);
    const auto b = matrix(shape.n, shape.k);
    const auto c = matrix(shape.m, shape.n);
    const wt::Stream stream = comparison.stream();
    return std::pair(wt::tune_gemm(stream, *a, *b, *c, shape, options),
                     Launch([=] { wt::gemm(stream, *a, *b, *c, shape, options); }));
  };
  const auto [m, n, k] = given.shape;
  const auto [tuned, ours] = prepare(given.shape, given.gap);
  const Launch aligned = prepare({wt::cdiv(m, 8) * 8, wt::cdiv(n, 8) * 8, wt::cdiv(k, 8) * 8}, 0).second;
  ours();
  aligned();
  comparison.report(state, tuned, ours, aligned, "tflops", 2e-6 * static_cast<double>(m * n * k));
}

struct RangeBundle {
  wt::Kernel kernel;
  double tuning_seconds;
};

RangeBundle tune_llama_ranges(wt::Device device) {
  wt::Spec spec = wt::shipped("gemm");
  spec.options.retune = true;
  // Else the kernel as it comes would find these winners in the cache.
  spec.define({{"TUNED_BY_RANGE", 1}});
  const wt::Kernel source = spec.kernel();
  const double seconds = seconds_for([&] {
    for (const wt::GemmShape& weights : llama_weights) {
      source.tune_range(device, {.ranges = {{"M", 1, most_tokens}},
                                 .shape = {{"N", weights.n}, {"K", weights.k}},
                                 .probes = 400,
                                 .seconds = 25});
    }
  });
  wt::Kernel served = wt::Kernel::load(source.bundle());
  served.on_miss(wt::OnMiss::error);
  return {served, seconds};
}

void run_tokens(benchmark::State& state, wt::Device device, const wt::GemmShape& shape) {
  static const RangeBundle bundle = tune_llama_ranges(device);
  Comparison comparison(device);
  const wt::Stream stream = comparison.stream();
  const auto a = comparison.random<wt::bfloat16>(shape.m * shape.k);
  const auto b = comparison.random<wt::bfloat16>(shape.n * shape.k);
  compare(
      state, comparison, {a}, {b}, shape,
      [&](const wt::Memory& c) { return bundle.kernel.tune(stream, a, b, c, shape.m, shape.n, shape.k); },
      [&](const wt::Memory& c) { bundle.kernel(stream, a, b, c, shape.m, shape.n, shape.k); });
  // What a program gets that has tuned nothing.
  static const wt::Kernel untuned = wt::shipped("gemm").kernel();
  const auto c = comparison.random<wt::bfloat16>(shape.m * shape.n);
  const wt::Plan plan = untuned.prepare(stream, a, b, c, shape.m, shape.n, shape.k);
  state.counters["untuned"] =
      comparison.speed_beside([&] { plan(stream, a, b, c, shape.m, shape.n, shape.k); },
                              [&] { bundle.kernel(stream, a, b, c, shape.m, shape.n, shape.k); });
  state.counters["tuning_s"] = bundle.tuning_seconds;
}

/// Half are spread evenly, and half over the octaves.
std::set<std::int64_t> token_counts() {
  std::mt19937_64 random(1);  // NOLINT(bugprone-random-generator-seed): the same cases in every run
  std::set<std::int64_t> counts;
  while (counts.size() < 40) {
    const double share = static_cast<double>(random() >> 11) * 0x1p-53;
    const double count = counts.size() % 2 == 0 ? share * most_tokens : std::pow(most_tokens, share);
    counts.insert(static_cast<std::int64_t>(count) + 1);
  }
  return counts;
}

void run_fp8(benchmark::State& state, wt::Device device, const wt::GemmShape& shape) {
  Comparison comparison(device);
  const wt::Stream stream = comparison.stream();
  const auto a_values = comparison.random<wt::float8_e4m3>(shape.m * shape.k);
  const auto b_values = comparison.random<wt::float8_e4m3>(shape.n * shape.k);
  const auto a_scales = comparison.random<float>(shape.m * shape.k / 128, 1, 0.1F);
  const auto b_scales = comparison.random<float>(shape.n / 128 * shape.k / 128, 1, 0.1F);
  const wt::ScaledMatrix a{a_values, a_scales};
  const wt::ScaledMatrix b{b_values, b_scales};
  const wt::GemmFp8Options options{.transposed_a_scales = true};
  compare(
      state, comparison, a, b, shape,
      [&](const wt::Memory& c) { return wt::tune_gemm_fp8(stream, a, b, c, shape, options); },
      [&](const wt::Memory& c) { wt::gemm_fp8(stream, a, b, c, shape, options); });
}

void add(const std::string& family, const wt::GemmShape& shape, decltype(run_bf16)* run) {
  add_gpu_case(family + "/" + shape_name({shape.m, shape.n, shape.k}), Comparison::iterations,
               [=](benchmark::State& state, wt::Device device) { run(state, device, shape); });
}

}  // namespace

void add_gemm_families() {
  for (const wt::GemmShape& shape : bf16_shapes) add("gemm_bf16", shape, run_bf16);
  for (const Unaligned& each : unaligned_cases) {
    add_gpu_case("gemm_unaligned/" + shape_name({each.shape.m, each.shape.n, each.shape.k}) +
                     (each.gap != 0 ? "+" + std::to_string(each.gap) : ""),
                 Comparison::iterations,
                 [each](benchmark::State& state, wt::Device device) { run_unaligned(state, device, each); });
  }
  for (const wt::GemmShape& weights : llama_weights) {
    for (const std::int64_t rows : token_counts())
      add("gemm_tokens", {rows, weights.n, weights.k}, run_tokens);
  }
  for (const std::int64_t rows : {128, 4096}) {
    for (const wt::GemmShape& weights : fp8_weights) add("gemm_fp8", {rows, weights.n, weights.k}, run_fp8);
  }
}

}  // namespace bench
