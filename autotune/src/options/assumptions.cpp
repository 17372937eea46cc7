#include "options/assumptions.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <warptune/error.hpp>

namespace warptune {
namespace {

/// Few enough that a double holds a mask, as it must in a range's index and for readers of JSON.
constexpr std::size_t conditions_in_a_mask = 48;

std::string mask_name(std::size_t condition) {
  const std::size_t mask = condition / conditions_in_a_mask;
  return mask == 0 ? "ASSUMED" : fmt::format("ASSUMED_{}", mask);
}

std::vector<std::string> mask_names(const Options& options) {
  std::vector<std::string> names;
  for (std::size_t first = 0; first < options.assume.size(); first += conditions_in_a_mask)
    names.push_back(mask_name(first));
  return names;
}

std::int64_t mask_in(const Config& config, const std::string& name) {
  const Value* value = config.find(name);
  return value != nullptr && value->is_integer() ? value->as<std::int64_t>() : 0;
}

}  // namespace

void specialize_on_assumptions(Options& options, const std::string& label) {
  std::map<std::string, std::vector<std::string>> terms;
  for (std::size_t index = 0; index < options.assume.size(); ++index) {
    if (options.assume[index].empty()) throw OptionError(label + ": an assumption is empty");
    terms[mask_name(index)].push_back(fmt::format("({} if ({}) else 0)",
                                                  std::int64_t{1} << (index % conditions_in_a_mask),
                                                  options.assume[index].text()));
  }
  for (const auto& [name, parts] : terms) {
    const std::string sum = fmt::format("{}", fmt::join(parts, " + "));
    // A bundle's options have it already.
    if (options.defines.contains(name) || options.specialize.emplace(name, sum).first->second.text() != sum)
      throw OptionError(fmt::format("{}: assume sets {}, so give your own another name", label, name));
  }
}

Config specialised_in(const Options& options, const Config& config) {
  Config fixed;
  for (const auto& item : options.specialize) fixed.set(item.first, config[item.first]);
  return fixed;
}

bool is_assumption(const Options& options, const std::string& name) {
  return std::ranges::count(mask_names(options), name) != 0;
}

bool assumes_no_more(const Options& options, const Config& code, const Config& call) {
  return std::ranges::all_of(mask_names(options), [&](const std::string& name) {
    return (mask_in(code, name) & ~mask_in(call, name)) == 0;
  });
}

int count_assumed(const Options& options, const Config& config) {
  int count = 0;
  for (const std::string& name : mask_names(options))
    count += std::popcount(static_cast<std::uint64_t>(mask_in(config, name)));
  return count;
}

Config assuming_nothing(const Options& options, Config config) {
  for (const std::string& name : mask_names(options)) config.set(name, 0);
  return config;
}

std::string unmet_assumptions(const Options& options, const Config& code, const Config& call) {
  std::vector<std::string> unmet;
  for (std::size_t index = 0; index < options.assume.size(); ++index) {
    const std::int64_t lacking = mask_in(code, mask_name(index)) & ~mask_in(call, mask_name(index));
    if (((lacking >> (index % conditions_in_a_mask)) & 1) != 0) unmet.push_back(options.assume[index].text());
  }
  return fmt::format("{}", fmt::join(unmet, " and "));
}

}  // namespace warptune
