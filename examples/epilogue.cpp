// A transformer's output projection in one kernel: y = residual + gelu(x * transpose(weights) + bias).

#include <cmath>
#include <iostream>
#include <vector>
#include <warptune/gemm.hpp>
#include <warptune/warptune.hpp>

namespace wt = warptune;

int main() try {
  const wt::Device device = wt::Device::best();
  const wt::GemmShape shape{.m = 100, .n = 256, .k = 64};
  const wt::Buffer x(device, std::vector<wt::bfloat16>(shape.m * shape.k, 0.125F));
  const wt::Buffer weights(device, std::vector<wt::bfloat16>(shape.n * shape.k, 0.25F));
  const wt::Buffer bias(device, std::vector<wt::bfloat16>(shape.n, -1.0F));
  std::vector<float> host_residual(shape.m * shape.n);
  for (std::size_t index = 0; index < host_residual.size(); ++index)
    host_residual[index] = static_cast<float>(index % 7);
  const wt::Buffer residual(device, host_residual);
  const wt::Buffer<wt::bfloat16> y(device, shape.m * shape.n);

  // The epilogue is compiled into the GEMM, and sees each sum while it is still a float in a register.
  wt::gemm(device.stream(), x, weights, y, shape,
           {.bias = bias,
            .activation = wt::Activation::gelu,
            .epilogue = "x + data[row * N + column]",
            .data = residual});

  const std::vector<wt::bfloat16> result = y.to_host();
  constexpr float gelu_of_one = 0.8413F;
  bool agrees = true;
  for (std::size_t index = 0; index < result.size(); ++index)
    agrees &= std::fabs(result[index] - (host_residual[index] + gelu_of_one)) < 0.02F;
  std::cout << "the fused result " << (agrees ? "matches" : "DOES NOT MATCH") << " the host's\n";
  return agrees ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
