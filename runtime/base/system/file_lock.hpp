#pragma once

#include <filesystem>
#include <string>

#include "system/descriptor.hpp"

namespace warptune {

/// Lets one process at a time read, change and replace a file. The lock is on a second file beside it, which
/// is there only while the lock is held, and which blocks nobody if its process is killed.
class FileLock {
 public:
  /// Waits for it. Throws a FileError if the file's folder cannot be written.
  explicit FileLock(const std::filesystem::path& path);
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;
  ~FileLock();

 private:
  std::string name_;
  Descriptor file_;
};

}  // namespace warptune
