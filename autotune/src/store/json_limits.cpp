#include "store/json_limits.hpp"

#include <nlohmann/json.hpp>
#include <string>
#include <warptune/error.hpp>

namespace warptune {
namespace {

class LimitCheck final : public nlohmann::json::json_sax_t {
 public:
  explicit LimitCheck(std::size_t most_values) : most_values_(most_values) {}

  bool count() {
    if (++values_ > most_values_)
      throw FileError("it has more than " + std::to_string(most_values_) + " values");
    return true;
  }
  bool open() {
    if (++depth_ > deepest_json)
      throw FileError("it is nested too deeply: more than " + std::to_string(deepest_json) + " levels");
    return count();
  }
  bool close() {
    --depth_;
    return true;
  }

  bool null() override { return count(); }
  bool boolean(bool) override { return count(); }
  bool number_integer(number_integer_t) override { return count(); }
  bool number_unsigned(number_unsigned_t) override { return count(); }
  bool number_float(number_float_t, const string_t&) override { return count(); }
  bool string(string_t&) override { return count(); }
  bool binary(binary_t&) override { return count(); }
  bool key(string_t&) override { return true; }
  bool start_object(std::size_t) override { return open(); }
  bool start_array(std::size_t) override { return open(); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }
  bool parse_error(std::size_t, const std::string&, const nlohmann::json::exception&) override {
    return false;
  }

 private:
  std::size_t most_values_;
  std::size_t values_ = 0;
  std::int64_t depth_ = 0;
};

}  // namespace

void check_json_limits(std::string_view bytes, JsonFormat format, std::size_t most_values) {
  LimitCheck check(most_values);
  if (format == JsonFormat::msgpack) {
    nlohmann::json::sax_parse(bytes, &check, nlohmann::json::input_format_t::msgpack);
    return;
  }
  // Text is only skimmed, since parsing it twice would slow large tables.
  bool in_string = false;
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    const char letter = bytes[at];
    if (letter == '"') {
      in_string = !in_string;
    } else if (in_string) {
      if (letter == '\\') ++at;
    } else if (letter == '[' || letter == '{') {
      check.open();
    } else if (letter == ']' || letter == '}') {
      check.close();
    } else if (letter == ',') {
      check.count();
    }
  }
}

}  // namespace warptune
