#include "range/chart.hpp"

#include <algorithm>
#include <tuple>

namespace warptune {
namespace {

/// One more round can double a time.
constexpr double contender_factor = 2;
constexpr std::size_t most_contenders = 64;
/// Of two that are expected to be as fast, the better known wins.
constexpr double caution = 0.3;

bool is_fault(const Rejection& rejection) {
  return !rejection.transient &&
         (rejection.reason == Reason::wrong || rejection.reason == Reason::out_of_bounds ||
          rejection.reason == Reason::crash);
}

}  // namespace

std::size_t Chart::index_of(const Config& config) const {
  return std::ranges::find(configs_, config) - configs_.begin();
}

std::vector<Rejection> Chart::faults() const {
  std::vector<Rejection> faults;
  for (const PlacedProbe& probe : probes_) {
    for (const Rejection& each : probe.rejected) {
      if (!is_fault(each) || std::ranges::count(faults, each.config, &Rejection::config) != 0) continue;
      faults.emplace_back(each).detail = "at " + probe.key.to_string() + ": " + each.detail;
    }
  }
  return faults;
}

std::vector<Config> Chart::contenders() const {
  std::vector<std::pair<double, const Config*>> ranked;
  for (const PlacedProbe& probe : probes_) {
    for (const Measurement& each : probe.candidates) {
      if (probe.searched && each.time_us <= contender_factor * probe.time_us)
        ranked.emplace_back(each.time_us / probe.time_us, &each.config);
    }
  }
  std::ranges::stable_sort(ranked, {}, [](const auto& each) { return each.first; });
  std::vector<Config> found;
  for (const auto& [ratio, config] : ranked) {
    if (found.size() < most_contenders && std::ranges::count(found, *config) == 0) found.push_back(*config);
  }
  return found;
}

void Chart::add(PlacedProbe probe) {
  model_.reset();
  const auto note = [this](const Config& config) {
    if (index_of(config) == configs_.size()) configs_.push_back(config);
    is_faulty_.resize(configs_.size());
  };
  for (const Measurement& each : probe.candidates) {
    note(each.config);
    probe.blocks.push_back(fillings_at(probe.spot)[index_of(each.config)].blocks);
  }
  for (const Rejection& each : probe.rejected) {
    note(each.config);
    if (is_fault(each)) is_faulty_[index_of(each.config)] = true;
  }
  std::erase_if(probes_, [&](const PlacedProbe& each) { return each.spot == probe.spot; });
  const auto place = std::ranges::lower_bound(probes_, probe.spot, {}, &PlacedProbe::spot);
  probes_.insert(place, std::move(probe));
}

void Chart::set_sites(std::vector<Site> sites) {
  model_.reset();
  sites_ = std::move(sites);
}

const std::vector<Chart::Place>& Chart::places() {
  if (model_) return places_;
  model_.emplace(configs_, probes_);
  places_.clear();
  for (const Site& site : sites_) add_places(site);
  std::ranges::stable_sort(
      places_, {}, [](const Place& each) { return std::pair(each.cell.first[1], each.cell.first[0]); });
  return places_;
}

/// Along a single axis, a cell is shared among the probes within it.
void Chart::add_places(const Site& site) {
  std::map<Spot, const PlacedProbe*> spots{{site.spot, nullptr}};
  for (const PlacedProbe& probe : probes_) {
    if (survey_->axis_count() == 1 ? site.cell.contains(probe.spot) : probe.spot == site.spot)
      spots[probe.spot] = &probe;
  }
  Box cell = site.cell;
  for (auto each = spots.begin(); each != spots.end(); ++each) {
    const auto& [spot, probe] = *each;
    const auto next = std::next(each);
    cell.last[0] = next != spots.end() ? (spot[0] + next->first[0]) / 2 : site.cell.last[0];
    places_.push_back({.cell = cell,
                       .spot = spot,
                       .probe = probe,
                       .prospects = probe != nullptr ? measured_at(*probe) : predict(spot)});
    cell.first[0] = cell.last[0] + 1;
  }
}

std::vector<Chart::Prospect> Chart::measured_at(const PlacedProbe& probe) const {
  std::vector<Prospect> prospects;
  for (const Measurement& each : probe.candidates) {
    const std::size_t config = index_of(each.config);
    prospects.push_back({{.mean = std::log(std::max(each.time_us, 1e-3)), .is_suspect = is_faulty_[config]},
                         config,
                         each.rounds});
  }
  std::ranges::stable_sort(prospects, {}, &Prospect::is_suspect);
  return prospects;
}

const std::vector<Filling>& Chart::fillings_at(const Spot& spot) {
  std::vector<Filling>& fillings = fillings_[spot];
  while (fillings.size() < configs_.size()) {
    const Call& call = survey_->visit(spot).outline->call();
    fillings.push_back(kind_.bench->tilings().filling(configs_[fillings.size()], call));
  }
  return fillings;
}

std::vector<Chart::Prospect> Chart::predict(const Spot& spot) {
  const std::vector<Filling>& fillings = fillings_at(spot);
  std::vector<Prospect> prospects;
  if (!model_) return prospects;
  const Octaves place(spot);
  const double level = model_->level_at(place);
  for (std::size_t config = 0; config < configs_.size(); ++config) {
    if (fillings[config].rounds == 0 || is_faulty_[config]) continue;
    if (const auto estimate = model_->estimate(config, place, fillings[config], level))
      prospects.push_back({*estimate, config, fillings[config].rounds});
  }
  std::ranges::sort(prospects, {}, [&](const Prospect& each) {
    return std::tuple(each.is_suspect, each.mean + (caution * each.deviation), each.config);
  });
  return prospects;
}

}  // namespace warptune
