#include <warptune/error.hpp>

#include "binary/build.hpp"
#include "compile/ready_made.hpp"
#include "device/packing.hpp"

namespace warptune {
namespace {

/// Adds what the image says of itself.
void read_image(Binary& binary) {
  if (!is_ready_made(binary.image)) throw CompileError("the compiler gave neither a cubin nor PTX");
  Binary found = read_ready_made(binary.image, binary.signature.name);
  adopt_signature(found, completed_signature({}, std::move(binary.signature.parameters)));
  binary.signature = std::move(found.signature);
  binary.symbol = std::move(found.symbol);
  binary.arch = std::move(found.arch);
  binary.cuda_version = found.cuda_version;
  binary.required_block = found.required_block;
  binary.max_threads = found.max_threads;
}

}  // namespace

Build build_external(const ExternalCompiler& compiler, const Config& values, const std::string& arch) {
  try {
    Binary binary = compiler.compile(values, arch);
    if (binary.symbol.empty()) {
      read_image(binary);
    } else if (binary.signature.size == 0) {
      binary.signature = completed_signature(binary.signature.name, std::move(binary.signature.parameters));
    }
    binary.is_external = true;
    return {.binary = std::make_shared<Binary>(std::move(binary)), .error = {}, .compiled_now = true};
  } catch (const CompileError& error) {
    return {.binary = nullptr, .error = error.what()};
  }
}

}  // namespace warptune
