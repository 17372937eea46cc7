// A sum in two stages that share a workspace, with the launch declared as expressions.

#include <iostream>
#include <vector>
#include <warptune/warptune.hpp>

namespace wt = warptune;

constexpr const char* source = R"(
__device__ float warp_sum(float value) {
  for (int step = 16; step > 0; step /= 2) value += __shfl_xor_sync(~0u, value, step);
  return value;
}

__global__ void add_parts(const float* x, float* parts, int n) {
  const int thread = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = 0;
  for (int i = thread; i < n; i += BLOCKS * blockDim.x) sum += x[i];
  sum = warp_sum(sum);
  if (thread % 32 == 0) parts[thread / 32] = sum;
}

__global__ void add_up(const float* parts, float* total) {
  float sum = 0;
  for (int i = threadIdx.x; i < BLOCKS * WARPS; i += 32) sum += parts[i];
  sum = warp_sum(sum);
  if (threadIdx.x == 0) *total = sum;
}
)";

int main() try {
  // clang-format off
  const wt::Kernel sum(source, {
      .name = "sum",
      .space = wt::Space{}.tune("BLOCKS", {4, 64}).tune("WARPS", {2, 8}),
      .key = {"pow2(n)"},
      .workspaces = {{"parts", {.bytes = "4 * BLOCKS * WARPS"}}},
      .stages = {{.kernel = "add_parts", .grid = {"BLOCKS"}, .num_warps = "WARPS"},
                 {.kernel = "add_up", .grid = {1}, .num_warps = 1}},
      .signature = "const float* x, int n, float* total",
  });
  // clang-format on

  const wt::Device device = wt::Device::best();
  const wt::Buffer x(device, std::vector<float>(100'000, 0.25F));
  const wt::Buffer<float> total(device, 1);
  sum(device.stream(), x, x.size(), total);

  std::cout << "The sum is " << total.to_host()[0] << '\n';
  return total.to_host()[0] == 25'000 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
