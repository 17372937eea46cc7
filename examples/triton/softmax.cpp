// Calls a Triton kernel from a bundle that is part of the program. It needs neither Python nor a compiler.
//
//   python export.py softmax.wtb
//   cmake -B build -DBUNDLE=$PWD/softmax.wtb && cmake --build build && build/softmax

#include <algorithm>
#include <chrono>
#include <cmath>
#include <iostream>
#include <warptune/warptune.hpp>

#include "softmax_bundle.hpp"

namespace wt = warptune;

int main() try {
  const wt::Device device = wt::Device::cuda(0);
  const int rows = 1024;
  const int width = 4096;
  const wt::Buffer<float> x(device, std::vector<float>(std::size_t{rows} * width, 2));
  const wt::Buffer<float> y(device, x.size());
  device.synchronize();

  const auto start = std::chrono::steady_clock::now();
  const wt::Kernel softmax = wt::Kernel::load(softmax_bundle());
  // The grid is Triton's, and the arguments are those that are no constexpr.
  softmax(device.stream(), wt::Grid{rows}, x, y, width);
  device.synchronize();
  const std::chrono::duration<double, std::milli> taken = std::chrono::steady_clock::now() - start;

  if (!std::ranges::all_of(y.to_host(), [](float value) { return std::abs((value * width) - 1) < 1e-4F; }))
    throw std::runtime_error("the result is wrong");
  std::cout << "the first result came " << taken.count() << " ms after the data was there\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
