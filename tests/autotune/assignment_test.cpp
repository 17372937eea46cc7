#include <set>

#include "support/fixtures.hpp"

namespace {

class Assignments : public support::DeviceTest {
 protected:
  /// With one axis, it has two configurations, of which the default does not compile. Otherwise an axis has
  /// ten values.
  static wt::Kernel make(int axes) {
    wt::Space space;
    for (int axis = 0; axis < axes; ++axis)
      space.tune(std::string(1, static_cast<char>('A' + axis)), std::views::iota(0, axes == 1 ? 2 : 10));
    return wt::Kernel(
        support::fresh("__global__ void mark(int* x) { static_assert(A + FAILS != 1); *x = 1; }"),
        {.defines = {{"FAILS", axes == 1 ? 1 : 100}}, .space = space, .grid = {1}});
  }

  static wt::Findings carry_out(const wt::Kernel& kernel, const wt::Assignment& assignment) {
    const wt::Buffer<int> x(device(), 1);
    const wt::Argument argument(x);
    return kernel.carry_out(assignment, {.stream = stream(), .arguments = {&argument, 1}});
  }
};

TEST_P(Assignments, PartsOfAHugeSpaceShareItsBudgetAndNoCandidate) {
  const wt::Kernel kernel = make(6);
  wt::Assignment last{.budget = 7};
  std::set<std::string> tried;
  for (std::size_t part = 0; part < 3; ++part) {
    last.findings.push_back(carry_out(kernel, {.budget = 7, .part = part, .parts = 3}).entry);
    for (const wt::Measurement& each : last.findings.back().candidates)
      EXPECT_TRUE(tried.insert(each.config.to_string()).second);
  }
  EXPECT_EQ(tried.size(), 7);
  EXPECT_TRUE(kernel.table().entries().empty());
  const wt::Findings concluded = carry_out(kernel, last);
  EXPECT_EQ(concluded.entry.candidates.size(), 7);
  EXPECT_EQ(kernel.table().entries().at(0).config, concluded.entry.config);
  EXPECT_EQ(carry_out(kernel, {.budget = 5}).origin, wt::Origin::stored);
  EXPECT_ERROR(OptionError, carry_out(kernel, {.part = 3, .parts = 3}), "a part below");
}

TEST_P(Assignments, APartMayBeEmptyOrHaveNothingThatWorks) {
  const wt::Kernel kernel = make(1);
  wt::Assignment last;
  for (std::size_t part = 0; part < 3; ++part)
    last.findings.push_back(carry_out(kernel, {.part = part, .parts = 3}).entry);
  const wt::TableEntry entry = carry_out(kernel, last).entry;
  EXPECT_EQ(entry.config["A"], 1);
  EXPECT_EQ(entry.rejected.at(0).reason, wt::Reason::compile);
}

TEST_P(Assignments, ABudgetOfOneGoesOnPastADefaultThatFails) {
  EXPECT_EQ(carry_out(make(1), {.budget = 1}).entry.config["A"], 1);
}

TEST_P(Assignments, AnOutlineFindsAStoredResultWithNoData) {
  const wt::Spec spec{.source = support::fresh(support::bump),
                      .options = {.space = wt::Space{}.tune("V", {1, 2}), .key = {"fastest"}, .grid = {1}},
                      .arguments = {{"x", {.size = {"n"}}}}};
  const wt::Kernel kernel = spec.kernel();
  const wt::Signature signature = kernel.signature(device());
  const wt::Workload huge =
      wt::Workload::outline(spec, signature, device(), {{"n", INT32_MAX}, {"fastest", 1}});
  EXPECT_NE(kernel.carry_out({.only_stored = true}, huge.call()).origin, wt::Origin::stored);
  const wt::Result tuned =
      kernel.tune(wt::Workload(spec, signature, device(), {{"n", 8}, {"fastest", 1}}).call());
  const wt::Findings found = kernel.carry_out({.only_stored = true}, huge.call());
  EXPECT_EQ(std::tie(found.origin, found.entry.config), std::tuple(wt::Origin::stored, tuned.config));
}

ON_EACH_DEVICE(Assignments);

}  // namespace
