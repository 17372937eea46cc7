// The path of every launch. It is one file so that it is compiled as one function.

#include "call/launch_cache.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

namespace warptune {
namespace {

template <class T>
std::uint64_t difference(T given, T expected) {
  return detail::read_alone(static_cast<std::uint64_t>(given)) ^ static_cast<std::uint64_t>(expected);
}

std::uint64_t difference(const Grid& given, const Grid& expected) {
  return difference(given.x, expected.x) | difference(given.y, expected.y) | difference(given.z, expected.z);
}

/// Only a number has a type.
std::uint64_t difference(const Argument& given, const ResolvedLaunch::ExpectedNumber& expected) {
  return difference(given.type, expected.type) | ((given.bits ^ expected.value) & expected.mask);
}

std::uint64_t difference(const Argument& given, const ResolvedLaunch::ExpectedMemory& expected) {
  const Memory& memory = given.memory;
  const auto address = reinterpret_cast<std::uintptr_t>(memory.data);
  return difference(given.kind, Argument::Kind::memory) | difference(given.rank, expected.rank) |
         difference(memory.type, expected.type) | difference(memory.element_bytes, expected.element_bytes) |
         difference(memory.read_only, expected.read_only) | difference(memory.location, expected.location) |
         difference(memory.ordinal, expected.ordinal) | ((address ^ expected.value) & expected.mask) |
         difference(address == 0, expected.value == 0) | std::uint64_t{memory.bytes < expected.least_bytes};
}

void follow_address(ResolvedLaunch::Patch& map, void* address, Device device) {
  if (map.mapped == address) return;
  backend_of(device).replace_address(*static_cast<cuda::EncodedTensorMap*>(*map.parameter), address);
  map.mapped = address;
}

struct ThreadLaunches {
  static constexpr std::size_t slot_count = 4096;
  /// A launch lies within this many slots of where its hash points.
  static constexpr std::size_t reach = 8;
  static constexpr std::size_t most_bytes = std::size_t{4} << 20;

  ThreadLaunches() {}

