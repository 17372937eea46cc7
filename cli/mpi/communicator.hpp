#pragma once

#include <optional>
#include <string>

namespace cli {

/// The ranks of an MPI job. Only the thread that opened it may use it. Destroying it waits for all ranks.
class Communicator {
 public:
  struct Message {
    int from;
    std::string bytes;
  };

  virtual ~Communicator() = default;

  virtual void send(int to, const std::string& bytes) = 0;
  /// Does not wait.
  virtual std::optional<Message> poll() = 0;

  int rank = 0;
  int size = 1;
  /// Among the ranks of this host.
  int local_rank = 0;
  /// The lowest rank of this host.
  int host = 0;
};

/// What the MPI module exports. Null if MPI does not start.
using OpenCommunicator = Communicator* (*)();
inline constexpr const char* open_communicator_symbol = "warptune_open_communicator";

}  // namespace cli
