// Tunes the shipped GEMM on the best device, and checks the winner against sums made on the host.

#include <cmath>
#include <iostream>
#include <random>
#include <vector>
#include <warptune/gemm.hpp>
#include <warptune/warptune.hpp>

namespace wt = warptune;

namespace {

std::vector<wt::bfloat16> random_matrix(std::int64_t rows, std::int64_t columns, unsigned seed) {
  std::mt19937 random(seed);
  std::uniform_real_distribution<float> uniform(-1, 1);
  std::vector<wt::bfloat16> values(rows * columns);
  for (wt::bfloat16& value : values) value = uniform(random);
  return values;
}

}  // namespace

int main() try {
  const wt::Device device = wt::Device::best();
  const std::int64_t size = device.is_cpu() ? 512 : 4096;
  const wt::GemmShape shape{.m = size, .n = size, .k = size};
  const std::vector<wt::bfloat16> host_a = random_matrix(shape.m, shape.k, 1);
  const std::vector<wt::bfloat16> host_b = random_matrix(shape.n, shape.k, 2);
  const wt::Buffer a(device, host_a);
  const wt::Buffer b(device, host_b);
  const wt::Buffer<wt::bfloat16> c(device, shape.m * shape.n);

  const wt::Result result = wt::tune_gemm(device.stream(), a, b, c, shape);
  wt::gemm(device.stream(), a, b, c, shape);

  const std::vector<wt::bfloat16> host_c = c.to_host();
  bool agrees = true;
  for (std::int64_t row = 0; row < shape.m; ++row) {
    const std::int64_t column = row * 7 % shape.n;
    double sum = 0;
    for (std::int64_t k = 0; k < shape.k; ++k)
      sum += double{host_a[(row * shape.k) + k]} * host_b[(column * shape.k) + k];
    agrees &= std::fabs(host_c[(row * shape.n) + column] - sum) <= 0.01 * (1 + std::fabs(sum));
  }

  const double gigaflops = 2e-3 * static_cast<double>(shape.m * shape.n * shape.k) / result.time_us;
  std::cout << "bf16 GEMM, " << size << " x " << size << " x " << size << ", on " << device.info().name
            << '\n'
            << "winner: " << result.config.to_string() << " (" << result.implementation << ", "
            << to_string(result.origin) << ")\n"
            << "check:  " << to_string(result.checked) << " of " << result.candidates.size()
            << " configurations; a value from each row " << (agrees ? "matches" : "DOES NOT MATCH")
            << " the host's\n"
            << "speed:  " << result.time_us << " us, " << gigaflops << " GFLOP/s\n";
  return agrees ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
