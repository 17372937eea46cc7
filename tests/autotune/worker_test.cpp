#include "support/fixtures.hpp"

namespace {

using testing::Each;
using testing::HasSubstr;

constexpr const char* rogues = R"(
  __global__ void k(const volatile int* in, int* out) {
    static_assert(V != 5, "does not compile");
    const int i = threadIdx.x;
    out[i] += V == 1 ? 0 : in[i];
    if (V == 2) out[128] = 1;
    if (V == 3) out[i - (1LL << 44)] = 1;
    if (V == 4) while (in[0] != 0) {}
    if (V == 6) assert(i != 9);
  })";

class Worker : public support::DeviceTest {
 protected:
  static wt::Kernel make(std::vector<wt::Value> variants, const wt::Reference& reference = {}) {
    return wt::Kernel(support::fresh(rogues), {.space = wt::Space{}.tune("V", std::move(variants)),
                                               .grid = {1},
                                               .reference = reference,
                                               .worker = true,
                                               .timeout = 0.5});
  }
  static wt::Buffer<int> threes() { return {device(), std::vector(128, 3)}; }
};

TEST_P(Worker, EachKindOfBadCandidateIsOneRejection) {
  const wt::Kernel kernel = make({1, 0, 2, 3, 4, 5, 6, 7});
  const wt::Buffer<int> out = threes();
  kernel(stream(), threes(), out);
  EXPECT_THAT(out.to_host(), Each(6));
  const wt::TableEntry entry = kernel.table().entries().at(0);
  std::map<int, wt::Reason> reasons;
  for (const wt::Rejection& each : entry.rejected) reasons[each.config["V"].as<int>()] = each.reason;
  using enum wt::Reason;
  EXPECT_EQ(reasons,
            (std::map<int, wt::Reason>{
                {1, wrong}, {2, out_of_bounds}, {3, crash}, {4, timeout}, {5, compile}, {6, crash}}));
  EXPECT_THAT(entry.config["V"].as<int>(), testing::AnyOf(0, 7));
  EXPECT_EQ(entry.checked, wt::Check::consensus);
}

TEST_P(Worker, TheReferenceOutlivesARestart) {
  const auto reference = [](const wt::ReferenceCall& call) {
    wt::Kernel("__global__ void k(int* out) { out[threadIdx.x] = 6; }")(call.stream, wt::Grid{1},
                                                                        call["out"]);
  };
  const wt::Result result = make({3, 1, 0}, reference).tune(stream(), threes(), threes());
  EXPECT_EQ(result.config["V"], 0);
  EXPECT_EQ(result.checked, wt::Check::reference);
  EXPECT_THAT(result.rejected.at(1).detail, HasSubstr("3 against 6"));
}

TEST_P(Worker, NeedsTheSizeOfEveryInput) {
  const wt::Buffer<int> x = threes();
  EXPECT_ERROR(ArgumentError, make({0, 7})(stream(), x.data(), threes()), "copy in", "in a worker",
               ".extents");
}

TEST_P(Worker, TunesOnACopyOfWhatIsInPlace) {
  const wt::Buffer<int> out = threes();
  const wt::Result result = make({0, 7}).tune(stream(), threes(), wt::InPlace{out});
  EXPECT_EQ(result.measured, 2);
  EXPECT_THAT(out.to_host(), testing::Each(3));
}

ON_EACH_DEVICE(Worker);

}  // namespace
