// The only code that links MPI. The command loads it under an MPI launcher, and so needs no MPI otherwise.

#include <mpi.h>

#include <climits>
#include <stdexcept>

#include "communicator.hpp"

namespace {

// MPI's own error handler ends the job, so no result is checked.
class MpiCommunicator final : public cli::Communicator {
 public:
  MpiCommunicator() {
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Comm local = MPI_COMM_NULL;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, rank, MPI_INFO_NULL, &local);
    MPI_Comm_rank(local, &local_rank);
    MPI_Allreduce(&rank, &host, 1, MPI_INT, MPI_MIN, local);
    MPI_Comm_free(&local);
  }
  MpiCommunicator(const MpiCommunicator&) = delete;
  MpiCommunicator& operator=(const MpiCommunicator&) = delete;
  ~MpiCommunicator() override { MPI_Finalize(); }

  void send(int to, const std::string& bytes) override {
    if (bytes.size() > INT_MAX) throw std::length_error("a message is too large for MPI");
    MPI_Send(bytes.data(), static_cast<int>(bytes.size()), MPI_BYTE, to, 0, MPI_COMM_WORLD);
  }

  std::optional<Message> poll() override {
    int has_come = 0;
    MPI_Status status{};
    MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &has_come, &status);
    if (has_come == 0) return std::nullopt;
    int count = 0;
    MPI_Get_count(&status, MPI_BYTE, &count);
    Message message{.from = status.MPI_SOURCE, .bytes = std::string(count, '\0')};
    MPI_Recv(message.bytes.data(), count, MPI_BYTE, message.from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return message;
  }
};

}  // namespace

extern "C" __attribute__((visibility("default"))) cli::Communicator* warptune_open_communicator() {
  int provided = 0;
  return MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided) == MPI_SUCCESS
             ? new MpiCommunicator
             : nullptr;
}
