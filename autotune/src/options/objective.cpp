#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <warptune/error.hpp>
#include <warptune/objective.hpp>

#include "system/suggest.hpp"

namespace warptune {

Objective::Objective(const Expression& formula) {
  if (formula.empty()) return;
  const std::vector<std::string> figures{"time", "energy", "power"};
  const std::vector<std::string> names = formula.names();
  if (names.empty())
    throw OptionError(fmt::format("the objective \"{}\" must read time, energy or power", formula.text()));
  for (const std::string& name : names) {
    if (std::ranges::count(figures, name) == 0) {
      throw OptionError(
          fmt::format("the objective \"{}\" reads '{}'{}", formula.text(), name, suggest(name, figures)));
    }
    needs_energy_ |= name != "time";
  }
  std::string bare = formula.text();
  std::erase_if(
      bare, [](char letter) { return std::string_view(" \t\r\n()").find(letter) != std::string_view::npos; });
  if (bare != "time") formula_ = formula;
}

Objective Objective::of(const TableEntry& entry) {
  const Value* text = entry.method.find("objective");
  try {
    return text != nullptr ? Objective(text->to_string()) : Objective();
  } catch (const Error&) {
    return {};
  }
}

double Objective::cost(double time_us, double energy_uj) const {
  if (is_time()) return time_us;
  if (time_us <= 0 || (needs_energy_ && energy_uj <= 0)) return 0;
  try {
    const Value value =
        formula_.evaluate({{"time", time_us}, {"energy", energy_uj}, {"power", energy_uj / time_us}});
    const double number = value.is_text() ? 0 : value.as<double>();
    return std::isfinite(number) && number > 0 ? number : 0;
  } catch (const ExpressionError&) {
    return 0;
  }
}

}  // namespace warptune
