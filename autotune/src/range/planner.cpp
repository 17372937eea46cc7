#include "range/planner.hpp"

#include <algorithm>
#include <limits>

#include <set>
#include "strategies/scores.hpp"

namespace warptune {
namespace {

using Prospect = Chart::Prospect;

/// In octaves. Further from any search, a configuration that none has favoured may win.
constexpr double reach_of_a_search = 1.5;
constexpr double reach_of_a_search_in_two_axes = 2.5;
/// However sure the model is, it is put to the test this often.
constexpr double reach_of_a_probe = 1;
/// An expected gain below this share is not worth measuring.
constexpr double least_regret = 0.004;
/// Four make a consensus that one mistake cannot tie.
constexpr std::size_t shortest_list = 4;
constexpr std::size_t longest_list = 16;
/// Errors have longer tails than a normal distribution, and one more candidate costs far less than one more
/// shape.
constexpr double doubt_in_a_shortlist = 2;
/// Neighbours whose winners would lose this much at each other's shape have a step between them.
constexpr double least_step = 0.05;
/// What a shape counts that the program never has, beside the one that takes most of its time.
constexpr double weight_of_unused = 0.1;

double gain_over(const Prospect& leader, const Prospect& rival) {
  return expected_improvement(
      static_cast<float>(leader.mean - rival.mean),
      static_cast<float>(std::max(std::hypot(leader.deviation, rival.deviation), 1e-6)));
}

class Planner {
 public:
  Planner(Chart& chart, Survey& survey) : chart_(chart), survey_(survey), places_(chart.places()) {}

  std::optional<NextProbe> plan(const Demand& demand) {
    for (const Chart::Place& place : places_) consider_search(place);
    if (best_) return best_;
    const std::vector<double> weights = weigh(demand);
    for (std::size_t index = 0; index < places_.size(); ++index) {
      consider_doubt(places_[index], weights[index]);
      if (index > 0 && survey_.axis_count() == 1)
        consider_step(places_[index - 1], places_[index], weights[index]);
    }
    if (best_) best_->shortlist = shortlist_at(best_->spot);
    return best_;
  }

 private:
  void offer(NextProbe probe) {
    if (probe.need == NextProbe::Need::doubt && probe.worth < least_regret) return;
    if (!best_ || probe.goes_before(*best_)) best_ = std::move(probe);
  }

  [[nodiscard]] double distance_to_probe(const Spot& spot, bool searched) const {
    const Octaves place(spot);
    double nearest = std::numeric_limits<double>::infinity();
    for (const PlacedProbe& probe : chart_.probes()) {
      if (probe.searched || !searched) nearest = std::min(nearest, Octaves(probe.spot).distance_to(place));
    }
    return nearest;
  }

  void consider_search(const Chart::Place& place) {
    if (place.probe != nullptr) return;
    // The largest shape comes first, since the smaller ones can then borrow its data.
    if (place.prospects.empty() || place.prospects.front().is_suspect) {
      const double size = static_cast<double>(place.spot[0]) * static_cast<double>(place.spot[1]);
      return offer({.need = NextProbe::Need::cover, .worth = size, .spot = place.spot});
    }
    const double distance = distance_to_probe(place.spot, true);
    if (distance > (survey_.axis_count() == 1 ? reach_of_a_search : reach_of_a_search_in_two_axes) ||
        has_untried(place))
      offer({.need = NextProbe::Need::search, .worth = distance, .spot = place.spot});
  }

  /// Whether a constraint lets in configurations here that it kept out of every search, each of which tried
  /// all.
  bool has_untried(const Chart::Place& place) {
    const std::vector<Point>& valid = survey_.visit(place.spot).valid;
    if (!tried_) {
      tried_.emplace();
      for (const PlacedProbe& probe : chart_.probes()) {
        if (!probe.searched) continue;
        const std::vector<Point>& then = survey_.visit(probe.spot).valid;
        tried_->insert(then.begin(), then.end());
        searches_try_all_ &= then.size() < Survey::most_listed &&
                             then.size() <= probe.candidates.size() + probe.rejected.size();
      }
    }
    return searches_try_all_ &&
           !std::ranges::all_of(valid, [&](const Point& each) { return tried_->contains(each); });
  }

