#pragma once

#include <benchmark/benchmark.h>

#include <functional>
#include <string>
#include <vector>
#include <warptune/kernel.hpp>

namespace bench {

/// Registers a case that runs `iterations` times and reports its own times. An exception from it is reported
/// as the case's error.
void add_case(const std::string& name, int iterations, std::function<void(benchmark::State&)> run);
/// The same on the first GPU. It is skipped if there is none.
void add_gpu_case(const std::string& name, int iterations,
                  std::function<void(benchmark::State&, warptune::Device)> run);

/// Whether a case that could run has failed.
bool any_failed();

/// Measures the first 32 configurations, which is as many as the Triton script has.
inline warptune::Search peer_sized_search() { return {.strategy = "exhaustive", .budget = 32}; }

double seconds_for(const std::function<void()>& work);
double median(std::vector<double> values);

/// A bundle of 1,000 keys: the kernel's winners, and copies of them with other values for one part of the
/// key.
warptune::Bundle bundle_of_many_keys(warptune::Kernel kernel, const char* part);

void add_launch_family();
void add_launch_shipped_family();
void add_gemm_families();
void add_row_families();
void add_attention_family();
void add_tuning_family();
void add_compile_family();
void add_start_family();
void add_prefill_family();

/// What a case of the `start` family runs in a process of its own. Writes its figures to the cache's folder.
/// With a bundle in that folder, it runs that.
int start_in_this_process();
/// Likewise for the `prefill` family.
int prefill_in_this_process();

}  // namespace bench
