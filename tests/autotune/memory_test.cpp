// What tuning copies, and what it keeps.

#include <sstream>

#include "support/fixtures.hpp"

namespace {

constexpr const char* copy = "__global__ void copy(const int* x, int* y) { *y = *x; }";

class Memory : public support::DeviceTest {
 protected:
  static wt::Options options() {
    return {.space = wt::Space{}.tune("A", {1, 2}), .key = {"turn"}, .grid = {1}};
  }
  static wt::Hint turn(int number) { return {.name = "turn", .value = number}; }
};

TEST_P(Memory, OnlyWritableMemoryNeedsRoomForACopy) {
  const wt::Kernel kernel(support::fresh(copy), options());
  const wt::Buffer both(device(), std::vector{5, 7});
  // The second element is said to go on for a petabyte, of which the kernel touches nothing.
  const wt::Span<int> small(both.data(), 1);
  const wt::Span<int> huge(both.data() + 1, std::size_t{1} << 48);
  EXPECT_EQ(kernel.tune(stream(), huge, small, turn(0)).measured, 2);
  EXPECT_ERROR(TuningError, kernel.tune(stream(), small, huge, turn(1)), "no room to copy y", "wt::InPlace");
  EXPECT_THAT(both.to_host(), testing::ElementsAre(5, 7));
  for (int call = 0; call < 2; ++call) kernel(stream(), small, huge, turn(1));
  EXPECT_THAT(both.to_host(), testing::ElementsAre(5, 5));
  EXPECT_THAT(warnings(), testing::HasSubstr("no room to copy y"));
  EXPECT_EQ(warnings().find("no room"), warnings().rfind("no room"));
  EXPECT_EQ(kernel.tune(stream(), small, wt::InPlace{huge, [](wt::Stream) {}}, turn(1)).measured, 2);
}

TEST_P(Memory, KeysPastTheLimitLeaveMemoryAndAreStillKnown) {
  wt::Options few = options();
  few.keys_kept = 2;
  const wt::Kernel kernel(support::fresh(copy), few);
  const wt::Buffer<int> x(device(), 1);
  for (int number = 0; number < 7; ++number) EXPECT_EQ(kernel.tune(stream(), x, x, turn(number)).measured, 2);
  EXPECT_EQ(kernel.table().entries().size(), 7);
  for (int number = 0; number < 7; ++number) EXPECT_EQ(kernel.tune(stream(), x, x, turn(number)).measured, 0);

  // With the cache gone, what is left is what memory holds: the first two keys and the last two.
  std::filesystem::remove_all(support::cache_folder() / "winners");
  std::vector<int> left;
  const wt::Table table = kernel.table();
  for (const wt::TableEntry& entry : table.entries()) left.push_back(entry.key["turn"]);
  EXPECT_THAT(left, testing::ElementsAre(0, 1, 5, 6));
}

ON_EACH_DEVICE(Memory);

using Losers = support::Test;

TEST_F(Losers, AreUnloadedPastABound) {
  const auto loaded = [] {
    std::istringstream maps(support::read_text("/proc/self/maps"));
    int count = 0;
    for (std::string line; std::getline(maps, line);)
      count += line.find("r-xp") != std::string::npos && line.find("memfd:") != std::string::npos ? 1 : 0;
    return count;
  };
  const wt::Kernel kernel("__global__ void k(int* x) { *x = A; }",
                          {.num_warps = 1,
                           .space = wt::Space{}.tune("A", std::views::iota(0, 280)),
                           .grid = {1},
                           .check = false,
                           .search = {.strategy = "exhaustive"}});
  const wt::Buffer<int> x(wt::Device::cpu(), 1);
  const int before = loaded();
  EXPECT_EQ(kernel.tune(wt::Device::cpu().stream(), x).measured, 280);
  EXPECT_THAT(loaded() - before, testing::AllOf(testing::Gt(0), testing::Lt(265)));
}

}  // namespace
