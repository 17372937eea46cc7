#pragma once

#include <filesystem>
#include <string>
#include <utility>
#include <warptune/export.hpp>

namespace warptune {

class Kernel;

/// A kernel's winners with their binaries, as one file. `Kernel::load` runs it with the library and the
/// driver alone: no compiler, toolkit or source.
class WARPTUNE_API Bundle {
 public:
  /// A file that exists is replaced only on success.
  void save(const std::filesystem::path& path) const;
  [[nodiscard]] const std::string& bytes() const { return bytes_; }

 private:
  friend Kernel;
  explicit Bundle(std::string bytes) : bytes_(std::move(bytes)) {}

  std::string bytes_;
};

}  // namespace warptune
