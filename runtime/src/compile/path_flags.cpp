#include "compile/path_flags.hpp"

#include <array>
#include <filesystem>
#include <optional>
#include <sstream>
#include <warptune/error.hpp>
#include "binary/build.hpp"
#include "system/paths.hpp"

namespace warptune {
namespace {

enum class PathUse { folder, header, macros, passed_on };

struct PathFlag {
  std::string_view name;
  PathUse use;
  /// What the helper gets, with the path as the next flag unless this ends in '='.
  std::string_view passed_as{};
};

constexpr auto path_flags = std::to_array<PathFlag>({
    {"--include-path", PathUse::folder},
    {"--include-directory", PathUse::folder},
    {"-I", PathUse::folder},
    {"--pre-include", PathUse::header},
    {"--include", PathUse::header},
    {"-include", PathUse::header},
    {"-imacros", PathUse::macros, "-imacros"},
    {"--system-include", PathUse::passed_on, "-isystem"},
    {"-isystem", PathUse::passed_on, "-isystem"},
    {"-cxx-isystem", PathUse::passed_on, "-isystem"},
    {"-iquote", PathUse::passed_on, "-iquote"},
    {"-idirafter", PathUse::passed_on, "-idirafter"},
    {"-isysroot", PathUse::passed_on, "-isysroot"},
    {"--sysroot", PathUse::passed_on, "--sysroot="},
    {"--embed-dir", PathUse::passed_on, "--embed-dir="},
    {"--gcc-toolchain", PathUse::passed_on, "--gcc-toolchain="},
    {"--gcc-install-dir", PathUse::passed_on, "--gcc-install-dir="},
});

using FlagIterator = std::vector<std::string>::const_iterator;

/// The value of `*word`, if it is this flag. It is attached, or follows '=' or a space, or is the next word.
std::optional<std::string> value_of(const PathFlag& flag, FlagIterator& word, FlagIterator end) {
  if (!word->starts_with(flag.name)) return std::nullopt;
  std::string rest = word->substr(flag.name.size());
  if (rest.starts_with('=') || rest.starts_with(' ')) return rest.substr(1);
  if (rest.starts_with('-') || (!rest.empty() && flag.name.starts_with("--"))) return std::nullopt;
  if (!rest.empty()) return rest;
  if (word + 1 == end) throw CompileError(*word + " needs a path");
  return *++word;
}

std::string absolute_path(const std::filesystem::path& path) {
  return without_dots(std::filesystem::absolute(path));
}

void add_path(const PathFlag& flag, std::string path, CompileRequest& request) {
  // A header that is not in the working directory is searched for as any other.
  std::error_code ignored;
  if (flag.use == PathUse::folder || flag.use == PathUse::passed_on || std::filesystem::exists(path, ignored))
    path = absolute_path(path);
  if (flag.use == PathUse::folder) {
    request.include_dirs.push_back(path);
  } else if (flag.use == PathUse::header) {
    // After the prelude, as with nvcc.
    request.headers += "#include \"" + path + "\"\n";
  } else if (flag.passed_as.ends_with('=')) {
    request.flags.push_back(std::string(flag.passed_as) + path);
  } else {
    request.flags.insert(request.flags.end(), {std::string(flag.passed_as), path});
  }
}

/// False if `*word` is not a flag that takes paths.
bool add_paths(FlagIterator& word, FlagIterator end, CompileRequest& request) {
  for (const PathFlag& flag : path_flags) {
    const std::optional<std::string> value = value_of(flag, word, end);
    if (!value) continue;
    // nvcc takes several, with commas between them.
    std::error_code ignored;
    std::istringstream list(*value);
    const char separator = std::filesystem::exists(*value, ignored) ? '\0' : ',';
    for (std::string path; std::getline(list, path, separator);) {
      if (!path.empty()) add_path(flag, path, request);
    }
    return true;
  }
  return false;
}

}  // namespace

void add_flags(const CompileOptions& options, CompileRequest& request) {
  for (const auto& folder : options.include_dirs) request.include_dirs.push_back(absolute_path(folder));
  for (auto word = options.flags.begin(); word != options.flags.end(); ++word) {
    if (add_paths(word, options.flags.end(), request)) continue;
    if (*word == "-lineinfo" || *word == "--generate-line-info") {
      request.line_info = true;
      continue;
    }
    request.flags.push_back(*word);
    // The next word is another tool's.
    const bool forwards = word->starts_with("-X") || word->ends_with("-options");
    if (forwards && word->find_first_of("= ") == std::string::npos && word + 1 != options.flags.end())
      request.flags.push_back(*++word);
  }
}

FlagPaths paths_in(const std::vector<std::string>& flags) {
  CompileRequest request;
  add_flags({.flags = flags}, request);
  FlagPaths paths{.folders = {request.include_dirs.begin(), request.include_dirs.end()},
                  .includes = request.headers};
  for (auto flag = request.flags.begin(); flag != request.flags.end(); ++flag) {
    if (*flag == "-isystem" || *flag == "-iquote" || *flag == "-idirafter")
      paths.folders.emplace_back(*++flag);
  }
  return paths;
}

}  // namespace warptune
