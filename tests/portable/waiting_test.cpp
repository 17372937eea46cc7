// Loops in which a thread waits for another, with no barrier.

#include <numeric>

#include "support/fixtures.hpp"

namespace {

class Waiting : public support::DeviceTest {
 protected:
  static std::vector<int> run(const std::string& body, std::size_t outputs, int blocks = 1) {
    const wt::Kernel kernel("__global__ void k(int* out) { const int t = threadIdx.x; " + body + " }",
                            {.num_warps = 2});
    const wt::Buffer<int> out(device(), std::vector<int>(outputs));
    kernel(stream(), wt::Grid{blocks}, out);
    return out.to_host();
  }
};

TEST_P(Waiting, AThreadMaySpinOnALaterOne) {
  std::vector<int> wanted(64);
  std::iota(wanted.rbegin(), wanted.rend(), 1);
  for (const std::string read : {"*(volatile int*)&out[t + 1]", "atomicAdd(&out[t + 1], 0)"}) {
    const std::string chain =
        "int next = 0; while (t < 63 && (next = " + read + ") == 0) {} atomicExch(&out[t], next + 1);";
    EXPECT_EQ(run(chain, 64), wanted);
    EXPECT_EQ(run("__syncthreads(); " + chain, 64), wanted);
  }
}

TEST_P(Waiting, ALockMayBeHeldAcrossASleep) {
  EXPECT_THAT(run(R"(
    while (atomicCAS(&out[0], 0, 1) != 0) {}
    __threadfence(); const int seen = *(volatile int*)&out[1]; __nanosleep(1); *(volatile int*)&out[1] = seen + 1;
    __threadfence(); atomicExch(&out[0], 0);)",
                  2, 6),
              testing::ElementsAre(0, 6 * 64));
}

TEST_P(Waiting, AWarpMaySpinOnOneThatAsksForItsActiveLanes) {
  EXPECT_THAT(run(R"(
    if (t < 32) { while (__any_sync(~0u, *(volatile int*)out == 0)) {} }
    if (t == 40) atomicExch(out, __popc(__activemask()));)",
                  1),
              testing::ElementsAre(1));
}

ON_EACH_DEVICE(Waiting);

TEST(WaitingOnCpu, AFailedBlockEndsThoseThatWaitForIt) {
  const wt::Kernel kernel(R"(__global__ void k(volatile int* flag) {
    for (int turn = 0; turn < 1000 && blockIdx.x == 0; ++turn) __nanosleep(1);
    if (blockIdx.x == 0) __trap();
    while (*flag == 0) {}
  })");
  std::vector<int> flag(1);
  EXPECT_ERROR(DeviceError, kernel(wt::Device::cpu().stream(), wt::Grid{8}, flag), "block (0, 0, 0) trapped");
}

}  // namespace
