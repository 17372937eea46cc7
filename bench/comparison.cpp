#include "comparison.hpp"

#include <algorithm>
#include <stdexcept>

#include "harness.hpp"

namespace bench {
namespace {

constexpr const char* helpers = R"(
#include <cuda_bf16.h>

__device__ float uniform(uint64_t bits) {
  bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
  return (((bits ^ (bits >> 31)) >> 40) + 1) * 0x1p-24f;
}

__global__ void fill_normal(TYPE* x, int64_t n, uint64_t seed, float mean, float deviation) {
  const int64_t i = blockIdx.x * int64_t{blockDim.x} + threadIdx.x;
  const uint64_t counter = ((seed << 40) + 2 * i) * 0x9E3779B97F4A7C15;
  const float normal = sqrtf(-2 * logf(uniform(counter))) * cospif(2 * uniform(counter + 0x9E3779B97F4A7C15));
  if (i < n) x[i] = TYPE(mean + deviation * normal);
}

__global__ void count_wrong(const __nv_bfloat16* x, const __nv_bfloat16* expected, int64_t n, float slack, int* wrong) {
  const int64_t i = blockIdx.x * int64_t{blockDim.x} + threadIdx.x;
  if (i < n && !(fabsf(float(x[i]) - float(expected[i])) <= slack + 0.01f * fabsf(expected[i]))) atomicAdd(wrong, 1);
}

__global__ void read_zeros(volatile double* x, int64_t n) {
  const int64_t i = blockIdx.x * int64_t{blockDim.x} + threadIdx.x;
  if (i < n && x[i] != 0) x[i] = 0;
})";

wt::Kernel helper(const char* name, wt::dtype type = wt::dtype::f32) {
  return wt::Kernel(helpers, {.name = name, .defines = {{"TYPE", type}}, .grid = {"cdiv(n, 128)"}});
}

}  // namespace

Comparison::Comparison(wt::Device device) : timer_(device) {}

void Comparison::fill(const wt::Memory& memory, std::int64_t count, float mean, float deviation) {
  helper("fill_normal", memory.type)(stream(), memory, count, ++seed_, mean, deviation);
}

void Comparison::require_close(const wt::Buffer<wt::bfloat16>& ours, const wt::Buffer<wt::bfloat16>& peers,
                               double slack) const {
  const wt::Buffer<int> wrong(stream().device(), 1);
  helper("count_wrong")(stream(), ours, peers, ours.size(), slack, wrong);
  const int count = wrong.to_host()[0];
  if (count != 0) throw std::runtime_error(std::to_string(count) + " values differ from the peer's");
}

Launch Comparison::fastest(std::vector<Launch> ways) {
  if (ways.empty()) throw std::runtime_error("the peer has no algorithm for this case");
  for (const Launch& way : ways) way();
  // Each round drops the slower half, and times the rest twice as often.
  for (int rounds = 2; ways.size() > 1; rounds *= 2) {
    std::vector<std::pair<std::vector<double>, Launch>> timed;
    timed.reserve(ways.size());
    for (Launch& way : ways) timed.emplace_back(std::vector<double>(), std::move(way));
    for (int round = 0; round < rounds; ++round) {
      for (auto& each : timed)
        std::ranges::copy(timer_.time(
                              2, [](std::size_t) {}, [&](std::size_t) { each.second(); }),
                          std::back_inserter(each.first));
    }
    std::ranges::sort(timed, {}, [](const auto& each) { return median(each.first); });
    ways.resize((ways.size() + 1) / 2);
    for (std::size_t index = 0; index < ways.size(); ++index) ways[index] = timed[index].second;
  }
  return ways.front();
}

void Comparison::add_round(Times& times, const Launch& ours, const Launch& peer, const Launch& evict) {
  // Each takes the outer two places of four in every other round, so neither gains from the order.
  const bool ours_outside = times.ours.size() % 4 == 0;
  const auto is_ours = [&](std::size_t place) { return (place == 0 || place == 3) == ours_outside; };
  const std::vector<double> round = timer_.time(
      4, [&](std::size_t) { evict ? evict() : void(); },
      [&](std::size_t place) { (is_ours(place) ? ours : peer)(); }, !evict);
  for (std::size_t place = 0; place < round.size(); ++place)
    (is_ours(place) ? times.ours : times.peers).push_back(round[place]);
}

double Comparison::speed_beside(const Launch& one, const Launch& other) {
  Times times;
  for (int round = 0; round < iterations / 2; ++round) add_round(times, one, other, nullptr);
  return median(times.peers) / median(times.ours);
}

void Comparison::report(benchmark::State& state, const wt::Result& tuned, const Launch& ours,
                        const Launch& peer, const std::string& unit, double work) {
  if (tuned.checked != wt::Check::reference)
    throw std::runtime_error("the winner was not checked against its reference");
  Times times;
  while (state.KeepRunning()) {
    add_round(times, ours, peer, nullptr);
    state.SetIterationTime(times.ours.back() * 1e-6);
  }
  state.counters["vs_peer"] = median(times.peers) / median(times.ours);
  state.counters[unit] = work / median(times.ours);
  state.counters["peer_" + unit] = work / median(times.peers);
  state.SetLabel(tuned.config.to_string());

  // The timer clears L2 by writing, so a kernel has to write that back as it reads. Here it need not.
  const wt::Buffer<double> zeros(stream().device(), 2 * stream().device().info().l2_bytes / sizeof(double));
  const wt::Kernel read = helper("read_zeros");
  const Launch evict = [&] { read(stream(), zeros, zeros.size()); };
  evict();
  Times clean;
  for (int round = 0; round < iterations / 2; ++round) add_round(clean, ours, peer, evict);
  state.counters["vs_peer_clean_l2"] = median(clean.peers) / median(clean.ours);
}

std::string shape_name(const std::vector<std::int64_t>& sizes) {
  std::string name;
  for (const std::int64_t size : sizes) name += (name.empty() ? "" : "x") + std::to_string(size);
  return name;
}

}  // namespace bench
