#include "inputs.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <sstream>
#include <warptune/error.hpp>
#include <warptune/shipped.hpp>

#include "commands.hpp"

namespace cli {
namespace {

namespace wt = warptune;

std::string trimmed(const std::string& text) {
  const std::size_t first = text.find_first_not_of(" \t");
  return first == std::string::npos ? "" : text.substr(first, text.find_last_not_of(" \t") + 1 - first);
}

}  // namespace

std::pair<std::string, std::string> split_assignment(const std::string& text, const std::string& option) {
  const std::size_t sign = text.find('=');
  std::string name = trimmed(text.substr(0, sign));
  if (sign == std::string::npos || name.empty())
    throw UsageError(option + " takes NAME=VALUE, but was given '" + text + "'");
  return {std::move(name), trimmed(text.substr(sign + 1))};
}

wt::Config parse_defines(const std::vector<std::string>& defines) {
  wt::Config config;
  for (const std::string& define : defines) {
    const auto [name, value] =
        split_assignment(define.find('=') != std::string::npos ? define : define + "=1", "-D");
    const std::optional<wt::dtype> type = wt::parse_dtype(value);
    config.set(name, type ? wt::Value(*type) : wt::Value::parse(value));
  }
  return config;
}

wt::Config parse_shape(const std::string& text) {
  wt::Config shape;
  std::istringstream parts(text);
  for (std::string part; std::getline(parts, part, ',');) {
    const auto [name, spelled] = split_assignment(part, "--shape");
    const wt::Value value = wt::Value::parse(spelled);
    if (value.is_text())
      throw UsageError("--shape needs a number for " + name + ", but was given '" + spelled + "'");
    if (shape.contains(name))
      throw UsageError("--shape gives " + name + " twice; repeat --shape for several shapes");
    shape.set(name, value);
  }
  return shape;
}

void CompilerChoices::apply_to(wt::Spec& spec) const {
  if (!compiler.empty()) spec.define({{"compiler", compiler}});
  if (!keep.empty()) spec.options.keep = keep;
  spec.options.line_info |= line_info;
}

bool is_source_file(const std::string& input) {
  constexpr std::array extensions{".cu", ".cuh", ".cpp", ".cc", ".h", ".hpp", ".ptx", ".cubin"};
  std::string name = input;
  std::ranges::transform(name, name.begin(), [](unsigned char letter) { return std::tolower(letter); });
  return std::ranges::any_of(extensions, [&](const char* extension) { return name.ends_with(extension); });
}

wt::Spec load_spec(const std::string& input) {
  if (is_source_file(input)) {
    throw UsageError(input +
                     " is a source; this command takes a spec file, which also says what arguments to make");
  }
  const bool is_name =
      input.find_first_of("./") == std::string::npos && !std::filesystem::is_regular_file(input);
  return is_name ? wt::shipped(input) : wt::Spec::load(input);
}

}  // namespace cli
