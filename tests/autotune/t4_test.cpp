#include "support/fixtures.hpp"

namespace {

using testing::ElementsAre;
using testing::Pair;

std::string result(int width, const std::string& fields) {
  return R"({"configuration": {"width": )" + std::to_string(width) + R"(, "kind": "a"}, )" + fields + "}";
}

std::string timed(int width, const std::string& value, const std::string& unit = "") {
  return result(
      width, R"("invalidity": "correct", "correctness": 1, "measurements": [{"name": "energy", "value": 9},)"
             R"({"name": "time", "value": )" +
                 value + R"(, "unit": ")" + unit + "\"}]");
}

class T4 : public support::Test {
 protected:
  wt::RecordedSpace load(const std::string& results, const std::string& unit = "miliseconds") const {
    return wt::RecordedSpace::load(
        write("t4.json", R"({"metadata": {"timeunit": ")" + unit + R"("}, "results": [)" + results + "]}"));
  }
  double time_us(const std::string& results, const std::string& unit) const {
    return load(results, unit).times_us.begin()->second.value_or(0);
  }
};

TEST_F(T4, GivesAxesTimesAndFailures) {
  const wt::RecordedSpace space =
      load(timed(64, "2") + "," + timed(16, "0.5") + "," + timed(16, "7") + "," + timed(128, "\"Failed\"") +
           "," + result(32, R"("invalidity": "compile", "times": {"compilation": 3})") + "," +
           result(8, R"("invalidity": "constraints")") + "," + result(256, R"("correctness": 0)"));
  ASSERT_EQ(space.dimensions.size(), 2);
  EXPECT_EQ(space.dimensions[0].name, "width");
  EXPECT_THAT(space.dimensions[0].values, ElementsAre(16, 32, 64, 128, 256));
  EXPECT_THAT(space.times_us, ElementsAre(Pair(wt::Point{0, 0}, 500), Pair(wt::Point{1, 0}, std::nullopt),
                                          Pair(wt::Point{2, 0}, 2000), Pair(wt::Point{3, 0}, std::nullopt),
                                          Pair(wt::Point{4, 0}, std::nullopt)));
  EXPECT_EQ(wt::simulate(space, {.seeds = 1}).optimum_time_us, 500);
}

TEST_F(T4, TheMeasurementsUnitOverridesTheFiles) {
  EXPECT_EQ(time_us(timed(1, "2"), ""), 2000);
  EXPECT_EQ(time_us(timed(1, "2"), "Seconds"), 2e6);
  EXPECT_EQ(time_us(timed(1, "2", "us"), "seconds"), 2);
  EXPECT_EQ(time_us(timed(1, "[1000, 3000]"), "nanoseconds"), 2);
  EXPECT_EQ(time_us(result(1, R"("times": {"runtimes": [1, 2]})"), "microseconds"), 1.5);
  EXPECT_ERROR(FileError, load(timed(1, "2", "cycles")), "t4.json", "'cycles'");
}

TEST_F(T4, RefusesWhatItCannotRead) {
  EXPECT_ERROR(FileError, load(""), "no configuration with a time");
  EXPECT_ERROR(FileError, load("1"), "\"configuration\"");
  EXPECT_ERROR(FileError, load(timed(1, "-2")), "results[0]", "positive");
  EXPECT_ERROR(FileError, load(result(1, R"("invalidity": "correct")")), "no measurement named 'time'");
  EXPECT_ERROR(FileError, load(timed(1, "2") + R"(, {"configuration": {"width": 2}})"), "results[1]",
               "'kind'");
  EXPECT_ERROR(FileError, load(std::string(100'000, '[')), "more than 128 levels");
}

}  // namespace
