#pragma once

#include <string>
#include <vector>

#include "support/fixtures.hpp"

namespace support {

/// A winner of 32 x 2 for the key `n`, twice as fast as the default of 64 x 2, and one rejection.
inline wt::TableEntry sample_entry(int n, double time_us = 10) {
  wt::TableEntry entry;
  entry.kernel = "scale";
  entry.device = "GPU A";
  entry.arch = "sm_90a";
  entry.identity = "options";
  entry.code = "code";
  entry.key = {{"n", n}};
  entry.config = {{"BLOCK", 32}, {"ITEMS", 2}};
  entry.default_config = {{"BLOCK", 64}, {"ITEMS", 2}};
  entry.time_us = time_us;
  entry.checked = wt::Check::consensus;
  entry.candidates = {{.config = entry.config, .time_us = time_us},
                      {.config = entry.default_config, .time_us = 2 * time_us}};
  entry.rejected = {{.config = {{"BLOCK", 96}, {"ITEMS", 2}}, .detail = "In scale.cu:\nerror: not 96"}};
  return entry;
}

/// Runs the command line on tables that no device had to tune.
class TablesTest : public Test {
 protected:
  void save(const std::string& name, std::vector<wt::TableEntry> entries) const {
    wt::Table(std::move(entries)).save(folder() / name);
  }

  [[nodiscard]] Finished run(std::vector<std::string> words) const {
    words.insert(words.begin(), prefix() / "bin/warptune");
    return run_program(words, folder());
  }

  [[nodiscard]] std::string read(const std::string& name) const { return read_text(folder() / name); }
};

}  // namespace support
