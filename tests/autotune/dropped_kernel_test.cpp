// A kernel with device variables has a module of its own, which goes with it unless the GPU still needs it.

#include "support/fixtures.hpp"
#include "support/graph.hpp"

namespace {

class GpuDroppedKernel : public support::GpuTest {
 protected:
  static wt::Kernel make() {
    return wt::Kernel(R"(
      __device__ int ballast[1 << 26];
      __constant__ int step = 3;
      __global__ void k(int* y, long long cycles) {
        for (const long long start = clock64(); clock64() - start < cycles;) {}
        *y += ballast[*y] = step;
      })",
                      {.block = {1}, .grid = {1}});
  }
};

TEST_F(GpuDroppedKernel, GivesItsMemoryBack) {
  const wt::Buffer<int> y(device(), 1);
  std::size_t bytes = 0;
  RAW_CALL(cuDeviceTotalMem, &bytes, 0);
  const int too_many = static_cast<int>(bytes >> 28) + 1;
  for (int count = 0; count < too_many; ++count) make()(stream(), y, 0);
  EXPECT_EQ(y.to_host()[0], 3 * too_many);
}

TEST_F(GpuDroppedKernel, FinishesItsLaunchAndStaysForItsGraph) {
  const wt::Buffer<int> y(device(), 1);
  const wt::OwnedStream own = device().create_stream();
  device().synchronize();
  make()(own, y, 100'000'000);
  auto kernel = std::make_optional(make());
  (*kernel)(own, y, 0);
  const support::Graph graph(own, [&] { (*kernel)(own, y, 0); });
  kernel.reset();
  make()(own, y, 0);
  graph.replay();
  own.synchronize();
  EXPECT_EQ(y.to_host()[0], 12);
}

}  // namespace
