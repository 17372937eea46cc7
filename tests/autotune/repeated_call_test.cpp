// A key's later calls take a shorter path than its first, and must behave as it does.

#include "support/fixtures.hpp"

namespace {

using testing::Each;
using testing::ElementsAre;

constexpr const char* report = R"(
  __global__ void report(signed char small, double* out, unsigned short medium, const float* in, long wide,
                         float real, bool flag, const int* last) {
    const double seen[] = {(double)small, (double)medium, *in, (double)wide, real, (double)flag, (double)*last};
    if (threadIdx.x < 7) out[threadIdx.x] = seen[threadIdx.x];
  })";

class RepeatedCall : public support::DeviceTest {};

TEST_P(RepeatedCall, GivesEachParameterItsOwnValueWhateverTheWidthsAndOrder) {
  const wt::Kernel kernel(report, {.grid = {1}});
  const wt::Buffer<double> out(device(), 7);
  const wt::Buffer<float> in(device(), {2.5F});
  const wt::Buffer<int> last(device(), {9});
  kernel(stream(), 0, out, 0, in, 0, 0.0F, false, last);

  kernel(stream(), std::int8_t{-3}, out, std::uint16_t{65535}, in, -5'000'000'000, 0.25F, true, last);
  EXPECT_THAT(out.to_host(), ElementsAre(-3, 65535, 2.5, -5e9, 0.25, 1, 9));
  kernel(stream(), 127L, out, 65534, in, std::uint8_t{200}, -1.0F, false, last);
  EXPECT_THAT(out.to_host(), ElementsAre(127, 65534, 2.5, 200, -1, 0, 9));
  kernel(stream(), -128, out, 1, in, -7, 0.5, true, last);
  EXPECT_THAT(out.to_host(), ElementsAre(-128, 1, 2.5, -7, 0.5, 1, 9));
}

TEST_P(RepeatedCall, StillRefusesWhatTheFirstWould) {
  const wt::Kernel kernel(report);
  const wt::Buffer out(device(), std::vector<double>(7, -1));
  const wt::Buffer<float> in(device(), {2.5F});
  const wt::Buffer<int> last(device(), {9});
  const wt::Grid one{1};
  kernel(stream(), one, 0, wt::Buffer<double>(device(), 7), 0, in, 0, 0.0F, false, last);

  EXPECT_ERROR(ArgumentError, kernel(stream(), one, 128, out, 0, in, 0, 0.0F, false, last), "small");
  EXPECT_ERROR(ArgumentError, kernel(stream(), one, 0, out, -1, in, 0, 0.0F, false, last), "medium");
  EXPECT_ERROR(ArgumentError, kernel(stream(), one, 0, out, 0, in, 0, 0.0F, false, in), "last");
  EXPECT_ERROR(ArgumentError, kernel(stream(), one, 0, out, 0, in, 0, 0.0F, false), "report");
  EXPECT_ERROR(LaunchError, kernel(stream(), wt::Grid{1, 65536}, 0, out, 0, in, 0, 0.0F, false, last),
               "grid");
  kernel(stream(), wt::Grid{0}, 0, out, 0, in, 0, 0.0F, false, last);
  EXPECT_THAT(out.to_host(), Each(-1));
}

ON_EACH_DEVICE(RepeatedCall);

}  // namespace
