// Stands for a service: it calls one kernel with the shapes that its requests bring. Built with a bundle, it
// needs no source and no compiler. ship.sh takes it from one to the other.

#include <iostream>
#include <warptune/warptune.hpp>

#ifdef WITH_BUNDLE
#include "service_kernels.hpp"
#endif

namespace wt = warptune;

wt::Kernel make_kernel() {
#ifdef WITH_BUNDLE
  return wt::Kernel::load(service_kernels());
#else
  return wt::Kernel(wt::read("matmul.cu"), {.defines = {{"TYPE", wt::dtype::f32}},
                                            .space = wt::Space{}.tune("BM", {32, 64}).tune("BN", {32, 64}),
                                            .key = {"pow2(M)", "N", "K"},
                                            .on_miss = wt::OnMiss::nearest,
                                            .flops = "2 * M * N * K"});
#endif
}

int main(int argc, char** argv) try {
  const wt::Kernel matmul = make_kernel();
  const wt::Device device = wt::Device::best();
  const int N = 128;
  const int K = 64;
  for (int request = 1; request < argc; ++request) {
    const int M = std::stoi(argv[request]);
    const wt::Buffer<float> a(device, std::vector<float>(static_cast<std::size_t>(M) * K, 0.5F));
    const wt::Buffer<float> b(device, std::vector<float>(std::size_t{K} * N, 3));
    const wt::Buffer<float> c(device, M * N);
    const auto grid = [&](const wt::Config& config) {
      return wt::Grid{wt::cdiv(M, config["BM"]), wt::cdiv(N, config["BN"])};
    };
    matmul(device.stream(), grid, a, b, c, M, N, K);
    if (c.to_host() != std::vector<float>(c.size(), 1.5F * K))
      throw std::runtime_error("the product is wrong");
  }
  std::cout << argc - 1 << " calls on " << device.to_string() << ", misses: " << matmul.misses().calls
            << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
