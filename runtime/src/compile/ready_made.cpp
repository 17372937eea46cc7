#include "compile/ready_made.hpp"

#include <cxxabi.h>
#include <fmt/format.h>

#include <cstdlib>
#include <memory>
#include <warptune/error.hpp>

#include <algorithm>
#include <climits>
#include "binary/build.hpp"
#include "device/packing.hpp"
#include "system/suggest.hpp"

namespace warptune {
namespace {

bool is_elf(std::string_view image) { return image.starts_with("\177ELF"); }

/// "_ZN3ops5scaleILi4EEEvPf" is "ops::scale<4>".
std::string source_name(const std::string& symbol) {
  if (!symbol.starts_with("_Z")) return symbol;
  const std::unique_ptr<char, void (*)(void*)> demangled(
      abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), std::free);
  if (!demangled) return symbol;
  std::string_view name = demangled.get();
  if (name.starts_with("void ")) name.remove_prefix(5);
  if (!name.ends_with(')')) return std::string(name);
  std::size_t end = name.size();
  for (int depth = 0; end-- > 0;) {
    depth += static_cast<int>(name[end] == ')') - static_cast<int>(name[end] == '(');
    if (depth == 0) break;
  }
  return std::string(name.substr(0, end));
}

const ImageContents::Kernel& choose(const ImageContents& contents, const std::string& name) {
  if (contents.kernels.empty()) throw CompileError("the PTX or cubin has no kernel");
  const auto names =
      names_of(contents.kernels, [](const auto& kernel) { return source_name(kernel.symbol); });
  std::vector<const ImageContents::Kernel*> matches;
  std::string listed;
  for (std::size_t index = 0; index < names.size(); ++index) {
    const ImageContents::Kernel& kernel = contents.kernels[index];
    if (kernel.symbol == name) return kernel;
    if (!name.empty() && names[index] != name && !names[index].ends_with("::" + name)) continue;
    matches.push_back(&kernel);
    listed += (listed.empty() ? "" : ", ") + (name.empty() ? names[index] : kernel.symbol);
  }
  if (matches.empty()) throw CompileError("no kernel is named '" + name + "'" + suggest(name, names));
  if (matches.size() > 1) throw CompileError("there are several kernels, so name one of: " + listed);
  return *matches.front();
}

}  // namespace

bool is_ready_made(std::string_view image) { return is_elf(image) || is_ptx(image); }

Binary read_ready_made(std::string image, const std::string& name) {
  const ImageContents contents = is_elf(image) ? read_cubin(image) : read_ptx(image);
  const ImageContents::Kernel& kernel = choose(contents, name);
  Binary binary;
  binary.symbol = kernel.symbol;
  binary.required_block = kernel.required_block;
  const auto [x, y, z] = kernel.largest_block;
  binary.max_threads = static_cast<int>(std::clamp(1.0 * x * y * z, 0.0, 1.0 * INT_MAX));
  binary.arch = contents.arch;
  binary.cuda_version = contents.cuda_version;
  binary.signature.name = source_name(kernel.symbol);
  for (Parameter parameter : kernel.parameters) {
    parameter.name = fmt::format("arg{}", binary.signature.parameters.size());
    binary.signature.parameters.push_back(std::move(parameter));
  }
  place_parameters(binary.signature);
  binary.variables = contents.variables;
  for (Variable& variable : binary.variables) variable.declaration.name = source_name(variable.symbol);
  if (!is_elf(image)) binary.ptx = image;
  binary.image = std::move(image);
  return binary;
}

void adopt_signature(Binary& binary, const Signature& declared) {
  Signature& found = binary.signature;
  if (declared.parameters.size() != found.parameters.size()) {
    throw CompileError(fmt::format("{} has {} parameters, but its .signature declares {}", found.name,
                                   found.parameters.size(), declared.parameters.size()));
  }
  for (std::size_t index = 0; index < found.parameters.size(); ++index) {
    const Parameter& parameter = declared.parameters[index];
    if (parameter.size == found.parameters[index].size) continue;
    throw CompileError(fmt::format(
        "parameter {} of {} has {} bytes, but its .signature declares {}, which has {}", index + 1,
        found.name, found.parameters[index].size, parameter.declaration(), parameter.size));
  }
  found.parameters = declared.parameters;
  found.size = declared.size;
}

}  // namespace warptune
