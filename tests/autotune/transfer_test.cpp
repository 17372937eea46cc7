#include <algorithm>
#include <cmath>
#include <random>
#include <set>

#include "support/fixtures.hpp"

namespace {

using SourceResults = std::map<wt::Point, std::optional<double>>;

/// 10 at `lowest`, and rising with the square of the distance from it.
double valley_time(const wt::Point& point, const wt::Point& lowest) {
  double time = 10;
  for (std::size_t index = 0; index < point.size(); ++index)
    time += std::pow(static_cast<double>(point[index]) - lowest[index], 2);
  return time;
}

std::vector<wt::Space::Axis> numbered_axes(std::size_t count, int side) {
  std::vector<wt::Space::Axis> axes;
  for (std::size_t index = 0; index < count; ++index) {
    axes.push_back({"P" + std::to_string(index), {}});
    for (int value = 1; value <= side; ++value) axes.back().values.emplace_back(value);
  }
  return axes;
}

/// Four parameters of six values each.
wt::RecordedSpace valley(const wt::Point& lowest) {
  wt::RecordedSpace space{.dimensions = numbered_axes(4, 6)};
  for (std::uint32_t index = 0; index < 6 * 6 * 6 * 6; ++index) {
    const wt::Point point{index / 216, index / 36 % 6, index / 6 % 6, index % 6};
    space.times_us[point] = valley_time(point, lowest);
  }
  return space;
}

wt::RecordedSpace with_times_inverted(wt::RecordedSpace space) {
  for (auto& [point, time_us] : space.times_us) time_us = 1 / time_us.value_or(1);
  return space;
}

wt::RecordedSpace with_random_times(wt::RecordedSpace space) {
  std::seed_seq seed{1};
  std::mt19937 random(seed);
  for (auto& [point, time_us] : space.times_us) time_us = 1 + static_cast<double>(random());
  return space;
}

wt::SearchProblem problem_over(const wt::RecordedSpace& space, std::vector<SourceResults> sources) {
  const auto list = [&space](std::size_t limit) {
    std::vector<wt::Point> points;
    for (const auto& [point, time_us] : space.times_us) {
      if (points.size() < limit) points.push_back(point);
    }
    return points;
  };
  return {.dimensions = space.dimensions,
          .is_valid = [&space](const wt::Point& point) { return space.times_us.contains(point); },
          .list = list,
          .budget = 20,
          .sources = std::move(sources)};
}

/// The points that the model asks for in a valley, each checked to be valid and new.
std::vector<wt::Point> search_valley(const wt::SearchProblem& problem, const wt::Point& lowest) {
  const auto model = wt::strategy("model")(problem);
  std::vector<wt::Point> visited;
  while (visited.size() < problem.budget) {
    const std::vector<wt::Point> batch = model->propose(problem.budget - visited.size());
    if (batch.empty()) break;
    for (const wt::Point& point : batch) {
      EXPECT_TRUE(problem.is_valid(point));
      EXPECT_EQ(std::ranges::count(visited, point), 0);
      model->report(point, valley_time(point, lowest));
      visited.push_back(point);
    }
  }
  return visited;
}

/// What a strategy is told of `source` when `space` is simulated.
SourceResults as_given_to_strategy(const wt::RecordedSpace& space, const wt::RecordedSpace& source) {
  SourceResults given;
  const auto listening = [&](const wt::SearchProblem& problem) {
    given = problem.sources.at(0);
    return wt::strategy("exhaustive")(problem);
  };
  wt::simulate(space, {.budget = 1, .seeds = 1, .strategy = listening, .from = {source}});
  return given;
}

class Sources : public testing::Test {
 protected:
  [[nodiscard]] double score(std::size_t budget, std::vector<wt::RecordedSpace> from) const {
    return wt::simulate(target_, {.budget = budget, .seeds = 8, .from = std::move(from)}).fraction_of_optimum;
  }

