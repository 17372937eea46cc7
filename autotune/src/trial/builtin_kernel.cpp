#include "trial/builtin_kernel.hpp"

#include <future>
#include <warptune/compile.hpp>

namespace warptune {
namespace {

constexpr const char* builtin_source =
#include "builtin.cu.inc"
    ;

static_assert(dtype::f8e4m3 == dtype{10} && dtype::f8e5m2 == dtype{11} && dtype::f16 == dtype{12} &&
                  dtype::bf16 == dtype{13} && dtype::f32 == dtype{14} && dtype::f64 == dtype{15},
              "builtin.cu repeats these");

Binary compile_one(Device device, const std::string& name) {
  return compile(builtin_source, {.name = name, .arch = device.info().arch, .compiler = "llvm"});
}

}  // namespace

void BuiltinKernel::compile_all(Device device) {
  std::vector<std::string> names{"sum_exponents", "count_differences"};
  if (!device.is_cpu()) names.insert(names.end(), {"gate", "probe", "roll_call"});
  std::vector<std::future<Binary>> binaries;
  binaries.reserve(names.size());
  for (const std::string& name : names)
    binaries.push_back(std::async(std::launch::async, compile_one, device, name));
}

BuiltinKernel::BuiltinKernel(Device device, const std::string& name) {
  const Binary binary = compile_one(device, name);
  signature_ = binary.signature;
  module_ = backend_of(device).load(binary, ModuleUse::caller);
}

}  // namespace warptune
