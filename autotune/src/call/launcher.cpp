#include "call/launcher.hpp"

#include <alloca.h>

#include <cstring>

namespace warptune {

Launcher::Launcher(Device device, Recipe recipe, WorkspacePool& workspaces)
    : device_(device), recipe_(std::move(recipe)), workspaces_(&workspaces) {
  for (const auto& binary : recipe_.variant().binaries) {
    modules_.push_back(binary ? backend_of(device).load(*binary, ModuleUse::caller) : nullptr);
  }
  if (modules_.front()) quick_ = QuickLaunch::plan(recipe_, *modules_.front(), device.info());
}

void Launcher::run_stage(std::size_t stage, const Call& call, const std::optional<Launch>& given,
                         const WorkspaceNeeds& workspaces, bool only_check) const {
  const std::optional<Launch> launch = recipe_.launch(stage, call, given);
  if (!launch) return;
  const Module& module = *modules_[stage];
  const bool has_blocks = module.check(*launch, recipe_.block(stage));

  // On the stack, at the size that this signature needs, which max_parameter_bytes bounds.
  const Signature& signature = recipe_.variant().binaries[stage]->signature;
  constexpr std::size_t alignment_bits = 8 * alignof(cuda::EncodedTensorMap);
  auto* const buffer =
      static_cast<std::byte*>(__builtin_alloca_with_align(signature.size + 1, alignment_bits));
  auto** const addresses = static_cast<void**>(alloca((signature.parameters.size() + 1) * sizeof(void*)));
  for (std::size_t index = 0; index < signature.parameters.size(); ++index) {
    addresses[index] = buffer + signature.parameters[index].offset;
  }
  recipe_.pack(stage, call, workspaces, buffer, [&](const cuda::TensorMapShape& map, std::size_t offset) {
    // An empty grid often comes with an empty tensor, which has no encoding.
    if (!has_blocks) return std::string();
    if (only_check) return cuda::find_problem(map);
    cuda::EncodedTensorMap encoded;
    std::string problem = backend_of(device_).encode(map, encoded);
    std::memcpy(buffer + offset, &encoded, sizeof encoded);
    return problem;
  });
  if (has_blocks && !only_check)
    module.launch(call.stream.native(), *launch, recipe_.block(stage), addresses);
}

void Launcher::launch_stages(const Call& call) const {
  const std::optional<Launch> given = recipe_.given_launch(call);
  WorkspaceNeeds needs;
  recipe_.find_workspaces(call, needs);
  if (needs.all().empty() && modules_.size() == 1) {
    run_stage(0, call, given, needs, false);
    return;
  }
  std::unique_lock<std::mutex> turn;
  if (!needs.all().empty()) turn = workspaces_->provide(call.stream.native(), needs.all());
  for (std::size_t stage = 0; stage < modules_.size(); ++stage) run_stage(stage, call, given, needs, true);
  for (const WorkspaceNeed& need : needs.all()) {
    if (need.zeroed && need.bytes != 0)
      backend_of(device_).fill(call.stream.native(), need.address, 0, need.bytes);
  }
  for (std::size_t stage = 0; stage < modules_.size(); ++stage) run_stage(stage, call, given, needs, false);
}

void Launcher::check(const Call& call) const {
  const std::optional<Launch> given = recipe_.given_launch(call);
  WorkspaceNeeds needs;
  recipe_.find_workspaces(call, needs);
  // Nothing is launched, so any aligned address serves. A null one would read as memory of no bytes.
  constexpr std::uintptr_t placeholder = 4096;
  for (WorkspaceNeed& need : needs.all()) {
    if (need.address == nullptr) need.address = reinterpret_cast<void*>(placeholder);
  }
  for (std::size_t stage = 0; stage < modules_.size(); ++stage) run_stage(stage, call, given, needs, true);
}

std::size_t Launcher::prepare(const Call& call) const {
  check(call);
  WorkspaceNeeds needs;
  recipe_.find_workspaces(call, needs);
  const std::unique_lock turn = workspaces_->provide(call.stream.native(), needs.all());
  std::size_t bytes = 0;
  for (const WorkspaceNeed& need : needs.all()) bytes += need.bytes;
  return bytes;
}

void Launcher::write(const std::vector<std::vector<VariableWrite>>& variables) const {
  for (std::size_t stage = 0; stage < modules_.size(); ++stage) {
    if (variables[stage].empty()) continue;
    const OwnedStream stream = device_.create_stream();
    write_variables(backend_of(device_), stream.native(), *modules_[stage], variables[stage]);
  }
}

}  // namespace warptune
