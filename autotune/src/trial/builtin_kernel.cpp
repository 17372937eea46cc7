#include "trial/builtin_kernel.hpp"

#include <algorithm>
#include <future>
#include <warptune/compile.hpp>

#include "system/growing_map.hpp"
#include "system/per_process.hpp"

namespace warptune {
namespace {

constexpr const char* checking_source =
#include "checking.cu.inc"
    ;
constexpr const char* timing_source =
#include "timing.cu.inc"
    ;

constexpr std::array checking_kernels{"find_largest", "count_differences", "probe_writes"};
constexpr std::array timing_kernels{"gate", "probe", "roll_call"};

Binary compile_one(const std::string& arch, const std::string& name) {
  const char* source = std::ranges::count(timing_kernels, name) != 0 ? timing_source : checking_source;
  return compile(source, {.name = name, .arch = arch, .compiler = "llvm"});
}

bool compile_side_by_side(const DeviceInfo& device) {
  std::vector<std::string> names(checking_kernels.begin(), checking_kernels.end());
  if (device.kind != DeviceKind::cpu) names.insert(names.end(), timing_kernels.begin(), timing_kernels.end());
  std::vector<std::future<Binary>> binaries;
  binaries.reserve(names.size());
  for (const std::string& name : names)
    binaries.push_back(std::async(std::launch::async, compile_one, device.arch, name));
  return true;
}

}  // namespace

void BuiltinKernel::compile_all(const DeviceInfo& device) {
  struct Compiled : GrowingMap<const DeviceInfo*, bool> {};
  per_process<Compiled>().find_or_add(&device, [&] { return compile_side_by_side(device); });
}

BuiltinKernel::BuiltinKernel(Device device, const std::string& name) {
  const Binary binary = compile_one(device.info().arch, name);
  signature_ = binary.signature;
  module_ = backend_of(device).load(binary, ModuleUse::caller);
}

}  // namespace warptune
