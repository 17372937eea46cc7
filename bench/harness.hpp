#pragma once

#include <benchmark/benchmark.h>

#include <functional>
#include <string>
#include <vector>
#include <warptune/device.hpp>

namespace bench {

/// Registers a case that runs `iterations` times on the first GPU and reports its own times. An exception
/// from it, or the lack of a GPU, is reported as the case's error.
void add_gpu_case(const std::string& name, int iterations,
                  std::function<void(benchmark::State&, warptune::Device)> run);

/// Whether a case that could run has failed.
bool any_failed();

double median(std::vector<double> values);

void add_launch_family();
void add_gemm_family();
void add_tuning_family();

}  // namespace bench
