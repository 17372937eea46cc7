#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include <bit>
#include "printing.hpp"
#include "report/charts.hpp"
#include "report/html.hpp"
#include "report/parts.hpp"
#include "table/terminal.hpp"

namespace cli::report {
namespace {

namespace wt = warptune;

/// The style sheet has a colour for each. The last stands for all further winners.
constexpr std::size_t colours = 10;
constexpr std::size_t most_drawn = 2000;
constexpr double plot_top = 20;
constexpr double plot_bottom = 200;

/// Sizes on a logarithmic scale. Each takes the room from its predecessor to itself.
class SizeAxis {
 public:
  SizeAxis(std::int64_t first, std::int64_t last) : first_(first), last_(last) {}

  /// From 0 to 1.
  [[nodiscard]] double share(double size) const {
    const double start = static_cast<double>(first_) - 0.5;
    return std::clamp(std::log(size / start) / std::log((static_cast<double>(last_) + 0.5) / start), 0.0,
                      1.0);
  }
  [[nodiscard]] double start_of(const wt::Range& range) const {
    return share(static_cast<double>(range.first) - 0.5);
  }
  [[nodiscard]] double end_of(const wt::Range& range) const {
    return share(static_cast<double>(range.last) + 0.5);
  }

  /// Powers of two, few enough to be read on a narrow screen, or else the ends.
  [[nodiscard]] std::vector<std::int64_t> ticks() const {
    const auto stride =
        static_cast<int>(std::log2(static_cast<double>(last_) / static_cast<double>(first_)) / 6) + 1;
    std::vector<std::int64_t> found;
    for (std::int64_t tick = std::bit_floor<std::uint64_t>(last_); tick >= first_; tick >>= stride)
      found.push_back(tick);
    return found.size() > 1 ? found : std::vector{first_, last_};
  }

 private:
  std::int64_t first_;
  std::int64_t last_;
};

/// The stretches of one range.
class RangePlot {
 public:
  explicit RangePlot(Sample stretches) : stretches_(std::move(stretches)) {
    stretches_.resize(std::min(stretches_.size(), most_drawn));
    whole_ = wt::ranges_of(stretches_.front()->key);
    for (const wt::TableEntry* entry : stretches_) {
      const std::vector<wt::Range> own = wt::ranges_of(entry->key);
      for (std::size_t axis = 0; axis < own.size(); ++axis) {
        whole_[axis].first = std::min(whole_[axis].first, own[axis].first);
        whole_[axis].last = std::max(whole_[axis].last, own[axis].last);
      }
    }
    std::map<std::string, double> room;
    for (const wt::TableEntry* entry : stretches_) {
      const wt::Range range = wt::ranges_of(entry->key).front();
      room[config_text(entry->config)] += axis(0).end_of(range) - axis(0).start_of(range);
    }
    for (const auto& item : room) winners_.push_back(item.first);
    std::ranges::stable_sort(winners_, std::greater(), [&](const std::string& each) { return room[each]; });
  }

  [[nodiscard]] std::string html(const Metric& metric) const {
    wt::Config key = stretches_.front()->key;
    for (const wt::Range& range : whole_) key.set(range.name, range.text());
    std::string shapes = whole_.size() == 1 ? speed_shapes(metric) : map_shapes();
    for (const std::int64_t tick : axis(0).ticks()) {
      shapes += fmt::format(R"(<text x="{:.2f}%" y="226" text-anchor="middle">{}</text>)",
                            100 * axis(0).share(static_cast<double>(tick)), tick);
    }
    return fmt::format(
        R"(<h4>{0}</h4><div class="gutter" style="padding-right: 16px"><svg height="244" role="img" aria-label="Winners over {0}">)"
        R"({1}<text x="50%" y="241" text-anchor="middle">{2}</text></svg></div>{3})",
        escape(key_text(key)), shapes, escape(whole_.front().name), legend());
  }

 private:
  [[nodiscard]] SizeAxis axis(std::size_t index) const { return {whole_[index].first, whole_[index].last}; }

  [[nodiscard]] std::size_t colour_of(const wt::TableEntry& entry) const {
    return std::min<std::size_t>(std::ranges::find(winners_, config_text(entry.config)) - winners_.begin(),
                                 colours - 1);
  }

  [[nodiscard]] std::string band(const wt::TableEntry& entry, std::string_view kind, double top,
                                 double bottom) const {
    const wt::Range range = wt::ranges_of(entry.key).front();
    const double start = axis(0).start_of(range);
    return fmt::format(
        R"(<rect class="w{} {}" x="{:.2f}%" width="{:.2f}%" y="{:.1f}" height="{:.1f}"><title>{}: {}</title></rect>)",
        colour_of(entry), kind, 100 * start, 100 * (axis(0).end_of(range) - start), top, bottom - top,
        escape(key_text(entry.key)), escape(config_text(entry.config)));
  }

