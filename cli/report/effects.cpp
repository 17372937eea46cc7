#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>
#include <utility>

#include "report/charts.hpp"
#include "report/html.hpp"
#include "report/parts.hpp"
#include "table/terminal.hpp"

namespace cli::report {
namespace {

namespace wt = warptune;

constexpr std::size_t most_parameters = 24;
constexpr std::size_t most_values = 16;

/// What one value of one parameter did.
struct Effect {
  wt::Value value;
  /// For each key, the least cost with this value over the winner's.
  std::vector<double> ratios{};
  const wt::TableEntry* last_entry = nullptr;
  std::size_t wins = 0;
  std::size_t rejections = 0;
};

/// By the text of the value.
using Effects = std::map<std::string, Effect>;

std::map<std::string, Effects> find_effects(Entries entries) {
  std::map<std::string, Effects> parameters;
  const auto effect_of = [&](const wt::Config::Item& item) -> Effect& {
    Effect& effect = parameters[item.first][item.second.to_string()];
    effect.value = item.second;
    return effect;
  };
  for (const wt::TableEntry& entry : entries) {
    for (const wt::Config::Item& item : entry.config) ++effect_of(item).wins;
    for (const wt::Rejection& each : entry.rejected) {
      for (const wt::Config::Item& item : each.config) ++effect_of(item).rejections;
    }
    for (const wt::Measurement& each : entry.candidates) {
      const std::optional<double> ratio = relative_cost(entry, each);
      if (!ratio) continue;
      for (const wt::Config::Item& item : each.config) {
        Effect& effect = effect_of(item);
        if (std::exchange(effect.last_entry, &entry) != &entry) effect.ratios.push_back(*ratio);
        effect.ratios.back() = std::min(effect.ratios.back(), *ratio);
      }
    }
  }
  return parameters;
}

/// The cost of being held to a parameter's worst value.
double weight_of(const Effects& effects) {
  double weight = 1;
  for (const auto& each : effects) weight = std::max(weight, geometric_mean(each.second.ratios).value_or(1));
  return weight;
}

std::string panel(const std::string& name, const Effects& effects, bool is_time) {
  std::vector<const Effect*> shown;
  for (const auto& each : effects) shown.push_back(&each.second);
  if (shown.size() > most_values) {
    std::ranges::stable_sort(
        shown, {}, [](const Effect* effect) { return geometric_mean(effect->ratios).value_or(HUGE_VAL); });
    shown.resize(most_values);
  }
  std::ranges::stable_sort(shown, {}, [](const Effect* effect) {
    const wt::Value& value = effect->value;
    return std::tuple(value.text(), value.is_text() ? 0 : value.as<double>());
  });
  std::string rows = header_row({{"value"},
                                 {"", "plot"},
                                 {is_time ? "speed" : "efficiency", "number"},
                                 {"keys", "number"},
                                 {"wins", "number"},
                                 {"rejected", "number"}});
  for (const Effect* effect : shown) {
    const std::optional<double> ratio = geometric_mean(effect->ratios);
    rows += row({{escape(effect->value.to_string()), "code"},
                 {ratio ? bar(1 / *ratio) : "", "plot"},
                 {ratio ? fmt::format("{:.0f}%", 100 / *ratio) : "–", "number"},
                 {std::to_string(effect->ratios.size()), "number"},
                 {std::to_string(effect->wins), "number"},
                 {std::to_string(effect->rejections), "number"}});
  }
  return fmt::format("<div><h4>{}</h4>\n{}{}</div>\n", escape(name), table(rows),
                     effects.size() > most_values
                         ? note(fmt::format("Only the best {} of {} values.", most_values, effects.size()))
                         : "");
}

}  // namespace

std::string effects_part(Entries entries) {
  const std::map<std::string, Effects> parameters = find_effects(entries);
  std::vector<std::pair<double, std::string>> varied;
  std::string constants;
  for (const auto& [name, effects] : parameters) {
    if (effects.size() > 1) {
      varied.emplace_back(-weight_of(effects), name);
    } else {
      constants += (constants.empty() ? "" : ", ") + name + "=" + effects.begin()->first;
    }
  }
  std::ranges::sort(varied);

  std::string html = "<h3>Effect of each parameter</h3>\n";
  const std::string objective = objective_text(entries);
  const bool is_time = objective == "time";
  const std::string meaning =
      is_time ? "Speed is that of the best candidate with a value, as a share of the winner's"
              : "Efficiency is the winner's " + escape(objective) +
                    " over that of the best candidate with a value";
  html += note(varied.empty() ? "No parameter took more than one value."
                              : meaning +
                                    ": a geometric mean over the keys that measured it. The parameter that "
                                    "matters most comes first.");
  html += "<div class=\"panels\">\n";
  for (std::size_t index = 0; index < std::min(varied.size(), most_parameters); ++index)
    html += panel(varied[index].second, parameters.at(varied[index].second), is_time);
  html += "</div>\n";
  if (varied.size() > most_parameters)
    html += note("Left out: " + counted(varied.size() - most_parameters, "parameter") + " of less effect.");
  return constants.empty() ? html : html + note("Never varied: <code>" + escape(constants) + "</code>");
}

}  // namespace cli::report
