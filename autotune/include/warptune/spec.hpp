#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>
#include <warptune/argument_spec.hpp>
#include <warptune/export.hpp>
#include <warptune/kernel.hpp>
#include <warptune/npy.hpp>

namespace warptune {

/// A kernel as data, with the arguments and shapes to tune it on.
struct WARPTUNE_API Spec {
  Source source;
  Options options;
  /// By parameter name, or by a path such as "p.out" for a struct's field.
  std::map<std::string, ArgumentSpec> arguments;
  std::vector<Config> shapes;
  /// Each shape is tuned over these.
  std::vector<Range> ranges{};
  /// What `kernel` sets `__constant__` and `__device__` variables to, by name.
  std::map<std::string, HostArray> variables{};

  /// Reads a TOML file, or a T1 file named .json. The paths in it are relative to the file.
  static Spec load(const std::filesystem::path& path);

  /// From TOML. The paths in it are relative to `folder`, and `source` is for a text that names none.
  static Spec parse(std::string_view text, const std::filesystem::path& folder = ".", Source source = {});

  /// Adds or replaces defines. A name that the space tunes is narrowed to the one value, and an
  /// implementation whose listed configurations lack it is left out.
  Spec& define(const Config& defines);

  [[nodiscard]] Kernel kernel() const;
};

}  // namespace warptune
