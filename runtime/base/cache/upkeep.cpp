#include "cache/upkeep.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <ctime>
#include <tuple>

#include "cache/cache.hpp"
#include "system/digest.hpp"

namespace warptune {
namespace {

namespace fs = std::filesystem;

constexpr std::array kinds{"binaries", "cubins", "preludes", "winners"};
/// A draft this old has no living writer, even if the clocks of two hosts differ.
constexpr std::time_t abandoned_after_seconds = 3600;

struct File {
  /// Relative to the cache.
  std::string name;
  std::uint64_t bytes;
  timespec used;

  [[nodiscard]] bool is_draft() const { return name.ends_with(".tmp"); }
  [[nodiscard]] std::string kind() const { return name.substr(0, name.find('/')); }
};

bool starts_with_a_digest(const std::string& name) {
  return std::min(name.find_first_not_of("0123456789abcdef"), name.size()) == digest("").size();
}

void list_into(std::vector<File>& files, const std::string& folder, const std::string& subfolder) {
  std::error_code error;
  for (fs::directory_iterator each(folder + "/" + subfolder, error), end; !error && each != end;
       each.increment(error)) {
    const std::string name = each->path().filename();
    struct stat status{};
    if (!starts_with_a_digest(name) || lstat(each->path().c_str(), &status) != 0) continue;
    if (S_ISDIR(status.st_mode)) list_into(files, folder, subfolder + "/" + name);
    if (!S_ISREG(status.st_mode)) continue;
    files.push_back({.name = subfolder + "/" + name,
                     .bytes = static_cast<std::uint64_t>(status.st_size),
                     .used = status.st_mtim});
  }
}

std::vector<File> list_files(const std::string& folder) {
  std::vector<File> files;
  if (folder.empty()) return files;
  for (const char* kind : kinds) list_into(files, folder, kind);
  return files;
}

void count(CacheUsage& usage, const File& file) {
  usage.entries += file.is_draft() ? 0 : 1;
  usage.bytes += file.bytes;
}

void remove(const std::string& folder, const File& file, CacheUsage& removed) {
  const fs::path path = folder + "/" + file.name;
  if (unlink(path.c_str()) == 0) count(removed, file);
  if (starts_with_a_digest(path.parent_path().filename())) rmdir(path.parent_path().c_str());
}

/// One that cannot be opened may only be out of reach for now. It is read twice, since another process may
/// remove it before the first reading and store it again after.
bool is_damaged(const std::string& folder, const File& file) {
  return !file.is_draft() && !read_entry(folder, file.name) &&
         access((folder + "/" + file.name).c_str(), R_OK) == 0 && !read_entry(folder, file.name);
}

}  // namespace

CacheUsage trim(const std::string& folder, std::uint64_t bytes) {
  std::vector<File> files = list_files(folder);
  // Winners are small, and cost GPU time to find again.
  std::ranges::sort(files, {}, [](const File& file) {
    return std::tuple(!file.is_draft(), file.name.starts_with("winners/"), file.used.tv_sec,
                      file.used.tv_nsec);
  });
  CacheUsage left;
  for (const File& file : files) count(left, file);
  CacheUsage removed;
  for (const File& file : files) {
    const bool is_abandoned = file.used.tv_sec + abandoned_after_seconds < std::time(nullptr);
    if (file.is_draft() ? !is_abandoned && bytes != 0 : left.bytes <= bytes) continue;
    remove(folder, file, removed);
    left.bytes -= file.bytes;
  }
  return removed;
}

CacheInfo cache_info(bool verify) {
  const CacheSettings& settings = Cache::standard().settings();
  CacheInfo info{.folder = settings.folder,
                 .layers = {settings.layers.begin(), settings.layers.end()},
                 .limit_bytes = settings.limit_bytes};
  for (const char* kind : kinds) info.kinds[kind] = {};
  std::uint64_t damaged = 0;
  for (const File& file : list_files(settings.folder)) {
    count(info.kinds[file.kind()], file);
    count(info.total, file);
    if (verify && is_damaged(settings.folder, file)) ++damaged;
  }
  if (verify) info.damaged = damaged;
  return info;
}

CacheUsage prune_cache(std::optional<std::uint64_t> bytes) {
  const CacheSettings& settings = Cache::standard().settings();
  CacheUsage removed = trim(settings.folder, bytes.value_or(settings.limit_bytes));
  for (const File& file : list_files(settings.folder)) {
    if (is_damaged(settings.folder, file)) remove(settings.folder, file, removed);
  }
  return removed;
}

std::optional<std::uint64_t> parse_size(const std::string& text) {
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  std::string unit;
  for (const char letter : std::string_view(end)) {
    if (letter != ' ') unit += static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
  }
  if (unit.ends_with('B')) unit.resize(unit.size() - (unit.size() == 3 && unit[1] == 'I' ? 2 : 1));
  const std::size_t power = unit.empty() ? 0 : std::string_view("KMGT").find(unit[0]) + 1;
  if (error != std::errc() || unit.size() > 1 || (!unit.empty() && power == 0)) return std::nullopt;
  number *= static_cast<double>(std::uint64_t{1} << (10 * power));
  return number >= 0 && number < 0x1p63 ? std::optional(static_cast<std::uint64_t>(number)) : std::nullopt;
}

}  // namespace warptune
