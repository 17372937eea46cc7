#include "spec/kernel_source.hpp"

#include <algorithm>
#include <array>
#include <warptune/error.hpp>

#include "spec/text.hpp"
#include "system/paths.hpp"

namespace warptune {
namespace {

namespace fs = std::filesystem;

constexpr std::uintmax_t largest_source = std::uintmax_t{256} << 20;

/// Takes the next word or sign of C++, past comments. Empty at the end.
std::string_view take_token(std::string_view& rest) {
  while (!rest.empty()) {
    if (rest.starts_with("//") || rest.starts_with("/*")) {
      const std::string_view closer = rest[1] == '/' ? "\n" : "*/";
      rest.remove_prefix(std::min(rest.find(closer, 2), rest.size() - closer.size()) + closer.size());
    } else if (rest[0] == ' ' || text::is_control(rest[0])) {
      rest.remove_prefix(1);
    } else {
      break;
    }
  }
  const auto length = std::ranges::find_if_not(rest, text::is_name_letter) - rest.begin();
  const std::string_view token = rest.substr(0, std::max<std::ptrdiff_t>(length, 1));
  rest.remove_prefix(token.size());
  return token;
}

/// From just after the opening bracket. A parameter's name is its last word outside brackets.
std::vector<DeclaredParameter> take_parameters(std::string_view& rest) {
  std::vector<DeclaredParameter> parameters(1);
  int open = 0;
  bool in_default = false;
  for (std::string_view token; !(token = take_token(rest)).empty() && token != "#";) {
    if (open == 0 && (token == "," || token == ")")) {
      if (parameters.back().name.empty()) return {};
      if (token == ")") return parameters;
      parameters.emplace_back();
      in_default = false;
      continue;
    }
    if (token == "(" || token == "[" || token == "<") ++open;
    if (token == ")" || token == "]" || token == ">") --open;
    in_default |= token == "=";
    // The first word is a type, or a macro that stands for the whole parameter.
    if (open == 0 && !in_default && text::is_name(token) && !parameters.back().declaration.empty())
      parameters.back().name = token;
    parameters.back().declaration.append(token).push_back(' ');
  }
  return {};
}

}  // namespace

fs::path resolve_path(const fs::path& folder, std::string written) {
  if (std::ranges::any_of(written, text::is_control)) {
    throw FileError("the path " + text::quote(written) +
                    R"( has a control character, as \n or \t makes in double quotes; write / for \)");
  }
  std::ranges::replace(written, '\\', '/');
  const fs::path path = folder / written;
  return std::ranges::count(path, fs::path("..")) != 0 ? without_dots(path) : path;
}

Source read_kernel_source(const fs::path& path) {
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (fs::exists(status) && (!fs::is_regular_file(status) || fs::file_size(path, error) > largest_source))
    throw FileError(path.string() + " is not a regular file of at most 256 MiB");
  return read(path);
}

bool mentions(std::string_view source, std::string_view name) {
  for (std::string_view token; !(token = take_token(source)).empty();) {
    if (token == name) return true;
  }
  return false;
}

bool declares_number(std::string_view source, std::string_view name) {
  constexpr std::array types{"int", "unsigned", "long", "short", "auto", "const", "uint", "float", "double"};
  for (std::string_view token, previous; !(token = take_token(source)).empty(); previous = token) {
    if (token == name && (previous.ends_with("_t") || std::ranges::count(types, previous) != 0)) return true;
  }
  return false;
}

bool declares_device_variable(std::string_view source, std::string_view name) {
  bool is_declaration = false;
  int open = 0;
  for (std::string_view token, previous; !(token = take_token(source)).empty(); previous = token) {
    if (token == "__constant__" || token == "__device__") {
      is_declaration = true;
      open = 0;
    }
    if (token == "(") ++open;
    if (token == ")") --open;
    // A function's body ends it too, but an initialiser may have another variable after it.
    if (token == ";" || (token == "{" && previous == ")")) is_declaration = false;
    if (is_declaration && open == 0 && token == name) return true;
  }
  return false;
}

std::vector<DeclaredParameter> declared_parameters(std::string_view source, std::string_view kernel) {
  // Of "ops::scale<float>", the source has "scale".
  kernel = text::trim(kernel.substr(0, kernel.find('<')));
  kernel.remove_prefix(kernel.rfind(':') + 1);
  std::vector<DeclaredParameter> found;
  bool is_kernel = false;
  for (std::string_view token, previous; !(token = take_token(source)).empty(); previous = token) {
    if (token == "__global__") is_kernel = true;
    if (token == "{" || token == ";") is_kernel = false;
    if (!is_kernel || token != "(" || previous != kernel) continue;
    std::vector<DeclaredParameter> parameters = take_parameters(source);
    // A prototype may have other names, and only the definition's count.
    if (std::string_view after = source; take_token(after) == ";") continue;
    if (!found.empty() &&
        !std::ranges::equal(found, parameters, {}, &DeclaredParameter::name, &DeclaredParameter::name)) {
      return {};
    }
    found = std::move(parameters);
  }
  return found;
}

}  // namespace warptune
