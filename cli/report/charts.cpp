#include "report/charts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "report/html.hpp"
#include "table/entries.hpp"

namespace cli::report {
namespace {

double percent(double share) { return std::isfinite(share) ? 100 * std::clamp(share, 0.0, 1.0) : 0; }

/// Leaves room at both ends for a dot and a label.
double place_of(double ratio, double most) { return 3 + 0.93 * percent(std::log(ratio) / std::log(most)); }

std::vector<double> ticks_to(double most) {
  if (most <= 2) return {1, 1.25, 1.5, 2};
  std::vector<double> ticks;
  for (int power = 0; std::exp2(power) <= most; ++power) ticks.push_back(std::exp2(power));
  return ticks;
}

std::string mark_at(double place) {
  return fmt::format(R"(<line class="mark" x1="{0:.1f}%" x2="{0:.1f}%" y2="16"/>)", place);
}

std::string small_chart(std::string_view shapes) {
  return fmt::format(R"(<svg height="16" aria-hidden="true">{}</svg>)", shapes);
}

}  // namespace

double round_up(double value) {
  const double power = std::pow(10, std::floor(std::log10(value)));
  return value <= power ? power : 2 * power * std::ceil(value / power / 2);
}

std::string bar(double share, std::optional<double> mark) {
  return small_chart(fmt::format(R"(<rect class="main" y="3" width="{:.1f}%" height="10" rx="2"/>{})",
                                 percent(share), mark ? mark_at(percent(*mark)) : ""));
}

std::string ratio_axis(double most) {
  std::string shapes;
  for (const double tick : ticks_to(most)) {
    shapes += fmt::format(R"(<text x="{:.1f}%" y="12" text-anchor="middle">{:g}×</text>)",
                          place_of(tick, most), tick);
  }
  return small_chart(shapes);
}

std::string strip(const std::vector<double>& ratios, std::optional<double> mark, double most) {
  std::string shapes;
  for (const double tick : ticks_to(most)) {
    shapes +=
        fmt::format(R"(<line class="rule" x1="{0:.1f}%" x2="{0:.1f}%" y2="16"/>)", place_of(tick, most));
  }
  // Dots that would cover each other are drawn once, which bounds a strip's size.
  std::set<double> places;
  for (const double ratio : ratios) places.insert(std::round(2 * place_of(ratio, most)) / 2);
  for (const double place : places)
    shapes += fmt::format(R"(<circle class="dot" cx="{:g}%" cy="8" r="4"/>)", place);
  return small_chart(mark ? shapes + mark_at(place_of(*mark, most)) : shapes);
}

std::string range_chart(const std::vector<double>& values, std::string_view unit) {
  constexpr std::size_t most_columns = 100;
  constexpr double height = 180;
  constexpr double baseline = 200;
  if (values.empty() || std::ranges::max(values) <= 0) return "";
  const double top = round_up(std::ranges::max(values));
  const auto level = [&](double value) { return baseline - height * percent(value / top) / 100; };
  const std::size_t columns = std::min(values.size(), most_columns);
  const double width = 100.0 / static_cast<double>(columns);
  std::string shapes;
  for (std::size_t column = 0; column < columns; ++column) {
    std::vector<double> part(values.data() + column * values.size() / columns,
                             values.data() + (column + 1) * values.size() / columns);
    std::ranges::sort(part);
    const auto box = [&](const char* kind, double high, double low) {
      shapes += fmt::format(R"(<rect class="{}" x="{:.2f}%" width="{:.2f}%" y="{:.1f}" height="{:.1f}"/>)",
                            kind, width * static_cast<double>(column), width * 0.85, level(high) - 1.5,
                            level(low) - level(high) + 3);
    };
    box("soft", part.back(), part.front());
    box("main", part[part.size() / 2], part[part.size() / 2]);
  }
  std::string rules;
  for (const double value : {0.0, top / 2, top}) {
    rules += fmt::format(R"(<line class="rule" x2="100%" y1="{0:g}" y2="{0:g}"/>)", level(value));
    shapes += fmt::format(R"(<text x="-6" y="{:g}" text-anchor="end">{}</text>)", level(value) + 4,
                          rate_text(value));
  }
  return fmt::format(R"(<div class="gutter"><svg height="204" role="img" aria-label="{0} by key">)"
                     R"(<text y="11">{0}</text>{1}{2}</svg></div>)",
                     unit, rules, shapes);
}

std::string ratio_histogram(const std::vector<double>& ratios, std::string_view title,
                            std::string_view noun) {
  constexpr std::array edges{1.02, 1.1, 1.25, 1.5, 2.0, 4.0};
  std::array<std::size_t, edges.size() + 1> counts{};
  for (const double ratio : ratios) ++counts.at(std::ranges::upper_bound(edges, ratio) - edges.begin());
  const auto most = static_cast<double>(std::ranges::max(counts));
  std::string rows = header_row({{std::string(title)}, {"", "plot"}, {std::string(noun), "number"}});
  for (std::size_t index = 0; index < counts.size(); ++index) {
    const std::string range = index == 0 ? fmt::format("under {:g}×", edges.front())
                              : index == edges.size()
                                  ? fmt::format("{:g}× or more", edges.back())
                                  : fmt::format("{:g} to {:g}×", edges[index - 1], edges[index]);
    rows += row({{range},
                 {bar(static_cast<double>(counts[index]) / most), "plot"},
                 {std::to_string(counts[index]), "number"}});
  }
  return table(rows, "strips");
}

}  // namespace cli::report
