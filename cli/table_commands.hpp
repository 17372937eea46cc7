#pragma once

#include <string>
#include <vector>

namespace cli {

struct ShowCommand {
  /// A table or a bundle.
  std::string input;
  /// "text", "csv" or "t4". Left out, the output's extension decides.
  std::string format;
  /// Only the entries of this kernel, and those whose keys have these values, as in "N=512,K=64".
  std::string kernel;
  std::string key;
  /// Every candidate, and not only the winners.
  bool candidates = false;
  std::string output;
  bool json = false;

  void run() const;
};

struct MergeCommand {
  std::vector<std::string> inputs;
  std::string output;
  bool json = false;

  void run() const;
};

struct DiffCommand {
  std::string before;
  std::string after;
  /// The share of its time by which an entry must slow down, beyond its noise, to count.
  double threshold = 0.02;
  bool fail_on_slowdown = false;
  bool json = false;

  /// False if it should fail a build.
  [[nodiscard]] bool run() const;
};

struct ReportCommand {
  std::vector<std::string> inputs;
  std::string output;
  bool json = false;

  void run() const;
};

}  // namespace cli
