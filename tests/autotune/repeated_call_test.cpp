// A shape's later calls take its resolved launch, and must behave as its first does.

#include <thread>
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

TEST_P(RepeatedCall, SeesEveryBitOfAnAddressThatAnExpressionReads) {
  const wt::Buffer<char> bytes(device(), 2048);
  const wt::Buffer<long> out(device(), 1);
  for (const char* text : {"aligned(p | q, 16)", "alignment(p | 64)", "min(alignment(p), 32)",
                           "alignment(p) > 8", "alignment(p) % 1000", "p % 12", "p % (W * 4)", "q != 0",
                           "not q", "3 if q else 4", "p == q", "(p >> 9) % 2", "(q or 1) % 32", "s.p % 8"}) {
    const wt::Expression expression(text);
    const wt::Kernel kernel(
        "struct S { const char* p; }; __global__ void k(const char* p, const char* q, S s, long* out) { *out "
        "= SEEN; }",
        {.defines = {{"W", 4}}, .grid = {1}, .specialize = {{"SEEN", "int(" + std::string(text) + ") % 3"}}});
    for (const int offset : {0, 512, 16, 8, 1, 0, 12, 1024, 48, 32}) {
      const char* p = bytes.data() + offset;
      for (const char* q : {static_cast<const char*>(bytes.data()), static_cast<const char*>(nullptr), p}) {
        const struct {
          const char* p;
        } s{p + 4};
        const auto number = [](const char* address) { return reinterpret_cast<std::intptr_t>(address); };
        kernel(stream(), p, q, s, out);
        EXPECT_EQ(
            out.to_host()[0],
            expression.evaluate({{"p", number(p)}, {"q", number(q)}, {"s.p", number(s.p)}, {"W", 4}}) % 3)
            << text << " at " << offset;
      }
    }
  }
}

TEST_P(RepeatedCall, FollowsHintsFieldsAndItsOwnGrid) {
  const wt::Kernel kernel(
      "struct S { int n, value; }; __global__ void k(S s, int* out) { *out = gridDim.x * 100 + s.value; }",
      {.grid = {"s.n + extra"}});
  const wt::Buffer<int> out(device(), 1);
  struct S {
    int n, value;
  };
  for (const auto& [n, extra, value] : {std::array{1, 1, 5}, {1, 1, 6}, {2, 1, 6}, {2, 3, 6}, {1, 1, 7}}) {
    kernel(stream(), S{n, value}, out, wt::Hint{"extra", extra});
    EXPECT_EQ(out.to_host()[0], ((n + extra) * 100) + value);
  }
  for (const int blocks : {0, 3, 4, 0, 3}) {
    kernel(stream(), wt::Grid{1}, S{1, 0}, out, wt::Hint{"extra", 0});
    kernel(stream(), wt::Grid{blocks}, S{1, 1}, out, wt::Hint{"extra", 0});
    EXPECT_EQ(out.to_host()[0], blocks == 0 ? 100 : (100 * blocks) + 1);
  }
}

TEST_P(RepeatedCall, OutlastsMoreShapesThanAreKeptEvenFromInsideAGridCallback) {
  const wt::Kernel kernel("__global__ void k(int* out, int n) { *out = n; }", {.grid = {"1 + n // 2 ** 30"}});
  const wt::Buffer<int> inner(device(), 1), outer(device(), 1);
  const auto many = [&] {
    for (int n = 0; n < 12'000; ++n) kernel(stream(), inner, n);
    return wt::Grid{1};
  };
  const auto grid = [&](const wt::Config&) { return many(); };
  for (int turn = 0; turn < 2; ++turn) kernel(stream(), grid, outer, 7);
  std::thread([&] { kernel(stream(), inner, 11'998); }).join();
  EXPECT_EQ(std::pair(inner.to_host()[0], outer.to_host()[0]), std::pair(11'998, 7));
}

TEST_P(RepeatedCall, APlanKeepsItsConfigurationWhenTheWinnerChanges) {
  wt::Kernel kernel(
      support::fresh("__global__ void k(int* out) { *out = V; }"),
      {.space = wt::Space{}.tune("V", {1, 2}), .on_miss = wt::OnMiss::nearest, .grid = {1}, .check = false});
  const wt::Buffer<int> out(device(), 1);
  const wt::Plan plan = kernel.prepare(stream(), out);
  for (int turn = 0; turn < 3; ++turn) kernel(stream(), out);
  EXPECT_EQ(kernel.misses().calls, 3);

  const int winner = kernel.tune(stream(), out).config["V"].as<int>();
  kernel(stream(), out);
  EXPECT_EQ(out.to_host()[0], winner);
  EXPECT_EQ(kernel.misses().calls, 3);
  for (int turn = 0; turn < 2; ++turn) {
    const wt::Buffer<int> other(device(), 1);
    plan(stream(), other);
    EXPECT_EQ(other.to_host()[0], 1);
  }
  EXPECT_ERROR(ArgumentError, plan(stream(), 1), "takes memory");
  EXPECT_ERROR(OptionError, wt::Plan()(stream(), out), "prepare");
}

ON_EACH_DEVICE(RepeatedCall);

using GpuReadyMade = support::GpuTest;

TEST_F(GpuReadyMade, RefusesABlockThatItsCodeDoesNotAllow) {
  for (const auto& [directive, problem] :
       {std::pair{".reqntid 32, 2", "requires a block of 32 x 2 x 1"}, {".maxntid 64", "limit of 64"}}) {
    const std::string ptx =
        std::string(".version 8.0\n.target sm_75\n.address_size 64\n.visible .entry k() ") + directive +
        " { ret; }";
    EXPECT_ERROR(LaunchError, wt::Kernel(ptx)(stream(), wt::Grid{1}), problem);
    wt::Kernel(ptx, {.block = {32, 2}})(stream(), wt::Grid{1});
    stream().synchronize();
  }
}

TEST(ReadyMade, TellsItsLimitsOnBlocks) {
  const wt::Binary built = wt::compile("__global__ void __launch_bounds__(96) k() {}");
  for (const std::string& image : {built.ptx, built.image}) EXPECT_EQ(wt::compile(image).max_threads, 96);
  EXPECT_THAT(
      wt::compile(".version 8.0\n.target sm_75\n.visible .entry k() .reqntid 32, 2 { ret; }").required_block,
      ElementsAre(32, 2, 1));
}

}  // namespace
