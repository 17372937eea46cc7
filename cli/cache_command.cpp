#include <fmt/format.h>

#include <warptune/cache.hpp>

#include "commands.hpp"
#include "json.hpp"
#include "printing.hpp"

namespace cli {
namespace {

namespace wt = warptune;

std::string size_text(std::uint64_t bytes) {
  return fmt::format("{:.1f} MiB", static_cast<double>(bytes) / (1 << 20));
}

std::string row(const std::string& label, const wt::CacheUsage& usage) {
  return fmt::format("{:<9} {} entries, {}\n", label, usage.entries, size_text(usage.bytes));
}

Json to_json(const wt::CacheUsage& usage) { return {{"entries", usage.entries}, {"bytes", usage.bytes}}; }

Json to_json(const wt::CacheInfo& info) {
  Json document{{"folder", info.folder}, {"layers", info.layers}, {"limit_bytes", info.limit_bytes}};
  document.update(to_json(info.total));
  for (const auto& [kind, usage] : info.kinds) document["kinds"][kind] = to_json(usage);
  if (info.damaged) document["damaged"] = *info.damaged;
  return document;
}

std::string to_text(const wt::CacheInfo& info) {
  std::string text = "folder    " + (info.folder.empty() ? "none" : info.folder.string()) + "\n";
  for (const auto& layer : info.layers) text += "layer     " + layer.string() + "\n";
  for (const auto& [kind, usage] : info.kinds) text += row(kind, usage);
  text += row("total", info.total) + "limit     " + size_text(info.limit_bytes) + "\n";
  return info.damaged ? text + fmt::format("damaged   {} entries\n", *info.damaged) : text;
}

}  // namespace

void CacheCommand::run() const {
  std::optional<wt::CacheUsage> removed;
  if (prune) {
    const std::optional<std::uint64_t> bytes = all ? 0 : wt::parse_size(size);
    if (!bytes && !size.empty())
      throw UsageError("--size takes a size such as 500M or 2G, but was given '" + size + "'");
    removed = wt::prune_cache(bytes);
  }
  const wt::CacheInfo info = wt::cache_info(verify);
  Json document = to_json(info);
  if (removed) document["removed"] = to_json(*removed);
  print(stdout, json ? dump(document) : to_text(info) + (removed ? row("removed", *removed) : ""));
}

}  // namespace cli
