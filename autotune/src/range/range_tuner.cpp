#include "range/range_tuner.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <list>
#include <warptune/error.hpp>

#include "range/planner.hpp"
#include "range/stretches.hpp"
#include "system/interrupt.hpp"
#include "system/log.hpp"

namespace warptune {
namespace {

class RangeTuner {
 public:
  RangeTuner(Survey& survey, const RangeOptions& options, const std::string& kernel)
      : survey_(survey), options_(options), kernel_(kernel) {
    for (const auto& [shape, calls] : options.calls) {
      const bool is_ours = std::ranges::all_of(options.shape, [&](const Config::Item& item) {
        return survey.named({}).contains(item.first) || !shape.contains(item.first) ||
               shape[item.first] == item.second;
      });
      const std::optional<Spot> spot = survey.spot_of(shape);
      if (is_ours && spot && survey.box().contains(*spot))
        demand_.emplace_back(*spot, static_cast<double>(calls));
    }
  }

  RangeResult run() {
    try {
      measure_all();
    } catch (...) {
      if (result_.probes != 0) store();
      throw;
    }
    result_.table = Table(store());
    if (std::ranges::any_of(result_.table.entries(), &TableEntry::contended))
      warn(kernel_ + ": something else was using the GPU, so the winners of this range are not final");
    return std::move(result_);
  }

 private:
  using Clock = std::chrono::steady_clock;

  void measure_all() {
    count_earlier(lay_out());
    // Searches show which configurations contend, and so where the edges are.
    bool has_new_search = !charts_.empty();
    Clock::time_point next_store = Clock::now() + std::chrono::seconds(2);
    while (true) {
      check_interrupt();
      const auto [chart, next] = plan();
      const bool is_search = chart != nullptr && next.need != NextProbe::Need::doubt;
      if (!is_search && std::exchange(has_new_search, false)) {
        lay_out();
        continue;
      }
      if (chart == nullptr) return;
      measure(*chart, next);
      has_new_search |= is_search;
      if (const Clock::time_point now = Clock::now(); now > next_store) {
        store();
        next_store =
            Clock::now() + std::max<Clock::duration>(std::chrono::seconds(2), 20 * (Clock::now() - now));
      }
    }
  }

  std::vector<Site> lay_out() {
    std::vector<Site> sites = lay_out_sites(survey_, [this](const Kind& kind) {
      const auto chart = std::ranges::find(charts_, kind, &Chart::kind);
      return chart != charts_.end() ? chart->contenders() : std::vector<Config>();
    });
    for (const Site& site : sites) {
      if (std::ranges::count(charts_, site.kind, &Chart::kind) == 0)
        resume(charts_.emplace_back(survey_, site.kind), site.spot);
    }
    for (Chart& chart : charts_) {
      std::vector<Site> own;
      std::ranges::copy_if(sites, std::back_inserter(own),
                           [&](const Site& site) { return site.kind == chart.kind(); });
      chart.set_sites(std::move(own));
    }
    return sites;
  }

  /// An earlier tuning of part of the range uses up at most that part's share of the limit.
  void count_earlier(const std::vector<Site>& sites) {
    const std::size_t covered = std::ranges::count_if(sites, [&](const Site& site) {
      const Config key = survey_.key_of(site.kind, {site.spot, site.spot});
      return std::ranges::any_of(resumed_,
                                 [&](const Config& each) { return overlap(each, key).has_value(); });
    });
    for (const Chart& chart : charts_) earlier_probes_ += chart.probes().size();
    if (!sites.empty()) earlier_probes_ = std::min(earlier_probes_, most_probes_ * covered / sites.size());
  }

  /// `example` is a shape of the chart's kind.
  void resume(Chart& chart, const Spot& example) {
    Workbench& bench = *chart.kind().bench;
    const Config range = survey_.key_of(chart.kind(), survey_.box());
    KeyedCall keyed = bench.keyed_call(survey_.visit(example).outline->call());
    for (const StretchKey& stretch : bench.archive().stretches()) {
      if (stretch.is_foreign || !overlap(stretch.key, range)) continue;
      keyed.key = resumed_.emplace_back(stretch.key);
      for (Probe& probe : bench.tuner().find_probes(keyed)) {
        const std::optional<Spot> spot = survey_.spot_of(probe.key);
        if (spot && survey_.box().contains(*spot) &&
            std::ranges::none_of(probe.rejected, &Rejection::transient) &&
            std::ranges::count(chart.probes(), *spot, &PlacedProbe::spot) == 0)
          chart.add({std::move(probe), *spot});
      }
    }
  }

