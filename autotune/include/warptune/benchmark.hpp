#pragma once

// Registers kernels with Google Benchmark, which a program that includes this must link.

#include <benchmark/benchmark.h>

#include <algorithm>
#include <exception>
#include <functional>
#include <optional>
#include <string>
#include <vector>
#include <warptune/kernel.hpp>
#include <warptune/spec.hpp>
#include <warptune/timer.hpp>
#include <warptune/workload.hpp>

namespace warptune {

struct BenchmarkOptions {
  /// Samples for each case. With manual timing, Google Benchmark has no limit of its own on wall time.
  int iterations = 50;
  bool clear_l2 = true;
  /// Times the default configuration in turn with the winner.
  bool against_default = true;
};

/// The body of a case with manual timing. Tunes if need be, and then launches on the call's own memory.
/// Sets the counters `time_us`, `default_us`, `vs_default`, `TFLOP/s` and `GB/s`, as far as they are known.
inline void run_benchmark(benchmark::State& state, const Kernel& kernel, Call call,
                          const BenchmarkOptions& options = {}) {
  call.stream.synchronize();
  Timer timer(call.stream.device());
  call.stream = timer.stream();
  const Plan plan = kernel.prepare(call);
  const bool has_default = options.against_default && !plan.default_config.empty() &&
                           std::ranges::count(plan.rejected, plan.default_config, &Rejection::config) == 0;
  const auto launch = [&](bool is_default) {
    is_default ? kernel.launch(plan.default_config, call) : kernel(call);
  };
  launch(false);
  if (has_default) launch(true);
  call.stream.synchronize();

  std::vector<double> times;
  std::vector<double> default_times;
  while (state.KeepRunning()) {
    // Each goes first in every other round, so neither gains from the order.
    const std::size_t own_place = has_default ? times.size() % 2 : 0;
    const std::vector<double> round = timer.time(
        has_default ? 2 : 1, [](std::size_t) {}, [&](std::size_t place) { launch(place != own_place); },
        options.clear_l2);
    times.push_back(round[own_place]);
    if (has_default) default_times.push_back(round[1 - own_place]);
    state.SetIterationTime(times.back() * 1e-6);
  }
  if (times.empty()) return;

  const auto median = [](std::vector<double>& values) {
    std::ranges::sort(values);
    return (values[values.size() / 2] + values[(values.size() - 1) / 2]) / 2;
  };
  const double time_us = median(times);
  state.counters["time_us"] = time_us;
  if (plan.flops > 0) state.counters["TFLOP/s"] = plan.flops / time_us * 1e-6;
  if (plan.bytes > 0) state.counters["GB/s"] = plan.bytes / time_us * 1e-3;
  if (has_default) {
    state.counters["default_us"] = median(default_times);
    state.counters["vs_default"] = median(default_times) / time_us;
  }
  state.SetLabel(plan.config.to_string() + " (" + std::string(to_string(plan.origin)) + ")");
}

/// Registers the case "name/M=512,N=512", which makes its arguments only when it runs. An exception becomes
/// the case's error.
inline auto* register_benchmark(const std::string& name, const Config& shape, Kernel kernel,
                                std::function<Workload()> make_workload,
                                const BenchmarkOptions& options = {}) {
  std::string label = shape.to_string();
  std::erase(label, ' ');
  const auto run = [kernel = std::move(kernel), make_workload = std::move(make_workload),
                    options](benchmark::State& state) {
    try {
      const Workload workload = make_workload();
      run_benchmark(state, kernel, workload.call(), options);
    } catch (const std::exception& error) {
      state.SkipWithError(error.what());
    }
  };
  return benchmark::RegisterBenchmark((label.empty() ? name : name + "/" + label).c_str(), run)
      ->Iterations(options.iterations)
      ->UseManualTime()
      ->Unit(benchmark::kMicrosecond);
}

/// A case for each of the spec's shapes. Left out, the kernel is the spec's own.
inline void register_benchmarks(const std::string& name, const Spec& spec, Device device,
                                const BenchmarkOptions& options = {},
                                const std::optional<Kernel>& kernel = {}) {
  const Kernel own = kernel ? *kernel : spec.kernel();
  const auto shared = std::make_shared<const Spec>(spec);
  for (const Config& shape : spec.shapes.empty() ? std::vector<Config>(1) : spec.shapes) {
    register_benchmark(
        name, shape, own, [=] { return Workload(*shared, own.signature(device), device, shape); }, options);
  }
}

}  // namespace warptune
