#include "harness.hpp"

#include <algorithm>
#include <chrono>
#include <exception>

namespace bench {
namespace {
bool failed = false;
}

void add_case(const std::string& name, int iterations, std::function<void(benchmark::State&)> run) {
  const auto guarded = [run = std::move(run)](benchmark::State& state) {
    try {
      run(state);
    } catch (const std::exception& error) {
      failed = true;
      state.SkipWithError(error.what());
    }
  };
  // With manual timing, Google Benchmark would go on until the reported times add up, however long that
  // takes.
  benchmark::RegisterBenchmark(name.c_str(), guarded)
      ->Iterations(iterations)
      ->UseManualTime()
      ->Unit(benchmark::kMicrosecond);
}

void add_gpu_case(const std::string& name, int iterations,
                  std::function<void(benchmark::State&, warptune::Device)> run) {
  add_case(name, iterations, [run = std::move(run)](benchmark::State& state) {
    if (warptune::Device::cuda_count() == 0) {
      state.SkipWithError("skipped: there is no GPU");
    } else {
      run(state, warptune::Device::cuda(0));
    }
  });
}

double seconds_for(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

warptune::Bundle bundle_of_many_keys(warptune::Kernel kernel, const char* part) {
  constexpr std::size_t keys = 1000;
  std::vector<warptune::TableEntry> entries = kernel.table().entries();
  for (std::size_t copied = 0; entries.size() < keys; ++copied) {
    warptune::TableEntry entry = entries[copied];
    entry.key.set(part, 100'000 + (8 * copied));
    entries.push_back(std::move(entry));
  }
  kernel.use(warptune::Table(std::move(entries)));
  return kernel.bundle();
}

bool any_failed() { return failed; }

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[values.size() / 2] + values[(values.size() - 1) / 2]) / 2;
}

}  // namespace bench
