#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>
#include <warptune/source.hpp>

namespace warptune {

/// A path as a spec writes it, with either kind of slash. Throws a FileError that does not name the spec.
std::filesystem::path resolve_path(const std::filesystem::path& folder, std::string written);
/// As `read`, but refuses a device, a pipe or a huge file.
Source read_kernel_source(const std::filesystem::path& path);

// These three go by the text alone, without its comments.
bool mentions(std::string_view source, std::string_view name);
/// As a variable or a parameter of a number type.
bool declares_number(std::string_view source, std::string_view name);
/// As `__constant__` or `__device__`.
bool declares_device_variable(std::string_view source, std::string_view name);

struct DeclaredParameter {
  std::string name;
  std::string declaration{};
};

/// A kernel's parameters, from the text alone. Empty if it takes a compiler to tell.
std::vector<DeclaredParameter> declared_parameters(std::string_view source, std::string_view kernel);

}  // namespace warptune
