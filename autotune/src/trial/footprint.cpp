#include "trial/footprint.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <warptune/error.hpp>

#include "call/argument_parts.hpp"
#include "device/backend.hpp"
#include "device/packing.hpp"

namespace warptune {
namespace {

/// The memory behind one pointer.
struct Reach {
  std::string name;
  std::uintptr_t begin = 0;
  /// One past `begin` if the size is not known.
  std::uintptr_t end = 0;
  dtype type = dtype::opaque;
  bool size_is_known = false;
  bool writable = false;
  bool leads_on = false;
  bool holds_pointers = false;
  const InPlace* in_place = nullptr;

  [[nodiscard]] bool overlaps(const Reach& other) const { return begin < other.end && other.begin < end; }
};

class BufferSurvey {
 public:
  BufferSurvey(const Signature& interface, const Extents& extents, const Call& call)
      : kernel_(interface.name), extents_(extents), call_(call) {
    for (std::size_t position = 0; position < interface.parameters.size(); ++position) {
      add_argument(interface.parameters[position], call.arguments[position]);
    }
    // A struct can hold only a bare handle, so a hint marks it.
    for (const Hint& hint : call.hints) {
      const std::optional<Place> place = find_place(interface.parameters, hint.name);
      if (place && is_handle(*place->part, hint.value)) add_handle(std::string(hint.name), hint.value);
    }
  }

  Footprint finish(const char* elsewhere) {
    Footprint footprint;
    for (const Reach& reach : reaches_) {
      if (elsewhere != nullptr && (reach.holds_pointers || reach.leads_on))
        refuse(fmt::format("{} holds pointers, so it cannot be tuned {}", reach.name, elsewhere));
      if (!reach.writable) {
        footprint.inputs.push_back({.address = reach.begin,
                                    .bytes = reach.size_is_known ? reach.end - reach.begin : 0,
                                    .type = reach.type});
      }
    }
    for (const auto& [name, in_place] : handles_) {
      if (elsewhere != nullptr)
        refuse(fmt::format("{} is a handle, so it cannot be tuned {}", name, elsewhere));
      if (in_place->reset) footprint.resets.push_back(in_place->reset);
      footprint.has_handles = true;
    }
    std::vector<Reach> copied;
    for (Reach& reach : take_in_place()) {
      const bool has_reset = reach.in_place != nullptr && reach.in_place->reset;
      if (elsewhere == nullptr && has_reset) footprint.resets.push_back(reach.in_place->reset);
      if (elsewhere == nullptr) continue;
      require_size(reach, fmt::format("it runs {}", elsewhere));
      reach.writable &= has_reset;
      copied.push_back(reach);
    }
    for (const Reach& reach : reaches_) {
      if (reach.leads_on) {
        refuse(fmt::format(
            "{} holds pointers that the kernel may write through, and tuning cannot copy what they "
            "point to; pass it as wt::InPlace, or declare them as pointers to const",
            reach.name));
      }
      if (!reach.writable) continue;
      require_size(reach, "the kernel may write to it");
      footprint.outputs.push_back(
          {.name = reach.name, .address = reach.begin, .bytes = reach.end - reach.begin, .type = reach.type});
      copied.push_back(reach);
    }
    add_aliases(copied);
    for (const Reach& input : elsewhere != nullptr ? reaches_ : std::vector<Reach>()) {
      require_size(input, fmt::format("it runs {}", elsewhere));
      copied.push_back(input);
    }
    std::ranges::stable_sort(copied, {}, &Reach::begin);
    for (const Reach& reach : copied) {
      Footprint::Region* last = footprint.regions.empty() ? nullptr : &footprint.regions.back();
      if (last != nullptr && reach.begin < last->address + last->bytes) {
        last->bytes = std::max(last->bytes, reach.end - last->address);
        last->name += " and " + reach.name;
        last->writable |= reach.writable;
        if (last->type != reach.type) last->type = dtype::opaque;
      } else {
        footprint.regions.push_back({.name = reach.name,
                                     .address = reach.begin,
                                     .bytes = reach.end - reach.begin,
                                     .writable = reach.writable,
                                     .content = reinterpret_cast<const std::byte*>(reach.begin),
                                     .type = reach.type});
      }
    }
    return footprint;
  }

 private:
  [[noreturn]] void refuse(const std::string& problem) const { throw Uncopyable(kernel_ + ": " + problem); }

  void require_size(const Reach& reach, const std::string& because) const {
    if (reach.size_is_known) return;
    refuse(
        fmt::format("tuning has to copy {0}, because {1}, but does not know its size; declare it, as in "
                    ".extents = {{{{\"{0}\", \"n\"}}}}, or pass a Buffer or a Span",
                    reach.name, because));
  }

