#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>
#include <warptune/config.hpp>

namespace warptune {

/// One implementation's configurations, timed at many shapes.
struct PretunedTimes {
  struct Row {
    /// Every row has the same names, in the same order.
    Config shape;
    Config specialised;
    /// One for each configuration; 0 if it was not timed.
    std::vector<double> times_us;

    [[nodiscard]] std::size_t fastest() const;
  };

  /// Their tuned values only.
  std::vector<Config> configs;
  std::vector<Row> rows;

  /// Also drops the rows that are left with no time.
  void keep_configs(const std::vector<bool>& is_kept);
};

/// What was measured on one GPU, for all of its architecture.
struct TimesFile {
  std::string device;
  int sm_count = 0;
  std::map<std::string, PretunedTimes> implementations{};

  static std::filesystem::path path_in(const std::filesystem::path& folder, const std::string& arch);
  static TimesFile load(const std::filesystem::path& path);
  void save(const std::filesystem::path& path) const;
};

}  // namespace warptune
