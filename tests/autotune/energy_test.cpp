#include <dlfcn.h>

#include <cmath>

#include "support/fixtures.hpp"
#include "trial/mean_power.hpp"

namespace {

/// 100 W until the load starts at `start`, and then 400 W, on a counter that is read every millisecond.
double watts_on_counter(double step_seconds, double start) {
  double now = start;
  return wt::mean_power([&] {
    now += 0.001;
    const double last_step = std::floor(now / step_seconds) * step_seconds;
    return wt::EnergyReading{.seconds = now,
                             .joules = (100 * last_step) + (300 * std::max(last_step - start, 0.0))};
  });
}

TEST(MeanPower, DoesNotDependOnTheCountersSteps) {
  for (const double step_seconds : {0.02, 0.1, 0.25}) {
    for (const double start : {10.0, 10.013, 10.049, 10.099})
      EXPECT_NEAR(watts_on_counter(step_seconds, start), 400, 2) << step_seconds << " from " << start;
  }
}

TEST(MeanPower, RefusesACounterThatStandsStill) {
  EXPECT_ERROR(TuningError, watts_on_counter(1e6, 10), "energy counter stands still");
}

/// The result is the same for any amount of work.
constexpr const char* burning_source = R"(
  __global__ void burn(float* y, float keep) {
    float sum = threadIdx.x;
    for (int i = 0; i < WORK; ++i) sum = sum * 0.999f + 0.37f;
    y[blockIdx.x * blockDim.x + threadIdx.x] = 1 + keep * sum;
  })";

wt::Result tune_by_energy(wt::Device device, bool worker, int blocks) {
  const wt::Kernel kernel(support::fresh(burning_source), {.space = wt::Space{}.tune("WORK", {16'000, 4'000}),
                                                           .grid = {blocks},
                                                           .worker = worker,
                                                           .retune = true,
                                                           .objective = "energy"});
  return kernel.tune(device.stream(),
                     wt::Buffer<float>(device, std::vector<float>(std::size_t{128} * blocks)), 0.0F);
}

using Energy = support::Test;

TEST_F(Energy, TheCpuHasNoCounter) {
  for (const bool worker : {false, true})
    EXPECT_ERROR(OptionError, tune_by_energy(wt::Device::cpu(), worker, 1),
                 "only a GPU has an energy counter");
}

/// The highest of any GPU here, or 0. The library has started NVML by now.
double power_limit_watts() {
  void* nvml = dlopen("libnvidia-ml.so.1", RTLD_NOW);
  const auto device_at =
      reinterpret_cast<int (*)(unsigned, void**)>(dlsym(nvml, "nvmlDeviceGetHandleByIndex_v2"));
  const auto limit_of =
      reinterpret_cast<int (*)(void*, unsigned*)>(dlsym(nvml, "nvmlDeviceGetEnforcedPowerLimit"));
  unsigned highest = 0;
  void* device = nullptr;
  for (unsigned index = 0; device_at(index, &device) == 0; ++index) {
    if (unsigned milliwatts = 0; limit_of(device, &milliwatts) == 0) highest = std::max(highest, milliwatts);
  }
  return highest / 1000.0;
}

using GpuEnergy = support::GpuTest;

TEST_F(GpuEnergy, IsPlausibleHereAndInTheWorker) {
  std::vector<double> winners;
  for (const bool worker : {false, true}) {
    const wt::Result result = tune_by_energy(device(), worker, 64 * device().info().sm_count);
    ASSERT_EQ(result.candidates.size(), 2);
    EXPECT_EQ(result.config["WORK"], 4'000);
    // A card idles at a tenth of its limit or so.
    const double limit = power_limit_watts();
    for (const wt::Measurement& each : result.candidates) {
      EXPECT_GT(each.energy_uj / each.time_us, 0.15 * limit) << each.config;
      EXPECT_LT(each.energy_uj / each.time_us, 1.1 * limit) << each.config;
    }
    EXPECT_NEAR(result.candidates[1].energy_uj / result.energy_uj, 4, 1);
    winners.push_back(result.energy_uj);
  }
  EXPECT_NEAR(winners[1] / winners[0], 1, 0.2);
}

}  // namespace
