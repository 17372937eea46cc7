#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <optional>
#include <span>

#include "call/recipe.hpp"
#include "device/module.hpp"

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
  [[nodiscard, gnu::always_inline]] bool try_launch(const Call& call) const {
    // An argument's own bytes serve as the parameter: a narrower integer is the start of a wider one.
    static_assert(std::endian::native == std::endian::little);
    std::array<void*, capacity> addresses;
    const Argument* arguments = call.arguments.data();
    const std::span steps(steps_.data(), count_);
    for (const Step& step : steps.first(pointer_count_)) {
      const Argument& argument = arguments[step.position];
      if (!takes_memory(step, argument)) [[unlikely]]
        return false;
      addresses[step.parameter] = const_cast<void**>(&argument.memory.data);
    }
    for (const Step& step : steps.subspan(pointer_count_)) {
      const Argument& argument = arguments[step.position];
      if (!takes_number(step, argument)) [[unlikely]]
        return false;
      addresses[step.parameter] = const_cast<std::uint64_t*>(&argument.bits);
    }
    const Launch launch =
        call.grid && takes_grid_as_given_ ? call.grid.launch_for(*values_) : declared_launch(call);
    if (!direct_.try_launch(call.stream.native(), launch, addresses.data())) [[unlikely]]
      check_and_launch(call, launch, addresses.data());
    return true;
  }

 private:
  static constexpr std::size_t capacity = 32;

  struct Step {
    std::uint8_t parameter;
    /// The argument's place in the call.
    std::uint8_t position;
    dtype type;
    bool takes_const;
    /// The address bits that a pointer must not have.
    std::uint8_t misalignment;
    /// An integer parameter holds any value below two to this power. 0 for other parameters.
    std::uint8_t value_bits;
  };

  static bool takes_number(const Step& step, const Argument& argument) {
    // Only a scalar has a type.
    if (argument.type == step.type) [[likely]]
      return true;
    // A negative one is sign-extended, and so fails.
    return step.value_bits != 0 && is_integer(argument.type) && argument.bits >> step.value_bits == 0;
  }

  [[nodiscard]] bool takes_memory(const Step& step, const Argument& argument) const {
    const Memory& memory = argument.memory;
    return argument.kind == Argument::Kind::memory &&
           (memory.type == step.type || step.type == dtype::opaque) &&
           (!memory.read_only || step.takes_const) &&
           (reinterpret_cast<std::uintptr_t>(memory.data) & step.misalignment) == 0 &&
           (memory.location == Memory::Location::unknown ||
            (memory.location == location_ && memory.ordinal == ordinal_));
  }

  [[nodiscard, gnu::noinline]] Launch declared_launch(const Call& call) const;
  [[gnu::noinline]] void check_and_launch(const Call& call, const Launch& launch, void** parameters) const;

  DirectLaunch direct_;
  const Config* values_ = nullptr;
  /// Wider than a Memory's, or GCC would read that and the location as one, which stalls.
  std::uint16_t ordinal_ = 0;
  Memory::Location location_ = Memory::Location::unknown;
  bool takes_grid_as_given_ = false;
  std::uint8_t count_ = 0;
  std::uint8_t pointer_count_ = 0;
  /// The pointers come first.
  std::array<Step, capacity> steps_{};
  const Module* module_ = nullptr;
  const Recipe* recipe_ = nullptr;
};

}  // namespace warptune
