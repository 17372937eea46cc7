// Builds a ResolvedLaunch.

#include <algorithm>
#include <bit>
#include <cstring>

#include <cstddef>
#include <tuple>
#include "call/resolved_launch.hpp"

namespace warptune {
namespace {

// An argument's own bytes serve as its parameter: a narrower integer is the start of a wider one.
static_assert(std::endian::native == std::endian::little);

class Resolver {
 public:
  Resolver(const Resolution& resolution, LaunchArena& arena)
      : from_(resolution),
        recipe_(resolution.loaded.recipe()),
        arena_(arena),
        result_(arena.make<ResolvedLaunch>(1)[0]) {}

  ResolvedLaunch& resolve() {
    const std::span<const Argument> given = from_.given.arguments;
    result_.device = &from_.given.stream.device().info();
    result_.argument_count = static_cast<std::uint32_t>(given.size());
    result_.has_grid = static_cast<bool>(from_.given.grid);
    if (from_.own_launch) {
      result_.values = &recipe_.variant().values;
      result_.own_launch = *from_.own_launch;
    }
    std::size_t parameters = 0;
    for (std::size_t stage = 0; stage < recipe_.stage_count(); ++stage)
      parameters += recipe_.supplies(stage).size();
    result_.numbers = arena_.make<ResolvedLaunch::ExpectedNumber>(
        std::ranges::count(given, Argument::Kind::scalar, &Argument::kind));
    result_.memories = arena_.make<ResolvedLaunch::ExpectedMemory>(
        std::ranges::count(given, Argument::Kind::memory, &Argument::kind));
    result_.aliases = arena_.make<ResolvedLaunch::Alias>(parameters);
    result_.stages = arena_.make<ResolvedLaunch::Stage>(recipe_.stage_count());
    result_.patches = arena_.make<Patch>(parameters);
    ResolvedLaunch::Rest& rest = *(result_.rest = arena_.make<ResolvedLaunch::Rest>(1).data());
    masks_ = arena_.make<std::uint64_t>(given.size());
    for (std::size_t position = 0; position < from_.flat.arguments.size(); ++position) {
      if (origin_of(position) >= 0) masks_[origin_of(position)] = from_.dependence.masks[position];
    }

    find_workspaces();
    std::size_t count = 0;
    for (std::size_t stage = 0; stage < recipe_.stage_count(); ++stage)
      count += resolve_stage(stage, result_.stages[count]) ? 1 : 0;
    result_.stages = result_.stages.first(count);
    result_.aliases = result_.aliases.first(alias_count_);
    result_.patches = result_.patches.first(patch_count_);
    expect_arguments();
    expect_tensors();
    expect_fields_and_hints();
    rest.misses = from_.misses;
    result_.checks_more = !rest.axes.empty() || !rest.others.empty() || !rest.hints.empty();
    result_.does_more = !rest.workspaces.empty() || from_.misses[0] != nullptr;
    return result_;
  }

 private:
  using Patch = ResolvedLaunch::Patch;
  using Supply = Recipe::Supply;
  static constexpr std::uint64_t all_bits = ~std::uint64_t{0};

  /// -1 for a parameter that the call did not pass.
  [[nodiscard]] int origin_of(std::size_t position) const {
    if (from_.tensors != nullptr) return from_.tensors->origins()[position];
    return position < from_.given.arguments.size() ? static_cast<int>(position) : -1;
  }

  void expect_arguments() {
    const std::span<const Argument> given = from_.given.arguments;
    const auto is_other = [](const Argument& each) {
      return each.kind == Argument::Kind::object || each.may_be_address;
    };
    result_.rest->others = arena_.make<ResolvedLaunch::ExpectedOther>(std::ranges::count_if(given, is_other));
    auto number = result_.numbers.begin();
    auto memory = result_.memories.begin();
    auto other = result_.rest->others.begin();
    for (std::size_t index = 0; index < given.size(); ++index) {
      const Argument& each = given[index];
      const Memory& own = each.memory;
      const auto position = static_cast<std::uint16_t>(index);
      if (is_other(each)) *other++ = {position, each};
      if (each.kind == Argument::Kind::scalar) *number++ = {each.bits, masks_[index], position, each.type};
      if (each.kind != Argument::Kind::memory) continue;
      *memory++ = {reinterpret_cast<std::uintptr_t>(own.data),
                   masks_[index],
                   own.bytes,
                   own.element_bytes,
                   position,
                   own.type,
                   each.rank,
                   own.read_only,
                   own.location,
                   own.ordinal};
    }
  }

