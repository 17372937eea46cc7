#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>
#include <warptune/export.hpp>
#include <warptune/kernel.hpp>

namespace warptune {

/// How to make one argument to tune on. Its expressions read the shape, the defines and the scalar arguments.
struct ArgumentSpec {
  /// A buffer's elements, along one or more axes.
  std::vector<Expression> size{};
  /// A scalar's value, or a buffer's at index `i`.
  Expression value{};
  /// Random values from the first of the two, up to but not including the second.
  std::vector<Expression> range{};
  /// A .npy file.
  std::filesystem::path file{};
  /// A dtype, or a define that holds one. Needed only where the signature does not say.
  std::string type{};
  /// Such as "gemm.toml:12", for messages.
  std::string origin{};
};

/// A kernel as data, with the arguments and shapes to tune it on.
struct WARPTUNE_API Spec {
  Source source;
  Options options;
  /// By parameter name, or by a path such as "p.out" for a struct's field.
  std::map<std::string, ArgumentSpec> arguments;
  std::vector<Config> shapes;

  /// Reads a TOML file. The paths in it are relative to the file.
  static Spec load(const std::filesystem::path& path);

  /// Adds or replaces defines. A name that the space tunes is narrowed to the one value.
  Spec& define(const Config& defines);

  [[nodiscard]] Kernel kernel() const { return Kernel(source, options); }
};

}  // namespace warptune
