#include "system/files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <iconv.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <random>
#include <warptune/error.hpp>

#include "system/descriptor.hpp"

namespace warptune {
namespace {

std::string from_utf16(std::string bytes) {
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  if (reinterpret_cast<std::intptr_t>(converter) == -1) return bytes;
  std::string text(bytes.size() * 2, '\0');
  char* in = bytes.data();
  char* out = text.data();
  std::size_t in_left = bytes.size();
  std::size_t out_left = text.size();
  const bool converted = iconv(converter, &in, &in_left, &out, &out_left) != static_cast<std::size_t>(-1);
  iconv_close(converter);
  text.resize(text.size() - out_left);
  return converted ? text : bytes;
}

[[noreturn]] void refuse_write(const std::filesystem::path& path, const std::string& cause) {
  throw FileError(fmt::format("cannot write {}: {}", path.string(), cause));
}

}  // namespace

std::optional<std::string> try_read_file(const std::filesystem::path& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  return file ? file.read_to_end() : std::nullopt;
}

std::string read_file(const std::filesystem::path& path, std::size_t limit) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (auto bytes = file ? file.read_to_end(limit) : std::nullopt) return std::move(*bytes);
  if (errno == EFBIG)
    throw FileError(
        fmt::format("{}: it is larger than the limit of {} MiB for such a file", path.string(), limit >> 20));
  throw FileError(fmt::format("cannot read {}: {}", path.string(), errno_text()));
}

void replace_file(const std::filesystem::path& path, std::string_view bytes, std::optional<mode_t> mode) {
  const std::string draft = fmt::format("{}.{:08x}.tmp", path.string(), std::random_device()());
  Descriptor file(open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode.value_or(0666)));
  if (!file) refuse_write(path, errno_text());
  if (mode) fchmod(file.get(), *mode);
  if (file.write_all(bytes) && file.close() && rename(draft.c_str(), path.c_str()) == 0) return;
  const std::string cause = errno_text();
  unlink(draft.c_str());
  refuse_write(path, cause);
}

void write_file(const std::filesystem::path& path, std::string_view bytes, std::optional<mode_t> new_mode) {
  struct stat existing{};
  const bool exists = stat(path.c_str(), &existing) == 0;
  // A pipe or a terminal cannot be replaced, only written to.
  if (exists && !S_ISREG(existing.st_mode)) {
    const Descriptor file(open(path.c_str(), O_WRONLY | O_CLOEXEC));
    if (!file || !file.write_all(bytes)) refuse_write(path, errno_text());
    return;
  }
  std::error_code unresolved;
  const std::filesystem::path resolved = std::filesystem::canonical(path, unresolved);
  replace_file(unresolved ? path : resolved, bytes,
               exists ? std::optional(existing.st_mode & 0777) : new_mode);
}

std::string decode_text(std::string bytes) {
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")) return from_utf16(std::move(bytes));
  if (bytes.starts_with("\xEF\xBB\xBF")) bytes.erase(0, 3);
  return bytes;
}

}  // namespace warptune
