#include "capture/headers.hpp"

#include <unistd.h>

#include <cstdlib>
#include <sstream>
#include <warptune/error.hpp>

#include "binary/build.hpp"
#include "system/descriptor.hpp"
#include "system/digest.hpp"
#include "system/files.hpp"

namespace warptune {
namespace {

namespace fs = std::filesystem;

/// A library as large as CUTLASS fits.
constexpr std::size_t most_header_bytes = std::size_t{64} << 20;

template <class Owner, class Visit>
void for_each_source(Owner& owner, Visit visit) {
  visit(owner.source);
  visit(owner.options.reference.source);
  for (auto& implementation : owner.options.implementations) visit(implementation.source);
}

class Gatherer {
 public:
  explicit Gatherer(KernelRecord& kernel) : kernel_(kernel) {}

  void scan(const std::string& text, const fs::path& path) {
    std::istringstream lines(text);
    for (std::string line; std::getline(lines, line);) {
      const std::size_t hash = line.find_first_not_of(" \t");
      if (hash == std::string::npos || line[hash] != '#') continue;
      const std::size_t word = line.find_first_not_of(" \t", hash + 1);
      if (word == std::string::npos) continue;
      const bool is_embedded = line.compare(word, 5, "embed") == 0;
      if (!is_embedded && line.compare(word, 7, "include") != 0) continue;
      const std::size_t open = line.find_first_of("\"<", word);
      const std::size_t close = open == std::string::npos ? open : line.find_first_of("\">", open + 1);
      if (close == std::string::npos) continue;
      const std::string name = line.substr(open + 1, close - open - 1);
      if (line[open] == '"' && !path.empty() && take(path.parent_path() / name)) continue;
      if (is_embedded) continue;
      for (const fs::path& folder : kernel_.options.include_dirs) {
        if (take(folder / name)) break;
      }
    }
  }

 private:
  /// False if there is no such file.
  bool take(const fs::path& spelled) {
    // The restored folders have no links, so that is where a replay will look for it.
    const fs::path path = fs::absolute(spelled).lexically_normal();
    if (kernel_.headers.contains(path)) return true;
    if (std::error_code ignored; !fs::is_regular_file(spelled, ignored)) return false;
    const std::string& text = kernel_.headers[path] = read_file(spelled, most_header_bytes);
    bytes_ += text.size();
    if (bytes_ > most_header_bytes) throw FileError("its headers take more than 64 MiB");
    scan(text, spelled);
    return true;
  }

  KernelRecord& kernel_;
  std::size_t bytes_ = 0;
};

/// Removed when the process that made it ends.
class TemporaryFolder {
 public:
  TemporaryFolder() : path_(fs::temp_directory_path() / "warptune-capture-XXXXXX") {
    if (mkdtemp(path_.data()) == nullptr) throw FileError("cannot create " + path_ + ": " + errno_text());
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    std::error_code ignored;
    if (getpid() == owner_) fs::remove_all(path_, ignored);
  }

  [[nodiscard]] fs::path path() const { return path_; }

 private:
  std::string path_;
  pid_t owner_ = getpid();
};

}  // namespace

void gather_headers(KernelRecord& kernel) {
  // The flags stay as they are, since they are part of a kernel's identity.
  const FlagPaths flagged = paths_in(kernel.options.flags);
  std::vector<fs::path>& folders = kernel.options.include_dirs;
  folders.insert(folders.end(), flagged.folders.begin(), flagged.folders.end());
  // A replay that does not find a pre-included file in its own working directory searches these.
  if (!flagged.includes.empty()) folders.push_back(fs::current_path());
  Gatherer gatherer(kernel);
  gatherer.scan(flagged.includes, {});
  for_each_source(kernel, [&](const Source& source) { gatherer.scan(source.text(), source.path()); });
  gatherer.scan(kernel.options.signature, {});
}

Spec restore_headers(const KernelRecord& kernel) {
  static const TemporaryFolder temporary;
  const fs::path root = temporary.path() / digest(kernel.identity);
  // Normalising an absolute path drops every "..", so nothing lands outside the folder.
  const auto moved = [&](const fs::path& path) {
    return root / ("/" / path.relative_path()).lexically_normal().relative_path();
  };
  const auto make_folder = [](const fs::path& folder) {
    if (std::error_code error; !fs::create_directories(folder, error) && error)
      throw FileError("cannot create " + folder.string() + ": " + error.message());
  };
  for (const auto& [path, text] : kernel.headers) {
    make_folder(moved(path).parent_path());
    replace_file(moved(path), text, std::nullopt);
  }
  Spec spec{.source = kernel.source, .options = kernel.options};
  for (fs::path& folder : spec.options.include_dirs) make_folder(folder = moved(folder));
  for_each_source(spec, [&](Source& source) {
    if (source.path().empty()) return;
    source = Source(source.text(), moved(source.path()));
    make_folder(source.path().parent_path());
  });
  return spec;
}

}  // namespace warptune
