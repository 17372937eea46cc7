#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "device/tensor_map.hpp"
#include "expression/scope.hpp"
#include "options/tensor_layout.hpp"
#include "variants/variants.hpp"

namespace warptune {

/// The most that CUDA lets a kernel's parameters take.
inline constexpr std::size_t max_parameter_bytes = 32764;

/// A workspace that one call needs.
struct WorkspaceNeed {
  /// Tells it from the kernel's others: the declared ones in order, then the call's by position, and then
  /// the binaries' scratch memory.
  std::size_t slot;
  std::size_t bytes;
  bool zeroed;
  /// The caller's memory, or else null until whoever launches has found some.
  void* address;
  /// Of scratch memory, whose `bytes` follow the grid.
  std::size_t bytes_for_a_block = 0;
};

/// A call's own launch, with what it leaves open taken from what the options and the binary declare. Each of
/// its blocks stands for `declared.grid.x` of them.
inline Launch completed(Launch given, const Launch& declared) {
  // A grid this wide is refused later, and must not wrap until then.
  if (declared.grid.x != 1)
    given.grid.x = std::clamp<std::int64_t>(given.grid.x, -1, INT32_MAX) * declared.grid.x;
  if (given.shared_bytes == 0) given.shared_bytes = declared.shared_bytes;
  if (given.cluster == Grid{}) given.cluster = declared.cluster;
  given.cooperative |= declared.cooperative;
  given.pdl |= declared.pdl;
  return given;
}

/// Throws if it is more than any device has.
std::size_t scratch_size(const Grid& grid, std::size_t bytes_for_a_block);

/// Held on the stack.
class WorkspaceNeeds {
 public:
  static constexpr std::size_t capacity = 16;

  WorkspaceNeeds() {}
  void push_back(const WorkspaceNeed& need);
  [[nodiscard]] std::span<WorkspaceNeed> all() { return {needs_.data(), size_}; }
  [[nodiscard]] void* address(std::size_t slot) const;

 private:
  std::size_t size_ = 0;
  std::array<WorkspaceNeed, capacity> needs_;
};

/// How a call becomes launches, for one variant on one device: which stages run, on what grids, and with
/// what bytes. Launching and tuning both follow it. Its methods allocate nothing.
class Recipe {
 public:
  /// Puts the tensor map at `offset` of the packed buffer, or returns what is wrong with it.
  using MapWriter = FunctionRef<std::string(const cuda::TensorMapShape& map, std::size_t offset)>;

  /// Where a parameter's value comes from.
  struct Supply {
    enum class Kind : std::uint8_t { argument, workspace, tensor_map };
    Kind kind = Kind::argument;
    std::size_t index = 0;
  };

  /// What the Kernel knows on this device. It outlives the recipe.
  struct Context {
    const Definition* definition;
    const ImplementationDefinition* implementation;
    const Signature* interface;
    const DeviceInfo* device;
    const Config* device_values;
    const std::vector<TensorLayout>* tensors;

    /// What expressions that know no configuration can read.
    [[nodiscard]] Scope scope(const Call& call) const {
      return {.kernel = interface->name,
              .constants = &implementation->defines,
              .parameters = interface->parameters,
              .hints = call.hints,
              .device = device_values};
    }
  };

  /// `hints` tells which names are hints. Their values are read from each call.
  Recipe(const Context& context, std::shared_ptr<const Variant> variant, std::span<const Hint> hints);

  [[nodiscard]] const Variant& variant() const { return *variant_; }
  [[nodiscard]] const std::string& implementation_name() const { return context_.implementation->name; }
  [[nodiscard]] std::size_t stage_count() const { return stages_.size(); }
  [[nodiscard]] const Grid& block(std::size_t stage) const { return stages_[stage].block; }

  /// Whether the constraints that read arguments hold for these.
  [[nodiscard]] bool suits(const Call& call) const {
    return std::ranges::all_of(constraints_,
                               [&](const auto& each) { return each.evaluate({.call = &call}).is_true(); });
  }

  [[nodiscard]] const Context& context() const { return context_; }
  [[nodiscard]] bool takes_call_grid(std::size_t stage) const {
    return stages_[stage].definition->takes_call_grid;
  }
  /// Where each of a stage's parameters comes from.
  [[nodiscard]] std::span<const Supply> supplies(std::size_t stage) const { return stages_[stage].supplies; }
  /// The argument or the workspace behind a declared tensor map.
  [[nodiscard]] Supply memory_of_map(std::size_t index) const { return maps_[index].memory; }

  /// The call's own grid, asked for once and shared by the stages that take it.
  [[nodiscard]] std::optional<Launch> given_launch(const Call& call) const;
  /// Empty if the stage's condition is false.
  [[nodiscard]] std::optional<Launch> launch(std::size_t index, const Call& call,
                                             const std::optional<Launch>& given) const;

  void find_workspaces(const Call& call, const std::optional<Launch>& given, WorkspaceNeeds& needs) const;
  void pack(std::size_t index, const Call& call, const WorkspaceNeeds& workspaces, std::byte* buffer,
            MapWriter write_map) const;

 private:
  struct BoundMap {
    std::string name;
    TensorMap declared;
    Supply memory;
    /// Shape, strides, box and swizzle, in that order.
    std::vector<BoundExpression> numbers;
  };
  struct BoundWorkspace {
    BoundExpression bytes;
    bool zeroed;
  };
  struct BoundScratch {
    std::size_t slot;
    std::size_t stage;
    std::size_t bytes_for_a_block;
  };
  struct BoundStage {
    const StageDefinition* definition;
    /// Null if it never runs.
    const Signature* signature = nullptr;
    Grid block;
    std::optional<BoundExpression> when;
    std::optional<BoundExpression> shared_bytes;
    std::vector<BoundExpression> grid;
    std::vector<BoundExpression> cluster;
    std::vector<Supply> supplies;
    std::unique_ptr<std::atomic<const void*>[]> matched_layouts;
  };

  [[nodiscard]] Scope scope(std::span<const Hint> hints) const;
  [[nodiscard]] Supply find_supply(const std::string& name, const std::string& user) const;
  void bind_map(const std::string& name, TensorMap map, const Scope& names);
  Supply bind_scratch(const Parameter& parameter, std::size_t stage);
  void bind_stage(std::size_t index, const Scope& names);
  [[nodiscard]] Memory supplied_memory(Supply supply, const Call& call,
                                       const WorkspaceNeeds& workspaces) const;
  [[nodiscard]] std::string make_tensor_map(const Parameter& parameter, Supply supply, const Call& call,
                                            const WorkspaceNeeds& workspaces,
                                            cuda::TensorMapShape& shape) const;

  Context context_;
  std::shared_ptr<const Variant> variant_;
  std::vector<BoundExpression> constraints_;
  std::vector<BoundWorkspace> workspaces_;
  std::vector<BoundScratch> scratch_;
  std::vector<BoundMap> maps_;
  std::vector<BoundStage> stages_;
  bool takes_call_grid_ = false;
};

}  // namespace warptune
