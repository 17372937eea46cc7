#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "report/html.hpp"
#include "report/parts.hpp"
#include "table/terminal.hpp"

namespace cli::report {
namespace {

namespace wt = warptune;

/// For each reason, so that many compile errors cannot hide one wrong result.
constexpr std::size_t most_configs = 20;
constexpr std::size_t longest_detail = 4000;
constexpr std::size_t longest_gist = 160;

/// One configuration that was rejected for one reason, at any number of keys.
struct Failure {
  const wt::Rejection* first = nullptr;
  const wt::TableEntry* entry = nullptr;
  std::size_t keys = 0;
};

std::string_view meaning_of(wt::Reason reason) {
  switch (reason) {
    case wt::Reason::compile: return "did not compile";
    case wt::Reason::resources: return "needs more than the device has";
    case wt::Reason::wrong: return "gave wrong results";
    case wt::Reason::out_of_bounds: return "went outside its buffers";
    case wt::Reason::crash: return "crashed";
    case wt::Reason::timeout: break;
  }
  return "ran for too long";
}

std::string failure_html(const Failure& failure) {
  const wt::Rejection& first = *failure.first;
  return fmt::format(
      "<details><summary><code>{}</code> <span class=\"faint\">{} · {}</span></summary>\n{}<pre>{}</pre>"
      "</details>\n",
      escape(config_text(first.config)), counted(failure.keys, "key"),
      escape(gist_of(first.detail), longest_gist),
      note(fmt::format("{} <code>{}</code>:", failure.keys > 1 ? "First at" : "At",
                       escape(key_text(failure.entry->key)))),
      first.detail.empty() ? "(no detail)" : escape(first.detail, longest_detail));
}

}  // namespace

std::string rejections_part(Entries entries) {
  std::map<wt::Reason, std::map<std::string, Failure>> reasons;
  for (const wt::TableEntry& entry : entries) {
    for (const wt::Rejection& each : entry.rejected) {
      ++reasons[each.reason].try_emplace(fingerprint(each.config), Failure{&each, &entry}).first->second.keys;
    }
  }
  std::string html = "<h3>Rejected</h3>\n";
  if (reasons.empty()) return html + note("No configuration was rejected.");
  for (const auto& [reason, by_config] : reasons) {
    std::vector<Failure> failures;
    for (const auto& each : by_config) failures.push_back(each.second);
    std::ranges::stable_sort(failures, std::greater(), &Failure::keys);
    html += fmt::format("<h4>{} <span class=\"faint\">{}: {}</span></h4>\n", to_string(reason),
                        meaning_of(reason), counted(failures.size(), "configuration"));
    for (std::size_t index = 0; index < std::min(failures.size(), most_configs); ++index)
      html += failure_html(failures[index]);
    if (failures.size() > most_configs)
      html += note(fmt::format("Only the {} that were rejected most often.", most_configs));
  }
  return html;
}

}  // namespace cli::report
