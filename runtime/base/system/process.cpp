#include "system/process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <thread>
#include <warptune/error.hpp>

#include "system/interrupt.hpp"

namespace warptune {
namespace {

std::vector<char*> environment_with(std::initializer_list<const char*> defaults) {
  std::vector<char*> variables;
  for (char** each = environ; each != nullptr && *each != nullptr; ++each) variables.push_back(*each);
  for (const std::string_view setting : defaults) {
    const std::string_view name = setting.substr(0, setting.find('=') + 1);
    if (std::ranges::none_of(variables, [&](std::string_view each) { return each.starts_with(name); }))
      variables.push_back(const_cast<char*>(setting.data()));
  }
  variables.push_back(nullptr);
  return variables;
}

}  // namespace

Process::Process(const std::vector<std::string>& command, std::initializer_list<int> descriptors,
                 std::initializer_list<const char*> defaults) {
  const std::vector<char*> variables = environment_with(defaults);
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (const std::string& word : command) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  // Copies above the child's numbers, so that placing one descriptor cannot overwrite the next.
  const int count = static_cast<int>(descriptors.size());
  std::vector<Descriptor> copies;
  for (const int descriptor : descriptors) {
    copies.emplace_back(fcntl(descriptor, F_DUPFD_CLOEXEC, count));
    posix_spawn_file_actions_adddup2(&actions, copies.back().get(), static_cast<int>(copies.size()) - 1);
  }
  // glibc has one action for all of them only from 2.34 on.
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd", ignored)) {
    if (const int open = std::stoi(entry.path().filename()); open >= count)
      posix_spawn_file_actions_addclose(&actions, open);
  }
  errno = posix_spawn(&id_, arguments[0], &actions, nullptr, arguments.data(), variables.data());
  const std::string cause = errno != 0 ? errno_text() : "";
  posix_spawn_file_actions_destroy(&actions);
  if (!cause.empty()) throw Error("cannot start " + command[0] + ": " + cause);
}

Process::~Process() {
  if (id_ == 0) return;
  kill(id_, SIGKILL);
  while (waitpid(id_, nullptr, 0) < 0 && errno == EINTR) {
  }
}

std::string Process::wait() {
  int status = 0;
  while (waitpid(id_, &status, 0) < 0 && errno == EINTR) {
  }
  id_ = 0;
  signal_ = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  if (signal_ != 0) return "signal " + std::to_string(signal_);
  return WEXITSTATUS(status) == 0 ? "" : "exit status " + std::to_string(WEXITSTATUS(status));
}

bool Process::was_killed() const {
  return signal_ == SIGKILL || signal_ == SIGTERM || signal_ == SIGINT || signal_ == SIGHUP ||
         signal_ == SIGXCPU;
}

bool become_helper(const char* name) {
  if (struct stat input{}; fstat(STDIN_FILENO, &input) != 0 || !S_ISSOCK(input.st_mode)) {
    static_cast<void>(std::fprintf(stderr, "%s is started by the library; use the warptune command\n", name));
    return false;
  }
  // A group of its own keeps a terminal's Ctrl-C for the parent, and lets its children be killed along with
  // it.
  if (setpgid(0, 0) != 0) return false;
  // PR_SET_PDEATHSIG would fire when the thread that started it exits, so the socket is watched instead.
  std::thread([] {
    pollfd closed{.fd = STDIN_FILENO, .events = POLLRDHUP, .revents = 0};
    while (poll(&closed, 1, -1) <= 0) {
    }
    kill(0, SIGKILL);
  }).detach();
  return true;
}

std::pair<Descriptor, Descriptor> Channel::socket_pair() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw Error("cannot create a socket pair: " + errno_text());
  }
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

bool Channel::send(std::string_view message) const {
  const std::uint64_t length = message.size();
  return send_bytes(&length, sizeof length) && send_bytes(message.data(), message.size());
}

void Channel::wait_interruptibly(Deadline deadline) const {
  pollfd readable{.fd = socket_.get(), .events = POLLIN, .revents = 0};
  while (poll(&readable, 1, static_cast<int>(interrupt_interval.count())) <= 0 &&
         std::chrono::steady_clock::now() < deadline)
    check_interrupt();
}

std::optional<std::string> Channel::receive(Deadline deadline) const {
  std::uint64_t length = 0;
  if (!receive_bytes(&length, sizeof length, deadline)) return std::nullopt;
  std::string message(length, '\0');
  if (!receive_bytes(message.data(), message.size(), deadline)) return std::nullopt;
  return message;
}

bool Channel::send_bytes(const void* bytes, std::size_t count) const {
  for (std::size_t done = 0; done < count;) {
    // Without MSG_NOSIGNAL, a peer that has died would take this process along.
    const ssize_t sent =
        ::send(socket_.get(), static_cast<const char*>(bytes) + done, count - done, MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) return false;
    if (sent > 0) done += static_cast<std::size_t>(sent);
  }
  return true;
}

bool Channel::receive_bytes(void* bytes, std::size_t count, Deadline deadline) const {
  using std::chrono::milliseconds;
  for (std::size_t done = 0; done < count;) {
    const auto left = std::chrono::ceil<milliseconds>(deadline - std::chrono::steady_clock::now());
    if (left <= milliseconds::zero()) return false;
    pollfd readable{.fd = socket_.get(), .events = POLLIN, .revents = 0};
    if (poll(&readable, 1, static_cast<int>(std::min<std::int64_t>(left.count(), INT32_MAX))) <= 0) continue;
    const ssize_t received = recv(socket_.get(), static_cast<char*>(bytes) + done, count - done, 0);
    if (received == 0 || (received < 0 && errno != EINTR)) return false;
    if (received > 0) done += static_cast<std::size_t>(received);
  }
  return true;
}

}  // namespace warptune
