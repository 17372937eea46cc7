#include "files.hpp"

#include <unistd.h>

#include <fstream>
#include <warptune/bundle.hpp>
#include <warptune/error.hpp>

#include "commands.hpp"
#include "printing.hpp"

namespace cli {
namespace {

namespace fs = std::filesystem;
namespace wt = warptune;

bool is_of_kind(const std::string& path, std::string_view magic, std::string_view extension) {
  std::string start(magic.size(), '\0');
  // Reading a pipe would use it up.
  if (std::error_code ignored; fs::is_regular_file(path, ignored))
    std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
  return start == magic || (!start.starts_with("warptune-") && path.ends_with(extension));
}

}  // namespace

bool is_bundle(const std::string& path) { return is_of_kind(path, "warptune-bundle ", ".wtb"); }
bool is_capture(const std::string& path) { return is_of_kind(path, "warptune-capture ", ".wtc"); }

wt::Table load_table(const std::string& path) {
  if (is_capture(path))
    throw UsageError(
        path + " is a capture; 'warptune capture show' lists it, and 'warptune tune -o' makes a table of it");
  return is_bundle(path) ? wt::Bundle::load(path).table() : wt::Table::load(path);
}

void check_writable(const std::string& file) {
  const fs::path folder = fs::absolute(file).parent_path();
  if (fs::is_directory(file)) throw wt::FileError("cannot write " + file + ": it is a folder");
  if (access(file.c_str(), W_OK) != 0 && access(folder.c_str(), W_OK) != 0)
    throw wt::FileError("cannot write " + file + ": its folder is missing or read-only");
}

void write_output(const std::string& file, std::string_view content) {
  if (file.empty()) {
    print(stdout, content);
    return;
  }
  // A pipe or a terminal cannot be replaced, only written to.
  const bool is_special = fs::exists(file) && !fs::is_regular_file(file);
  const fs::path target = is_special ? fs::path(file) : fs::weakly_canonical(file);
  const fs::path draft =
      is_special ? target : fs::path(target.string() + "." + std::to_string(getpid()) + ".tmp");
  std::ofstream stream(draft, std::ios::binary);
  stream << content;
  stream.close();
  std::error_code error(stream ? 0 : errno, std::generic_category());
  if (stream && !is_special) fs::rename(draft, target, error);
  if (stream && !error) return;
  if (std::error_code ignored; !is_special) fs::remove(draft, ignored);
  throw wt::FileError("cannot write " + file + ": " + error.message());
}

void check_distinct(const std::string& input, const std::string& output) {
  if (std::error_code missing; fs::equivalent(input, output, missing))
    throw UsageError("-o would overwrite the input " + input);
}

}  // namespace cli
