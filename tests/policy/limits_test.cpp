// What the library takes of its host.

#include "system/limits.hpp"

#include <future>

#include "support/fixtures.hpp"
#include "system/idle_pool.hpp"

namespace {

using HostLimits = support::Test;

TEST_F(HostLimits, AreTheLeastOfAGroupAndItsParents) {
  write("cpu.max", "max 100000\n");
  write("pods/cpu.max", "250000 100000\n");
  write("pods/memory.max", "max\n");
  write("pods/one/cpu.max", "800000 100000\n");
  write("pods/one/memory.max", "1073741824\n");
  const wt::GroupLimits limits = wt::read_group_limits("0::/pods/one\n", folder());
  EXPECT_EQ(std::pair(limits.cores, limits.memory_bytes), std::pair(2.5, 1073741824.0));
  EXPECT_EQ(wt::read_group_limits("0::/\n", folder()).cores, INFINITY);
}

TEST_F(HostLimits, AreFoundUnderTheFirstCgroupsAlsoWhereAContainerSeesOnlyItsOwn) {
  write("cpu,cpuacct/cpu.cfs_quota_us", "150000\n");
  write("cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  write("memory/memory.limit_in_bytes", "536870912\n");
  const std::string membership = "5:memory:/docker/abc\n3:cpu,cpuacct:/docker/abc\n";
  const wt::GroupLimits limits = wt::read_group_limits(membership, folder());
  EXPECT_EQ(std::pair(limits.cores, limits.memory_bytes), std::pair(1.5, 536870912.0));
  write("cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
  EXPECT_EQ(wt::read_group_limits(membership, folder()).cores, INFINITY);
}

TEST_F(HostLimits, BoundTheCompilersButLeaveOne) {
  EXPECT_EQ(wt::compilers_that_fit(64, INFINITY), 64);
  EXPECT_EQ(wt::compilers_that_fit(64, 0x1p31), 4);
  EXPECT_EQ(wt::compilers_that_fit(64, -1), 1);
}

TEST(IdleHelpers, AreReusedAndThenEnded) {
  using Helper = std::promise<void>;
  static auto& patient = *new wt::IdlePool<int>(std::chrono::hours(1));
  patient.put(std::make_unique<int>(7));
  EXPECT_THAT(patient.take(), testing::Pointee(7));
  EXPECT_EQ(patient.take(), nullptr);

  static auto& hasty = *new wt::IdlePool<Helper>(std::chrono::milliseconds(1));
  for (int round = 0; round < 2; ++round) {
    auto helper = std::make_unique<Helper>();
    std::future<void> ended = helper->get_future();
    hasty.put(std::move(helper));
    EXPECT_THROW(ended.get(), std::future_error);
  }
}

}  // namespace
