#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "support/fixtures.hpp"

namespace {

using Points = std::vector<wt::Point>;
using Cost = std::function<std::optional<double>(const wt::Point&)>;
using Rule = std::function<bool(const wt::Point&)>;

bool anything(const wt::Point& /*point*/) { return true; }

/// A cube of points, each axis with the values 1 to `side`.
wt::SearchProblem cube(std::size_t dimensions, std::uint32_t side, const Rule& is_valid = anything) {
  wt::SearchProblem problem{.is_valid = is_valid};
  for (std::size_t index = 0; index < dimensions; ++index) {
    problem.dimensions.push_back({"P" + std::to_string(index), {}});
    for (std::uint32_t value = 1; value <= side; ++value)
      problem.dimensions.back().values.emplace_back(value);
  }
  problem.list = [=](std::size_t limit) {
    Points points;
    wt::Point point(dimensions);
    while (points.size() < limit) {
      if (is_valid(point)) points.push_back(point);
      std::size_t digit = dimensions;
      for (; digit > 0 && ++point[digit - 1] == side; --digit) point[digit - 1] = 0;
      if (digit == 0) break;
    }
    return points;
  };
  return problem;
}

/// 10 at its lowest, where the indices are 2, 3, 4, 2, 3, 4 and so on.
std::optional<double> bowl(const wt::Point& point) {
  double time = 10;
  for (std::size_t index = 0; index < point.size(); ++index) {
    time += std::pow(point[index] - static_cast<double>(2 + index % 3), 2);
  }
  return time;
}

/// The points that a strategy asks for, each checked to be valid and new.
Points visit(const std::string& name, const wt::SearchProblem& problem, const Cost& cost = bowl,
             const Points& known = {}) {
  const auto strategy = wt::strategy(name)(problem);
  for (const wt::Point& point : known) strategy->report(point, cost(point));
  std::set<wt::Point> seen(known.begin(), known.end());
  Points visited;
  while (visited.size() < problem.budget) {
    const Points batch = strategy->propose(std::min<std::size_t>(problem.budget - visited.size(), 100));
    if (batch.empty()) break;
    for (const wt::Point& point : batch) {
      EXPECT_TRUE(problem.is_valid(point));
      EXPECT_TRUE(seen.insert(point).second);
      strategy->report(point, cost(point));
      visited.push_back(point);
    }
  }
  return visited;
}

double best_of(const Points& points) {
  double best = INFINITY;
  for (const wt::Point& point : points) best = std::min(best, bowl(point).value_or(INFINITY));
  return best;
}

wt::RecordedSpace record(const wt::SearchProblem& problem, const Cost& cost = bowl) {
  wt::RecordedSpace space{.dimensions = problem.dimensions};
  for (const wt::Point& point : problem.list(SIZE_MAX)) space.times_us[point] = cost(point);
  return space;
}

class EachStrategy : public testing::TestWithParam<std::string> {};
INSTANTIATE_TEST_SUITE_P(, EachStrategy, testing::Values("auto", "exhaustive", "model", "random"),
                         [](const testing::TestParamInfo<std::string>& each) { return each.param; });

TEST_P(EachStrategy, VisitsEveryValidPointOnceWithoutABudget) {
  const wt::SearchProblem problem = cube(3, 11, [](const wt::Point& point) { return point[0] != point[1]; });
  EXPECT_EQ(visit(GetParam(), problem).size(), 11 * 10 * 11);
}

TEST_P(EachStrategy, LeavesOutWhatWasReportedBefore) {
  const wt::SearchProblem problem = cube(2, 6);
  EXPECT_EQ(visit(GetParam(), problem, bowl, problem.list(20)).size(), 16);
}

TEST_P(EachStrategy, CopesWithOnePointAndWithNothingButFailures) {
  EXPECT_EQ(visit(GetParam(), cube(0, 1)), Points{{}});
  EXPECT_EQ(visit(GetParam(), cube(2, 1)), (Points{{0, 0}}));
  EXPECT_EQ(visit(GetParam(), cube(2, 6), [](const wt::Point&) { return std::nullopt; }).size(), 36);
}

TEST_P(EachStrategy, NeverListsAHugeSpace) {
  wt::SearchProblem problem = cube(9, 10, [](const wt::Point& point) { return point[7] <= point[8]; });
  problem.budget = 24;
  problem.list = [list = problem.list](std::size_t limit) {
    EXPECT_LE(limit, 100'000);
    return list(std::min<std::size_t>(limit, 100'000));
  };
  EXPECT_EQ(visit(GetParam(), problem).size(), 24);
}

TEST(Strategy, AnUnknownNameGetsASuggestion) {
  EXPECT_ERROR(OptionError, wt::strategy("modle"), "modle", "model");
}

TEST(Strategy, AutoIsExhaustiveIfTheBudgetCoversTheValidPoints) {
  wt::SearchProblem problem = cube(2, 6, [](const wt::Point& point) { return point[0] != point[1]; });
  problem.budget = 30;
  EXPECT_EQ(visit("auto", problem), problem.list(30));
  problem.budget = 29;
  EXPECT_EQ(visit("auto", problem), visit("model", problem));
}

TEST(Strategy, TheSeedDecidesTheSearch) {
  for (const char* name : {"random", "model"}) {
    wt::SearchProblem problem = cube(4, 6);
    problem.budget = 40;
    const Points first = visit(name, problem);
    EXPECT_EQ(visit(name, problem), first);
    problem.seed = 1;
    EXPECT_NE(visit(name, problem), first);
  }
}

TEST(Model, OpensWithTheStartsInABatchOfEight) {
  wt::SearchProblem problem = cube(3, 8);
  problem.starts = {{7, 1, 2}, {7, 1, 2}, {0, 5, 5}};
  const Points batch = wt::strategy("model")(problem)->propose(100);
  ASSERT_EQ(batch.size(), 8);
  EXPECT_EQ(batch[0], problem.starts[0]);
  EXPECT_EQ(batch[1], problem.starts[2]);
}

TEST(Model, ProposesNewPointsWhileResultsAreOutstanding) {
  const wt::SearchProblem problem = cube(3, 8);
  const auto model = wt::strategy("model")(problem);
  for (const wt::Point& point : model->propose(8)) model->report(point, bowl(point));
  std::set<wt::Point> proposed;
  for (int batch = 0; batch < 3; ++batch) {
    for (const wt::Point& point : model->propose(8)) proposed.insert(point);
  }
  EXPECT_EQ(proposed.size(), 24);
}

TEST(Model, BeatsRandomSearchAndAvoidsFailures) {
  const wt::RecordedSpace space =
      record(cube(4, 8), [](const wt::Point& point) { return point[0] >= 4 ? std::nullopt : bowl(point); });
  const wt::Simulation model =
      wt::simulate(space, {.budget = 64, .seeds = 5, .strategy = wt::strategy("model")});
  const wt::Simulation random =
      wt::simulate(space, {.budget = 64, .seeds = 5, .strategy = wt::strategy("random")});
  EXPECT_GT(model.fraction_of_optimum, 0.95);
  EXPECT_LT(random.fraction_of_optimum, model.fraction_of_optimum);
  const auto failures = [](const wt::Simulation& simulation) {
    std::size_t count = 0;
    for (const wt::SimulatedSearch& search : simulation.searches) count += search.failed;
    return count;
  };
  EXPECT_LT(failures(model), failures(random));
}

TEST(Model, ClosesInOnTheOptimumOfABillionCombinations) {
  wt::SearchProblem problem = cube(9, 10, [](const wt::Point& point) { return point[0] <= point[1]; });
  problem.budget = 200;
  const double best = best_of(visit("model", problem));
  EXPECT_LE(best, 16);
  EXPECT_LT(best, best_of(visit("random", problem)));
}

TEST(Model, RoamsASpaceThatRandomPointsMiss) {
  // 92,378 of the 10^10 combinations are valid, and the head of their list has a first index of 0.
  wt::SearchProblem problem =
      cube(10, 10, [](const wt::Point& point) { return std::ranges::is_sorted(point); });
  problem.list = [](std::size_t limit) {
    Points points{wt::Point(10)};
    while (points.size() < limit && points.back()[0] < 9) {
      wt::Point point = points.back();
      const auto raised = std::ranges::find(point, 9U) - 1;
      std::fill(raised, point.end(), *raised + 1);
      points.push_back(point);
    }
    return points;
  };
  problem.budget = 64;
  const Points visited = visit("model", problem);
  EXPECT_EQ(visited.size(), 64);
  EXPECT_TRUE(std::ranges::any_of(visited, [](const wt::Point& point) { return point[0] > 0; }));
}

/// Proposes the same batch every time.
wt::StrategyFactory repeating(const Points& batch) {
  struct Repeating : wt::Strategy {
    explicit Repeating(Points given) : points(std::move(given)) {}
    Points propose(std::size_t /*count*/) override { return points; }
    void report(const wt::Point& /*point*/, std::optional<double> /*time_us*/) override {}
    Points points;
  };
  return [=](const wt::SearchProblem&) { return std::make_unique<Repeating>(batch); };
}

TEST(SearchLoop, RefusesBadProposals) {
  const wt::RecordedSpace space =
      record(cube(2, 3, [](const wt::Point& point) { return point[0] != point[1]; }));
  const auto run = [&](const wt::StrategyFactory& strategy) {
    return wt::simulate(space, {.budget = 2, .seeds = 1, .strategy = strategy});
  };
  EXPECT_ERROR(OptionError, run(repeating({{0, 3}})), "index 3", "'P1'", "3 values");
  EXPECT_ERROR(OptionError, run(repeating({{0, 1, 2}})), "3 indices", "2 dimensions");
  EXPECT_ERROR(OptionError, run(repeating({{1, 1}})), "P0=2, P1=2", "constraint");
  EXPECT_ERROR(OptionError, run(repeating({{0, 1}})), "P0=1, P1=2", "before");
  EXPECT_ERROR(OptionError, run(repeating({{0, 1}, {0, 2}, {1, 0}})), "3 points", "at most 2");
  EXPECT_ERROR(OptionError, run({}), "factory");
  EXPECT_EQ(run(repeating({})).searches[0].measured, 0);
}

TEST(Simulate, RefusesWhatCannotBeScored) {
  wt::RecordedSpace space = record(cube(2, 3));
  EXPECT_ERROR(OptionError, wt::simulate(space, {.budget = 0}), "budget");
  EXPECT_ERROR(OptionError, wt::simulate(space, {.seeds = 0}), "seed");
  space.times_us[{0, 9}] = 1;
  EXPECT_ERROR(OptionError, wt::simulate(space), "index");
  EXPECT_ERROR(OptionError, wt::simulate({}), "no configuration");
}

}  // namespace
