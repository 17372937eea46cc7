// The compiler helper. It answers compile requests on its standard input, a socket, until that closes.

#include <malloc.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "codegen.hpp"
#include "compile/protocol.hpp"
#include "pipeline.hpp"
#include "system/process.hpp"

namespace {

// NOLINTBEGIN(concurrency-mt-unsafe): the only other thread waits on the socket
void set_up_process() {
  // The cache knows nothing of these, so they must not change what is compiled.
  for (const char* name : {"CPATH", "CPLUS_INCLUDE_PATH", "C_INCLUDE_PATH"}) unsetenv(name);
  // A ptxas that has died must not take this process along.
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
  // Keeping what one compile frees spares the next its page faults.
  mallopt(M_TRIM_THRESHOLD, 256 << 20);
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
}
// NOLINTEND(concurrency-mt-unsafe)

int serve() {
  set_up_process();
  warptune::initialize_llvm();
  const warptune::Channel channel{warptune::Descriptor(dup(STDIN_FILENO))};
  while (const auto message = channel.receive()) {
    if (!channel.send(encode(warptune::handle(warptune::decode_request(*message))))) break;
  }
  return 0;
}

}  // namespace

int main() {
  if (!warptune::become_helper("warptune-compiler") || chdir("/") != 0) return 2;
  try {
    _exit(serve());
  } catch (const std::exception& error) {
    static_cast<void>(std::fputs(error.what(), stderr));
    return 1;
  }
}
