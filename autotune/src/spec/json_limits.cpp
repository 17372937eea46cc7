#include "spec/json_limits.hpp"

#include <string>
#include <warptune/error.hpp>

namespace warptune {

void check_json_limits(std::string_view json, std::size_t most_values) {
  constexpr int deepest = 64;
  int depth = 0;
  std::size_t values = 0;
  bool in_string = false;
  for (std::size_t at = 0; at < json.size(); ++at) {
    const char letter = json[at];
    if (letter == '"') {
      in_string = !in_string;
    } else if (in_string) {
      if (letter == '\\') ++at;
    } else if (letter == ']' || letter == '}') {
      --depth;
    } else if (letter == '[' || letter == '{' || letter == ',') {
      if (letter != ',' && ++depth > deepest)
        throw FileError("it nests more than " + std::to_string(deepest) + " deep");
      if (++values > most_values)
        throw FileError("it has more than " + std::to_string(most_values) + " values");
    }
  }
}

}  // namespace warptune
