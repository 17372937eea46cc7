#include "system/file_lock.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <warptune/error.hpp>

namespace warptune {

FileLock::FileLock(const std::filesystem::path& path) {
  std::error_code unresolved;
  const std::filesystem::path resolved = std::filesystem::canonical(path, unresolved);
  name_ = (unresolved ? path : resolved).string() + ".warptune-lock";
  // Each holder removes the lock's file, so the one that was waited for may no longer have the name.
  for (struct stat locked{}, named{};;) {
    file_ = Descriptor(open(name_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666));
    if (!file_ || fstat(file_.get(), &locked) != 0)
      throw FileError("cannot write " + path.string() + ": " + errno_text());
    while (flock(file_.get(), LOCK_EX) != 0 && errno == EINTR) {
    }
    if (stat(name_.c_str(), &named) == 0 && named.st_ino == locked.st_ino) return;
  }
}

FileLock::~FileLock() {
  unlink(name_.c_str());
  // Closing would not unlock it if a child was forked meanwhile.
  flock(file_.get(), LOCK_UN);
}

}  // namespace warptune
