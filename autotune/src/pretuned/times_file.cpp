#include "pretuned/times_file.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <warptune/error.hpp>

#include "store/json_limits.hpp"
#include "system/files.hpp"

namespace warptune {
namespace {

using OrderedJson = nlohmann::ordered_json;

constexpr const char* times_format = "warptune-pretuned";
constexpr int times_version = 1;
constexpr std::size_t largest_times_file = std::size_t{16} << 20;
/// The model has a term for each pair of them.
constexpr std::size_t most_shape_names = 16;

std::string as_json(const std::string& text) {
  return OrderedJson(text).dump(-1, ' ', false, OrderedJson::error_handler_t::replace);
}

std::string object_of(const Config& config) {
  std::vector<std::string> fields;
  for (const auto& [name, value] : config)
    fields.push_back(as_json(name) + ": " +
                     (value.is_text() ? as_json(std::string(value.text())) : value.to_string()));
  return fmt::format("{{{}}}", fmt::join(fields, ", "));
}

Config config_in(const OrderedJson& object) {
  Config config;
  for (const auto& [name, value] : object.get_ref<const OrderedJson::object_t&>()) {
    if (value.is_string()) {
      config.set(name, value.get<std::string>());
    } else if (value.is_boolean()) {
      config.set(name, value.get<bool>());
    } else {
      config.set(name,
                 value.is_number_integer() ? Value(value.get<std::int64_t>()) : Value(value.get<double>()));
    }
  }
  return config;
}

PretunedTimes times_in(const OrderedJson& object) {
  PretunedTimes times;
  for (const OrderedJson& each : object.at("configs")) times.configs.push_back(config_in(each));
  for (const OrderedJson& each : object.at("rows")) {
    const PretunedTimes::Row& row =
        times.rows.emplace_back(PretunedTimes::Row{.shape = config_in(each.at("shape")),
                                                   .specialised = config_in(each.at("specialised")),
                                                   .times_us = each.at("times_us")});
    const auto is_text = [](const Config::Item& item) { return item.second.is_text(); };
    if (!std::ranges::equal(row.shape, times.rows.front().shape, {}, &Config::Item::first,
                            &Config::Item::first) ||
        row.shape.size() > most_shape_names || std::ranges::any_of(row.shape, is_text) ||
        std::ranges::any_of(row.specialised, is_text))
      throw FileError(
          fmt::format("every shape must give numbers for the same names, at most {}", most_shape_names));
    if (row.times_us.size() != times.configs.size() ||
        !std::ranges::all_of(row.times_us, [](double time) { return time >= 0 && time < 1e12; }))
      throw FileError("every row must have a time, or 0, for each configuration");
  }
  return times;
}

}  // namespace

std::size_t PretunedTimes::Row::fastest() const {
  return std::ranges::min_element(times_us, {}, [](double time) { return time > 0 ? time : HUGE_VAL; }) -
         times_us.begin();
}

void PretunedTimes::keep_configs(const std::vector<bool>& is_kept) {
  const auto thin = [&]<class T>(std::vector<T>& items) {
    std::vector<T> kept;
    for (std::size_t index = 0; index < items.size(); ++index) {
      if (is_kept[index]) kept.push_back(std::move(items[index]));
    }
    items = std::move(kept);
  };
  thin(configs);
  for (Row& row : rows) thin(row.times_us);
  std::erase_if(rows,
                [](const Row& row) { return row.times_us.empty() || row.times_us[row.fastest()] == 0; });
}

std::filesystem::path TimesFile::path_in(const std::filesystem::path& folder, const std::string& arch) {
  return folder / (arch + ".json");
}

TimesFile TimesFile::load(const std::filesystem::path& path) {
  const std::string text = read_file(path, largest_times_file);
  try {
    check_json_limits(text, JsonFormat::text);
    const OrderedJson document = OrderedJson::parse(text);
    if (document.at("format") != times_format) throw FileError("it does not hold pretuned times");
    if (document.at("version") != times_version) throw FileError("it is from a newer release");
    TimesFile file{.device = document.at("device"), .sm_count = document.at("sm_count")};
    for (const auto& [name, times] : document.at("implementations").get_ref<const OrderedJson::object_t&>())
      file.implementations[name] = times_in(times);
    return file;
  } catch (const std::exception& error) {
    throw FileError(path.string() + ": " + error.what());
  }
}

void TimesFile::save(const std::filesystem::path& path) const {
  std::vector<std::string> parts;
  for (const auto& [name, times] : implementations) {
    std::vector<std::string> configs;
    std::ranges::transform(times.configs, std::back_inserter(configs), object_of);
    std::vector<std::string> rows;
    rows.reserve(times.rows.size());
    for (const PretunedTimes::Row& row : times.rows) {
      rows.push_back(fmt::format(R"({{"shape": {}, "specialised": {}, "times_us": [{:.4g}]}})",
                                 object_of(row.shape), object_of(row.specialised),
                                 fmt::join(row.times_us, ",")));
    }
    parts.push_back(fmt::format("{}: {{\"configs\": [\n{}\n], \"rows\": [\n{}\n]}}", as_json(name),
                                fmt::join(configs, ",\n"), fmt::join(rows, ",\n")));
  }
  std::error_code reported_by_the_write;
  std::filesystem::create_directories(path.parent_path(), reported_by_the_write);
  write_file(
      path,
      fmt::format(R"({{"format": "{}", "version": {}, "device": {}, "sm_count": {}, "implementations": {{)"
                  "\n{}\n}}}}\n",
                  times_format, times_version, as_json(device), sm_count, fmt::join(parts, ",\n")));
}

}  // namespace warptune
