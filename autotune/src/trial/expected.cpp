#include "trial/expected.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <warptune/error.hpp>
#include <warptune/npy.hpp>

#include "call/owned_call.hpp"
#include "system/suggest.hpp"
#include "trial/output_checker.hpp"

namespace warptune {
namespace {

void load_files(const Reference& reference, const std::string& kernel, Stream stream, const Snapshot& copies,
                Footprint& footprint) {
  for (const auto& [name, path] : reference.files) {
    const auto output = std::ranges::find(footprint.outputs, name, &Footprint::Output::name);
    if (output == footprint.outputs.end()) {
      throw OptionError(fmt::format("{}: the reference has a file for '{}', which is not an output{}", kernel,
                                    name,
                                    suggest(name, names_of(footprint.outputs, &Footprint::Output::name))));
    }
    HostArray values = load_npy(path);
    if (output->type != dtype::opaque) values = values.converted(output->type);
    if (values.bytes.size() != output->bytes) {
      throw ArgumentError(fmt::format("{}: {} has {} values, but its reference {} has {}", kernel, name,
                                      output->bytes / size_of(values.type), path.string(), values.size()));
    }
    backend_of(stream.device())
        .copy(stream.native(), copies.redirect(reinterpret_cast<void*>(output->address)), values.bytes.data(),
              output->bytes);
    stream.synchronize();
  }
  std::erase_if(footprint.outputs,
                [&](const Footprint::Output& output) { return !reference.files.contains(output.name); });
}

}  // namespace

Expected::Expected(Reference reference, const Signature& interface, const Call& call, Footprint& footprint)
    : reference_(std::move(reference)),
      interface_(&interface),
      call_(&call),
      footprint_(&footprint),
      values_({call.stream}, footprint, true) {
  if (reference_.function) {
    run_on(values_);
  } else {
    load_files(reference_, interface.name, call.stream, values_, footprint);
  }
  for (Footprint::Output& output : footprint.outputs)
    output.expected = static_cast<std::byte*>(values_.redirect(reinterpret_cast<void*>(output.address)));
}

void Expected::run_on(const Snapshot& copies) const {
  const Stream stream = call_->stream;
  const OwnedCall redirected(*call_, *interface_,
                             [&](const void* pointer) { return copies.redirect(pointer); });
  stream.synchronize();
  reference_.function({redirected.on(stream), interface_});
  for (const auto& reset : footprint_->resets) reset(stream);
  stream.synchronize();
}

Coverage Expected::coverage(const Comparer& comparer, const Agreement& agreement) const {
  if (!reference_.function) return {};
  const MemoryStreams streams{.user = comparer.stream(), .owner = call_->stream};
  const Snapshot copies(streams, *footprint_, true);
  for (const Footprint::Output& output : footprint_->outputs) {
    backend_of(streams.user.device())
        .copy(streams.user.native(), copies.redirect(reinterpret_cast<void*>(output.address)),
              output.expected, output.bytes);
  }
  return OutputChecker(streams, comparer, *footprint_, copies, agreement)
      .check([&] {
        // The reference runs on the caller's stream, and the checker on its own.
        comparer.stream().synchronize();
        run_on(copies);
      })
      .coverage;
}

}  // namespace warptune