  const wt::Point lowest_{2, 4, 2, 4};
  const wt::RecordedSpace target_ = valley(lowest_);
  /// Its winner reaches 10/13 of the target's optimum.
  const wt::RecordedSpace similar_ = valley({1, 4, 3, 5});
};

TEST_F(Sources, ASimilarOneLeadsBeyondItsOwnWinner) {
  const double informed = score(12, {similar_});
  EXPECT_GT(informed, 0.9);
  EXPECT_GT(informed, score(12, {}) + 0.1);
}

TEST_F(Sources, InformThePicksAfterTheFirstBatch) {
  // The starts fill the first batch, and the source lacks the optimum, so only its model can lead there.
  SourceResults source = target_.times_us;
  std::erase_if(source, [&](const auto& each) { return valley_time(each.first, lowest_) < 12; });
  wt::SearchProblem problem = problem_over(target_, {source});
  problem.starts = {{0, 0, 0, 0}, {5, 0, 5, 0}, {0, 5, 5, 1}, {5, 2, 0, 3}};
  problem.budget = 12;
  EXPECT_THAT(search_valley(problem, lowest_), testing::Contains(lowest_));
}

TEST_F(Sources, ASparseOneHelps) {
  wt::RecordedSpace sparse = similar_;
  std::erase_if(sparse.times_us, [count = 0](const auto&) mutable { return ++count % 23 != 0; });
  EXPECT_GT(score(12, {sparse}), score(12, {}) + 0.1);
}

TEST_F(Sources, AMisleadingOneCostsLittle) {
  const double alone = score(30, {});
  EXPECT_GT(score(30, {with_times_inverted(target_)}), alone - 0.05);
  EXPECT_GT(score(30, {with_random_times(target_)}), alone - 0.05);
  EXPECT_GT(score(30, {valley({5, 0, 5, 0})}), alone - 0.05);
}

TEST_F(Sources, AGoodOneIsFoundAmongMisleadingOnes) {
  EXPECT_GT(score(16, {with_times_inverted(target_), valley({5, 0, 5, 0}), similar_}), 0.9);
}

TEST_F(Sources, TheFirstBatchHasTheStartsThenEachWinner) {
  wt::SearchProblem problem =
      problem_over(target_, {valley({0, 0, 0, 0}).times_us, valley({4, 4, 4, 4}).times_us});
  problem.starts = {{5, 0, 5, 0}};
  const std::vector<wt::Point> batch = wt::strategy("model")(problem)->propose(20);
  ASSERT_EQ(batch.size(), 4);
  EXPECT_EQ(batch[0], problem.starts[0]);
  EXPECT_THAT(batch, testing::IsSupersetOf({wt::Point{0, 0, 0, 0}, wt::Point{4, 4, 4, 4}}));
}

TEST_F(Sources, NoiseGivesOnlyItsWinner) {
  const SourceResults noise = with_random_times(target_).times_us;
  wt::SearchProblem only_winner = problem_over(target_, {});
  only_winner.starts = {std::ranges::min_element(noise, {}, &SourceResults::value_type::second)->first};
  EXPECT_EQ(search_valley(problem_over(target_, {noise}), lowest_), search_valley(only_winner, lowest_));
}

TEST_F(Sources, ThoseWithNoTimeChangeNothing) {
  const SourceResults failures{{{0, 0, 0, 0}, std::nullopt}, {{1, 0, 0, 0}, NAN}};
  EXPECT_EQ(search_valley(problem_over(target_, {{}, failures}), lowest_),
            search_valley(problem_over(target_, {}), lowest_));
}

TEST_F(Sources, PointsThatAreInvalidHereAreNotProposed) {
  wt::RecordedSpace constrained = target_;
  std::erase_if(constrained.times_us, [](const auto& each) { return each.first[0] == 1; });
  EXPECT_EQ(search_valley(problem_over(constrained, {similar_.times_us}), lowest_).size(), 20);
}

TEST_F(Sources, APointOutOfRangeIsRefused) {
  for (const wt::Point& point : {wt::Point{0, 0, 0, 6}, wt::Point{0}}) {
    const wt::SearchProblem problem = problem_over(target_, {SourceResults{{point, 1.0}}});
    EXPECT_ERROR(OptionError, wt::strategy("model")(problem), "sources", "index of a value");
  }
}

TEST_F(Sources, AnEarlierSearchHelpsInASpaceTooLargeToList) {
  const wt::Point there{2, 3, 4, 2, 7, 4, 2, 6};
  const wt::Point here{2, 4, 4, 2, 6, 4, 2, 6};
  wt::SearchProblem problem{
      .dimensions = numbered_axes(8, 10), .is_valid = [](const wt::Point&) { return true; }, .budget = 100};
  SourceResults earlier;
  for (const wt::Point& point : search_valley(problem, there)) earlier[point] = valley_time(point, there);

  problem.budget = 20;
  problem.seed = 1;
  const auto best_time = [&] {
    std::set<double> times;
    for (const wt::Point& point : search_valley(problem, here)) times.insert(valley_time(point, here));
    return *times.begin();
  };
  const double alone = best_time();
  problem.sources = {earlier};
  EXPECT_LT(best_time(), alone / 1.5);
}

class RecordedSources : public testing::Test {
 protected:
  const wt::RecordedSpace target_{
      .dimensions = {{"block", {32, 64}}, {"type", {"half", "float"}}, {"fixed", {1}}},
      .times_us = {{{0, 0, 0}, 1}, {{0, 1, 0}, 2}, {{1, 0, 0}, 3}}};
};

TEST_F(RecordedSources, AreMatchedByNameAndValue) {
  const wt::RecordedSpace source{.dimensions = {{"type", {"float", "half"}}, {"block", {128, 64, 32}}},
                                 .times_us = {{{0, 0}, 5}, {{0, 1}, 6}, {{0, 2}, 7}, {{1, 1}, std::nullopt}}};
  EXPECT_EQ(as_given_to_strategy(target_, source),
            (SourceResults{{{0, 1, 0}, 7}, {{1, 0, 0}, std::nullopt}}));
}

TEST_F(RecordedSources, GiveTheFastestOverAParameterOfTheirOwn) {
  const wt::RecordedSpace source{
      .dimensions = {{"block", {64}}, {"type", {"half"}}, {"unroll", {1, 2, 4, 8}}},
      .times_us = {{{0, 0, 0}, 6}, {{0, 0, 1}, 4}, {{0, 0, 2}, std::nullopt}, {{0, 0, 3}, 5}}};
  EXPECT_EQ(as_given_to_strategy(target_, source), (SourceResults{{{1, 0, 0}, 4}}));
}

TEST_F(RecordedSources, NeedAConfigurationInCommon) {
  const auto from = [&](std::vector<wt::Space::Axis> dimensions, const wt::Point& point) {
    const wt::RecordedSpace source{
        .device = "Other GPU", .dimensions = std::move(dimensions), .times_us = {{point, 1}}};
    return wt::simulate(target_, {.from = {target_, source}});
  };
  EXPECT_ERROR(OptionError, from({{"block", {32}}}, {0}), "source 2 (Other GPU)",
               "lacks the parameter 'type'");
  EXPECT_ERROR(OptionError, from({{"block", {16}}, {"type", {"half"}}}, {0, 0}), "no value of 'block'");
  EXPECT_ERROR(OptionError, from({{"block", {64}}, {"type", {"float"}}}, {0, 0}),
               "no configuration in common");
  EXPECT_ERROR(OptionError, from({{"block", {64}}, {"type", {"half"}}}, {0, 1}), "index of a value");
}

}  // namespace
