// Tunes a matrix product, saves the result as a table and as a bundle, and runs the bundle.
// Run it in a folder that holds matmul.cu.

#include <iostream>
#include <vector>
#include <warptune/warptune.hpp>

namespace wt = warptune;

int main() try {
  const int M = 200;
  const int N = 160;
  const int K = 96;
  const std::vector<float> host_a(std::size_t{M} * K, 0.5F);
  const std::vector<float> host_b(std::size_t{K} * N, 3.0F);

  // clang-format off
  wt::Kernel matmul(wt::read("matmul.cu"), {
      .name = "matmul",
      .defines = {{"TYPE", wt::dtype::f32}},
      .num_warps = 4,
      .space = wt::Space{}
                   .tune("BM", {32, 64, 128})
                   .tune("BN", {32, 64, 128})
                   .tune("num_warps", {4, 8})
                   .where("BM * BN <= 64 * 32 * num_warps"),
      .key = {"pow2(M)", "N", "K"},
  });
  // clang-format on

  wt::Device device = wt::Device::best();
  wt::Buffer<float> a(device, host_a), b(device, host_b), c(device, M * N);
  auto grid = [&](const wt::Config& config) {
    return wt::Grid{wt::cdiv(M, config["BM"]), wt::cdiv(N, config["BN"])};
  };
  matmul(device.stream(), grid, a, b, c, M, N, K);  // Tunes on a key's first call.
  std::vector<float> result = c.to_host();

  matmul.table().save("matmul.json");
  matmul.bundle().save("matmul.wtb");
  wt::Kernel shipped = wt::Kernel::load("matmul.wtb");  // Needs no source and no compiler.

  wt::Buffer<float> again(device, M * N);
  shipped(device.stream(), grid, a, b, again, M, N, K);

  const wt::Plan plan = shipped.prepare(device.stream(), grid, a, b, c, M, N, K);
  std::cout << plan.config.to_string() << " takes " << plan.time_us << " us on " << device.info().name
            << '\n';
  return result == std::vector<float>(result.size(), 1.5F * K) && again.to_host() == result ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
