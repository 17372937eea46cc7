// The compiler helper. It answers compile requests on its standard input, a socket, until that closes.

#include <unistd.h>

#include <cstdio>

#include "codegen.hpp"
#include "compile/protocol.hpp"
#include "pipeline.hpp"
#include "system/process.hpp"

namespace {

int serve() {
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
