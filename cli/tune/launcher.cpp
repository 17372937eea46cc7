#include "tune/launcher.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>
#include <thread>
#include <warptune/error.hpp>
#include <warptune/library.hpp>

#include "printing.hpp"

// NOLINTBEGIN(concurrency-mt-unsafe): no other thread runs yet

namespace cli {
namespace {

/// The first of these variables that is set.
int number_in(std::initializer_list<const char*> variables) {
  for (const char* variable : variables) {
    if (const char* text = std::getenv(variable))
      return static_cast<int>(std::clamp(std::strtol(text, nullptr, 10), 0L, 1L << 30));
  }
  return 0;
}

std::unique_ptr<Communicator> start_mpi() {
  const std::string path = warptune::data_folder() / "../../libexec/warptune/warptune-mpi.so";
  // Open MPI's plug-ins look for its symbols globally.
  void* module = dlopen(path.c_str(), RTLD_NOW | RTLD_GLOBAL);
  void* open = module != nullptr ? dlsym(module, open_communicator_symbol) : nullptr;
  if (open == nullptr)
    throw warptune::Error(
        std::string("tuning under an MPI launcher needs that MPI, and a warptune built with it: ") +
        dlerror());
  std::unique_ptr<Communicator> communicator(reinterpret_cast<OpenCommunicator>(open)());
  if (!communicator) throw warptune::Error("MPI does not start");
  return communicator;
}

}  // namespace

std::unique_ptr<Communicator> join_mpi_job() {
  const int tasks = number_in({"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"});
  if (tasks <= 1) return nullptr;
  // Each MPI joins only the jobs of its own launchers. Slurm's tasks are ranks only with --mpi.
  const bool speaks_pmix =
      std::getenv("OMPI_COMM_WORLD_SIZE") != nullptr || std::getenv("PMIX_RANK") != nullptr;
  if (speaks_pmix || (WARPTUNE_MPI_SPEAKS_PMI && std::getenv("PMI_SIZE") != nullptr)) {
    if (auto communicator = start_mpi(); communicator->size > 1) return communicator;
  }
  print_warning(
      "this is one of " + std::to_string(tasks) +
      " tasks that are no ranks of the MPI that warptune was built with, so each tunes everything alone; "
      "start them with that MPI's mpirun, or with srun --mpi=" +
      (WARPTUNE_MPI_SPEAKS_PMI ? "pmi2" : "pmix"));
  return nullptr;
}

std::optional<int> local_task() {
  for (const char* variable : {"OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "SLURM_LOCALID"}) {
    if (std::getenv(variable) != nullptr) return number_in({variable});
  }
  return std::nullopt;
}

Communicator::Message receive(Communicator& communicator) {
  while (true) {
    if (auto message = communicator.poll()) return std::move(*message);
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
}

}  // namespace cli

// NOLINTEND(concurrency-mt-unsafe)
