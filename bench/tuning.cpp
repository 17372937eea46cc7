// How long tuning takes, and how close its winner is to the best.

#include <algorithm>
#include <numeric>
#include <random>
#include <warptune/shipped.hpp>
#include <warptune/warptune.hpp>

#include "harness.hpp"

namespace bench {
namespace {

namespace wt = warptune;

constexpr int repeats = 20;
constexpr std::size_t long_rounds = 250;

/// Tunes one workload again and again. A hint that is new each time keeps the cache from answering.
class Retuner {
 public:
  Retuner(wt::Spec spec, wt::Device device, const wt::Config& shape)
      : kernel_(with_serial(spec)), workload_(spec, kernel_.signature(device), device, shape) {}

  wt::Result tune() {
    ++serial_;
    return kernel_.tune(call(workload_.call().stream));
  }

  /// Each candidate's time over many samples, taken in turn. Samples fall in clusters, between which a median
  /// would jump, so it is the mean of the middle half.
  std::vector<double> time_at_length(const std::vector<wt::Measurement>& candidates) {
    wt::Timer timer(workload_.call().stream.device());
    std::vector<std::vector<double>> samples(candidates.size());
    for (std::size_t round = 0; round < long_rounds; ++round) {
      for (std::size_t index = 0; index < candidates.size(); ++index) {
        const auto launch = [&](std::size_t) {
          kernel_.launch(candidates[index].config, call(timer.stream()));
        };
        if (round == 0) launch(0);
        for (const double time : timer.time(4, [](std::size_t) {}, launch)) samples[index].push_back(time);
      }
    }
    std::vector<double> times;
    for (std::vector<double>& each : samples) {
      std::ranges::sort(each);
      const auto quarter = std::ssize(each) / 4;
      times.push_back(std::accumulate(each.begin() + quarter, each.end() - quarter, 0.0) /
                      static_cast<double>(2 * quarter));
    }
    return times;
  }

 private:
  static wt::Kernel with_serial(wt::Spec& spec) {
    spec.options.key.emplace_back("serial");
    return spec.kernel();
  }
  wt::Call call(wt::Stream stream) {
    hint_ = {.name = "serial", .value = serial_};
    return {.stream = stream, .arguments = workload_.call().arguments, .hints = {&hint_, 1}};
  }

  wt::Kernel kernel_;
  wt::Workload workload_;
  std::int64_t serial_ = std::int64_t{std::random_device()()} << 16;
  wt::Hint hint_;
};

void run(benchmark::State& state, Retuner retuner, double margin) {
  const std::vector<wt::Measurement> candidates = retuner.tune().candidates;
  const std::vector<double> true_times = retuner.time_at_length(candidates);
  const double best = std::ranges::min(true_times);
  double close = 0;
  double worst = 1;
  while (state.KeepRunning()) {
    wt::Result result;
    state.SetIterationTime(seconds_for([&] { result = retuner.tune(); }));
    if (result.measured != candidates.size() || result.checked == wt::Check::none)
      throw std::runtime_error("not every candidate was measured and checked");
    const double ratio = true_times[std::ranges::find(candidates, result.config, &wt::Measurement::config) -
                                    candidates.begin()] /
                         best;
    close += ratio <= 1 + margin ? 1 : 0;
    worst = std::max(worst, ratio);
  }
  state.counters["close"] = close;
  state.counters["worst"] = worst;
  state.counters["best_us"] = best;
  state.counters["contenders"] = static_cast<double>(
      std::ranges::count_if(true_times, [&](double time) { return time <= (1 + margin) * best; }));
}

wt::Spec small_kernel() {
  return {
      .source = R"(__global__ void copy(const float* x, float* y, int n) {
            const int first = blockIdx.x * blockDim.x * ITEMS + threadIdx.x;
            for (int item = 0; item < ITEMS; ++item) { const int i = first + item * blockDim.x; if (i < n) y[i] = 2 * x[i]; } })",
      .options = {.space = wt::Space{}.tune("ITEMS", {1, 2, 4, 8}).tune("num_warps", {1, 2, 4, 8, 16, 32}),
                  .grid = {"cdiv(n, 32 * num_warps * ITEMS)"}},
      .arguments = {{"x", {.size = {"n"}}}, {"y", {.size = {"n"}}}}};
}

}  // namespace

void add_tuning_family() {
  add_gpu_case("tuning/new_shape", repeats, [](benchmark::State& state, wt::Device device) {
    wt::Spec spec = wt::shipped("gemm");
    spec.options.search = peer_sized_search();
    run(state, Retuner(spec, device, {{"M", 2048}, {"N", 2048}, {"K", 2048}}), 0.01);
  });
  add_gpu_case("tuning/small_kernel", repeats, [](benchmark::State& state, wt::Device device) {
    run(state, Retuner(small_kernel(), device, {{"n", 32768}}), 0.02);
  });
}

}  // namespace bench
