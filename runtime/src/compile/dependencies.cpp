#include "compile/dependencies.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <filesystem>
#include <mutex>
#include <unordered_map>

#include "system/digest.hpp"
#include "system/files.hpp"
#include "system/per_process.hpp"

namespace warptune {
namespace {

using Stamp = std::array<std::int64_t, 4>;

struct KnownFiles {
  std::mutex mutex;
  std::unordered_map<std::string, std::pair<Stamp, std::string>> digests;
};

/// A relocatable path is "<index of its root>:<rest>". The last root holds every other file.
std::vector<std::string> roots_of(const CompileRequest& request) {
  std::vector<std::string> roots{request.resources, request.cuda};
  roots.insert(roots.end(), request.include_dirs.begin(), request.include_dirs.end());
  if (request.path.starts_with('/')) roots.push_back(std::filesystem::path(request.path).parent_path());
  for (std::string& root : roots) {
    if (!root.ends_with('/')) root += '/';
  }
  roots.emplace_back();
  return roots;
}

}  // namespace

std::optional<std::string> file_digest(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return std::nullopt;
  const Stamp stamp{static_cast<std::int64_t>(status.st_ino), status.st_size, status.st_ctim.tv_sec,
                    status.st_ctim.tv_nsec};
  auto& known = per_process<KnownFiles>();
  {
    const std::scoped_lock lock(known.mutex);
    const auto entry = known.digests.find(path);
    if (entry != known.digests.end() && entry->second.first == stamp) return entry->second.second;
  }
  const auto bytes = try_read_file(path);
  if (!bytes) return std::nullopt;
  std::string result = digest(*bytes);
  // File times are coarse, so a file that has just changed can change again and keep its stamp.
  constexpr std::time_t settled_after_seconds = 2;
  if (status.st_ctim.tv_sec + settled_after_seconds < std::time(nullptr)) {
    const std::scoped_lock lock(known.mutex);
    known.digests[path] = {stamp, result};
  }
  return result;
}

void make_relocatable(std::vector<Dependency>& dependencies, const CompileRequest& request) {
  const std::vector<std::string> roots = roots_of(request);
  for (Dependency& dependency : dependencies) {
    const auto root = std::ranges::find_if(
        roots, [&](const std::string& each) { return dependency.path.starts_with(each); });
    dependency.path = std::to_string(root - roots.begin()) + ":" + dependency.path.substr(root->size());
  }
}

bool are_current(const std::vector<Dependency>& relocatable, const CompileRequest& request) {
  const std::vector<std::string> roots = roots_of(request);
  return std::ranges::all_of(relocatable, [&](const Dependency& dependency) {
    std::size_t colon = 0;
    const std::size_t root = std::stoul(dependency.path, &colon);
    return root < roots.size() &&
           file_digest(roots[root] + dependency.path.substr(colon + 1)) == dependency.digest;
  });
}

}  // namespace warptune