  void consider_doubt(const Chart::Place& place, double weight) {
    if (place.probe != nullptr) return;
    double regret =
        distance_to_probe(place.spot, false) > reach_of_a_probe ? least_regret / weight_of_unused : 0;
    for (const Prospect& rival : std::span(place.prospects).subspan(1))
      regret = std::max(regret, gain_over(place.prospects.front(), rival));
    offer({.worth = weight * regret, .spot = place.spot});
  }

  /// Bisects a change of winner that the rounds do not explain, such as one from a branch in the kernel.
  void consider_step(const Chart::Place& left, const Chart::Place& right, double weight) {
    if (left.probe == nullptr || right.probe == nullptr) return;
    const auto find = [](const Chart::Place& place, const Chart::Place& winning) {
      const auto found =
          std::ranges::find(place.prospects, winning.prospects.front().config, &Prospect::config);
      return found != place.prospects.end() ? &*found : nullptr;
    };
    const Prospect* early = find(left, right);
    const Prospect* late = find(right, left);
    const Prospect& before = left.prospects.front();
    const Prospect& after = right.prospects.front();
    if (early == nullptr || late == nullptr || early->rounds * late->rounds != before.rounds * after.rounds)
      return;
    const double loss = std::max(early->mean - before.mean, late->mean - after.mean);
    if (loss < least_step) return;

    const std::int64_t step = std::max(left.spot[0] & -left.spot[0], right.spot[0] & -right.spot[0]);
    // A step is likeliest at a round size, which is where the cell begins.
    std::int64_t value = odd_multiple_up_to(right.cell.first[0] + (2 * step) - 1, step);
    if (value >= right.spot[0]) value = odd_multiple_up_to((left.spot[0] + right.spot[0]) / 2, step);
    const Spot spot{value, 1};
    if (value > left.spot[0] && value < right.spot[0] &&
        (left.cell.contains(spot) || right.cell.contains(spot)) &&
        survey_.kind_at(spot) == survey_.kind_at(right.spot))
      offer({.worth = weight * loss / 2, .spot = spot});
  }

  /// A capture has one shape for each key, so its calls are spread over the octave around that.
  [[nodiscard]] std::vector<double> weigh(const Demand& demand) const {
    std::vector<double> shares(places_.size());
    for (const auto& [spot, calls] : demand) {
      std::vector<std::size_t> near;
      for (std::size_t index = 0; index < places_.size(); ++index) {
        if (Octaves(places_[index].spot).distance_to(Octaves(spot)) < 1) near.push_back(index);
      }
      for (const std::size_t index : near) {
        const double share =
            (places_[index].cell.contains(spot) ? 2.0 : 1.0) / static_cast<double>(near.size());
        shares[index] += calls * share * std::exp(places_[index].prospects.front().mean);
      }
    }
    const double most = shares.empty() ? 0 : std::ranges::max(shares);
    for (double& share : shares) share = most > 0 ? weight_of_unused + (share / most) : 1;
    return shares;
  }

  std::vector<Config> shortlist_at(const Spot& spot) {
    std::vector<Prospect> prospects = chart_.predict(spot);
    if (prospects.empty()) return {};
    for (Prospect& each : prospects) each.deviation *= doubt_in_a_shortlist;
    const Prospect leader = prospects.front();
    std::ranges::stable_sort(prospects.begin() + 1, prospects.end(), std::greater(),
                             [&](const Prospect& each) { return gain_over(leader, each); });
    std::vector<Config> configs;
    for (const Prospect& each : prospects) {
      const bool is_promising = configs.size() < longest_list && gain_over(leader, each) > least_regret / 2;
      if (configs.size() < shortest_list || is_promising) configs.push_back(chart_.configs()[each.config]);
    }
    return configs;
  }

  Chart& chart_;
  Survey& survey_;
  const std::vector<Chart::Place>& places_;
  std::optional<NextProbe> best_;
  std::optional<std::set<Point>> tried_;
  bool searches_try_all_ = true;
};

}  // namespace

std::optional<NextProbe> plan_probe(Chart& chart, Survey& survey, const Demand& demand) {
  return Planner(chart, survey).plan(demand);
}

}  // namespace warptune
