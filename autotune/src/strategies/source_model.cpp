#include "strategies/source_model.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "strategies/scores.hpp"

namespace warptune {
namespace {

/// These bound the cost of a source, however many results it has.
constexpr std::size_t most_source_samples = 256;
constexpr std::size_t source_samples_to_learn_from = 128;
constexpr std::size_t most_leaders = 128;

/// Up to `count` of `ranking`: half from its head, and half spread evenly over the rest.
std::vector<Point> best_and_spread(const std::vector<const Point*>& ranking, std::size_t count) {
  count = std::min(count, ranking.size());
  const std::size_t head = count / 2;
  std::vector<Point> points;
  points.reserve(count);
  for (std::size_t index = 0; index < count; ++index) {
    const std::size_t rank =
        index < head ? index : head + (index - head) * (ranking.size() - head) / (count - head);
    points.push_back(*ranking[rank]);
  }
  return points;
}

}  // namespace

SourceModel::SourceModel(const SearchProblem& problem, const std::map<Point, std::optional<double>>& times_us)
    : process_(features_of(problem.dimensions)) {
  std::vector<double> times;
  times.reserve(times_us.size());
  for (const auto& [point, time_us] : times_us) times.push_back(time_or_infinity(time_us));
  const std::vector<double> scores = normal_scores(times);

  std::vector<std::pair<double, const Point*>> timed;
  timed.reserve(times.size());
  for (const auto& [point, time_us] : times_us) {
    measured_scores_.emplace_hint(measured_scores_.end(), point, scores[timed.size()]);
    timed.emplace_back(times[timed.size()], &point);
  }
  std::ranges::stable_sort(timed, {}, [](const auto& each) { return each.first; });
  std::vector<const Point*> ranking;
  ranking.reserve(timed.size());
  for (const auto& [time, point] : timed) {
    ranking.push_back(point);
    if (leaders_.size() < most_leaders && std::isfinite(time) && problem.is_valid(*point))
      leaders_.push_back(*point);
  }

  std::vector<Point> samples = best_and_spread(ranking, source_samples_to_learn_from);
  process_.learn_weights(samples, measured_scores_of(samples));
  samples = best_and_spread(ranking, most_source_samples);
  process_.reset(samples, samples.size());
  sample_scores_ = measured_scores_of(samples);
}

std::vector<float> SourceModel::scores_at(std::span<const Point> points) const {
  std::vector<float> scores = process_.means_at(points, sample_scores_);
  for (std::size_t index = 0; index < points.size(); ++index) {
    // Where a measurement departs from the smooth fit, that is partly a quirk of the source, so it counts
    // half.
    if (const auto found = measured_scores_.find(points[index]); found != measured_scores_.end())
      scores[index] = std::midpoint(scores[index], static_cast<float>(found->second));
  }
  return scores;
}

std::vector<double> SourceModel::measured_scores_of(const std::vector<Point>& points) const {
  std::vector<double> scores;
  scores.reserve(points.size());
  for (const Point& point : points) scores.push_back(measured_scores_.at(point));
  return scores;
}

}  // namespace warptune
