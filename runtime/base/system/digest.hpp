#pragma once

#include <string>
#include <string_view>

namespace warptune {

/// A 128-bit hash, as 32 hexadecimal digits.
std::string digest(std::string_view bytes);

/// Hashes a sequence of parts, so that ("ab", "c") differs from ("a", "bc").
class Digester {
 public:
  Digester& add(std::string_view part) {
    parts_ += std::to_string(part.size());
    parts_ += ':';
    parts_ += part;
    return *this;
  }
  [[nodiscard]] std::string finish() const { return digest(parts_); }

 private:
  std::string parts_;
};

}  // namespace warptune