  [[nodiscard]] bool is_at_limit() const {
    return earlier_probes_ + result_.probes >= most_probes_ ||
           (options_.seconds > 0 && Clock::now() - start_ > std::chrono::duration<double>(options_.seconds));
  }

  /// The chart is null if there is nothing left to do.
  std::pair<Chart*, NextProbe> plan() {
    std::pair<Chart*, NextProbe> best{};
    const bool only_covers = is_at_limit();
    for (Chart& chart : charts_) {
      std::optional<NextProbe> next = plan_probe(chart, survey_, demand_);
      if (next && (!only_covers || next->need == NextProbe::Need::cover) &&
          (best.first == nullptr || next->goes_before(best.second)))
        best = {&chart, std::move(*next)};
    }
    return best;
  }

  /// The chart's searches, the nearest first.
  static std::vector<Outcome> searches_near(const Chart& chart, const Spot& spot) {
    std::vector<PlacedProbe> probes;
    std::ranges::copy_if(chart.probes(), std::back_inserter(probes), &Probe::searched);
    std::ranges::stable_sort(
        probes, {}, [&](const PlacedProbe& each) { return Octaves(each.spot).distance_to(Octaves(spot)); });
    return {probes.begin(), probes.end()};
  }

  void measure(Chart& chart, const NextProbe& next) {
    const Config shape = survey_.named(next.spot);
    if (options_.on_probe) options_.on_probe(Config(options_.shape).update(shape));
    Workbench& bench = *chart.kind().bench;
    const ShapedCall shaped = survey_.make_call(next.spot);
    std::optional<Probe> probe;
    try {
      if (!next.shortlist.empty()) probe = bench.probe(shaped.call(), next.shortlist, {});
    } catch (const TuningError&) {  // NOLINT(bugprone-empty-catch): another configuration may work there
    }
    try {
      // A few that disagree cannot tell which of them is right.
      if (!probe || (probe->checked != Check::reference &&
                     std::ranges::count(probe->rejected, Reason::wrong, &Rejection::reason) != 0))
        probe = bench.probe(shaped.call(), {}, searches_near(chart, next.spot));
    } catch (const TuningError& error) {
      throw TuningError(fmt::format("at {}: {}", shape.to_string(), error.what()));
    }
    probe->key = shape;
    // As a table holds them, so that a resumed tuning comes to the same winners.
    for (Measurement& each : probe->candidates) each.time_us = std::round(each.time_us * 1000) / 1000;
    probe->time_us = probe->candidates.front().time_us;
    ++result_.probes;
    result_.measured += probe->candidates.size();
    chart.add({std::move(*probe), next.spot});
  }

  std::vector<TableEntry> store() {
    std::vector<TableEntry> all;
    for (Chart& chart : charts_) {
      std::vector<TableEntry> own = join_into_stretches(chart, survey_);
      if (!own.empty())
        chart.kind().bench->archive().store_range(survey_.key_of(chart.kind(), survey_.box()), own);
      std::ranges::move(own, std::back_inserter(all));
    }
    return all;
  }

  Survey& survey_;
  const RangeOptions& options_;
  const std::string& kernel_;
  Clock::time_point start_ = Clock::now();
  std::size_t most_probes_ =
      options_.probes != 0 ? options_.probes : RangeOptions::usual_probes * survey_.axis_count();
  std::size_t earlier_probes_ = 0;
  /// The keys of the stretches that it goes on from.
  std::vector<Config> resumed_;
  Demand demand_;
  std::list<Chart> charts_;
  RangeResult result_;
};

}  // namespace

RangeResult tune_surveyed_range(Survey& survey, const RangeOptions& options, const std::string& kernel) {
  return RangeTuner(survey, options, kernel).run();
}

}  // namespace warptune