  /// A grid callback is running, and the launch that called it must stay.
  bool is_in_callback = false;
  std::size_t evictions = 0;
  std::array<ResolvedLaunch*, slot_count + reach> slots{};
  LaunchArena arena{bytes};
  /// Only the pages that are used take memory.
  std::array<std::byte, most_bytes> bytes;
};

[[gnu::tls_model("initial-exec")]] thread_local ThreadLaunches* own_launches = nullptr;
/// A static object may still call a kernel after the thread's own have been destroyed.
thread_local bool thread_has_ended = false;

/// Null if the thread can keep nothing now.
ThreadLaunches* launches_to_add_to() {
  struct Owner {
    std::unique_ptr<ThreadLaunches> launches{new ThreadLaunches};
    ~Owner() {
      own_launches = nullptr;
      thread_has_ended = true;
    }
  };
  if (thread_has_ended) return nullptr;
  thread_local const Owner owner;
  own_launches = owner.launches.get();
  return own_launches->is_in_callback ? nullptr : own_launches;
}

Launch ask_for_launch(const Call& call, const Config& values, ThreadLaunches& launches) {
  struct InCallback {
    bool& flag;
    bool outer = std::exchange(flag, true);
    ~InCallback() { flag = outer; }
  } const guard{launches.is_in_callback};
  return call.grid.launch_for(values);
}

}  // namespace

bool ResolvedLaunch::serves(const Call& call) const {
  if (&call.stream.device().info() != device || call.arguments.size() != argument_count ||
      static_cast<bool>(call.grid) != has_grid)
    return false;
  std::uint64_t differences = 0;
  for (const ExpectedMemory& each : memories) differences |= difference(call.arguments[each.position], each);
  for (const ExpectedNumber& each : numbers) differences |= difference(call.arguments[each.position], each);
  return differences == 0 && (checks_more ? serves_more(call) : call.hints.empty());
}

[[gnu::noinline]] bool ResolvedLaunch::serves_more(const Call& call) const {
  for (const auto& [position, like] : rest->others) {
    const Argument& given = call.arguments[position];
    if (given.kind != like.kind || given.may_be_address != like.may_be_address ||
        (given.bits == 0) != (like.bits == 0) || given.memory.bytes != like.memory.bytes ||
        given.details != like.details)
      return false;
  }
  const std::int64_t* next = rest->axes.data();
  for (const Argument& given : rest->axes.empty() ? std::span<const Argument>() : call.arguments) {
    std::int64_t differences = static_cast<std::int64_t>(given.memory.bytes) ^ *next++;
    std::int64_t dense = 1;
    for (auto axis = given.rank; axis-- > 0; dense *= given.shape[axis], next += 2)
      differences |= (given.shape[axis] ^ next[0]) |
                     ((given.strides != nullptr ? given.strides[axis] : dense) ^ next[1]);
    if (differences != 0) return false;
  }
  const auto has_field = [&](const ExpectedField& field) {
    const std::uint64_t bits =
        field_bits(call.arguments[field.place.position], field.place.offset, field.place.size);
    return ((bits ^ field.value) & field.place.mask) == 0 && (bits == 0) == (field.value == 0);
  };
  const auto is_same_hint = [](const Hint& given, const ExpectedHint& hint) {
    return given.name == hint.name && given.value.kind == hint.kind && given.value.type == hint.type &&
           given.value.bits == hint.bits;
  };
  return std::ranges::all_of(rest->apart,
                             [&](const Apart& pair) { return pair.holds(call.arguments.data()); }) &&
         std::ranges::all_of(rest->fields, has_field) &&
         std::ranges::equal(call.hints, rest->hints, is_same_hint);
}

void ResolvedLaunch::follow(const Launch& own) {
  if ((difference(own.grid, own_launch.grid) | difference(own.shared_bytes, own_launch.shared_bytes) |
       difference(own.cluster, own_launch.cluster) | difference(own.cooperative, own_launch.cooperative) |
       difference(own.pdl, own_launch.pdl)) != 0) [[unlikely]]
    take(own);
}

[[gnu::noinline]] void ResolvedLaunch::take(const Launch& own) {
  // All are checked before any changes.
  for (const Stage& stage : stages) {
    if (stage.declared) static_cast<void>(stage.module->check(completed(own, *stage.declared), stage.block));
  }
  for (WorkspaceNeed& need : rest->workspaces) {
    for (const Stage& stage : stages) {
      if (need.bytes_for_a_block != 0 && stage.declared)
        need.bytes =
            std::max(need.bytes, scratch_size(completed(own, *stage.declared).grid, need.bytes_for_a_block));
    }
  }
  own_launch = own;
  for (Stage& stage : stages) {
    if (!stage.declared) continue;
    stage.launch = completed(own, *stage.declared);
    stage.has_blocks = !own.grid.empty();
    stage.module->prepare(stage.launch, stage.block, stage.ready);
  }
}

bool ResolvedLaunch::launch(const Call& call) {
  auto* const given = reinterpret_cast<std::byte*>(const_cast<Argument*>(call.arguments.data()));
  for (const Alias& alias : aliases) *alias.parameter = given + alias.offset;
  if (!patches.empty() && !apply_patches(call)) return false;
  does_more ? launch_more(call) : launch_stages(call);
  return true;
}

[[gnu::noinline]] bool ResolvedLaunch::apply_patches(const Call& call) {
  for (Patch& patch : patches) {
    if (patch.kind == Patch::Kind::map) {
      follow_address(patch, call.arguments[patch.source].memory.data, call.stream.device());
    } else if (patch.kind == Patch::Kind::tensor) {
      *static_cast<void**>(*patch.parameter) = call.arguments[patch.source].memory.data;
    } else if (patch.kind == Patch::Kind::object) {
      *patch.parameter = call.arguments[patch.source].memory.data;
    } else if (patch.kind == Patch::Kind::copied_object) {
      const Memory& object = call.arguments[patch.source].memory;
      std::memcpy(*patch.parameter, object.data, object.bytes);
    } else if (patch.kind == Patch::Kind::narrowed_real) {
      const auto wide = std::bit_cast<double>(call.arguments[patch.source].bits);
      const auto narrow = static_cast<float>(wide);
      if (std::isfinite(wide) && !std::isfinite(narrow)) return false;
      std::memcpy(*patch.parameter, &narrow, sizeof narrow);
    }
  }
  return true;
}

void ResolvedLaunch::launch_stages(const Call& call) {
  for (Stage& stage : stages) {
    if (stage.has_blocks && (stage.ready.function == nullptr ||
                             stage.ready(call.stream.native(), stage.parameters) != CUDA_SUCCESS))
        [[unlikely]]
      stage.module->launch(call.stream.native(), stage.launch, stage.block, stage.parameters);
  }
}

[[gnu::noinline]] void ResolvedLaunch::launch_more(const Call& call) {
  WorkspaceNeeds needs;
  std::unique_lock<std::mutex> turn;
  if (!rest->workspaces.empty()) {
    for (const WorkspaceNeed& need : rest->workspaces) needs.push_back(need);
    turn = rest->pool->provide(call.stream.native(), needs.all());
    for (Patch& patch : patches) {
      if (patch.kind == Patch::Kind::workspace)
        *patch.parameter = static_cast<void*>(&needs.all()[patch.source].address);
      if (patch.kind == Patch::Kind::map_of_workspace)
        follow_address(patch, needs.all()[patch.source].address, call.stream.device());
    }
    for (const WorkspaceNeed& need : needs.all()) {
      if (need.zeroed && need.bytes != 0)
        backend_of(call.stream.device()).fill(call.stream.native(), need.address, 0, need.bytes);
    }
  }
  launch_stages(call);
  for (std::atomic<std::uint64_t>* counter : rest->misses) {
    if (counter != nullptr) counter->fetch_add(1, std::memory_order_relaxed);
  }
}

LaunchCache::LaunchCache(bool takes_tensors) : takes_tensors_(takes_tensors) {
  static std::atomic<std::uint64_t> made = 0;
  id_ = ++made;
}

std::uint64_t LaunchCache::hash(const Call& call) const {
  std::uint64_t hash = id_ + reinterpret_cast<std::uintptr_t>(&call.stream.device().info());
  const auto add = [&hash](std::uint64_t word) { hash = std::rotl(hash, 13) + word; };
  const std::size_t count = call.arguments.size();
  const std::uint64_t present = count < 64 ? (std::uint64_t{1} << count) - 1 : ~std::uint64_t{0};
  for (std::uint64_t rest = numbers_.load(std::memory_order_relaxed) & present; rest != 0; rest &= rest - 1)
    add(call.arguments[std::countr_zero(rest)].bits);
  for (const Argument& argument : takes_tensors_ ? call.arguments : std::span<const Argument>()) {
    for (int axis = 0; axis < argument.rank; ++axis) add(argument.shape[axis]);
  }
  for (const std::atomic<std::uint32_t>& slot : fields_) {
    const std::uint32_t field = slot.load(std::memory_order_relaxed);
    if (field == 0) [[likely]]
      break;
    const std::size_t position = field % 0x10000;
    const std::size_t offset = (field / 0x10000) - 1;
    if (position < count && call.arguments[position].kind == Argument::Kind::object &&
        call.arguments[position].memory.bytes >= offset + 4)
      add(field_bits(call.arguments[position], offset, 4));
  }
  for (const Hint& hint : call.hints) add(hint.value.bits);
  return (hash * 0x9E3779B97F4A7C15) >> 52;
}

[[gnu::flatten]] bool LaunchCache::try_launch(const Call& call) const {
  static_assert(ThreadLaunches::slot_count == 1 << (64 - 52));
  ThreadLaunches* const launches = own_launches;
  if (launches == nullptr) return false;
  for (ResolvedLaunch* launch : std::span(launches->slots).subspan(hash(call), ThreadLaunches::reach)) {
    if (launch == nullptr) return false;
    // Its lists follow it, and each would otherwise be fetched only after the one before.
#pragma GCC unroll 9
    for (std::size_t line = 1; line < 10; ++line)
      __builtin_prefetch(reinterpret_cast<const char*>(launch) + (64 * line));
    if (launch->owner != id_ || launch->version->load(std::memory_order_acquire) != launch->resolved_at ||
        !launch->serves(call)) [[unlikely]]
      continue;
    if (launch->values != nullptr) launch->follow(ask_for_launch(call, *launch->values, *launches));
    return launch->launch(call);
  }
  return false;
}

void LaunchCache::learn_what_to_hash(const ResolvedLaunch& launch, const Resolution& resolution) {
  const std::vector<std::uint64_t>& masks = resolution.dependence.masks;
  std::uint64_t numbers = 0;
  for (std::size_t position = 0; position < masks.size(); ++position) {
    const std::size_t origin =
        resolution.tensors != nullptr ? resolution.tensors->origins()[position] : position;
    if (origin < std::min<std::size_t>(launch.argument_count, 64) && masks[position] == ~std::uint64_t{0})
      numbers |= std::uint64_t{1} << origin;
  }
  if ((numbers & ~numbers_.load(std::memory_order_relaxed)) != 0) numbers_ |= numbers;
  for (const ResolvedLaunch::ExpectedField& each : launch.rest->fields) {
    if (each.place.is_pointer || each.place.size < 4) continue;
    const auto field = static_cast<std::uint32_t>(((each.place.offset + 1) * 0x10000) + each.place.position);
    for (std::atomic<std::uint32_t>& slot : fields_) {
      std::uint32_t held = slot.load(std::memory_order_relaxed);
      if (held == field || (held == 0 && slot.compare_exchange_strong(held, field))) break;
    }
  }
}

void LaunchCache::resolve_and_launch(const Resolution& resolution, const std::atomic<std::uint64_t>* version,
                                     std::uint64_t resolved_at) {
  const Call& call = resolution.given;
  ThreadLaunches* const launches = version != nullptr ? launches_to_add_to() : nullptr;
  const auto is_plain = [](const Argument& argument) { return argument.kind <= Argument::Kind::object; };
  if (launches == nullptr || !std::ranges::all_of(call.arguments, is_plain)) {
    Scratch scratch;
    resolve_launch(resolution, scratch.arena).launch(call);
    return;
  }
  // With room to spare for the largest launch, the arena never has to allocate.
  if (launches->arena.used() > ThreadLaunches::most_bytes / 8 * 7) {
    launches->slots = {};
    launches->arena.clear();
  }
  ResolvedLaunch& launch = resolve_launch(resolution, launches->arena);
  if (launch.is_reusable) {
    launch.owner = id_;
    launch.version = version;
    launch.resolved_at = resolved_at;
    learn_what_to_hash(launch, resolution);
    const std::span near = std::span(launches->slots).subspan(hash(call), ThreadLaunches::reach);
    const auto free = std::ranges::find_if(near, [&](const ResolvedLaunch* held) {
      return held == nullptr || (held->owner == id_ && *held->version != held->resolved_at);
    });
    *(free != near.end() ? free
                         : near.begin() + static_cast<std::ptrdiff_t>(launches->evictions++ % near.size())) =
        &launch;
  }
  launch.launch(call);
}

}  // namespace warptune
