#include "trial/builtin_kernel.hpp"

#include <warptune/compile.hpp>

namespace warptune {
namespace {

constexpr const char* builtin_source =
#include "builtin.cu.inc"
    ;

static_assert(dtype::f8e4m3 == dtype{10} && dtype::f8e5m2 == dtype{11} && dtype::f16 == dtype{12} &&
                  dtype::bf16 == dtype{13} && dtype::f32 == dtype{14} && dtype::f64 == dtype{15},
              "builtin.cu repeats these");

}  // namespace

BuiltinKernel::BuiltinKernel(Device device, const std::string& name) {
  const Binary binary = compile(builtin_source, {.name = name, .arch = device.info().arch});
  signature_ = binary.signature;
  module_ = backend_of(device).load(binary, ModuleUse::caller);
}

}  // namespace warptune
