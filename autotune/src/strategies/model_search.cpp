#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "strategies/gaussian_process.hpp"
#include "strategies/point_source.hpp"
#include "strategies/scores.hpp"
#include "strategies/strategies.hpp"
#include "strategies/transfer.hpp"

namespace warptune {
namespace {

/// Large batches compile in parallel, and small ones let each pick profit from more results. So a batch is as
/// large as leaves the budget this many rounds.
constexpr std::size_t least_rounds = 16;
constexpr std::size_t smallest_batch = 2;
constexpr std::size_t most_proposed = 8;
constexpr std::size_t opening_size = 8;
/// Starts can all mislead in the same way, so the rest of the opening is random.
constexpr std::size_t most_opening_starts = 5;
/// With sources the model can begin after half an opening. The other half waits until they prove wrong.
constexpr std::size_t half_opening = opening_size / 2;
constexpr std::size_t opening_pool = 256;
/// These bound the cost of a proposal, however long the search runs.
constexpr std::size_t most_samples = 320;
constexpr std::size_t samples_kept = 256;
constexpr std::size_t samples_to_learn_from = 128;
/// The weights are learnt again each time the results have grown by this factor.
constexpr double relearning_growth = 1.3;
/// The candidates of a space that is too large to list: random points, and mutations of the best.
constexpr std::size_t sampled_candidates = 2048;
constexpr std::size_t parent_count = 8;
constexpr std::size_t mutations_per_parent = 512;

class ModelSearch final : public Strategy {
 public:
  explicit ModelSearch(const SearchProblem& problem)
      : problem_(&problem),
        sampler_(problem),
        transfer_(problem),
        batch_size_(std::clamp(problem.budget / least_rounds, smallest_batch, most_proposed)),
        starts_(problem.starts),
        model_(transfer_.features(), transfer_.trends()) {
    starts_.resize(std::min(starts_.size(), most_opening_starts));
    transfer_.add_starts(starts_, half_opening, opening_size);
    if (transfer_.empty()) return;
    first_batch_size_ = std::max({half_opening, starts_.size(), batch_size_});
    deferred_opening_ = half_opening;
  }

  std::vector<Point> propose(std::size_t count) override {
    count = std::min(count, taken_.size() < first_batch_size_ ? first_batch_size_ : batch_size_);
    std::vector<Point> batch;
    while (batch.size() < count && next_start_ < starts_.size()) {
      const Point& start = starts_[next_start_++];
      if (taken_.insert(start).second) batch.push_back(start);
    }
    if (batch.size() < count && can_model()) pick(count, batch);
    if (taken_.size() < opening_size) open_with_round_sizes(count, batch);
    sampler_.fill(batch, count, taken_);
    return batch;
  }

  void report(const Point& point, std::optional<double> time_us) override {
    taken_.insert(point);
    const double time = time_or_infinity(time_us);
    if (!results_.emplace(point, time).second) return;
    history_.push_back(point);
    ranking_.emplace(time, history_.size() - 1);
  }

 private:
  /// Warps, vectors and memory transactions come in powers of two, so such sizes are the likeliest to be
  /// good. Only the opening leans that way; after it the results decide.
  void open_with_round_sizes(std::size_t count, std::vector<Point>& batch) {
    std::vector<Point> pool(opening_pool);
    for (Point& point : pool) point = sampler_.sample();
    std::ranges::stable_sort(pool, {},
                             [&](const Point& point) { return odd_sizes(problem_->dimensions, point); });
    for (const Point& point : pool) {
      if (batch.size() < count && taken_.insert(point).second) batch.push_back(point);
    }
  }

  /// Results that are all alike, as when all have failed, teach nothing.
  [[nodiscard]] bool can_model() const {
    return results_.size() >= first_batch_size_ && ranking_.begin()->first < ranking_.rbegin()->first;
  }

  /// Each pick lowers the variance around it, which spreads a batch out.
  void pick(std::size_t count, std::vector<Point>& batch) {
    update_model();
    const std::vector<double> scores = scores_of(samples_);
    const GaussianProcess::Prediction prediction = model_.predict(scores);
    if (deferred_opening_ > 0 && prediction.trend_coefficient <= 0) {
      const std::size_t extra = std::min(deferred_opening_, count - batch.size());
      open_with_round_sizes(batch.size() + extra, batch);
      deferred_opening_ -= extra;
    }
    auto best = static_cast<float>(std::ranges::min(scores));
    while (batch.size() < count) {
      const std::optional<std::size_t> chosen = most_promising(prediction, best);
      if (!chosen) return;
      open_[*chosen] = false;
      const Point& point = candidates_[*chosen];
      if (!taken_.insert(point).second) continue;
      best = std::min(best, prediction.means[*chosen]);
      batch.push_back(point);
      samples_.push_back(point);
      model_.add_sample(point);
    }
  }

