#pragma once

#include <sys/types.h>

#include <chrono>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "system/descriptor.hpp"

namespace warptune {

using Deadline = std::chrono::steady_clock::time_point;

/// A child process. One that is still running is killed with this object.
class Process {
 public:
  /// `descriptors` are the child's 0, 1, 2 and so on. It inherits no others. It inherits the environment, and
  /// gets each "NAME=value" of `defaults` whose name is not in it.
  Process(const std::vector<std::string>& command, std::initializer_list<int> descriptors,
          std::initializer_list<const char*> defaults = {});
  Process(Process&& other) noexcept : id_(std::exchange(other.id_, 0)) {}
  Process& operator=(Process&&) = delete;
  ~Process();

  /// Waits for its end. Empty after success, and otherwise a cause such as "signal 11".
  std::string wait();
  /// After `wait`: whether a signal from outside ended it, such as the kernel's when memory runs out.
  [[nodiscard]] bool was_killed() const;

 private:
  pid_t id_ = 0;
  int signal_ = 0;
};

/// For a helper program's `main`. False, after saying so, unless its standard input is a socket. From then
/// on, the program and its children are killed when that socket closes.
bool become_helper(const char* name);

/// Whole messages over a stream socket.
class Channel {
 public:
  explicit Channel(Descriptor socket) : socket_(std::move(socket)) {}
  static std::pair<Descriptor, Descriptor> socket_pair();

  /// False if the other side has gone.
  [[nodiscard]] bool send(std::string_view message) const;
  /// Waits until `receive` has something to read or to report, and runs the program's interrupt check
  /// meanwhile.
  void wait_interruptibly(Deadline deadline) const;
  /// Empty if the other side has gone, or the deadline has passed.
  [[nodiscard]] std::optional<std::string> receive(Deadline deadline = Deadline::max()) const;

 private:
  [[nodiscard]] bool send_bytes(const void* bytes, std::size_t count) const;
  [[nodiscard]] bool receive_bytes(void* bytes, std::size_t count, Deadline deadline) const;

  Descriptor socket_;
};

}  // namespace warptune
