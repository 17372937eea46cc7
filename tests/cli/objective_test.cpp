// Tables that were tuned by energy are listed, compared and merged by it.

#include "cli/command_test.hpp"
#include "cli/tables.hpp"

namespace {

using testing::AllOf;
using testing::HasSubstr;

/// The winner is slower than the default, which takes 5 us and 3 mJ.
wt::TableEntry frugal_entry(double time_us = 10, double energy_uj = 2000) {
  wt::TableEntry entry = support::sample_entry(1, time_us);
  entry.method = {{"check", true}, {"objective", "energy"}};
  entry.energy_uj = entry.candidates[0].energy_uj = energy_uj;
  entry.candidates[1].time_us = 5;
  entry.candidates[1].energy_uj = 3000;
  return entry;
}

using EnergyTables = support::TablesTest;

TEST_F(EnergyTables, AreListedWithEnergyAndItsGain) {
  save("t.json", {frugal_entry()});
  EXPECT_THAT(run({"table", "show", "t.json"}).out,
              AllOf(HasSubstr("2 mJ"), HasSubstr("200 W"), HasSubstr("1.50x")));
  EXPECT_THAT(
      run({"table", "show", "t.json", "--candidates"}).out,
      AllOf(HasSubstr("objective: energy"), HasSubstr("3 mJ"), HasSubstr("600 W"), HasSubstr("1.50x")));
  EXPECT_THAT(run({"table", "show", "t.json", "--csv", "--candidates"}).out,
              AllOf(HasSubstr(",objective,energy_uj,power_w\r\n"), HasSubstr(",energy,3000,600\r\n"),
                    HasSubstr(",energy,,\r\n")));
  const auto listed = nlohmann::json::parse(run({"table", "show", "t.json", "--json"}).out)["entries"][0];
  EXPECT_EQ(listed["energy_uj"], 2000);
  EXPECT_EQ(listed["gain"], 1.5);
  const auto t4 = nlohmann::json::parse(run({"table", "show", "t.json", "--format", "t4"}).out)["results"][0];
  EXPECT_EQ(t4["objectives"][0], "energy");
  EXPECT_EQ(t4["measurements"][1], nlohmann::json({{"name", "energy"}, {"value", 0.002}, {"unit", "J"}}));
  EXPECT_EQ(run({"report", "t.json", "-o", "r.html"}).status, 0);
  EXPECT_THAT(read("r.html"),
              AllOf(HasSubstr("least <code>energy</code>"), HasSubstr("3 mJ"), HasSubstr("1.50×")));

  save("plain.json", {support::sample_entry(1)});
  for (const char* format : {"text", "csv", "t4"})
    EXPECT_THAT(run({"table", "show", "plain.json", "--format", format}).out,
                testing::Not(HasSubstr("energy")));
}

TEST_F(EnergyTables, AreComparedAndMergedByEnergy) {
  save("a.json", {frugal_entry()});
  save("faster.json", {frugal_entry(8, 2400)});
  save("by_time.json", {support::sample_entry(1, 5)});
  const support::Finished worse = run({"table", "diff", "a.json", "faster.json", "--fail-on-slowdown"});
  EXPECT_EQ(worse.status, 1);
  EXPECT_THAT(worse.out, AllOf(HasSubstr("2.4 mJ"), HasSubstr("+20.0%"), HasSubstr("by energy")));
  EXPECT_THAT(run({"table", "diff", "by_time.json", "a.json"}).out,
              AllOf(HasSubstr("+100.0%"), HasSubstr("objective: time -> energy")));

  const auto merged_energy = [&] { return wt::Table::load(folder() / "m.json").entries().at(0).energy_uj; };
  EXPECT_EQ(run({"table", "merge", "a.json", "faster.json", "-o", "m.json"}).err, "");
  EXPECT_EQ(merged_energy(), 2000);
  EXPECT_THAT(run({"table", "merge", "by_time.json", "faster.json", "-o", "m.json"}).err,
              HasSubstr("the later input wins"));
  EXPECT_EQ(merged_energy(), 2400);
}

using ObjectiveFlag = support::CommandTest;

TEST_P(ObjectiveFlag, ReachesTheTable) {
  run_json({"tune", "axpy.toml", "--objective", "time ** 2", "-o", "t.json"});
  EXPECT_EQ(wt::Objective::of(wt::Table::load(folder() / "t.json").entries().at(0)).text(), "time ** 2");
  EXPECT_EQ(run_json({"tune", "axpy.toml", "-o", "t.json"})["results"][0]["origin"], "tuned");
  EXPECT_TRUE(wt::Objective::of(wt::Table::load(folder() / "t.json").entries().at(0)).is_time());
  EXPECT_THAT(run({"tune", "axpy.toml", "--objective", "joules"}).err,
              HasSubstr("known: time, energy, power"));
}

ON_EACH_DEVICE(ObjectiveFlag);

}  // namespace
