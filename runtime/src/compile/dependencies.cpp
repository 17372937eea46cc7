#include "compile/dependencies.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <ctime>
#include <filesystem>
#include <mutex>
#include <optional>
#include <unordered_map>

#include "system/digest.hpp"
#include "system/files.hpp"
#include "system/per_process.hpp"

namespace warptune {
namespace {

struct KnownFiles {
  std::mutex mutex;
  std::unordered_map<std::string, Dependency> files;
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

/// The file as it is now. It is not read if it has the stamp of `earlier`, or of this process's last reading.
Dependency look_at(const Dependency& earlier) {
  Dependency now{.path = earlier.path};
  struct stat status{};
  if (stat(now.path.c_str(), &status) != 0) return now;
  now.stamp = std::to_string(status.st_ino) + "," + std::to_string(status.st_size) + "," +
              std::to_string(status.st_ctim.tv_sec) + "." + std::to_string(status.st_ctim.tv_nsec);
  if (now.stamp == earlier.stamp) return earlier;
  auto& known = per_process<KnownFiles>();
  {
    const std::scoped_lock lock(known.mutex);
    const auto entry = known.files.find(now.path);
    if (entry != known.files.end() && entry->second.stamp == now.stamp) return entry->second;
  }
  const auto bytes = S_ISDIR(status.st_mode) ? std::nullopt : try_read_file(now.path);
  now.digest = bytes ? digest(*bytes) : "unreadable";
  // File times are coarse, so a file that has just changed can change again and keep its stamp.
  constexpr std::time_t settled_after_seconds = 2;
  if (status.st_ctim.tv_sec + settled_after_seconds >= std::time(nullptr)) now.stamp.clear();
  const std::scoped_lock lock(known.mutex);
  return known.files[now.path] = now;
}

}  // namespace

bool are_current(const std::vector<Dependency>& dependencies) {
  return std::ranges::all_of(dependencies,
                             [](const Dependency& each) { return look_at(each).digest == each.digest; });
}

void make_relocatable(std::vector<Dependency>& dependencies, const CompileRequest& request) {
  const std::vector<std::string> roots = roots_of(request);
  for (Dependency& dependency : dependencies) {
    if (const Dependency now = look_at(dependency); now.digest == dependency.digest)
      dependency.stamp = now.stamp;
    // The longest, since one folder may lie in another and be moved out of it.
    const auto root = std::ranges::max_element(roots, {}, [&](const std::string& each) {
      return (dependency.path + "/").starts_with(each) ? std::ssize(each) : -1;
    });
    dependency.path = std::to_string(root - roots.begin()) + ":" +
                      dependency.path.substr(std::min(root->size(), dependency.path.size()));
  }
}

void relocate(std::vector<Dependency>& relocatable, const CompileRequest& request) {
  const std::vector<std::string> roots = roots_of(request);
  for (Dependency& dependency : relocatable) {
    std::size_t colon = 0;
    const std::size_t root = std::stoul(dependency.path, &colon);
    dependency.path.replace(0, colon + 1, roots[std::min(root, roots.size() - 1)]);
  }
}

}  // namespace warptune
