#include "cpu/device_printf.hpp"

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <string>
#include <string_view>

namespace warptune::cpu {
namespace {

class PackedValues {
 public:
  explicit PackedValues(const char* bytes) : bytes_(bytes) {}

  template <class T>
  T next() {
    T value{};
    offset_ = (offset_ + sizeof value - 1) / sizeof value * sizeof value;
    if (bytes_ != nullptr) std::memcpy(static_cast<void*>(&value), bytes_ + offset_, sizeof value);
    offset_ += sizeof value;
    ++count_;
    return value;
  }
  [[nodiscard]] int count() const { return count_; }

 private:
  const char* bytes_;
  std::size_t offset_ = 0;
  int count_ = 0;
};

template <class T>
std::string print(const std::string& conversion, T value) {
  std::string text(std::max(std::snprintf(nullptr, 0, conversion.c_str(), value), 0), '\0');
  static_cast<void>(std::snprintf(text.data(), text.size() + 1, conversion.c_str(), value));
  return text;
}

std::string convert(std::string conversion, PackedValues& values) {
  for (std::size_t star = conversion.find('*'); star != std::string::npos; star = conversion.find('*')) {
    conversion.replace(star, 1, std::to_string(values.next<int>()));
  }
  const auto ends_in = [&](std::string_view letters) {
    return letters.find(conversion.back()) != std::string_view::npos;
  };
  if (ends_in("aAeEfFgG")) return print(conversion, values.next<double>());
  if (ends_in("ps")) return print(conversion, values.next<const char*>());
  if (!ends_in("cdiouxX")) return conversion == "%%" ? "%" : conversion;
  const bool is_wide = conversion.find_first_of("ljzt") != std::string::npos;
  return is_wide ? print(conversion, values.next<long long>()) : print(conversion, values.next<int>());
}

}  // namespace

int device_printf(const char* format, const char* arguments) {
  PackedValues values(arguments);
  std::string text;
  for (std::string_view rest = format; !rest.empty();) {
    const std::size_t start = rest.find('%');
    const std::size_t end =
        start == std::string_view::npos ? start : rest.find_first_not_of("-+ #0123456789.*hljzt", start + 1);
    text += rest.substr(0, end == std::string_view::npos ? end : start);
    if (end == std::string_view::npos) break;
    text += convert(std::string(rest.substr(start, end + 1 - start)), values);
    rest.remove_prefix(end + 1);
  }
  // The user's own output, not the library's.
  static_cast<void>(std::fwrite(text.data(), 1, text.size(), stdout));
  return values.count();
}

}  // namespace warptune::cpu
