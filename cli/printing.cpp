#include "printing.hpp"

#include <fmt/format.h>

#include <set>
#include "json.hpp"
#include "table/listing.hpp"
#include "table/terminal.hpp"

namespace cli {
namespace {

namespace wt = warptune;

using cli::to_json;

Json to_json(const std::vector<wt::Parameter>& parameters) {
  Json list = Json::array();
  for (const wt::Parameter& each : parameters) {
    list.push_back({{"name", each.name}, {"type", each.type}, {"offset", each.offset}, {"size", each.size}});
    if (each.kind == wt::Parameter::Kind::record) list.back()["fields"] = to_json(each.fields);
  }
  return list;
}

Json tasks_json(const ShapeResult& result) {
  Json tasks = Json::array();
  for (const TaskSpan& each : result.tasks)
    tasks.push_back({{"rank", each.rank}, {"start_s", each.start_s}, {"end_s", each.end_s}});
  return tasks;
}

std::size_t count_probes(const wt::Table& stretches) {
  std::size_t count = 0;
  for (const wt::TableEntry& each : stretches.entries()) count += each.probes.size();
  return count;
}

Json range_json(const ShapeResult& result) {
  Json stretches = Json::array();
  for (const wt::TableEntry& each : result.stretches.entries()) {
    stretches.push_back({{"key", to_json(each.key)},
                         {"implementation", each.implementation},
                         {"config", to_json(each.config)},
                         {"time_us", each.time_us},
                         {"checked", to_string(each.checked)},
                         {"contended", each.contended},
                         {"probes", each.probes.size()}});
  }
  return {{"kernel", result.kernel},
          {"device_name", result.device_name},
          {"shape", to_json(result.shape)},
          {"tasks", tasks_json(result)},
          {"origin", to_string(result.origin)},
          {"compiled", result.compiled},
          {"measured", result.measured},
          {"probes", count_probes(result.stretches)},
          {"stretches", std::move(stretches)}};
}

Json to_json(const ShapeResult& result) {
  if (!result.stretches.entries().empty()) return range_json(result);
  Json candidates = Json::array();
  for (const wt::Measurement& each : result.candidates) {
    candidates.push_back(
        with({{"config", to_json(each.config)}, {"time_us", each.time_us}, {"spread_us", each.spread_us}},
             each.resources));
    if (each.energy_uj > 0) candidates.back()["energy_uj"] = each.energy_uj;
  }
  Json rejected = Json::array();
  for (const wt::Rejection& each : result.rejected) {
    rejected.push_back(
        with({{"config", to_json(each.config)}, {"reason", to_string(each.reason)}, {"detail", each.detail}},
             each.resources));
  }
  Json object{{"kernel", result.kernel},
              {"device_name", result.device_name},
              {"shape", to_json(result.shape)},
              {"calls", result.calls},
              {"tasks", tasks_json(result)},
              {"key", to_json(result.key)},
              {"implementation", result.implementation},
              {"config", to_json(result.config)},
              {"time_us", result.time_us},
              {"spread_us", result.spread_us},
              {"checked", to_string(result.checked)},
              {"contended", result.contended},
              {"inconclusive", result.inconclusive},
              {"made_up_indices", result.made_up_indices},
              {"origin", to_string(result.origin)},
              {"compiled", result.compiled},
              {"measured", result.measured},
              {"candidates", std::move(candidates)},
              {"rejected", std::move(rejected)}};
  if (result.energy_uj > 0) object["energy_uj"] = result.energy_uj;
  return object;
}

void add_rows(const std::vector<wt::Parameter>& parameters, std::size_t base, std::size_t depth,
              std::string& text) {
  for (const wt::Parameter& each : parameters) {
    text += fmt::format("{:>8} {:>6}  {}{}\n", base + each.offset, each.size, std::string(2 * depth, ' '),
                        each.declaration());
    if (each.kind == wt::Parameter::Kind::record) add_rows(each.fields, base + each.offset, depth + 1, text);
  }
}

std::string rejection_line(const wt::Rejection& rejection) {
  return fmt::format("  rejected {} ({}): {}\n", rejection.config.to_string(), to_string(rejection.reason),
                     gist_of(rejection.detail));
}

std::string winner_lines(const ShapeResult& result) {
  std::string text;
  if (result.calls != 0) text += fmt::format("  calls    {}\n", result.calls);
  text += fmt::format("  winner   {}{}\n",
                      result.config.empty() ? "the only configuration" : result.config.to_string(),
                      result.implementation.empty() ? "" : " (" + result.implementation + ")");
  if (result.time_us > 0)
    text += fmt::format("  time     {} +- {}\n", time_text(result.time_us), time_text(result.spread_us));
  if (result.energy_uj > 0)
    text += fmt::format("  energy   {}, at {}\n", energy_text(result.energy_uj),
                        power_text(result.energy_uj, result.time_us));
  if (!result.candidates.empty() && result.candidates.front().resources.registers != 0)
    text += fmt::format("  uses     {}\n", result.candidates.front().resources.to_string());
  text += fmt::format("  checked  {}\n  origin   {} ({} compiled, {} measured)\n", to_string(result.checked),
                      to_string(result.origin), result.compiled, result.measured);
  if (result.made_up_indices) text += "  data     made-up indices\n";
  for (const wt::Rejection& each : result.rejected) text += rejection_line(each);
  return text;
}

std::string range_lines(const ShapeResult& result) {
  std::string text =
      fmt::format("  origin   {} ({} compiled, {} measured); the range has {}\n", to_string(result.origin),
                  result.compiled, result.measured, counted(count_probes(result.stretches), "probe"));
  std::set<std::string> rejections;
  for (const wt::TableEntry& entry : result.stretches.entries()) {
    for (const wt::Rejection& each : entry.rejected) rejections.insert(rejection_line(each));
  }
  for (const std::string& line : rejections) text += line;
  return text + text_listing(result.stretches.entries(), false);
}

}  // namespace

std::string_view gist_of(std::string_view detail) {
  const std::size_t error = detail.find("error");
  if (error != std::string_view::npos) detail.remove_prefix(detail.rfind('\n', error) + 1);
  return detail.substr(0, detail.find('\n'));
}

void print(std::FILE* stream, std::string_view text) {
  static_cast<void>(std::fwrite(text.data(), 1, text.size(), stream));
}

void print_error(const char* message, bool json) noexcept {
  for (const char* part : {"warptune: ", message, "\n"}) print(stderr, part);
  try {
    if (json) print(stdout, dump({{"error", message}}));
  } catch (...) {  // NOLINT(bugprone-empty-catch): the message is already out
  }
}

void print_warning(const std::string& message) { print(stderr, "warptune: " + message + "\n"); }

std::string describe(const std::string& kernel, const wt::Config& defines) {
  return defines.empty() ? kernel : kernel + " [" + defines.to_string() + "]";
}

std::string time_text(double microseconds) {
  return microseconds < 1000 ? fmt::format("{:.4g} us", microseconds)
                             : fmt::format("{:.2f} ms", microseconds / 1000);
}

std::string energy_text(double microjoules) {
  if (microjoules <= 0) return "";
  if (microjoules < 1e3) return fmt::format("{:.4g} uJ", microjoules);
  return microjoules < 1e6 ? fmt::format("{:.4g} mJ", microjoules / 1e3)
                           : fmt::format("{:.2f} J", microjoules / 1e6);
}

std::string power_text(double microjoules, double microseconds) {
  return microjoules > 0 && microseconds > 0 ? fmt::format("{:.0f} W", microjoules / microseconds) : "";
}

std::string signature_text(const wt::Signature& signature, bool json) {
  if (json)
    return dump(
        {{"name", signature.name}, {"size", signature.size}, {"parameters", to_json(signature.parameters)}});
  std::string text =
      fmt::format("{}: {} bytes\n  offset   size  parameter\n", signature.name, signature.size);
  add_rows(signature.parameters, 0, 0, text);
  return text;
}

std::string compiled_json(const wt::Binary& binary, const std::string& emit, const std::string& text,
                          const std::string& output) {
  Json document{{"name", binary.signature.name},
                {"symbol", binary.symbol},
                {"arch", binary.arch},
                {"compiler", binary.compiler}};
  document[output.empty() ? emit : "output"] = output.empty() ? text : output;
  return dump(with(std::move(document), binary.resources));
}

void ResultPrinter::add(std::size_t place, ShapeResult result) {
  if (json_) {
    results_.emplace(place, std::move(result));
    return;
  }
  std::string text = fmt::format("{}{}{} on {} ({})\n", result.kernel, result.shape.empty() ? "" : " ",
                                 result.shape.to_string(), result.device, result.device_name);
  text += result.stretches.entries().empty() ? winner_lines(result) : range_lines(result);
  print(stdout, text);
  static_cast<void>(std::fflush(stdout));
}

void ResultPrinter::finish() const {
  if (!json_ || results_.empty()) return;
  Json results = Json::array();
  for (const auto& item : results_) results.push_back(to_json(item.second));
  const ShapeResult& first = results_.begin()->second;
  print(stdout, dump({{"kernel", first.kernel},
                      {"device", first.device},
                      {"device_name", first.device_name},
                      {"results", std::move(results)}}));
}

}  // namespace cli
