#include "simulate_command.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <charconv>
#include <warptune/error.hpp>
#include <warptune/simulate.hpp>

#include "commands.hpp"
#include "json.hpp"
#include "printing.hpp"

namespace cli {
namespace {

namespace wt = warptune;

/// The parser alone would wrap a negative number round, and read a leading zero as octal.
std::string check_count(std::string& text) {
  std::size_t count = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (error != std::errc() || end != text.data() + text.size() || count == 0)
    return fmt::format("expected a whole number from 1 up, not '{}'", text);
  text = std::to_string(count);
  return {};
}

wt::StrategyFactory named_strategy(const std::string& name) {
  try {
    return wt::strategy(name);
  } catch (const wt::OptionError& error) {
    throw UsageError(error.what());
  }
}

double mean_seconds(const wt::Simulation& simulation) {
  double sum = 0;
  for (const wt::SimulatedSearch& search : simulation.searches) sum += search.seconds;
  return sum / static_cast<double>(simulation.searches.size());
}

std::string json_text(const SimulateCommand& command, const wt::RecordedSpace& space,
                      const wt::Simulation& simulation) {
  Json searches = Json::array();
  for (const wt::SimulatedSearch& each : simulation.searches) {
    searches.push_back({{"seed", each.seed},
                        {"fraction_of_optimum", each.fraction_of_optimum},
                        {"best_time_us", each.best_time_us ? Json(*each.best_time_us) : Json()},
                        {"measured", each.measured},
                        {"failed", each.failed}});
  }
  const Json document = {{"kernel", space.kernel},
                         {"device", space.device},
                         {"configurations", space.times_us.size()},
                         {"from", command.from},
                         {"strategy", command.strategy},
                         {"budget", command.budget},
                         {"seeds", command.seeds},
                         {"optimum_time_us", simulation.optimum_time_us},
                         {"fraction_of_optimum", simulation.fraction_of_optimum},
                         {"search_seconds", mean_seconds(simulation)},
                         {"searches", std::move(searches)}};
  return dump(document);
}

std::string plain_text(const SimulateCommand& command, const wt::RecordedSpace& space,
                       const wt::Simulation& simulation) {
  const auto [worst, best] =
      std::ranges::minmax(simulation.searches, {}, &wt::SimulatedSearch::fraction_of_optimum);
  const std::string sources =
      command.from.empty() ? "" : fmt::format("starting from {}\n", fmt::join(command.from, ", "));
  return fmt::format(
      "{}: {} configurations, the fastest {}\n"
      "{}"
      "strategy {}, budget {}, seeds {}: {} for each search\n"
      "fraction of optimum: {:.3f} (worst {:.3f}, best {:.3f})\n",
      command.input, space.times_us.size(), time_text(simulation.optimum_time_us), sources, command.strategy,
      command.budget, command.seeds, time_text(mean_seconds(simulation) * 1e6),
      simulation.fraction_of_optimum, worst.fraction_of_optimum, best.fraction_of_optimum);
}

}  // namespace

CLI::App& add_simulate(CLI::App& app, SimulateCommand& options) {
  CLI::App& command =
      *app.add_subcommand("simulate", "Score a search strategy on recorded times; needs no GPU");
  command.add_option("RECORDED_SPACE", options.input, "A Kernel Tuner cache or T4 results, plain or gzip")
      ->required()
      ->type_name("");
  command.add_option("--from", options.from, "The same kernel on other GPUs or shapes, the nearest first")
      ->type_name("OTHER_RECORDED_SPACE");
  const auto add_count = [&](const std::string& name, std::size_t& count, const std::string& help) {
    command.add_option(name, count, help)
        ->transform(CLI::Validator(check_count, ""))
        ->capture_default_str()
        ->type_name("N");
  };
  add_count("--budget", options.budget, "The most configurations that a search measures");
  add_count("--seeds", options.seeds, "How many searches to average");
  command.add_option("--strategy", options.strategy, "auto, model, random or exhaustive")
      ->capture_default_str()
      ->type_name("NAME");
  command.add_flag("--json", options.json, "Print one JSON object");
  return command;
}

void SimulateCommand::run() const {
  wt::SimulationOptions options{.budget = budget, .seeds = seeds, .strategy = named_strategy(strategy)};
  const wt::RecordedSpace space = wt::RecordedSpace::load(input);
  for (const std::string& path : from) options.from.push_back(wt::RecordedSpace::load(path));
  const wt::Simulation simulation = wt::simulate(space, options);
  print(stdout, json ? json_text(*this, space, simulation) : plain_text(*this, space, simulation));
}

}  // namespace cli