  [[nodiscard]] std::string speed_shapes(const Metric& metric) const {
    struct Dot {
      const wt::TableEntry* stretch;
      const wt::Probe* probe;
      double value;
    };
    std::vector<Dot> dots;
    std::string shapes;
    for (const wt::TableEntry* entry : stretches_) {
      shapes +=
          band(*entry, "wash", plot_top, plot_bottom) + band(*entry, "", plot_bottom + 2, plot_bottom + 12);
      for (const wt::Probe& probe : entry->probes) {
        const auto own = std::ranges::find(probe.candidates, entry->config, &wt::Measurement::config);
        const wt::Value* size = probe.key.find(whole_.front().name);
        if (own != probe.candidates.end() && size != nullptr && size->is_integer() &&
            dots.size() < most_drawn)
          dots.push_back({entry, &probe, metric.of(probe, own->time_us)});
      }
    }
    const double most = dots.empty() ? 0 : std::ranges::max(dots, {}, &Dot::value).value;
    if (most <= 0) return shapes;
    const double top = round_up(most);
    const auto level = [&](double value) { return plot_bottom - ((plot_bottom - plot_top) * value / top); };
    for (const double value : {0.0, top / 2, top}) {
      shapes += fmt::format(
          R"(<line class="rule" x2="100%" y1="{0:g}" y2="{0:g}"/><text x="-6" y="{1:g}" text-anchor="end">{2}</text>)",
          level(value), level(value) + 4, rate_text(value));
    }
    for (const Dot& dot : dots) {
      shapes += fmt::format(
          R"(<circle class="w{}" cx="{:.2f}%" cy="{:.1f}" r="3"><title>{}: {} {}</title></circle>)",
          colour_of(*dot.stretch),
          100 * axis(0).share(std::max(dot.probe->key[whole_.front().name].as<double>(), 1.0)),
          level(dot.value), escape(dot.probe->key.to_string()), rate_text(dot.value), metric.unit());
    }
    return shapes + fmt::format(R"(<text y="11">{}</text>)", metric.unit());
  }

  [[nodiscard]] std::string map_shapes() const {
    const auto level = [](double share) { return plot_bottom - ((plot_bottom - plot_top) * share); };
    std::string shapes = fmt::format(R"(<text y="11">{}</text>)", escape(whole_[1].name));
    for (const wt::TableEntry* entry : stretches_) {
      const wt::Range range = wt::ranges_of(entry->key)[1];
      shapes += band(*entry, "", level(axis(1).end_of(range)), level(axis(1).start_of(range)));
    }
    for (const std::int64_t tick : axis(1).ticks()) {
      shapes += fmt::format(R"(<text x="-6" y="{:.1f}" text-anchor="end">{}</text>)",
                            level(axis(1).share(static_cast<double>(tick))) + 4, tick);
    }
    return shapes;
  }

  [[nodiscard]] std::string legend() const {
    std::string items;
    for (std::size_t index = 0; index < std::min(winners_.size(), colours); ++index) {
      const bool stands_for_rest = index + 1 == colours && winners_.size() > colours;
      items += fmt::format(
          R"(<span><svg height="10" aria-hidden="true"><rect class="w{}" width="12" height="10"/></svg>{}</span>)",
          index,
          stands_for_rest ? counted(winners_.size() - index, "other winner") : escape(winners_[index]));
    }
    return "<div class=\"legend code\">" + items + "</div>\n";
  }

  Sample stretches_;
  std::vector<wt::Range> whole_;
  /// The one that takes most room first.
  std::vector<std::string> winners_;
};

}  // namespace

std::string ranges_part(Entries entries, std::size_t most_plots) {
  std::vector<Sample> ranges;
  std::map<std::string, std::size_t> places;
  for (const wt::TableEntry& entry : entries) {
    const std::string range = range_fingerprint(entry);
    if (range.empty()) continue;
    const auto [place, is_new] = places.try_emplace(range, ranges.size());
    (is_new ? ranges.emplace_back() : ranges[place->second]).push_back(&entry);
  }
  if (ranges.empty()) return "";
  const Metric metric(entries);
  std::string html =
      "<h3>Speed over the range</h3>\n" + note(
                                              "Each colour is a winner, over the stretch of shapes that it "
                                              "serves. Along one axis, a dot is a shape that was measured.");
  for (std::size_t index = 0; index < std::min(ranges.size(), most_plots); ++index)
    html += RangePlot(ranges[index]).html(metric);
  return ranges.size() > most_plots
             ? html + note(counted(ranges.size() - most_plots, "more range") + " not shown.")
             : html;
}

}  // namespace cli::report
