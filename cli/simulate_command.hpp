#pragma once

#include <cstddef>
#include <string>

namespace CLI {
class App;
}

namespace cli {

struct SimulateCommand {
  std::string input;
  std::size_t budget = 100;
  std::size_t seeds = 30;
  std::string strategy = "auto";
  bool json = false;

  void run() const;
};

CLI::App& add_simulate(CLI::App& app, SimulateCommand& options);

}  // namespace cli
