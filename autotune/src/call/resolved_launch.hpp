// A call whose exact shape has been seen: all that follows from the shape is worked out, and a launch only
// puts in the new addresses and the numbers that no expression reads.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <memory_resource>
#include <optional>
#include <span>

#include <cstring>
#include "call/loaded_variant.hpp"
#include "call/tensor_call.hpp"

namespace warptune {

/// Memory for resolved launches, which own nothing and so are dropped all at once.
class LaunchArena {
 public:
  explicit LaunchArena(std::span<std::byte> first) : memory_(first.data(), first.size()) {}

  template <class T>
  std::span<T> make(std::size_t count) {
    static_assert(std::is_trivially_destructible_v<T>);
    used_ += (count * sizeof(T)) + alignof(T);
    auto* const first = static_cast<T*>(memory_.allocate(count * sizeof(T), alignof(T)));
    std::uninitialized_value_construct_n(first, count);
    return {first, count};
  }
  [[nodiscard]] std::size_t used() const { return used_; }
  void clear() {
    memory_.release();
    used_ = 0;
  }

 private:
  std::pmr::monotonic_buffer_resource memory_;
  std::size_t used_ = 0;
};

/// For a launch that is not kept.
struct Scratch {
  Scratch() {}

  std::array<std::byte, 8192> bytes;
  LaunchArena arena{bytes};
};

/// What to add to for each launch that has no winner of its own. Either may be null.
using MissCounters = std::array<std::atomic<std::uint64_t>*, 2>;

/// All that a call was found to mean.
struct Resolution {
  const Call& given;
  /// With every parameter.
  const Call& flat;
  const LoadedVariant& loaded;
  /// The loaded variant's, with whatever else was read in choosing it.
  const Dependence& dependence;
  /// What the call's grid or its callback says, if a stage takes that.
  std::optional<Launch> own_launch;
  /// Null if the given arguments are the first of the flat ones.
  const TensorCall* tensors = nullptr;
  MissCounters misses{};
};

/// The driver leaves little of ours in the processor's first caches between two launches. So the parts that
/// every launch reads lie together, and their loops have no branch.
struct alignas(64) ResolvedLaunch {
  // What the arguments must be like. A number or an address agrees with `value` in the bits of `mask`.
  struct ExpectedNumber {
    std::uint64_t value;
    std::uint64_t mask;
    std::uint16_t position;
    dtype type;
  };
  struct ExpectedMemory {
    std::uint64_t value;
    std::uint64_t mask;
    std::size_t least_bytes;
    std::uint32_t element_bytes;
    std::uint16_t position;
    dtype type;
    std::int8_t rank;
    bool read_only;
    Memory::Location location;
    std::uint8_t ordinal;
  };
  /// A struct, or a number that stands for an address.
  struct ExpectedOther {
    std::uint16_t position;
    Argument like;
  };
  struct ExpectedField {
    Dependence::Field place;
    std::uint64_t value;
  };
  struct ExpectedHint {
    std::string_view name;
    Argument::Kind kind;
    dtype type;
    std::uint64_t bits;
  };

  /// A parameter that is the very bytes of an address or a number, this far into the call's arguments.
  struct Alias {
    /// Its place in the list that the driver is given.
    void** parameter;
    std::size_t offset;
  };
  /// How any other parameter follows its argument or its workspace.
  struct Patch {
    enum class Kind : std::uint8_t {
      map,
      tensor,
      narrowed_real,
      object,
      copied_object,
      workspace,
      map_of_workspace
    };
    Kind kind;
    std::uint16_t source;
    void** parameter;
    /// The address that a tensor map holds now.
    void* mapped;
  };
  struct Stage {
    void** parameters;
    bool has_blocks;
    DriverLaunch ready;
    const Module* module;
    Grid block;
    /// Has passed the module's check.
    Launch launch;
    /// Empty unless the stage takes the call's own launch, which this completes.
    std::optional<Launch> declared;
  };

  /// Whether the call differs only in what `launch` puts in.
  [[nodiscard]] bool serves(const Call& call) const;
  /// Takes what the call's grid or its callback says.
  void follow(const Launch& own);
  /// False, having done nothing, if a number does not fit its parameter.
  bool launch(const Call& call);

  // Whoever keeps it says whose it is. It holds while `*version` is `resolved_at`.
  std::uint64_t owner = 0;
  const std::atomic<std::uint64_t>* version = nullptr;
  std::uint64_t resolved_at = 0;

  const DeviceInfo* device = nullptr;
  std::uint32_t argument_count = 0;
  bool has_grid = false;
  /// False if something that came with the call was built into it.
  bool is_reusable = true;
  /// Whether `rest` has anything to check, and anything to do.
  bool checks_more = false;
  bool does_more = false;
  /// What the call's grid callback is given. Null if no stage takes its answer.
  const Config* values = nullptr;
  std::span<ExpectedNumber> numbers;
  std::span<ExpectedMemory> memories;
  std::span<Alias> aliases;
  std::span<Patch> patches;
  std::span<Stage> stages;
  /// What the stages were last checked for.
  Launch own_launch;

  struct Rest {
    /// For each argument of a call with tensors, its bytes, and the extent and the stride of each axis,
    /// innermost first.
    std::span<std::int64_t> axes;
    std::span<Apart> apart;
    std::span<ExpectedOther> others;
    std::span<ExpectedField> fields;
    std::span<ExpectedHint> hints;
    std::span<WorkspaceNeed> workspaces;
    WorkspacePool* pool = nullptr;
    MissCounters misses{};
  };
  Rest* rest = nullptr;

 private:
  [[nodiscard]] bool serves_more(const Call& call) const;
  bool apply_patches(const Call& call);
  void take(const Launch& own);
  void launch_more(const Call& call);
  void launch_stages(const Call& call);
};

/// Checks every stage, and throws what is wrong with the call.
ResolvedLaunch& resolve_launch(const Resolution& resolution, LaunchArena& arena);

/// A struct's field, in the low bits.
inline std::uint64_t field_bits(const Argument& object, std::size_t offset, std::size_t size) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, static_cast<const std::byte*>(object.memory.data) + offset, size);
  return bits;
}

}  // namespace warptune
