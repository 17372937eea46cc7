#include "range/stretches.hpp"

#include <algorithm>
#include <map>

namespace warptune {
namespace {

/// A configuration this close to a shape's best serves it as well.
constexpr double indifference_to_loss = 0.01;
/// A stretch lists the candidates that are never slower than its winner by more than this factor.
constexpr double listed_factor = 3;

struct Run {
  Box box;
  std::size_t winner;
  std::vector<const Chart::Place*> places;
};

/// The configurations that may win there, each with what it loses.
std::map<std::size_t, double> acceptable_at(const Chart::Place& place) {
  const Chart::Prospect& best = place.prospects.front();
  std::map<std::size_t, double> losses{{best.config, 0}};
  for (const Chart::Prospect& each : place.prospects) {
    if (!each.is_suspect && each.mean - best.mean <= indifference_to_loss)
      losses.emplace(each.config, each.mean - best.mean);
  }
  return losses;
}

/// Whether no value of the place's kind lies between the two. Values of another alignment may.
bool continues(const Run& run, const Chart::Place& place) {
  const std::int64_t step =
      std::min(place.spot[0] & -place.spot[0], run.places.back()->spot[0] & -run.places.back()->spot[0]);
  return run.box.last[1] == place.cell.last[1] && place.cell.first[0] - run.box.last[0] <= 2 * step;
}

/// Each goes on for as long as some configuration is acceptable throughout.
std::vector<Run> runs_along_first_axis(const std::vector<Chart::Place>& places) {
  std::vector<Run> runs;
  std::map<std::size_t, double> left;
  for (const Chart::Place& place : places) {
    if (place.prospects.empty() || (place.probe == nullptr && place.prospects.front().is_suspect)) {
      left.clear();
      continue;
    }
    const std::map<std::size_t, double> own = acceptable_at(place);
    std::erase_if(left, [&](const auto& each) { return !own.contains(each.first); });
    if (left.empty() || !continues(runs.back(), place)) {
      runs.push_back({.box = place.cell, .winner = 0, .places = {}});
      left = own;
    } else {
      for (auto& [config, loss] : left) loss += own.at(config);
    }
    Run& run = runs.back();
    run.box.last = place.cell.last;
    run.places.push_back(&place);
    run.winner = std::ranges::min_element(left, {}, [](const auto& each) { return each.second; })->first;
  }
  return runs;
}

std::vector<Run> stacked(std::vector<Run> rows) {
  std::vector<Run> runs;
  for (Run& row : rows) {
    const auto below = std::ranges::find_if(runs, [&](const Run& each) {
      return each.winner == row.winner && each.box.first[0] == row.box.first[0] &&
             each.box.last[0] == row.box.last[0] && each.box.last[1] + 1 == row.box.first[1];
    });
    if (below == runs.end()) {
      runs.push_back(std::move(row));
      continue;
    }
    below->box.last = row.box.last;
    below->places.insert(below->places.end(), row.places.begin(), row.places.end());
  }
  return runs;
}

/// For each configuration that can serve all of the run, its worst time over the winner's, as a logarithm.
std::map<std::size_t, double> worst_losses(const Run& run, Chart& chart) {
  std::map<std::size_t, std::pair<double, std::size_t>> found;
  for (const Chart::Place* place : run.places) {
    std::map<std::size_t, double> means;
    for (const Chart::Prospect& each : place->prospects) {
      if (!each.is_suspect || each.config == run.winner) means.emplace(each.config, each.mean);
    }
    for (const Chart::Prospect& each : chart.predict(place->spot)) {
      if (!each.is_suspect) means.emplace(each.config, each.mean);
    }
    for (const auto& [config, mean] : means) {
      auto& [loss, count] = found[config];
      loss = std::max(loss, mean - means.at(run.winner));
      ++count;
    }
  }
  std::map<std::size_t, double> losses;
  for (const auto& [config, each] : found) {
    if (each.second == run.places.size()) losses.emplace(config, each.first);
  }
  return losses;
}

/// The nearest probe that timed the configuration, with that measurement.
std::pair<const PlacedProbe*, const Measurement*> nearest_timing(const Chart& chart, const Config& config,
                                                                 const Spot& spot) {
  std::pair<const PlacedProbe*, const Measurement*> nearest{};
  const auto distance_to = [&](const PlacedProbe& probe) {
    return Octaves(probe.spot).distance_to(Octaves(spot));
  };
  for (const PlacedProbe& probe : chart.probes()) {
    const auto timed = std::ranges::find(probe.candidates, config, &Measurement::config);
    if (timed != probe.candidates.end() &&
        (nearest.first == nullptr || distance_to(probe) < distance_to(*nearest.first)))
      nearest = {&probe, &*timed};
  }
  return nearest;
}

/// Its times are those of its last shape that was measured, or else of its last.
TableEntry entry_for(const Run& run, Chart& chart, Survey& survey) {
  const Chart::Place* shown = run.places.back();
  for (const Chart::Place* place : run.places) shown = place->probe != nullptr ? place : shown;
  KeyedCall keyed = chart.kind().bench->keyed_call(survey.visit(shown->spot).outline->call());
  keyed.key = survey.key_of(chart.kind(), run.box);

  Outcome outcome{.config = chart.configs()[run.winner], .rejected = chart.faults()};
  std::erase_if(outcome.rejected, [&](const Rejection& each) { return each.config == outcome.config; });
  const auto [witness, timing] = nearest_timing(chart, outcome.config, shown->spot);
  outcome.time_us = std::exp(std::ranges::find(shown->prospects, run.winner, &Chart::Prospect::config)->mean);
  outcome.spread_us = shown->probe != nullptr ? timing->spread_us : 0;
  outcome.checked = witness->checked;
  outcome.inconclusive = witness->inconclusive;
  outcome.contended = witness->contended;
  const Config default_config = keyed.space.default_config();
  for (const auto& [index, loss] : worst_losses(run, chart)) {
    const Config& config = chart.configs()[index];
    if (loss > std::log(listed_factor) && config != default_config) continue;
    outcome.candidates.push_back({.config = config,
                                  .time_us = outcome.time_us * std::exp(loss),
                                  .spread_us = index == run.winner ? outcome.spread_us : 0,
                                  .resources = nearest_timing(chart, config, shown->spot).second->resources});
  }
  std::ranges::stable_sort(outcome.candidates, {}, [&](const Measurement& each) {
    return each.config == outcome.config ? -1 : each.time_us;
  });

  TableEntry entry = chart.kind().bench->tuner().entry_of(keyed, outcome);
  for (const PlacedProbe& probe : chart.probes()) {
    if (!run.box.contains(probe.spot)) continue;
    entry.probes.push_back(static_cast<const Probe&>(probe));
    entry.contended |= probe.contended;
  }
  return entry;
}

}  // namespace

std::vector<TableEntry> join_into_stretches(Chart& chart, Survey& survey) {
  std::vector<TableEntry> entries;
  for (const Run& run : stacked(runs_along_first_axis(chart.places())))
    entries.push_back(entry_for(run, chart, survey));
  return entries;
}

}  // namespace warptune
