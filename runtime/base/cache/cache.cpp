#include "cache/cache.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>
#include <random>
#include <warptune/error.hpp>

#include "cache/upkeep.hpp"
#include "system/descriptor.hpp"
#include "system/digest.hpp"
#include "system/environment.hpp"
#include "system/files.hpp"
#include "system/log.hpp"

namespace warptune {
namespace {

/// An entry's time says when it was last used, but no more finely than this, to spare the writes.
constexpr std::time_t use_resolution_seconds = 600;

/// The name is part of the checksum, so that one entry cannot pass for another.
std::string header_for(const std::string& name, std::string_view bytes) {
  return "warptune-cache 1 " + digest(name + digest(bytes)) + "\n";
}

void create_private_folders(const std::filesystem::path& folder) {
  if (mkdir(folder.c_str(), 0700) == 0 || errno != ENOENT || !folder.has_relative_path()) return;
  create_private_folders(folder.parent_path());
  mkdir(folder.c_str(), 0700);
}

/// Code is loaded from the cache, so whoever can write to it can run code in this process. A layer may be
/// another user's, since naming it is a decision to trust them.
bool is_trusted(const struct stat& status, bool is_layer) {
  return (status.st_mode & S_IWOTH) == 0 && (is_layer || status.st_uid == geteuid() || status.st_uid == 0);
}

bool may_use(const std::string& folder, bool is_layer) {
  struct stat status{};
  if (stat(folder.c_str(), &status) != 0) {
    if (is_layer) warn("not using the cache layer " + folder + ": " + errno_text());
    return !is_layer;
  }
  if (is_trusted(status, is_layer)) return true;
  warn("not using the cache " + folder + ", because other users can write to it; set " +
       (is_layer ? "WARPTUNE_CACHE_LAYERS" : "WARPTUNE_CACHE") + " to a private folder");
  return false;
}

std::optional<std::string> read_checked(const std::string& folder, const std::string& name, bool is_layer,
                                        bool is_use) {
  const Descriptor file(open((folder + "/" + name).c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status{};
  if (!file || fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode) || !is_trusted(status, is_layer))
    return std::nullopt;
  std::optional<std::string> bytes = file.read_to_end();
  const std::size_t header_size = header_for({}, {}).size();
  if (!bytes || bytes->size() < header_size ||
      !bytes->starts_with(header_for(name, std::string_view(*bytes).substr(header_size)))) {
    return std::nullopt;
  }
  if (is_use && status.st_mtime + use_resolution_seconds < std::time(nullptr)) futimens(file.get(), nullptr);
  bytes->erase(0, header_size);
  return bytes;
}

/// Trimming lists every entry, so it is done by lot, once for each 128th of the limit that is written. That
/// needs no count shared between processes. An eighth of the limit is kept free, which the writes between two
/// trims fill with a chance of e^-16.
void keep_to_limit(const CacheSettings& settings, std::size_t written) {
  std::random_device random;
  if (std::uniform_int_distribution<std::uint64_t>(0, settings.limit_bytes / 128)(random) > written) return;
  trim(settings.folder, settings.limit_bytes - (settings.limit_bytes / 8));
}

}  // namespace

std::optional<std::string> read_entry(const std::string& folder, const std::string& name) {
  return read_checked(folder, name, false, false);
}

Cache::Cache(CacheSettings settings) : settings_(std::move(settings)) {
  if (!settings_.folder.empty()) {
    create_private_folders(settings_.folder);
    if (!may_use(settings_.folder, false)) settings_.folder.clear();
  }
  existed_ = access(settings_.folder.c_str(), F_OK) == 0;
  std::erase_if(settings_.layers, [](const std::string& layer) { return !may_use(layer, true); });
  folders_ = settings_.layers;
  if (!settings_.folder.empty()) folders_.insert(folders_.begin(), settings_.folder);
}

const Cache& Cache::standard() {
  static const auto* const cache = new Cache(environment().cache);
  return *cache;
}

void Cache::warn_if_vanished() const {
  if (!existed_ || access(settings_.folder.c_str(), F_OK) == 0) return;
  warn_once("cache", "the cache " + settings_.folder + " has vanished, so what it held has to be made again");
}

bool Cache::find(const std::string& name, FunctionRef<bool(std::string&)> accept) const {
  warn_if_vanished();
  return std::ranges::any_of(folders_, [&](const std::string& folder) {
    const bool is_layer = folder != settings_.folder;
    std::optional<std::string> bytes = read_checked(folder, name, is_layer, !is_layer);
    return bytes && accept(*bytes);
  });
}

std::optional<std::string> Cache::load(const std::string& name) const {
  std::optional<std::string> first;
  find(name, [&](std::string& bytes) { return (first = std::move(bytes)).has_value(); });
  return first;
}

void Cache::store(const std::string& name, std::string_view bytes) const {
  if (settings_.folder.empty()) return;
  warn_if_vanished();
  const std::filesystem::path file = settings_.folder + "/" + name;
  const std::string entry = header_for(name, bytes).append(bytes);
  for (const bool is_last_try : {false, true}) {
    create_private_folders(file.parent_path());
    try {
      replace_file(file, entry, 0600);
      break;
    } catch (const FileError& error) {
      // The first time, a trim may have removed the folder while it was empty.
      if (!is_last_try) continue;
      warn_once("cache", std::string(error.what()) + "; what is compiled and tuned is kept in memory only");
    }
  }
  keep_to_limit(settings_, entry.size());
}

std::vector<std::string> Cache::list(const std::string& subfolder) const {
  std::vector<std::string> names;
  for (const std::string& folder : folders_) {
    std::error_code error;
    for (std::filesystem::directory_iterator each(folder + "/" + subfolder, error), end;
         !error && each != end; each.increment(error)) {
      if (each->path().extension() != ".tmp")
        names.push_back(subfolder + "/" + each->path().filename().string());
    }
  }
  std::ranges::sort(names);
  names.erase(std::ranges::unique(names).begin(), names.end());
  return names;
}

bool Cache::remove(const std::string& name) const {
  return !settings_.folder.empty() && unlink((settings_.folder + "/" + name).c_str()) == 0;
}

}  // namespace warptune
