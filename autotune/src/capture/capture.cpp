#include <warptune/capture.hpp>
#include <warptune/error.hpp>

#include "capture/generated.hpp"
#include "capture/headers.hpp"
#include "system/files.hpp"

namespace warptune {
namespace {

Capture describe(std::vector<KernelRecord> records) {
  Capture capture;
  for (KernelRecord& each : records) {
    const auto record = std::make_shared<const KernelRecord>(std::move(each));
    CapturedKernel kernel;
    kernel.name = record->name;
    kernel.defines = record->options.defines;
    kernel.problem = record->problem;
    kernel.refuses_misses = record->options.on_miss == OnMiss::error;
    detail::CaptureAccess::record(kernel) = record;
    for (const CallRecord& call : record->calls) {
      CapturedCall& described = kernel.calls.emplace_back();
      described.key = call.key;
      described.shape = call.shape;
      described.calls = call.calls;
      for (const RegionRecord& region : call.regions)
        described.buffers.push_back({.name = region.name,
                                     .bytes = region.bytes,
                                     .type = region.type,
                                     .has_data = region.content != nullptr});
      described.has_data =
          !call.regions.empty() && std::ranges::all_of(described.buffers, &CapturedCall::Buffer::has_data);
      described.made_up_indices = call.lacks_indices();
      if (call.winner) described.winner = *call.winner;
      described.problem = call.problem;
      detail::CaptureAccess::record(described) = std::shared_ptr<const CallRecord>(record, &call);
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
  if (!record_ || !problem.empty())
    throw OptionError(name + ": the capture has only its shapes, because " + problem);
  Spec spec = restore_headers(*record_);
  restore_generated(*record_, spec);
  spec.options.on_miss.reset();
  return spec;
}

void CapturedKernel::set_variables(Kernel& kernel) const {
  if (!record_) return;
  for (const auto& [variable, setting] : record_->variables.all()) setting.apply(kernel, variable);
}

}  // namespace warptune
