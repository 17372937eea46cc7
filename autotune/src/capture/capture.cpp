#include <warptune/capture.hpp>
#include <warptune/error.hpp>

#include "capture/headers.hpp"
#include "system/files.hpp"

namespace warptune {
namespace {

Capture describe(std::vector<KernelRecord> records) {
  Capture capture;
  for (KernelRecord& each : records) {
    const auto record = std::make_shared<const KernelRecord>(std::move(each));
    CapturedKernel kernel{.name = record->name,
                          .defines = record->options.defines,
                          .problem = record->problem,
                          .record = record};
    for (const CallRecord& call : record->calls) {
      kernel.calls.push_back({.key = call.key,
                              .shape = call.shape,
                              .calls = call.calls,
                              .has_data = call.data_bytes() != 0,
                              .problem = call.problem,
                              .record = {record, &call}});
    }
    capture.kernels.push_back(std::move(kernel));
  }
  return capture;
}

}  // namespace

Capture Capture::load(const std::filesystem::path& path) {
  return describe(decode_capture(read_file(path, capture_format.largest), path));
}

Capture Capture::from_bytes(std::span<const std::byte> bytes, const std::string& origin) {
  return describe(decode_capture({reinterpret_cast<const char*>(bytes.data()), bytes.size()}, origin));
}

Spec CapturedKernel::spec() const {
  if (!record || !problem.empty())
    throw OptionError(name + ": the capture has only its shapes, because " + problem);
  return restore_headers(*record);
}

void CapturedKernel::set_variables(Kernel& kernel) const {
  if (!record) return;
  for (const auto& [variable, setting] : record->variables.all()) {
    const auto bytes = std::as_bytes(std::span(setting.bytes));
    if (setting.is_array) {
      kernel.set_array(variable, Memory(bytes).as(setting.value.memory.type));
    } else {
      kernel.set(variable,
                 setting.value.kind == Argument::Kind::object ? Argument::object(bytes) : setting.value);
    }
  }
}

}  // namespace warptune
