#include "strategies/point_source.hpp"

#include <algorithm>

namespace warptune {
namespace {

constexpr std::size_t most_enumerated = 32768;
/// Guesses that estimate how many points are valid. They stop once enough have hit.
constexpr std::size_t survey_guesses = 65536;
constexpr std::size_t survey_hits = 64;
/// Fewer hits than this say too little about the size of the space.
constexpr std::size_t hits_to_trust = 4;
constexpr std::size_t guesses_per_sample = 32;
constexpr std::size_t steps_per_sample = 16;
constexpr std::size_t samples_per_draw = 64;
constexpr std::size_t walker_count = 64;

}  // namespace

double combinations(const SearchProblem& problem) {
  double product = 1;
  for (const Space::Axis& axis : problem.dimensions) product *= static_cast<double>(axis.values.size());
  return product;
}

PointSource::PointSource(const SearchProblem& problem)
    : problem_(&problem), random_(problem.seed), last_resort_(problem) {
  for (std::size_t index = 0; index < problem.dimensions.size(); ++index) {
    if (problem.dimensions[index].values.size() > 1) free_dimensions_.push_back(index);
  }
  // Listing may visit every combination, so it is not tried on a space that is plainly too large.
  if (combinations(problem) > most_enumerated) {
    std::size_t guesses = 0;
    for (; guesses < survey_guesses && walkers_.size() < survey_hits; ++guesses) {
      if (std::optional<Point> point = guess()) walkers_.push_back(std::move(*point));
    }
    const double valid_share = static_cast<double>(walkers_.size()) / static_cast<double>(guesses);
    if (walkers_.size() >= hits_to_trust && valid_share * combinations(problem) > 2 * most_enumerated) return;
  }
  std::vector<Point> listed = problem.list(most_enumerated + 1);
  for (std::size_t left = listed.size(); left > 1; --left) std::swap(listed[left - 1], listed[below(left)]);
  if (listed.size() <= most_enumerated) {
    whole_space_ = std::move(listed);
    return;
  }
  walkers_.insert(walkers_.end(), problem.starts.begin(), problem.starts.end());
  for (std::size_t index = 0; walkers_.size() < walker_count; ++index) walkers_.push_back(listed[index]);
  // The head of the list is one corner of the space, which the walkers must leave first.
  for (std::size_t step = 0; step < 16 * walker_count; ++step) sample();
}

std::optional<Point> PointSource::draw(const std::set<Point>& taken) {
  if (!whole_space_.empty()) {
    while (drawn_ < whole_space_.size()) {
      const Point& point = whole_space_[drawn_++];
      if (!taken.contains(point)) return point;
    }
    return std::nullopt;
  }
  for (std::size_t attempt = 0; attempt < samples_per_draw; ++attempt) {
    if (Point point = sample(); !taken.contains(point)) return point;
  }
  return last_resort_.next(taken);
}

void PointSource::fill(std::vector<Point>& batch, std::size_t count, std::set<Point>& taken) {
  while (batch.size() < count) {
    std::optional<Point> point = draw(taken);
    if (!point) return;
    taken.insert(*point);
    batch.push_back(std::move(*point));
  }
}

Point PointSource::sample() {
  if (!whole_space_.empty()) return whole_space_[below(whole_space_.size())];
  for (std::size_t attempt = 0; attempt < guesses_per_sample; ++attempt) {
    if (std::optional<Point> point = guess()) return std::move(*point);
  }
  Point& walker = walkers_[below(walkers_.size())];
  for (std::size_t step = 0; step < steps_per_sample; ++step) {
    if (std::optional<Point> moved = mutate(walker)) walker = std::move(*moved);
  }
  return walker;
}

std::optional<Point> PointSource::mutate(const Point& origin) {
  if (free_dimensions_.empty()) return std::nullopt;
  Point point = origin;
  for (std::size_t changes = 1 + below(3); changes > 0; --changes) {
    const std::size_t dimension = free_dimensions_[below(free_dimensions_.size())];
    const std::size_t count = problem_->dimensions[dimension].values.size();
    // Half of the changes are to an adjacent value, which a long axis would otherwise seldom get.
    const std::size_t adjacent = below(2) == 0 ? 1 : count - 1;
    const std::size_t shift = below(2) == 0 ? adjacent : 1 + below(count - 1);
    point[dimension] = static_cast<std::uint32_t>((point[dimension] + shift) % count);
  }
  if (!problem_->is_valid(point)) return std::nullopt;
  return point;
}

std::optional<Point> PointSource::guess() {
  Point point(problem_->dimensions.size());
  for (const std::size_t dimension : free_dimensions_) {
    point[dimension] = static_cast<std::uint32_t>(below(problem_->dimensions[dimension].values.size()));
  }
  if (!problem_->is_valid(point)) return std::nullopt;
  return point;
}

}  // namespace warptune