  [[nodiscard]] std::optional<std::size_t> most_promising(const GaussianProcess::Prediction& prediction,
                                                          float best) const {
    const std::span<const float> variances = model_.variances();
    std::optional<std::size_t> chosen;
    float highest = -1;
    for (std::size_t index = 0; index < candidates_.size(); ++index) {
      if (!open_[index]) continue;
      const float mean = prediction.means[index];
      // A candidate with neither a lower mean nor more variance than the leader cannot beat it.
      if (chosen && mean >= prediction.means[*chosen] && variances[index] <= variances[*chosen]) continue;
      const float deviation = std::sqrt(prediction.scale * std::max(variances[index], 1e-6F));
      const float gain = expected_improvement(best - mean, deviation);
      if (gain <= highest) continue;
      highest = gain;
      chosen = index;
    }
    return chosen;
  }

  void update_model() {
    const bool relearn =
        static_cast<double>(results_.size()) >= relearning_growth * static_cast<double>(learnt_from_);
    if (relearn) {
      const std::vector<Point> points = best_and_latest(samples_to_learn_from);
      model_.learn_weights(points, scores_of(points));
      learnt_from_ = results_.size();
    }
    // Usually the only new results are those of the last picks, which the model holds already.
    const bool up_to_date =
        samples_.size() + left_out_ == results_.size() &&
        std::ranges::all_of(samples_, [&](const Point& each) { return results_.contains(each); });
    if (!relearn && up_to_date && !sampler_.whole_space().empty() &&
        samples_.size() + most_proposed <= most_samples)
      return;

    if (sampler_.whole_space().empty() || candidates_.empty()) {
      candidates_ = sampler_.whole_space().empty() ? sample_candidates() : sampler_.whole_space();
      model_.set_candidates(candidates_);
    }
    open_.resize(candidates_.size());
    for (std::size_t index = 0; index < open_.size(); ++index)
      open_[index] = !taken_.contains(candidates_[index]);
    samples_ = best_and_latest(samples_kept);
    left_out_ = results_.size() - samples_.size();
    model_.reset(samples_, most_samples);
  }

  std::vector<Point> sample_candidates() {
    std::vector<Point> points = problem_->starts;
    points.insert(points.end(), transfer_.leaders().begin(), transfer_.leaders().end());
    for (std::size_t index = 0; index < sampled_candidates; ++index) points.push_back(sampler_.sample());
    auto parent = ranking_.begin();
    for (std::size_t rank = 0; rank < parent_count && parent != ranking_.end(); ++rank, ++parent) {
      for (std::size_t attempt = 0; attempt < mutations_per_parent; ++attempt) {
        if (std::optional<Point> child = sampler_.mutate(history_[parent->second]))
          points.push_back(std::move(*child));
      }
    }
    std::set<Point> distinct;
    std::erase_if(points, [&](const Point& point) { return !distinct.insert(point).second; });
    return points;
  }

  /// Up to `count` measured points. The latest keep the search from going back to where it has just been.
  [[nodiscard]] std::vector<Point> best_and_latest(std::size_t count) const {
    count = std::min(count, history_.size());
    std::set<std::size_t> chosen;
    for (auto each = ranking_.begin(); chosen.size() < count / 2; ++each) chosen.insert(each->second);
    for (std::size_t index = history_.size(); chosen.size() < count;) chosen.insert(--index);
    std::vector<Point> points;
    points.reserve(count);
    for (const std::size_t index : chosen) points.push_back(history_[index]);
    return points;
  }

  [[nodiscard]] std::vector<double> scores_of(const std::vector<Point>& points) const {
    std::vector<double> times;
    times.reserve(points.size());
    for (const Point& point : points) times.push_back(results_.at(point));
    return normal_scores(times);
  }

  const SearchProblem* problem_;
  PointSource sampler_;
  Transfer transfer_;
  std::size_t batch_size_;
  std::size_t first_batch_size_ = opening_size;
  /// Random points that are still owed if the results contradict the sources.
  std::size_t deferred_opening_ = 0;
  std::vector<Point> starts_;
  std::size_t next_start_ = 0;
  /// Proposed or reported.
  std::set<Point> taken_;
  std::map<Point, double> results_;
  std::vector<Point> history_;
  /// Times and places in `history_`, the fastest first.
  std::set<std::pair<double, std::size_t>> ranking_;

  GaussianProcess model_;
  std::vector<Point> candidates_;
  std::vector<bool> open_;
  std::vector<Point> samples_;
  /// Results that are not among the samples.
  std::size_t left_out_ = 0;
  std::size_t learnt_from_ = 0;
};

}  // namespace

std::unique_ptr<Strategy> model_search(const SearchProblem& problem) {
  return std::make_unique<ModelSearch>(problem);
}

}  // namespace warptune
