#include "call/recipe.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <warptune/error.hpp>

#include "call/tensor_view.hpp"
#include "device/packing.hpp"
#include "system/suggest.hpp"

namespace warptune {
namespace {

Grid evaluate_axes(const std::vector<BoundExpression>& axes, const Frame& frame) {
  const auto axis = [&](std::size_t index) { return index < axes.size() ? axes[index].integer(frame) : 1; };
  return {axis(0), axis(1), axis(2)};
}

template <class Visit>
void for_each_number(const TensorMap& map, Visit visit) {
  for (const TensorMap::Axes* axes : {&map.shape, &map.strides, &map.box}) {
    for (const Expression& axis : *axes) visit(axis);
  }
  visit(map.swizzle);
}

/// Fills in the box and the swizzle, or says how those that were given differ.
std::string take_box_of_tile(const Parameter& parameter, const TensorMap& given,
                             cuda::TensorMapShape& shape) {
  if (shape.rank < 2) return "a map for a tile has at least two axes";
  if (parameter.scalar != dtype::opaque && size_of(parameter.scalar) != size_of(shape.type))
    return fmt::format("its tile holds {}, but its memory {}", to_string(parameter.scalar),
                       to_string(shape.type));
  decltype(shape.box) box{};
  std::fill_n(box.begin(), shape.rank, 1);
  box[shape.rank - 2] = parameter.box_rows;
  box[shape.rank - 1] = parameter.swizzle_bytes / static_cast<std::int64_t>(size_of(shape.type));
  const auto text = [&](const auto& axes) { return axes_text(std::span(axes).first(shape.rank)); };
  if (given.box.size() != 0 && shape.box != box)
    return fmt::format("its box is {}, but its tile's is {}; leave it out", text(shape.box), text(box));
  if (!given.swizzle.empty() && shape.swizzle_bytes != parameter.swizzle_bytes)
    return fmt::format("its swizzle is {}, but its tile's is {}; leave it out", shape.swizzle_bytes,
                       parameter.swizzle_bytes);
  shape.box = box;
  shape.swizzle_bytes = parameter.swizzle_bytes;
  return {};
}

template <class Map>
std::optional<std::size_t> index_in(const Map& map, const std::string& name) {
  const auto found = map.find(name);
  return found != map.end() ? std::optional<std::size_t>(std::distance(map.begin(), found)) : std::nullopt;
}

}  // namespace

std::size_t scratch_size(const Grid& grid, std::size_t bytes_for_a_block) {
  constexpr double most_bytes = 0x1p48;
  auto bytes = static_cast<double>(bytes_for_a_block);
  for (const std::int64_t axis : {grid.x, grid.y, grid.z}) bytes *= std::max(static_cast<double>(axis), 0.0);
  if (bytes > most_bytes)
    throw LaunchError(fmt::format("the grid needs {:.0f} bytes of scratch memory", bytes));
  return static_cast<std::size_t>(bytes);
}

void WorkspaceNeeds::push_back(const WorkspaceNeed& need) {
  if (size_ == capacity) throw OptionError(fmt::format("a call has at most {} workspaces", capacity));
  needs_[size_++] = need;
}

void* WorkspaceNeeds::address(std::size_t slot) const {
  return std::ranges::find(needs_.begin(), needs_.begin() + size_, slot, &WorkspaceNeed::slot)->address;
}

Recipe::Recipe(const Context& context, std::shared_ptr<const Variant> variant, std::span<const Hint> hints)
    : context_(context), variant_(std::move(variant)) {
  const ImplementationDefinition& implementation = *context.implementation;
  const Scope names = scope(hints);
  for (const Space::Constraint& constraint : implementation.space.constraints()) {
    BoundExpression bound(constraint.expression, names);
    // A winner from another device may break one that reads only this device's limits.
    if (bound.reads_call() || (!constraint.predicate && !bound.evaluate({}).is_true()))
      constraints_.push_back(std::move(bound));
  }
  for (const auto& [name, workspace] : implementation.workspaces) {
    workspaces_.push_back({.bytes = BoundExpression(workspace.bytes, names), .zeroed = workspace.zeroed});
  }
  for (const auto& [name, map] : implementation.tensor_maps) bind_map(name, map, names);
  for (std::size_t index = 0; index < implementation.stages.size(); ++index) bind_stage(index, names);
}

void Recipe::bind_map(const std::string& name, TensorMap map, const Scope& names) {
  if (context_.implementation->tensor_maps.contains(map.memory.name))
    throw OptionError(fmt::format("{}: the tensor map {} names another as its memory", names.kernel, name));
  const auto tensor = std::ranges::find(*context_.tensors, map.memory.name, &TensorLayout::name);
  if (map.shape.size() == 0 && tensor != context_.tensors->end()) {
    map.strides = {};
    for (const std::size_t axis : tensor->order) {
      map.shape.push_back(tensor->axes[axis].extent);
      map.strides.push_back(tensor->axes[axis].stride);
    }
    if (map.type == dtype::opaque) map.type = tensor->type;
  }
  BoundMap bound{.name = name,
                 .declared = map,
                 .memory = find_supply(map.memory.name, "the tensor map " + name),
                 .numbers = {}};
  for_each_number(map, [&](const Expression& number) { bound.numbers.emplace_back(number, names); });
  maps_.push_back(std::move(bound));
}

Scope Recipe::scope(std::span<const Hint> hints) const {
  return {.kernel = context_.interface->name,
          .constants = &variant_->values,
          .parameters = context_.interface->parameters,
          .hints = hints,
          .device = context_.device_values};
}

Recipe::Supply Recipe::find_supply(const std::string& name, const std::string& user) const {
  const std::vector<Parameter>& parameters = context_.interface->parameters;
  if (const auto map = std::ranges::find(maps_, name, &BoundMap::name); map != maps_.end())
    return {Supply::Kind::tensor_map, static_cast<std::size_t>(map - maps_.begin())};
  if (const auto index = index_in(context_.implementation->workspaces, name))
    return {Supply::Kind::workspace, *index};
  const auto parameter = std::ranges::find(parameters, name, &Parameter::name);
  if (parameter != parameters.end())
    return {Supply::Kind::argument, static_cast<std::size_t>(parameter - parameters.begin())};
  throw OptionError(fmt::format(
      "{}: {} needs '{}', which is not a parameter of the call, a workspace or a tensor map{}",
      context_.interface->name, user, name, suggest(name, names_of(parameters, &Parameter::name))));
}

Recipe::Supply Recipe::bind_scratch(const Parameter& parameter, std::size_t stage) {
  const std::size_t slot = workspaces_.size() + context_.interface->parameters.size() + scratch_.size();
  scratch_.push_back({.slot = slot, .stage = stage, .bytes_for_a_block = parameter.scratch_bytes});
  return {Supply::Kind::workspace, slot};
}

void Recipe::bind_stage(std::size_t index, const Scope& names) {
  const StageDefinition& definition = context_.implementation->stages[index];
  BoundStage& stage = stages_.emplace_back(BoundStage{.definition = &definition});
  if (!variant_->binaries[index]) return;
  const Binary& binary = *variant_->binaries[index];
  const Signature& signature = binary.signature;
  const Signature& interface = *context_.interface;
  if (signature.size > max_parameter_bytes) {
    throw LaunchError(fmt::format("{}: its parameters take {} bytes, but the limit is {}", signature.name,
                                  signature.size, max_parameter_bytes));
  }
  stage.signature = &signature;
  stage.block = binary.needs.threads != 0 ? Grid(binary.needs.threads)
                                          : block_of(definition, variant_->values, interface.name);
  if (!definition.when.empty()) stage.when.emplace(definition.when, names);
  if (!definition.shared_bytes.empty()) stage.shared_bytes.emplace(definition.shared_bytes, names);
  stage.grid = bind_all(definition.grid, names);
  stage.cluster = bind_all(definition.cluster, names);
  takes_call_grid_ |= definition.takes_call_grid;

  const bool by_position = context_.definition->is_plain && !binary.is_external &&
                           signature.parameters.size() == interface.parameters.size();
  for (const Parameter& parameter : signature.parameters) {
    if (parameter.is_scratch) {
      stage.supplies.push_back(bind_scratch(parameter, index));
      continue;
    }
    const auto* tensor = mapped_tensor(context_.definition->options.tensors, parameter);
    if (tensor != nullptr && std::ranges::count(maps_, parameter.name, &BoundMap::name) == 0)
      bind_map(parameter.name, {.memory = tensor->first}, names);
    const Supply supply =
        by_position ? Supply{.index = stage.supplies.size()} : find_supply(parameter.name, signature.name);
    // Tuning copies only what the call's parameters say may be written.
    if (supply.kind == Supply::Kind::argument && parameter.kind == Parameter::Kind::pointer &&
        !parameter.is_tensor && !parameter.target_is_const &&
        interface.parameters[supply.index].target_is_const) {
      throw ArgumentError(fmt::format("{}: {} may write to {}, which the call takes as {}", interface.name,
                                      signature.name, parameter.name,
                                      interface.parameters[supply.index].type));
    }
    stage.supplies.push_back(supply);
  }
  stage.matched_layouts = std::make_unique<std::atomic<const void*>[]>(stage.supplies.size());
}

std::optional<Launch> Recipe::given_launch(const Call& call) const {
  if (call.grid && stages_.front().definition->is_launcher &&
      context_.definition->implementations.size() == 1)
    throw ArgumentError(context_.interface->name +
                        ": a launcher works out its own grids, so the call passes none");
  if (!takes_call_grid_ || !call.grid) return std::nullopt;
  return call.grid.launch_for(variant_->values);
}

std::optional<Launch> Recipe::launch(std::size_t index, const Call& call,
                                     const std::optional<Launch>& given) const {
  const BoundStage& stage = stages_[index];
  const Frame frame{.call = &call};
  if (stage.signature == nullptr || (stage.when && !stage.when->evaluate(frame).is_true()))
    return std::nullopt;
  const bool is_given = given && stage.definition->takes_call_grid;
  if (!is_given && stage.grid.empty()) {
    throw ArgumentError(context_.interface->name + ": the call passes no grid, and the options declare none");
  }
  const Launch own = is_given ? *given : Launch{.grid = evaluate_axes(stage.grid, frame)};
  const std::int64_t shared_bytes = stage.shared_bytes ? stage.shared_bytes->integer(frame) : 0;
  const Binary& binary = *variant_->binaries[index];
  const LaunchNeeds& needs = binary.needs;
  return completed(own, {.grid = needs.cluster_blocks,
                         .shared_bytes = shared_bytes != 0 ? shared_bytes : binary.dynamic_shared_bytes,
                         .cluster = needs.cluster_blocks != 1 ? Grid(needs.cluster_blocks)
                                                              : evaluate_axes(stage.cluster, frame),
                         .cooperative = stage.definition->cooperative || needs.cooperative,
                         .pdl = stage.definition->pdl || needs.pdl});
}

void Recipe::find_workspaces(const Call& call, const std::optional<Launch>& given,
                             WorkspaceNeeds& needs) const {
  const Frame frame{.call = &call};
  const auto checked = [this](std::int64_t bytes) {
    if (bytes < 0)
      throw LaunchError(fmt::format("{}: a workspace cannot have {} bytes", context_.interface->name, bytes));
    return static_cast<std::size_t>(bytes);
  };
  for (std::size_t slot = 0; slot < workspaces_.size(); ++slot) {
    needs.push_back({.slot = slot,
                     .bytes = checked(workspaces_[slot].bytes.integer(frame)),
                     .zeroed = workspaces_[slot].zeroed,
                     .address = nullptr});
  }
  for (std::size_t position = 0; position < call.arguments.size(); ++position) {
    if (call.arguments[position].kind != Argument::Kind::workspace) continue;
    const auto& workspace = *static_cast<const Workspace*>(call.arguments[position].details);
    const Parameter& parameter = context_.interface->parameters[position];
    const PackSite site{
        .kernel = context_.interface->name, .position = position + 1, .device = context_.device};
    if (workspace.bytes.empty())
      refuse_argument(parameter, site, "is a Workspace that does not say its bytes");
    const std::size_t bytes = checked(scope(call.hints).integer(workspace.bytes, frame));
    if (workspace.memory.data != nullptr) {
      check_location(parameter, workspace.memory, site);
      if (workspace.memory.bytes < bytes) {
        throw LaunchError(fmt::format("{}: the workspace {} needs {} bytes, but the memory given has {}",
                                      site.kernel, parameter.name, bytes, workspace.memory.bytes));
      }
    }
    needs.push_back({.slot = workspaces_.size() + position,
                     .bytes = bytes,
                     .zeroed = workspace.zeroed,
                     .address = workspace.memory.data});
  }
  for (const BoundScratch& scratch : scratch_) {
    const std::optional<Launch> own = launch(scratch.stage, call, given);
    needs.push_back({.slot = scratch.slot,
                     .bytes = own ? scratch_size(own->grid, scratch.bytes_for_a_block) : 0,
                     .zeroed = false,
                     .address = nullptr,
                     .bytes_for_a_block = takes_call_grid(scratch.stage) ? scratch.bytes_for_a_block : 0});
  }
}

Memory Recipe::supplied_memory(Supply supply, const Call& call, const WorkspaceNeeds& workspaces) const {
  if (supply.kind == Supply::Kind::workspace) return workspaces.address(supply.index);
  const Argument& argument = call.arguments[supply.index];
  if (argument.kind == Argument::Kind::workspace)
    return workspaces.address(workspaces_.size() + supply.index);
  // No kernel takes this argument as it is, so it is checked against the call's own parameter.
  const Parameter& parameter = context_.interface->parameters[supply.index];
  void* address = nullptr;
  const PackSite site{
      .kernel = context_.interface->name, .position = supply.index + 1, .device = context_.device};
  if (parameter.kind != Parameter::Kind::pointer || parameter.is_tensor)
    refuse_argument(parameter, site, "is a tensor map's memory, but not a pointer");
  pack_argument(parameter, argument, reinterpret_cast<std::byte*>(&address), site);
  Memory memory = argument.kind == Argument::Kind::memory ? argument.memory : Memory(address);
  return parameter.scalar != dtype::opaque ? memory.as(parameter.scalar) : memory;
}

std::string Recipe::make_tensor_map(const Parameter& parameter, Supply supply, const Call& call,
                                    const WorkspaceNeeds& workspaces, cuda::TensorMapShape& shape) const {
  const BoundMap* bound = supply.kind == Supply::Kind::tensor_map ? &maps_[supply.index] : nullptr;
  const TensorMap& map = bound != nullptr
                             ? bound->declared
                             : *static_cast<const TensorMap*>(call.arguments[supply.index].details);
  if (!context_.device->supports_tensor_maps) return context_.device->name + " does not support tensor maps";
  if (bound == nullptr && !map.memory.name.empty()) return "as an argument, it takes memory and not a name";
  const Memory memory =
      bound != nullptr ? supplied_memory(bound->memory, call, workspaces) : map.memory.memory;
  if (memory.location == Memory::Location::cpu) return "its memory is the CPU's";
  shape.data = memory.data;
  shape.type = map.type != dtype::opaque ? map.type : memory.type;
  shape.rank = map.shape.size();
  shape.fill_with_nan = map.fill == TensorMap::Fill::nan;
  if (shape.type == dtype::opaque) return "its memory has no scalar type, so it needs .type";
  if (map.box.size() == 0 && parameter.box_rows == 0 && parameter.box.empty())
    return "it needs a box, unless the parameter is a warptune::tile::TensorMap";
  if (shape.rank == 0 || (map.box.size() != 0 && map.box.size() != shape.rank) ||
      (map.strides.size() != 0 && map.strides.size() != shape.rank)) {
    return "its shape, strides and box must have the same number of axes";
  }

  std::array<std::int64_t, (3 * cuda::max_tensor_rank) + 1> numbers{};
  std::size_t count = 0;
  const Frame frame{.call = &call};
  for_each_number(map, [&](const Expression& number) {
    numbers[count] =
        bound != nullptr ? bound->numbers[count].integer(frame) : scope(call.hints).integer(number, frame);
    ++count;
  });
  shape.swizzle_bytes = numbers[count - 1];
  double elements = 1;
  for (std::size_t axis = shape.rank; axis-- > 0;) {
    shape.shape[axis] = numbers[axis];
    if (map.box.size() != 0) shape.box[axis] = numbers[shape.rank + map.strides.size() + axis];
    shape.strides[axis] = map.strides.size() != 0 ? numbers[shape.rank + axis]
                                                  : static_cast<std::int64_t>(std::min(elements, 0x1p62));
    elements += static_cast<double>(shape.shape[axis] - 1) * static_cast<double>(shape.strides[axis]);
  }
  if (parameter.box_rows != 0) {
    if (std::string problem = take_box_of_tile(parameter, map, shape); !problem.empty()) return problem;
  }
  if (!parameter.box.empty()) {
    if (parameter.box.size() != shape.rank) return fmt::format("its code has {} axes", parameter.box.size());
    std::ranges::copy(parameter.box, shape.box.begin());
    shape.swizzle_bytes = parameter.swizzle_bytes;
  }
  const double bytes = elements * static_cast<double>(size_of(shape.type));
  if (bytes <= static_cast<double>(memory.bytes)) return {};
  return fmt::format("it spans {:.0f} bytes, but its memory has {}", bytes, memory.bytes);
}

void Recipe::pack(std::size_t index, const Call& call, const WorkspaceNeeds& workspaces, std::byte* buffer,
                  MapWriter write_map) const {
  const BoundStage& stage = stages_[index];
  PackSite site{.kernel = context_.interface->name, .device = context_.device};
  for (std::size_t each = 0; each < stage.supplies.size(); ++each) {
    const Parameter& parameter = stage.signature->parameters[each];
    const Supply supply = stage.supplies[each];
    const Argument* argument =
        supply.kind == Supply::Kind::argument ? &call.arguments[supply.index] : nullptr;
    site.position = argument != nullptr ? supply.index + 1 : 0;
    if (argument != nullptr && argument->kind <= Argument::Kind::object) {
      site.matched_layout = &stage.matched_layouts[each];
      pack_argument(parameter, *argument, buffer + parameter.offset, site);
    } else if (argument != nullptr ? argument->kind == Argument::Kind::workspace
                                   : supply.kind == Supply::Kind::workspace) {
      pack_argument(parameter, supplied_memory(supply, call, workspaces), buffer + parameter.offset, site);
    } else {
      const bool may_be_map =
          parameter.kind == Parameter::Kind::unknown && parameter.size == sizeof(cuda::EncodedTensorMap);
      if (parameter.kind != Parameter::Kind::tensor_map && !may_be_map)
        refuse_argument(parameter, site, "cannot take a TensorMap");
      cuda::TensorMapShape shape;
      std::string problem = make_tensor_map(parameter, supply, call, workspaces, shape);
      if (problem.empty()) problem = write_map(shape, parameter.offset);
      if (!problem.empty()) refuse_argument(parameter, site, "cannot be encoded: " + problem);
    }
  }
}

}  // namespace warptune