  void expect_tensors() {
    if (from_.tensors == nullptr &&
        std::ranges::none_of(recipe_.context().interface->parameters, &Parameter::is_tensor))
      return;
    std::size_t count = 0;
    for (const Argument& each : from_.given.arguments)
      count += 1 + (each.rank > 0 ? std::size_t{2} * each.rank : 0);
    result_.rest->axes = arena_.make<std::int64_t>(count);
    std::int64_t* next = result_.rest->axes.data();
    for (const Argument& each : from_.given.arguments) {
      *next++ = static_cast<std::int64_t>(each.memory.bytes);
      std::int64_t dense = 1;
      for (auto axis = each.rank; axis-- > 0; dense *= each.shape[axis]) {
        *next++ = each.shape[axis];
        *next++ = each.strides != nullptr ? each.strides[axis] : dense;
      }
    }
    if (from_.tensors == nullptr) return;
    result_.rest->apart = arena_.make<Apart>(from_.tensors->apart().size());
    std::ranges::copy(from_.tensors->apart(), result_.rest->apart.begin());
  }

  void expect_fields_and_hints() {
    const std::vector<Dependence::Field>& fields = from_.dependence.fields;
    result_.rest->fields = arena_.make<ResolvedLaunch::ExpectedField>(fields.size());
    std::size_t count = 0;
    for (Dependence::Field field : fields) {
      const Argument& object = from_.flat.arguments[field.position];
      if (object.kind != Argument::Kind::object || object.memory.bytes < field.offset + field.size) continue;
      field.position = origin_of(field.position);
      result_.rest->fields[count++] = {.place = field, .value = field_bits(object, field.offset, field.size)};
    }
    result_.rest->fields = result_.rest->fields.first(count);
    result_.rest->hints = arena_.make<ResolvedLaunch::ExpectedHint>(from_.given.hints.size());
    std::ranges::transform(from_.given.hints, result_.rest->hints.begin(), [&](const Hint& hint) {
      const std::span name = arena_.make<char>(hint.name.size());
      std::ranges::copy(hint.name, name.begin());
      return ResolvedLaunch::ExpectedHint{
          {name.data(), name.size()}, hint.value.kind, hint.value.type, hint.value.bits};
    });
  }

  void find_workspaces() {
    recipe_.find_workspaces(from_.flat, from_.own_launch, needs_);
    result_.rest->pool = &from_.loaded.workspaces();
    // A configuration that takes no bytes of them pays nothing for another's.
    if (std::ranges::all_of(needs_.all(), [](const WorkspaceNeed& need) {
          return need.bytes == 0 && need.address == nullptr;
        }))
      return;
    result_.rest->workspaces = arena_.make<WorkspaceNeed>(needs_.all().size());
    std::ranges::copy(needs_.all(), result_.rest->workspaces.begin());
    // Each launch puts in the real address, so any aligned one serves. A null one would read as memory of no
    // bytes.
    constexpr std::uintptr_t placeholder = 4096;
    for (WorkspaceNeed& need : needs_.all()) {
      if (need.address == nullptr) need.address = reinterpret_cast<void*>(placeholder);
    }
  }

  /// False if there is nothing to launch.
  bool resolve_stage(std::size_t index, ResolvedLaunch::Stage& stage) {
    const std::optional<Launch> launch = recipe_.launch(index, from_.flat, from_.own_launch);
    if (!launch) return false;
    const Module& module = *from_.loaded.module(index);
    const bool has_blocks = module.check(*launch, recipe_.block(index));
    const bool is_given = from_.own_launch && recipe_.takes_call_grid(index);
    const Signature& signature = recipe_.variant().binaries[index]->signature;
    const std::span parameters = arena_.make<void*>(signature.parameters.size());
    auto* const buffer = reinterpret_cast<std::byte*>(
        std::ranges::count(signature.parameters, sizeof(cuda::EncodedTensorMap), &Parameter::size) != 0
            ? static_cast<void*>(
                  arena_.make<cuda::EncodedTensorMap>((signature.size / sizeof(cuda::EncodedTensorMap)) + 1)
                      .data())
            : arena_.make<std::max_align_t>((signature.size / sizeof(std::max_align_t)) + 1).data());
    recipe_.pack(index, from_.flat, needs_, buffer, [&](const cuda::TensorMapShape& map, std::size_t offset) {
      // An empty grid often comes with an empty tensor, which has no encoding.
      if (!has_blocks) return std::string();
      cuda::EncodedTensorMap encoded;
      std::string problem = backend_of(from_.given.stream.device()).encode(map, encoded);
      std::memcpy(buffer + offset, &encoded, sizeof encoded);
      return problem;
    });
    // The next call's own grid may not be empty.
    result_.is_reusable &= has_blocks || !is_given;
    const std::pair before(alias_count_, patch_count_);
    for (std::size_t each = 0; each < parameters.size(); ++each) {
      parameters[each] = buffer + signature.parameters[each].offset;
      follow(signature.parameters[each], recipe_.supplies(index)[each], &parameters[each]);
    }
    if (!has_blocks) {
      std::tie(alias_count_, patch_count_) = before;
      return false;
    }
    stage.parameters = parameters.data();
    stage.has_blocks = true;
    stage.module = &module;
    stage.block = recipe_.block(index);
    stage.launch = *launch;
    if (is_given) stage.declared = recipe_.launch(index, from_.flat, Launch());
    module.prepare(*launch, stage.block, stage.ready);
    return true;
  }

