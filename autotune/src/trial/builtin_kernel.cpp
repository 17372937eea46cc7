#include "trial/builtin_kernel.hpp"

#include <warptune/compile.hpp>

namespace warptune {
namespace {

constexpr const char* builtin_source =
#include "builtin.cu.inc"
    ;

}  // namespace

BuiltinKernel::BuiltinKernel(Device device, const std::string& name) {
  const Binary binary = compile(builtin_source, {.name = name, .arch = device.info().arch});
  signature_ = binary.signature;
  module_ = backend_of(device).load(binary, ModuleUse::caller);
}

}  // namespace warptune
