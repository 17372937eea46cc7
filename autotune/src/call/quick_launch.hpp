#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <optional>

#include "call/recipe.hpp"
#include "module.hpp"

namespace warptune {

/// The usual call, made short: one kernel, given numbers and pointers that need no conversion but of an
/// integer's width. The driver leaves little of ours in the processor's first cache between two launches, so
/// all that this reads lies together. Anything else, and every error, is left to the Launcher.
class QuickLaunch {
 public:
  /// Empty if no call to this recipe could be quick.
  static std::optional<QuickLaunch> plan(const Recipe& recipe, const Module& module,
                                         const DeviceInfo& device);

  /// False, having done nothing, if the call is not of the usual kind.
  [[nodiscard]] bool try_launch(const Call& call) const {
    alignas(16) std::array<std::byte, (capacity + 1) * sizeof(std::uint64_t)> buffer;
    std::array<void*, capacity> addresses;
    for (std::size_t index = 0; index < count_; ++index) {
      const Step& step = steps_[index];
      const Argument& argument = call.arguments[step.position];
      std::uint64_t bits = argument.bits;
      if (step.is_pointer) {
        bits = reinterpret_cast<std::uintptr_t>(argument.memory.data);
        if (!takes_memory(step, argument) || (bits & step.misalignment) != 0) return false;
      } else if (!takes_number(step, argument)) {
        return false;
      }
      // Offsets rise, so what a narrow value spills is overwritten by the next.
      addresses[index] = std::memcpy(&buffer[step.offset], &bits, sizeof bits);
    }
    const Launch launch =
        call.grid && takes_grid_as_given_ ? call.grid.launch_for(*values_) : declared_launch(call);
    module_->check_and_launch(call.stream.native(), launch, block_, addresses.data());
    return true;
  }

 private:
  static constexpr std::size_t capacity = 32;

  struct Step {
    std::uint16_t offset;
    std::uint8_t position;
    dtype type;
    bool is_pointer;
    bool takes_const;
    /// The address bits that a pointer must not have.
    std::uint8_t misalignment;
    /// An integer parameter holds any value below two to this power. 0 for other parameters.
    std::uint8_t value_bits;
  };

  static bool takes_number(const Step& step, const Argument& argument) {
    // Only a scalar has a type. A negative one is sign-extended, and so fails the second test.
    return argument.type == step.type ||
           (step.value_bits != 0 && is_integer(argument.type) && argument.bits >> step.value_bits == 0);
  }

  [[nodiscard]] bool takes_memory(const Step& step, const Argument& argument) const {
    const Memory& memory = argument.memory;
    return argument.kind == Argument::Kind::memory &&
           (memory.type == step.type || step.type == dtype::opaque) &&
           (step.takes_const || !memory.read_only) &&
           (memory.location == Memory::Location::unknown ||
            (memory.location == location_ && memory.ordinal == ordinal_));
  }

  [[nodiscard]] Launch declared_launch(const Call& call) const;

  const Module* module_ = nullptr;
  const Config* values_ = nullptr;
  const Recipe* recipe_ = nullptr;
  Grid block_;
  std::uint8_t count_ = 0;
  bool takes_grid_as_given_ = false;
  Memory::Location location_ = Memory::Location::unknown;
  std::uint8_t ordinal_ = 0;
  std::array<Step, capacity> steps_{};
};

}  // namespace warptune
