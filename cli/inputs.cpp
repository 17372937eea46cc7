#include "inputs.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <set>
#include <sstream>
#include <warptune/error.hpp>
#include <warptune/shipped.hpp>

#include "commands.hpp"
#include "files.hpp"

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

std::vector<wt::Config> sweep(const std::vector<wt::Config>& shapes, const std::string& text) {
  constexpr std::size_t most_shapes = 1'000'000;
  const auto [name, list] = split_assignment(text, "--sweep");
  std::vector<wt::Config> swept;
  std::set<std::string> seen;
  for (const wt::Config& shape : shapes) {
    std::istringstream values(list);
    for (std::string spelled; std::getline(values, spelled, ',');) {
      const wt::Value value = wt::Value::parse(trimmed(spelled));
      if (value.is_text())
        throw UsageError("--sweep needs numbers for " + name + ", but was given '" + spelled + "'");
      const wt::Config each = wt::Config(shape).set(name, value);
      if (seen.insert(each.to_string()).second) swept.push_back(each);
    }
    if (swept.empty() || swept.size() > most_shapes)
      throw UsageError("--sweep must give from one to a million shapes");
  }
  return swept;
}

wt::Device open_device(const std::string& name) {
  try {
    return wt::Device::parse(name);
  } catch (const wt::OptionError& error) {
    throw UsageError(error.what());
  }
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
  if (is_bundle(input) || is_capture(input))
    throw UsageError(input + " is a bundle or a capture; this command takes a source or a spec");
  const bool is_name =
      input.find_first_of("./") == std::string::npos && !std::filesystem::is_regular_file(input);
  return is_name ? wt::shipped(input) : wt::Spec::load(input);
}

}  // namespace cli
