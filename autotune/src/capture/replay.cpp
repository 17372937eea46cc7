#include <fmt/format.h>

#include <algorithm>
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
    if (record_->lacks_indices()) hints.push_back(made_up_indices());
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

  Argument borrow(const ArgumentRecord& record) {
    Argument argument = record.value;
    if (argument.kind == Argument::Kind::object)
      return Argument::object(std::as_bytes(std::span(record.bytes)));
    if (argument.kind == Argument::Kind::tensor_map) argument.details = record.map.get();
    if (argument.kind == Argument::Kind::workspace) argument.details = &record.workspace;
    if (record.layout) record.layout->apply(argument);
    if (record.in_place)
      argument.details =
          &in_place_.emplace_back(InPlace{.memory = argument.memory, .reset = reset_for(record)});
    return argument;
  }

  /// A capture cannot keep the program's reset, so the buffer's first content is written again.
  std::function<void(Stream)> reset_for(const ArgumentRecord& record) {
    const std::size_t index = region_of(record.value.memory.data);
    if (!record.has_reset || index == record_->regions.size()) return {};
    return [this, index, &first = first_contents_[index]](Stream stream) {
      buffers[index].memory.write(first, &stream);
    };
  }

  /// One past the last if there is none.
  [[nodiscard]] std::size_t region_of(const void* pointer) const {
    const auto holds = [address = reinterpret_cast<std::uintptr_t>(pointer)](const RegionRecord& region) {
      return address - region.address < region.bytes;
    };
    return std::ranges::find_if(record_->regions, holds) - record_->regions.begin();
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
          "the speed, capture with WARPTUNE_CAPTURE_DATA",
          kernel, region.name);
      warn_once(message, message);
    }
    bytes.insert(bytes.begin(), offset, std::byte{0});
    buffers.push_back({.path = region.name,
                       .type = type,
                       .shape = {count},
                       .memory = Allocation(device, bytes.size(), 1, bytes.data()),
                       .offset = offset});
    if (const auto first = first_contents_.find(buffers.size() - 1); first != first_contents_.end())
      first->second = std::move(bytes);
  }

  /// A pointer that leads into no region had no bytes behind it. It stays other than null if it was.
  [[nodiscard]] void* redirect(const void* pointer) {
    const auto address = reinterpret_cast<std::uintptr_t>(pointer);
    if (address == 0) return nullptr;
    if (const std::size_t index = region_of(pointer); index < buffers.size()) {
      return static_cast<std::byte*>(buffers[index].memory.data()) + buffers[index].offset +
             (address - record_->regions[index].address);
    }
    if (!spare_) spare_.emplace(device, alignment);
    return static_cast<std::byte*>(spare_->data()) + (address % alignment);
  }

  std::shared_ptr<const CallRecord> record_;
  std::deque<InPlace> in_place_;
  /// By region, for those that a reset restores.
  std::map<std::size_t, std::vector<std::byte>> first_contents_;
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
