#include "strategies/transfer.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <warptune/error.hpp>

namespace warptune {
namespace {

using SourceTimes = std::map<Point, std::optional<double>>;

/// Bounds the cost of a proposal.
constexpr std::size_t most_sources = 8;

void check_source(const SearchProblem& problem, const SourceTimes& source) {
  const auto in_range = [](std::uint32_t index, const Space::Axis& axis) {
    return index < axis.values.size();
  };
  for (const auto& [point, time_us] : source) {
    if (!std::ranges::equal(point, problem.dimensions, in_range))
      throw OptionError("each point of a search's sources needs, for each dimension, the index of a value");
  }
}

}  // namespace

Transfer::Transfer(const SearchProblem& problem) : problem_(&problem) {
  for (const SourceTimes& source :
       std::span(problem.sources).first(std::min(problem.sources.size(), most_sources))) {
    check_source(problem, source);
    if (source.empty()) continue;
    const SourceModel& model = models_.emplace_back(problem, source);
    if (model.is_noise()) {
      if (!model.leaders().empty()) lone_winners_.push_back(model.leaders().front());
      models_.pop_back();
    } else {
      leaders_.insert(leaders_.end(), model.leaders().begin(), model.leaders().end());
    }
  }
}

std::vector<Feature> Transfer::features() const {
  std::vector<Feature> features = features_of(problem_->dimensions);
  if (empty()) return features;
  for (std::size_t index = 0; index < features.size(); ++index) {
    double sum = 0;
    for (const SourceModel& model : models_) sum += std::log(model.weight(index));
    features[index].usual_weight = std::exp(sum / static_cast<double>(models_.size()));
  }
  return features;
}

std::vector<Trend> Transfer::trends() const {
  std::vector<Trend> trends;
  trends.reserve(models_.size());
  for (const SourceModel& model : models_)
    trends.emplace_back([&model](std::span<const Point> points) { return model.scores_at(points); });
  return trends;
}

void Transfer::add_starts(std::vector<Point>& starts, std::size_t least, std::size_t most) const {
  const auto add = [&](const Point& point, std::size_t limit) {
    if (starts.size() < limit && std::ranges::find(starts, point) == starts.end()) starts.push_back(point);
  };
  if (models_.size() > 1 && !leaders_.empty()) add(best_on_average(), most);
  const auto add_rank = [&](std::size_t rank, std::size_t limit) {
    for (const SourceModel& model : models_) {
      if (rank < model.leaders().size()) add(model.leaders()[rank], limit);
    }
  };
  add_rank(0, most);
  for (const Point& winner : lone_winners_) add(winner, most);
  for (std::size_t rank = 1; rank < least; ++rank) add_rank(rank, least);
}

const Point& Transfer::best_on_average() const {
  std::vector<float> sums(leaders_.size());
  for (const SourceModel& model : models_)
    std::ranges::transform(sums, model.scores_at(leaders_), sums.begin(), std::plus());
  return leaders_[std::ranges::min_element(sums) - sums.begin()];
}

}  // namespace warptune