  void follow(const Parameter& parameter, Supply supply, void** place) {
    const bool is_map = supply.kind == Supply::Kind::tensor_map;
    if (is_map) supply = recipe_.memory_of_map(supply.index);
    const Argument* argument =
        supply.kind == Supply::Kind::argument ? &from_.flat.arguments[supply.index] : nullptr;
    if (argument == nullptr || argument->kind == Argument::Kind::workspace) {
      if (result_.rest->workspaces.empty()) return;
      const std::size_t slot =
          supply.index + (argument != nullptr ? recipe_.context().implementation->workspaces.size() : 0);
      const auto need = std::ranges::find(result_.rest->workspaces, slot, &WorkspaceNeed::slot) -
                        result_.rest->workspaces.begin();
      result_.patches[patch_count_++] = {is_map ? Patch::Kind::map_of_workspace : Patch::Kind::workspace,
                                         static_cast<std::uint16_t>(need), place, nullptr};
      return;
    }
    const int origin = origin_of(supply.index);
    if (origin < 0 || argument->kind == Argument::Kind::tensor_map) return;
    // A complex number that was converted is served by its packed value, this once.
    if (argument->kind == Argument::Kind::object &&
        argument->memory.bytes != from_.given.arguments[origin].memory.bytes) {
      result_.is_reusable = false;
      return;
    }
    // Other memory must not pass for an InPlace handle.
    if (argument->kind == Argument::Kind::memory && parameter.kind == Parameter::Kind::scalar)
      result_.is_reusable = false;
    follow_argument(parameter, *argument, is_map, static_cast<std::uint16_t>(origin), place);
  }

  /// Adds the bits that must stay as they are. If that is all of them, the packed value serves.
  void follow_argument(const Parameter& parameter, const Argument& argument, bool is_map,
                       std::uint16_t origin, void** place) {
    constexpr std::uint64_t map_alignment = 16;
    std::uint64_t& mask = masks_[origin];
    const auto patch = [&](Patch::Kind kind) {
      result_.patches[patch_count_++] = {kind, origin, place, argument.memory.data};
    };
    const auto alias = [&](std::size_t offset) {
      result_.aliases[alias_count_++] = {place, (origin * sizeof(Argument)) + offset};
    };
    if (argument.kind == Argument::Kind::object) {
      // The CPU reads a struct where it lies, and a std::complex<double> is less aligned than a double2.
      const bool is_copied = target_of(from_.given.stream.device()).is_host() &&
                             parameter.alignment == alignof(std::max_align_t);
      return patch(is_copied ? Patch::Kind::copied_object : Patch::Kind::object);
    }
    if (mask == all_bits) return;
    if (parameter.is_tensor) return patch(Patch::Kind::tensor);
    if (argument.kind == Argument::Kind::memory) {
      mask |= (is_map ? map_alignment : parameter.target_alignment) - 1;
      is_map ? patch(Patch::Kind::map) : alias(offsetof(Argument, memory) + offsetof(Memory, data));
    } else if (!is_map && (parameter.kind != Parameter::Kind::scalar || argument.type == parameter.scalar)) {
      alias(offsetof(Argument, bits));
    } else if (!is_map && is_integer(argument.type) && is_integer(parameter.scalar)) {
      mask |= all_bits << std::min<std::size_t>(
                  bits_of(parameter.scalar) - (is_signed_integer(parameter.scalar) ? 1 : 0), 63);
      alias(offsetof(Argument, bits));
    } else if (argument.type == dtype::f64 && parameter.scalar == dtype::f32) {
      patch(Patch::Kind::narrowed_real);
    } else {
      mask = all_bits;
    }
  }

  const Resolution& from_;
  const Recipe& recipe_;
  LaunchArena& arena_;
  ResolvedLaunch& result_;
  WorkspaceNeeds needs_;
  /// By position in the given call.
  std::span<std::uint64_t> masks_;
  std::size_t alias_count_ = 0;
  std::size_t patch_count_ = 0;
};

}  // namespace

ResolvedLaunch& resolve_launch(const Resolution& resolution, LaunchArena& arena) {
  return Resolver(resolution, arena).resolve();
}

}  // namespace warptune
