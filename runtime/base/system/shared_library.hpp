#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace warptune {

/// A shared object that is loaded from memory, apart from any other load of the same bytes. Copies share it.
class SharedLibrary {
 public:
  /// Throws a DeviceError that starts with `failure`.
  SharedLibrary(std::string_view image, const std::string& failure);

  /// Null if it has none of that name.
  [[nodiscard]] void* find(const std::string& symbol) const;

 private:
  std::shared_ptr<void> handle_;
};

}  // namespace warptune
