#include "new_process.hpp"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <fstream>
#include <vector>

namespace bench {

std::string figures_of_new_process(std::string argument, const ScratchFolder& cache) {
  std::string program = "/proc/self/exe";
  std::array<std::string, 2> settings{"WARPTUNE_CACHE=" + cache.path(), "WARPTUNE_CACHE_LAYERS="};
  const std::array<char*, 3> arguments{program.data(), argument.data(), nullptr};
  std::vector<char*> variables{settings[0].data(), settings[1].data()};
  for (char** each = environ; *each != nullptr; ++each) variables.push_back(*each);
  variables.push_back(nullptr);
  pid_t child = 0;
  int status = 1;
  if (posix_spawn(&child, arguments[0], nullptr, nullptr, arguments.data(), variables.data()) == 0)
    waitpid(child, &status, 0);
  if (status != 0) throw std::runtime_error("the process for " + argument + " failed");
  std::string figures;
  std::ifstream file(cache.path() + "/figures");
  std::getline(file, figures);
  return figures;
}

}  // namespace bench
