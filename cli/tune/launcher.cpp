#include "tune/launcher.hpp"

#include <dlfcn.h>

#include <cstdlib>
#include <thread>
#include <warptune/error.hpp>
#include <warptune/library.hpp>

// NOLINTBEGIN(concurrency-mt-unsafe): no other thread runs yet

namespace cli {
namespace {

bool counts_several(const char* variable) {
  const char* count = std::getenv(variable);
  return count != nullptr && std::string_view(count) != "1";
}

}  // namespace

std::unique_ptr<Communicator> join_mpi_job() {
  // Slurm's tasks are MPI ranks only with --mpi=pmix.
  if (!counts_several("OMPI_COMM_WORLD_SIZE") &&
      !(counts_several("SLURM_STEP_NUM_TASKS") && std::getenv("PMIX_RANK") != nullptr))
    return nullptr;
  const std::string path = warptune::data_folder() / "../../libexec/warptune/warptune-mpi.so";
  // Open MPI's plug-ins look for its symbols globally.
  void* module = dlopen(path.c_str(), RTLD_NOW | RTLD_GLOBAL);
  void* open = module != nullptr ? dlsym(module, open_communicator_symbol) : nullptr;
  if (open == nullptr)
    throw warptune::Error(
        std::string("tuning under an MPI launcher needs Open MPI, and a warptune built with it: ") +
        dlerror());
  std::unique_ptr<Communicator> communicator(reinterpret_cast<OpenCommunicator>(open)());
  if (!communicator) throw warptune::Error("MPI does not start");
  return communicator;
}

Communicator::Message receive(Communicator& communicator) {
  while (true) {
    if (auto message = communicator.poll()) return std::move(*message);
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
}

}  // namespace cli

// NOLINTEND(concurrency-mt-unsafe)
