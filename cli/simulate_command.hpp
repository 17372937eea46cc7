#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace CLI {
class App;
}

namespace cli {

struct SimulateCommand {
  std::string input;
  std::vector<std::string> from;
  std::size_t budget = 100;
  std::size_t seeds = 30;
  std::string strategy = "auto";
  bool json = false;

  void run() const;
};

CLI::App& add_simulate(CLI::App& app, SimulateCommand& options);

}  // namespace cli
