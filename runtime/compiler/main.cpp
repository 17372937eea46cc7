// The compiler helper. It answers compile requests on its standard input, a socket, until that closes.

#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <thread>

#include "codegen.hpp"
#include "compile/protocol.hpp"
#include "pipeline.hpp"
#include "system/process.hpp"

namespace {

/// PR_SET_PDEATHSIG would fire when the thread that started us exits, so the socket is watched instead.
/// This also ends a compile that never would.
void exit_with_parent() {
  pollfd closed{.fd = STDIN_FILENO, .events = POLLRDHUP, .revents = 0};
  while (poll(&closed, 1, -1) <= 0) {
  }
  kill(0, SIGKILL);
}

int serve() {
  // A group of our own keeps a terminal's Ctrl-C for the parent, and lets ptxas be killed along with us.
  if (setpgid(0, 0) != 0 || chdir("/") != 0) return 1;
  std::thread(exit_with_parent).detach();
  warptune::initialize_llvm();
  const warptune::Channel channel{warptune::Descriptor(dup(STDIN_FILENO))};
  while (const auto message = channel.receive()) {
    if (!channel.send(encode(warptune::handle(warptune::decode_request(*message))))) break;
  }
  return 0;
}

}  // namespace

int main() {
  if (struct stat input{}; fstat(STDIN_FILENO, &input) != 0 || !S_ISSOCK(input.st_mode)) {
    static_cast<void>(
        std::fputs("warptune-compiler is started by the library; use `warptune compile`\n", stderr));
    return 2;
  }
  try {
    _exit(serve());
  } catch (const std::exception& error) {
    static_cast<void>(std::fputs(error.what(), stderr));
    return 1;
  }
}