  void add_argument(const Parameter& parameter, const Argument& argument) {
    const bool is_untyped = parameter.kind == Parameter::Kind::unknown;
    if (is_handle(parameter, argument)) {
      add_handle(parameter.name, argument);
    } else if (argument.kind == Argument::Kind::memory) {
      add(parameter, parameter.name, argument);
    } else if (argument.kind == Argument::Kind::tensor_map) {
      const auto& map = *static_cast<const TensorMap*>(argument.details);
      add({.scalar = map.type, .target_is_const = map.read_only}, parameter.name, map.memory.memory);
    } else if (parameter.kind == Parameter::Kind::tensor_map) {
      refuse(fmt::format("tuning cannot see what the encoded map {} points to; pass a wt::TensorMap",
                         parameter.name));
    } else if (is_untyped && (argument.kind == Argument::Kind::object || argument.may_be_address)) {
      refuse(fmt::format("tuning cannot tell whether {} holds a pointer; give .signature", parameter.name));
    } else if (argument.kind != Argument::Kind::workspace) {
      const auto* bytes = argument.kind == Argument::Kind::object
                              ? static_cast<const char*>(argument.memory.data)
                              : reinterpret_cast<const char*>(&argument.bits);
      for_each_pointer(parameter, 0, parameter.name,
                       [&](const Parameter& pointer, std::size_t offset, const std::string& path) {
                         void* address = nullptr;
                         std::memcpy(static_cast<void*>(&address), bytes + offset, sizeof address);
                         // A struct can hold only a raw pointer, so a hint named by its path may say more
                         // about it.
                         const auto hint = std::ranges::find(call_.hints, path, &Hint::name);
                         const bool is_described =
                             hint != call_.hints.end() && hint->value.kind == Argument::Kind::memory;
                         add(pointer, path, is_described ? hint->value : Argument(address));
                       });
    }
  }

  void add(const Parameter& pointer, const std::string& path, const Argument& argument) {
    const Memory& memory = argument.memory;
    const std::size_t bytes = memory.bytes != Memory::unknown_size
                                  ? memory.bytes
                                  : extents_.bytes(path, call_).value_or(Memory::unknown_size);
    if (memory.data == nullptr || bytes == 0) return;
    const Device device = call_.stream.device();
    if (memory.location == Memory::Location::unknown && !backend_of(device).can_reach(memory.data)) {
      refuse(fmt::format("{} does not point to memory that {} can reach", path, device.to_string()));
    }
    const auto address = reinterpret_cast<std::uintptr_t>(memory.data);
    const bool is_known = bytes != Memory::unknown_size;
    reaches_.push_back({.name = path,
                        .begin = address - memory.bytes_before,
                        .end = address + (is_known ? bytes : 1),
                        .type = is_packed(memory.type)         ? dtype::u8
                                : memory.type != dtype::opaque ? memory.type
                                                               : pointer.scalar,
                        .size_is_known = is_known,
                        .writable = !pointer.target_is_const && !memory.read_only,
                        .leads_on = pointer.target_leads_on,
                        .holds_pointers = std::ranges::count(pointer.type, '*') > 1,
                        .in_place = static_cast<const InPlace*>(argument.details)});
  }

  void add_handle(std::string name, const Argument& argument) {
    handles_.emplace_back(std::move(name), static_cast<const InPlace*>(argument.details));
  }

  /// Takes out the InPlace memory, and with it what lies inside it.
  std::vector<Reach> take_in_place() {
    std::vector<Reach> marked;
    std::ranges::copy_if(reaches_, std::back_inserter(marked), &Reach::in_place);
    std::vector<Reach> taken;
    std::erase_if(reaches_, [&](const Reach& reach) {
      const bool is_inside = std::ranges::any_of(
          marked, [&](const Reach& other) { return other.begin <= reach.begin && reach.end <= other.end; });
      if (is_inside) taken.push_back(reach);
      return is_inside;
    });
    return taken;
  }

  /// An input that overlaps an output must see the copy's changes, and so must what overlaps that input.
  void add_aliases(std::vector<Reach>& copied) {
    std::erase_if(reaches_, [](const Reach& reach) { return reach.writable; });
    for (std::size_t index = 0; index < copied.size(); ++index) {
      const Reach target = copied[index];
      std::erase_if(reaches_, [&](const Reach& input) {
        if (!input.overlaps(target)) return false;
        require_size(input, "it overlaps memory that the kernel may write");
        copied.push_back(input);
        return true;
      });
    }
  }

  const std::string& kernel_;
  const Extents& extents_;
  const Call& call_;
  std::vector<Reach> reaches_;
  std::vector<std::pair<std::string, const InPlace*>> handles_;
};

}  // namespace

const std::byte* Footprint::content_at(std::uintptr_t address) const {
  for (const Region& region : regions) {
    if (address - region.address < region.bytes) return region.content + (address - region.address);
  }
  return reinterpret_cast<const std::byte*>(address);
}

Footprint find_footprint(const Signature& interface, const Extents& extents, const Call& call,
                         const char* elsewhere) {
  return BufferSurvey(interface, extents, call).finish(elsewhere);
}

}  // namespace warptune
