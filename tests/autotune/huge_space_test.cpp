// A space of any size is searched, sampled or refused in bounded time.

#include "support/fixtures.hpp"

namespace {

using testing::HasSubstr;

class HugeSpace : public support::Test {
 protected:
  /// Ten values for each of D0, D1 and so on.
  static wt::Space digits(int count) {
    wt::Space space;
    for (int digit = 0; digit < count; ++digit)
      space.tune("D" + std::to_string(digit), std::views::iota(0, 10));
    return space;
  }
  static std::string sum_of(int count) {
    std::string sum = "D0";
    for (int digit = 1; digit < count; ++digit) sum += " + D" + std::to_string(digit);
    return sum;
  }
  static wt::Result tune(const wt::Space& space, const wt::Search& search = {.budget = 3}) {
    const wt::Device cpu = wt::Device::cpu();
    return wt::Kernel(support::fresh("__global__ void k(int* x) { *x = 1; }"),
                      {.space = space, .grid = {1}, .search = search})
        .tune(cpu.stream(), wt::Buffer<int>(cpu, 1));
  }
};

TEST_F(HugeSpace, ConstraintsOnFewNamesAreSolvedWhereverTheyStand) {
  const wt::Result result = tune(digits(30).where("D0 == 9 and D29 == 9").where("D1 + D28 == 17"));
  EXPECT_EQ(result.measured, 3);
  EXPECT_EQ(wt::Expression("D0 + D1 + D28 + D29").evaluate(result.config), 35);
  EXPECT_ERROR(OptionError, tune(digits(30).where("D0 + D29 > 18")), "no configuration meets",
               "D0 + D29 > 18");
}

TEST_F(HugeSpace, WhoseFirstPartIsInvalidIsSampled) {
  const wt::Result result = tune(digits(30).where(sum_of(30) + " > 150"));
  EXPECT_EQ(result.measured, 3);
  EXPECT_GT(wt::Expression(sum_of(30)).evaluate(result.config).as<int>(), 150);
  EXPECT_THAT(warnings(), HasSubstr("sampled"));
}

TEST_F(HugeSpace, WithNoValidPointInReachIsRefused) {
  EXPECT_ERROR(OptionError, tune(digits(9).where([](const wt::Config&) { return false; })),
               "too large to search whole");
}

TEST_F(HugeSpace, IsNeverListedWhole) {
  EXPECT_ERROR(OptionError, wt::Space{}.tune("A", std::views::iota(0LL, 1'000'000'000'000)), "A", "1048576");
  EXPECT_ERROR(OptionError, tune(digits(30), {.strategy = "exhaustive"}), "too many to list");
}

TEST_F(HugeSpace, CanBeInterruptedWhileItIsWalked) {
  struct Stop {};
  wt::set_interrupt_check([] { throw Stop(); });
  EXPECT_THROW(tune(digits(30).where(sum_of(30) + " < 0")), Stop);
  wt::set_interrupt_check(nullptr);
}

}  // namespace
