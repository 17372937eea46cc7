// A new process with an empty cache serves prefills of mixed length through four layers of Llama-3-8B.

#include <sys/wait.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <numeric>
#include <random>
#include <sstream>
#include <warptune/attention.hpp>
#include <warptune/gemm.hpp>
#include <warptune/rows.hpp>
#include <warptune/shipped.hpp>
#include <warptune/warptune.hpp>

#include "harness.hpp"
#include "new_process.hpp"

namespace bench {
namespace {

namespace wt = warptune;

constexpr int prefill_count = 200;
constexpr std::int64_t longest_prefill = 4096;

/// The layers share their weights, which are far larger than L2. No output is another step's input, so
/// values stay in range.
class LlamaLayers {
 public:
  explicit LlamaLayers(wt::Device device)
      : device_(device),
        weights_(device, noise(2 * inner * hidden)),
        input_(device, noise(longest_prefill * inner)),
        output_(device, longest_prefill * 2 * inner) {}

  void prefill(std::int64_t tokens) const {
    const wt::Stream stream = device_.stream();
    const auto norm = [&] {
      wt::rms_norm(stream, input_, weights_, output_, {.rows = tokens, .width = hidden});
    };
    const auto project = [&](std::int64_t n, std::int64_t k) {
      wt::gemm(stream, input_, weights_, output_, {tokens, n, k});
    };
    for (int layer = 0; layer < 4; ++layer) {
      norm();
      project(hidden + (2 * kv_heads * head_size), hidden);
      wt::attention(stream, input_, input_, input_, output_,
                    {.batch = 1,
                     .heads = hidden / head_size,
                     .q_length = tokens,
                     .head_size = head_size,
                     .kv_heads = kv_heads},
                    {.causal = true});
      project(hidden, hidden);
      norm();
      project(2 * inner, hidden);
      project(hidden, inner);
    }
    device_.synchronize();
  }

 private:
  static constexpr std::int64_t hidden = 4096;
  static constexpr std::int64_t inner = 14336;
  static constexpr std::int64_t head_size = 128;
  static constexpr std::int64_t kv_heads = 8;

  static std::vector<wt::bfloat16> noise(std::size_t count) {
    std::vector<wt::bfloat16> values(count);
    std::minstd_rand random(count);
    for (wt::bfloat16& value : values)
      value = wt::bfloat16(std::uniform_real_distribution<float>(-1, 1)(random));
    return values;
  }

  wt::Device device_;
  wt::Buffer<wt::bfloat16> weights_;
  wt::Buffer<wt::bfloat16> input_;
  wt::Buffer<wt::bfloat16> output_;
};

/// Each request's milliseconds. Lengths are spread evenly over the octaves from 16 up.
std::vector<double> serve_prefills(const LlamaLayers& layers) {
  std::minstd_rand random(1);  // NOLINT(bugprone-random-generator-seed): both passes have the same lengths
  std::uniform_real_distribution<double> octave(4, std::log2(longest_prefill));
  std::vector<double> times;
  while (times.size() < prefill_count) {
    const std::int64_t tokens = std::llround(std::exp2(octave(random)));
    times.push_back(1e3 * seconds_for([&] { layers.prefill(tokens); }));
  }
  return times;
}

}  // namespace

int prefill_in_this_process() {
  const wt::Device device = wt::Device::cuda(0);
  const LlamaLayers layers(device);
  device.synchronize();
  const std::vector<double> cold = serve_prefills(layers);
  const bool started_a_compiler = waitpid(-1, nullptr, WNOHANG) == 0;
  std::uint64_t misses = 0;
  for (const wt::Kernel& kernel : wt::shipped_in_use()) misses += kernel.misses().calls;
  const std::vector<double> warm = serve_prefills(layers);
  double worst_wait = 0;
  for (std::size_t index = 1; index < cold.size(); ++index)
    worst_wait = std::max(worst_wait, cold[index] - warm[index]);
  std::ofstream(wt::cache_info().folder / "figures")
      << "first_ms " << cold.front() << " worst_wait_ms " << worst_wait << " total_ms "
      << std::reduce(cold.begin(), cold.end()) << " warm_total_ms " << std::reduce(warm.begin(), warm.end())
      << " misses " << misses << " started_a_compiler " << started_a_compiler;
  return 0;
}

void add_prefill_family() {
  add_gpu_case("prefill/empty_cache", 1, [](benchmark::State& state, wt::Device) {
    while (state.KeepRunning()) {
      std::istringstream figures(figures_of_new_process("--prefills", ScratchFolder()));
      for (std::string name; figures >> name;) figures >> state.counters[name].value;
      state.SetIterationTime(state.counters["total_ms"] / 1e3);
    }
  });
}

}  // namespace bench
