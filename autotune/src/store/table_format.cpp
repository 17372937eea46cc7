#include "store/table_format.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "system/digest.hpp"

namespace warptune {
namespace {

/// The same for all that editors and JSON tools may change: spacing, order of fields, and spelling of
/// numbers.
void canonicalise(const Json& value, std::string& out) {
  if (value.is_object()) {
    std::vector<Json::const_iterator> fields;
    for (auto item = value.begin(); item != value.end(); ++item) fields.push_back(item);
    std::ranges::sort(fields, {}, [](const auto& item) { return std::string_view(item.key()); });
    for (const auto& item : fields) {
      if (item.key() == "checksum") continue;
      canonicalise(item.key(), out);
      canonicalise(item.value(), out);
    }
  } else if (value.is_array()) {
    for (const Json& item : value) canonicalise(item, out);
  } else if (value.is_string()) {
    // Bytes that are not UTF-8 are replaced when the table is written.
    const auto& text = value.get_ref<const std::string&>();
    const bool is_ascii = std::ranges::all_of(text, [](unsigned char letter) { return letter < 0x80; });
    out += is_ascii
               ? text
               : Json::parse(value.dump(-1, ' ', false, Json::error_handler_t::replace)).get<std::string>();
  } else {
    out += value.is_number() ? fmt::format("{}", value.get<double>() + 0.0) : value.dump();
  }
  out += '\0';
}

}  // namespace

std::string checksum_of(const Json& entry) {
  std::string text;
  canonicalise(entry, text);
  return digest(text).substr(0, 16);
}

}  // namespace warptune
