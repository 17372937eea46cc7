// Tuning minimises the objective, and a stored result holds only for the one that chose it.

#include "policy/script.hpp"

namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// | V             | 0      | 1      | 2      | 3      |
/// | time          | 100    | 120    | 200    | 400    |
/// | power         | 600    | 300    | 150    | 100    |
/// | energy        | 60,000 | 36,000 | 30,000 | 40,000 |
/// | energy * time | 6e6    | 4.3e6  | 6e6    | 16e6   |
class Objectives : public support::Test {
 protected:
  Objectives() {
    script.time_us = [](const wt::Config& config) { return std::array{100, 120, 200, 400}.at(config["V"]); };
    script.watts = [](const wt::Config& config) { return std::array{600, 300, 150, 100}.at(config["V"]); };
  }

  /// A new Kernel, as in another process.
  wt::Kernel make(const wt::Expression& objective, wt::Options options = {}) {
    if (options.space.empty()) options.space.tune("V", {0, 1, 2, 3});
    options.grid = {1};
    options.objective = objective;
    script.runs.clear();
    return script.direct(
        wt::Kernel(support::fresh("__global__ void fill(float* y, int n) { *y = n; }"), options));
  }
  static wt::Result tune(const wt::Kernel& kernel) {
    return kernel.tune(wt::Device::cpu().stream(),
                       wt::Buffer<float>(wt::Device::cpu(), std::vector<float>(1)), 7);
  }
  int winner(const wt::Expression& objective) { return tune(make(objective)).config["V"].as<int>(); }

  support::Script script;
};

TEST_F(Objectives, EachHasItsOwnWinner) {
  EXPECT_EQ(winner({}), 0);
  EXPECT_EQ(winner("energy * time"), 1);
  EXPECT_EQ(winner("energy"), 2);
  EXPECT_EQ(winner("power"), 3);
  EXPECT_EQ(winner("time if power <= 300 else 1e9"), 1);
  EXPECT_EQ(winner("time"), 0);
}

TEST_F(Objectives, ResultsAndTablesHaveTheEnergies) {
  const wt::Kernel kernel = make("energy");
  const wt::Result result = tune(kernel);
  EXPECT_EQ(result.time_us, 200);
  EXPECT_EQ(result.energy_uj, 30'000);
  const wt::TableEntry entry = wt::Table::from_json(kernel.table().to_json()).entries().at(0);
  EXPECT_EQ(entry.energy_uj, 30'000);
  EXPECT_EQ(wt::Objective::of(entry).text(), "energy");
  std::vector<double> energies;
  std::ranges::transform(entry.candidates, std::back_inserter(energies), &wt::Measurement::energy_uj);
  EXPECT_THAT(energies, ElementsAre(30'000, 36'000, 40'000, 60'000));
}

TEST_F(Objectives, TimeMeasuresNoPower) {
  script.watts = [](const wt::Config&) -> double { throw std::logic_error("power was measured"); };
  const wt::Kernel kernel = make("time");
  EXPECT_EQ(tune(kernel).energy_uj, 0);
  EXPECT_THAT(kernel.table().to_json(), testing::Not(testing::ContainsRegex("energy|objective")));
  EXPECT_EQ(tune(make({})).origin, wt::Origin::stored);
}

TEST_F(Objectives, AStoredResultServesTheSameObjectiveAndIsResumed) {
  EXPECT_EQ(tune(make("energy", {.space = wt::Space{}.tune("V", {0, 1, 3})})).config["V"], 1);
  const wt::Result grown = tune(make("energy"));
  EXPECT_EQ(grown.config["V"], 2);
  EXPECT_EQ(script.runs.size(), 2);
  EXPECT_EQ(grown.candidates.back().energy_uj, 60'000);
  EXPECT_EQ(tune(make("energy")).energy_uj, 30'000);
  EXPECT_THAT(script.runs, ElementsAre());
}

TEST_F(Objectives, ATableOfAnotherObjectiveIsFollowedWithAWarning) {
  const wt::Kernel by_time = make({});
  tune(by_time);
  wt::Kernel by_energy = make("energy");
  by_energy.use(by_time.table());
  EXPECT_EQ(tune(by_energy).config["V"], 0);
  EXPECT_THAT(warnings(), HasSubstr(R"(chosen by "time", but the objective is "energy")"));
}

TEST_F(Objectives, FinalistsAreMeasuredAgain) {
  // The first reading of 1 is 20% too low.
  int readings = 0;
  script.watts = [&, usual = script.watts](const wt::Config& config) {
    return config["V"] == 1 && ++readings == 1 ? 240 : usual(config);
  };
  const wt::Result result = tune(make("energy"));
  EXPECT_EQ(result.config["V"], 2);
  EXPECT_EQ(result.candidates.at(1).energy_uj, 36'000);
}

TEST_F(Objectives, AFinalistThatIsLostIsRejected) {
  int readings = 0;
  script.watts = [&, usual = script.watts](const wt::Config& config) {
    if (config["V"] == 2 && ++readings == 2) throw wt::CandidateLost(wt::Reason::crash, "it faulted");
    return usual(config);
  };
  const wt::Result result = tune(make("energy"));
  EXPECT_EQ(result.config["V"], 1);
  EXPECT_EQ(result.rejected.at(0).config["V"], 2);
}

TEST_F(Objectives, AStrategyIsToldTheCosts) {
  struct Listener final : wt::Strategy {
    explicit Listener(std::vector<double>& list) : costs(&list) {}
    std::vector<wt::Point> propose(std::size_t /*count*/) override {
      return costs->empty() ? std::vector<wt::Point>{{0}, {3}} : std::vector<wt::Point>();
    }
    void report(const wt::Point& /*point*/, std::optional<double> cost) override {
      costs->push_back(cost.value_or(0));
    }
    std::vector<double>* costs;
  };
  std::vector<double> costs;
  tune(make("energy", {.search = {.custom = [&](const wt::SearchProblem&) {
                         return std::make_unique<Listener>(costs);
                       }}}));
  EXPECT_THAT(costs, ElementsAre(60'000, 40'000));
}

TEST_F(Objectives, MistakesAndWhatGoesByTimeAloneAreRefused) {
  EXPECT_ERROR(OptionError, make("enrgy"), "did you mean 'energy'");
  EXPECT_ERROR(OptionError, make(3), "must read time, energy or power");
  EXPECT_ERROR(OptionError, tune(make("-energy")), "must be a positive number", "time=100");
  const wt::Device cpu = wt::Device::cpu();
  EXPECT_ERROR(OptionError, make("energy").tune_range(cpu, {.ranges = {{"n", 1, 8}}}),
               "leave out the objective");
  EXPECT_ERROR(OptionError, make("energy").pretune(cpu, {}), "leave out the objective");
}

}  // namespace
