#include "cache.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <warptune/error.hpp>

#include "system/digest.hpp"
#include "system/environment.hpp"
#include "system/files.hpp"
#include "system/log.hpp"

namespace warptune {
namespace {

constexpr std::string_view magic = "warptune-cache 1 ";

std::string header_for(std::string_view bytes) { return std::string(magic) + digest(bytes) + "\n"; }

void create_private_folders(const std::filesystem::path& folder) {
  if (mkdir(folder.c_str(), 0700) == 0 || errno != ENOENT || !folder.has_relative_path()) return;
  create_private_folders(folder.parent_path());
  mkdir(folder.c_str(), 0700);
}

/// Code is loaded from the cache, so whoever can write to it can run code in this process.
bool is_trusted(const std::filesystem::path& folder) {
  struct stat status{};
  if (stat(folder.c_str(), &status) != 0) return true;
  return (status.st_mode & S_IWOTH) == 0 && (status.st_uid == geteuid() || status.st_uid == 0);
}

}  // namespace

Cache::Cache(std::filesystem::path folder) : folder_(std::move(folder)) {
  if (folder_.empty()) return;
  create_private_folders(folder_);
  if (is_trusted(folder_)) return;
  warn("not using the cache " + folder_.string() +
       ", because other users can write to it; set WARPTUNE_CACHE to a private folder");
  folder_.clear();
}

const Cache& Cache::standard() {
  static const auto* const cache = new Cache(environment().cache);
  return *cache;
}

std::optional<std::string> Cache::load(const std::string& name) const {
  if (folder_.empty()) return std::nullopt;
  std::optional<std::string> bytes = try_read_file(folder_ / name);
  const std::size_t header_size = header_for({}).size();
  if (!bytes || bytes->size() < header_size ||
      !bytes->starts_with(header_for(std::string_view(*bytes).substr(header_size)))) {
    return std::nullopt;
  }
  bytes->erase(0, header_size);
  return bytes;
}

void Cache::store(const std::string& name, std::string_view bytes) const {
  if (folder_.empty()) return;
  const std::filesystem::path file = folder_ / name;
  create_private_folders(file.parent_path());
  try {
    write_file(file, header_for(bytes).append(bytes));
  } catch (const FileError& error) {
    warn_once("cache", std::string(error.what()) + "; what is compiled and tuned is kept in memory only");
  }
}

std::vector<std::string> Cache::list(const std::string& subfolder) const {
  std::vector<std::string> names;
  if (folder_.empty()) return names;
  std::error_code error;
  for (std::filesystem::directory_iterator each(folder_ / subfolder, error), end; !error && each != end;
       each.increment(error)) {
    if (each->path().extension() != ".tmp")
      names.push_back(subfolder + "/" + each->path().filename().string());
  }
  std::ranges::sort(names);
  return names;
}

void Cache::remove(const std::string& name) const {
  if (!folder_.empty()) unlink((folder_ / name).c_str());
}

}  // namespace warptune
