#include "shared_object.hpp"

#include <lld/Common/Driver.h>
#include <unistd.h>

#include <warptune/error.hpp>

#include "system/descriptor.hpp"
#include "system/files.hpp"

LLD_HAS_DRIVER(elf)

namespace warptune {

// lld replaces its output by renaming, which a file in memory does not allow, so it writes to standard
// output.
std::string link_shared_object(const std::vector<std::string>& objects,
                               const std::vector<std::string>& libraries) {
  std::vector<Descriptor> inputs;
  std::vector<std::string> paths;
  paths.reserve(objects.size() + libraries.size());
  for (const std::string& object : objects)
    paths.push_back(inputs.emplace_back(Descriptor::in_memory(object)).path());
  paths.insert(paths.end(), libraries.begin(), libraries.end());
  std::vector<const char*> command{"ld.lld", "-shared", "-Bsymbolic", "--threads=1", "-o", "-"};
  // Exceptions find a library's frames only through that header.
  if (!libraries.empty()) command.insert(command.end(), {"--eh-frame-hdr", "--as-needed"});
  for (const std::string& path : paths) command.push_back(path.c_str());

  const Descriptor output = Descriptor::in_memory();
  std::string messages;
  llvm::raw_string_ostream stream(messages);
  const lld::DriverDef elf{.f = lld::Gnu, .d = &lld::elf::link};
  dup2(output.get(), STDOUT_FILENO);
  const int status = lld::lldMain(command, stream, stream, elf).retCode;
  llvm::outs().flush();
  dup2(STDERR_FILENO, STDOUT_FILENO);
  if (status != 0) throw Error("linking failed: " + messages);
  return read_file(output.path());
}

}  // namespace warptune
