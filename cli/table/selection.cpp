#include "table/selection.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>
#include <stdexcept>

#include "commands.hpp"
#include "table/terminal.hpp"

namespace cli {
namespace {

namespace wt = warptune;

/// What can tell entries apart, beside their keys and defines.
constexpr std::array fields{
    std::pair<const char*, std::string wt::TableEntry::*>{"implementation", &wt::TableEntry::implementation},
    std::pair{"device", &wt::TableEntry::device}, std::pair{"arch", &wt::TableEntry::arch},
    std::pair{"identity", &wt::TableEntry::identity}};

std::string without_spaces(std::string text) {
  std::erase(text, ' ');
  return text;
}

/// A key's names are expressions, so they may hold commas within brackets, and equals signs.
wt::Config parse_conditions(const std::string& text) {
  wt::Config conditions;
  if (text.empty()) return conditions;
  std::vector<std::string> parts(1);
  int depth = 0;
  for (const char letter : without_spaces(text)) {
    if (letter == '(') ++depth;
    if (letter == ')') --depth;
    if (letter == ',' && depth == 0) {
      parts.emplace_back();
    } else {
      parts.back() += letter;
    }
  }
  for (const std::string& part : parts) {
    const std::size_t sign = part.rfind('=');
    if (sign == std::string::npos || sign == 0) {
      throw UsageError("--key takes NAME=VALUE, as in N=512,K=64, but was given '" + printable(part) + "'");
    }
    const std::string name = part.substr(0, sign);
    if (conditions.contains(name)) throw UsageError("--key gives " + printable(name) + " twice");
    conditions.set(name, part.substr(sign + 1));
  }
  return conditions;
}

bool is_spelled(const wt::Value& value, const std::string& spelling) {
  if (without_spaces(value.to_string()) == spelling) return true;
  if (const std::optional<wt::Range> range = wt::Range::parse({}, value.text())) {
    const wt::Value inside = wt::Value::parse(spelling);
    return inside.is_integer() && range->contains(inside);
  }
  if (value.is_text()) {
    const std::optional<wt::dtype> type = wt::parse_dtype(spelling);
    return type && value == wt::Value(*type);
  }
  const wt::Value wanted = wt::Value::parse(spelling);
  // Two integers that are spelled differently differ, even where doubles cannot tell.
  const bool are_integers = wanted.is_integer() && value.is_integer();
  return !wanted.is_text() && !are_integers && wanted.as<double>() == value.as<double>();
}

bool meets(const wt::TableEntry& entry, const wt::Config::Item& condition) {
  const std::string spelling(condition.second.text());
  for (const wt::Config* values : {&entry.key, &entry.defines}) {
    for (const auto& [name, value] : *values) {
      if (without_spaces(name) == condition.first) return is_spelled(value, spelling);
    }
  }
  return std::ranges::any_of(fields, [&](const auto& field) {
    return condition.first == field.first && without_spaces(entry.*field.second) == spelling;
  });
}

std::string kernel_names(Entries entries) {
  std::set<std::string_view> names;
  for (const wt::TableEntry& entry : entries) names.insert(entry.kernel);
  std::string text;
  for (const std::string_view name : names) text.append(text.empty() ? "" : ", ").append(name);
  return text.empty() ? "no entries" : text;
}

}  // namespace

std::vector<wt::TableEntry> select_entries(Entries entries, const std::string& kernel,
                                           const std::string& key) {
  const wt::Config conditions = parse_conditions(key);
  std::vector<wt::TableEntry> chosen;
  const wt::TableEntry* example = nullptr;
  for (const wt::TableEntry& entry : entries) {
    if (!kernel.empty() && entry.kernel != kernel) continue;
    if (example == nullptr) example = &entry;
    if (std::ranges::all_of(conditions, [&](const wt::Config::Item& each) { return meets(entry, each); }))
      chosen.push_back(entry);
  }
  if (!chosen.empty() || (kernel.empty() && key.empty())) return chosen;
  if (example != nullptr) {
    throw std::runtime_error(printable(fmt::format("no entry matches --key {}; the first of {} has {}", key,
                                                   example->kernel, key_text(example->key))));
  }
  throw std::runtime_error(
      printable(fmt::format("no entry matches {}; the table has {}",
                            kernel.empty() ? "--key " + key : "--kernel " + kernel, kernel_names(entries))));
}

std::string options_for_first(Entries entries) {
  const wt::TableEntry& first = entries.front();
  wt::Config conditions = first.key;
  for (const wt::TableEntry& other : entries.subspan(1)) {
    if (other.kernel != first.kernel || other.key != first.key) continue;
    if (other.defines != first.defines && !first.defines.empty()) {
      conditions.update(first.defines);
      continue;
    }
    const auto* field = std::ranges::find_if(
        fields, [&](const auto& each) { return other.*each.second != first.*each.second; });
    if (field != fields.end()) conditions.set(field->first, first.*field->second);
  }
  return printable("--kernel " + first.kernel +
                   (conditions.empty() ? "" : " --key '" + conditions.to_string() + "'"));
}

}  // namespace cli
