#include "system/descriptor.hpp"

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <fcntl.h>
#include <algorithm>
#include <cerrno>
#include <system_error>
#include <warptune/error.hpp>

namespace warptune {

Descriptor::Descriptor(int number) : number_(number) {
  if (number < 0 || number > STDERR_FILENO) return;
  number_ = fcntl(number, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  ::close(number);
}

Descriptor::~Descriptor() {
  const int earlier_failure = errno;
  close();
  errno = earlier_failure;
}

Descriptor Descriptor::in_memory(std::string_view bytes) {
  Descriptor file(memfd_create("warptune", MFD_CLOEXEC));
  if (!file || !file.write_all(bytes)) throw FileError("cannot create a file in memory: " + errno_text());
  return file;
}

bool Descriptor::write_all(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t written = write(number_, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) bytes.remove_prefix(static_cast<std::size_t>(written));
  }
  return true;
}

std::optional<std::string> Descriptor::read_to_end(std::size_t limit) const {
  struct stat status{};
  fstat(number_, &status);
  const auto exceeds_limit = [limit](std::size_t size) {
    if (size > limit) errno = EFBIG;
    return size > limit;
  };
  if (exceeds_limit(status.st_size)) return std::nullopt;
  std::string bytes(static_cast<std::size_t>(std::max<off_t>(status.st_size + 1, 4096)), '\0');
  std::size_t filled = 0;
  while (true) {
    if (filled == bytes.size()) bytes.resize(filled + std::min(filled - 1, limit - filled) + 1);
    const ssize_t count = read(number_, bytes.data() + filled, bytes.size() - filled);
    if (count == 0) break;
    if (count < 0 && errno != EINTR) return std::nullopt;
    if (count > 0) filled += static_cast<std::size_t>(count);
    if (exceeds_limit(filled)) return std::nullopt;
  }
  bytes.resize(filled);
  return bytes;
}

bool Descriptor::close() { return number_ < 0 || ::close(std::exchange(number_, -1)) == 0; }

std::string errno_text() { return std::generic_category().message(errno); }

}  // namespace warptune
