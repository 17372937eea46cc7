#include "pretuned/precompile.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <warptune/error.hpp>

#include "bundle/cover.hpp"
#include "options/assumptions.hpp"
#include "options/valid_space.hpp"
#include "pretuned/applicable.hpp"
#include "system/log.hpp"
#include "variants/compile_queue.hpp"
#include "variants/compiled_variants.hpp"
#include "variants/interface.hpp"

namespace warptune {
namespace {

/// Each row's candidates, with the specialised values that are wanted.
Table as_table(const PretunedTimes& times, const Config& specialised) {
  std::vector<TableEntry> entries;
  for (const PretunedTimes::Row& row : times.rows) {
    TableEntry& entry = entries.emplace_back();
    entry.key = Config(row.shape).update(row.specialised);
    for (std::size_t index = 0; index < times.configs.size(); ++index) {
      if (row.times_us[index] == 0) continue;
      entry.candidates.push_back(
          {.config = Config(times.configs[index]).update(row.specialised).update(specialised),
           .time_us = row.times_us[index]});
    }
    std::ranges::stable_sort(entry.candidates, {}, &Measurement::time_us);
    entry.config = entry.candidates.front().config;
    entry.time_us = entry.candidates.front().time_us;
  }
  return Table(std::move(entries));
}

/// At a shape that was not timed, an estimate may favour what came this close to winning.
constexpr double near_winner = 1.03;

std::vector<Config> winners_to_compile(const Definition& definition,
                                       const ImplementationDefinition& implementation, const Table& table,
                                       const Config& device, double max_loss) {
  std::vector<Config> wanted;
  const Table covered = max_loss > 0 ? cover(table, max_loss) : table;
  for (const TableEntry& entry : covered.entries()) {
    wanted.push_back(entry.config);
    for (const Measurement& each : entry.candidates) {
      if (max_loss == 0 && each.time_us <= near_winner * entry.time_us) wanted.push_back(each.config);
    }
  }
  std::vector<Config> configs;
  for (const Config& config : wanted) {
    const Config fixed = specialised_in(definition.options, config);
    // Other defines than those that were timed may rule it out.
    if (std::ranges::count(configs, config) == 0 &&
        !ValidSpace(implementation, {.kernel = definition.label, .device = &device}, nullptr, fixed)
             .violated_by(config))
      configs.push_back(config);
  }
  return configs;
}

std::size_t precompile_for(const std::string& arch, const Definition& definition,
                           const PrecompileOptions& options) {
  const TimesFile file = TimesFile::load(TimesFile::path_in(definition.options.pretuned, arch));
  const Config device = arch_values(arch);
  std::atomic<std::size_t> compiled_now = 0;
  std::size_t count = 0;
  for (const ImplementationDefinition& implementation : definition.implementations) {
    CompiledVariants variants(definition, implementation, arch, compiled_now, Precompiled::Use::write);
    if (&implementation == &definition.implementations.back())
      find_interface(definition, variants, arch, device, Precompiled::Use::write);
    if (!Scope{.kernel = definition.label, .constants = &implementation.defines, .device = &device}.may_hold(
            implementation.when))
      continue;
    const Table table = as_table(applicable_times(file, definition, implementation), options.specialised);
    const std::vector<Config> configs =
        winners_to_compile(definition, implementation, table, device, options.max_loss);
    CompileQueue queue(variants, configs);
    for (std::size_t index = 0; index < configs.size(); ++index) {
      const std::string error = queue.take(index)->error;
      if (error.empty()) {
        ++count;
      } else {
        warn(fmt::format("{} is not precompiled: {}", describe(definition.label, configs[index]), error));
      }
    }
  }
  return count;
}

}  // namespace

std::size_t precompile_winners(const Definition& definition, const PrecompileOptions& options) {
  const auto refuse = [&](const std::string& problem) {
    throw OptionError(definition.label + ": " + problem);
  };
  if (definition.options.pretuned.empty())
    refuse("it has no pretuned times; name their folder in the option pretuned");
  if (!(options.max_loss >= 0 && options.max_loss < 1))
    refuse("max_loss is a share from 0 up to 1, such as 0.05");
  for (const auto& item : options.specialised) {
    if (!definition.options.specialize.contains(item.first))
      refuse("it does not specialise on " + item.first);
  }
  std::size_t count = 0;
  std::error_code missing;
  for (const auto& file : std::filesystem::directory_iterator(definition.options.pretuned, missing)) {
    if (file.path().extension() == ".json") count += precompile_for(file.path().stem(), definition, options);
  }
  return count;
}

}  // namespace warptune
