#pragma once

#include <memory>

#include "mpi/communicator.hpp"

namespace cli {

/// Null unless an MPI launcher started this process as one of several.
std::unique_ptr<Communicator> join_mpi_job();

/// This process's number among the tasks that a launcher has started on this host.
std::optional<int> local_task();

/// Sleeps between polls, since MPI's own waiting would keep a core from the compiler.
Communicator::Message receive(Communicator& communicator);

}  // namespace cli
