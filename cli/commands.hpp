#pragma once

#include <stdexcept>
#include <string>
#include <vector>

namespace cli {

/// A mistake on the command line, which ends with status 2.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct CompileCommand {
  std::string input;
  std::string kernel;
  std::vector<std::string> defines;
  std::vector<std::string> include_dirs;
  std::string arch = "sm_90a";
  std::string emit = "ptx";
  std::string output;
  bool json = false;

  void run() const;
};

/// `tune`, and with `launch`, `run`.
struct TuneCommand {
  std::string input;
  std::vector<std::string> defines;
  std::string device = "best";
  std::vector<std::string> settings;
  std::vector<std::string> shapes;
  std::string table;
  std::string output;
  std::vector<std::string> saves;
  std::string strategy;
  std::size_t budget = 0;
  double timeout = 0;
  bool in_process = false;
  bool launch = false;
  bool json = false;

  void run() const;
};

}  // namespace cli
