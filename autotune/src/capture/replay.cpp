#include <fmt/format.h>

#include <warptune/error.hpp>

#include "call/owned_call.hpp"
#include "capture/records.hpp"
#include "spec/buffer_data.hpp"
#include "spec/workload_state.hpp"
#include "system/log.hpp"

namespace warptune {

class [[gnu::visibility("hidden")]] Workload::FromCapture : public State {
 public:
  FromCapture(std::shared_ptr<const CallRecord> record, const Signature& signature, Device on)
      : State(signature.name, on), record_(std::move(record)) {
    if (record_->arguments.size() != signature.parameters.size()) refuse();
    std::vector<Argument> arguments;
    for (const ArgumentRecord& each : record_->arguments) {
      if (each.value.kind == Argument::Kind::object &&
          each.bytes.size() != signature.parameters[arguments.size()].size)
        refuse();
      arguments.push_back(borrow(each));
    }
    std::vector<Hint> hints;
    for (const auto& [name, hint] : record_->hints) hints.push_back({.name = name, .value = borrow(hint)});
    for (const RegionRecord& region : record_->regions) make_buffer(region);
    call_.emplace(Call{.stream = on.stream(), .arguments = arguments, .hints = hints}, signature,
                  [this](const void* pointer) { return redirect(pointer); });
  }

  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): the constructor sets it
  [[nodiscard]] Call call() const override { return call_->on(device.stream(), record_->grids.ref()); }

 private:
  /// As for every allocation, so an address keeps its place within this many bytes.
  static constexpr std::size_t alignment = 256;

  [[noreturn]] void refuse() const {
    throw ArgumentError(kernel + ": the captured call does not fit its parameters");
  }

  static Argument borrow(const ArgumentRecord& record) {
    Argument argument = record.value;
    if (argument.kind == Argument::Kind::object)
      return Argument::object(std::as_bytes(std::span(record.bytes)));
    if (argument.kind == Argument::Kind::tensor_map) argument.details = record.map.get();
    if (argument.kind == Argument::Kind::workspace) argument.details = &record.workspace;
    return argument;
  }

  void make_buffer(const RegionRecord& region) {
    const dtype type =
        region.type != dtype::opaque && region.bytes % size_of(region.type) == 0 ? region.type : dtype::u8;
    const auto count = static_cast<std::int64_t>(region.bytes / size_of(type));
    const std::size_t offset = region.address % alignment;
    std::vector<std::byte> bytes;
    if (region.content) {
      const auto content = std::as_bytes(std::span(*region.content));
      bytes.assign(content.begin(), content.end());
    } else if (is_floating(type)) {
      const Config none;
      bytes = make_buffer_data({.size = {count}}, {.scalar = type}, region.name,
                               {.kernel = kernel, .constants = &none})
                  .bytes;
    } else {
      bytes.resize(region.bytes);
      const std::string message = fmt::format(
          "{}: {} holds no floats and was captured without data, so it is all zeros; if its values affect "
          "the speed, "
          "capture with WARPTUNE_CAPTURE_DATA",
          kernel, region.name);
      warn_once(message, message);
    }
    bytes.insert(bytes.begin(), offset, std::byte{0});
    buffers.push_back({.path = region.name,
                       .type = type,
                       .shape = {count},
                       .memory = Allocation(device, bytes.size(), 1, bytes.data()),
                       .offset = offset});
  }

  /// A pointer that leads into no region had no bytes behind it. It stays other than null if it was.
  [[nodiscard]] void* redirect(const void* pointer) {
    const auto address = reinterpret_cast<std::uintptr_t>(pointer);
    if (address == 0) return nullptr;
    for (std::size_t index = 0; index < buffers.size(); ++index) {
      const RegionRecord& region = record_->regions[index];
      if (address - region.address < region.bytes)
        return static_cast<std::byte*>(buffers[index].memory.data()) + buffers[index].offset +
               (address - region.address);
    }
    if (!spare_) spare_.emplace(device, alignment);
    return static_cast<std::byte*>(spare_->data()) + (address % alignment);
  }

  std::shared_ptr<const CallRecord> record_;
  std::optional<Allocation> spare_;
  std::optional<OwnedCall> call_;
};

Workload::Workload(const CapturedCall& captured, const Signature& signature, Device device) {
  const auto& record = detail::CaptureAccess::record(captured);
  if (!record || !captured.problem.empty())
    throw ArgumentError(fmt::format("the capture has only the shape {{{}}}: {}", captured.shape.to_string(),
                                    captured.problem));
  state_ = std::make_unique<FromCapture>(record, signature, device);
}

}  // namespace warptune
