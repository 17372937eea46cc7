// A Google Benchmark program with a case for each of three sizes of matmul.toml.
// Run it in a folder that holds that file and matmul.cu.

#include <iostream>
#include <warptune/benchmark.hpp>

namespace wt = warptune;

int main(int argc, char** argv) try {
  benchmark::Initialize(&argc, argv);
  wt::Spec spec = wt::Spec::load("matmul.toml");
  spec.options.search.budget = 4;
  spec.shapes.clear();
  for (const int size : {32, 64, 128}) spec.shapes.push_back({{"M", size}, {"N", size}, {"K", size}});
  wt::register_benchmarks("matmul", spec, wt::Device::best(), {.iterations = 10});
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
