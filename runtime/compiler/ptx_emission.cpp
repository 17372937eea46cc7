#include "ptx_emission.hpp"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "codegen.hpp"
#include "packed_halves.hpp"
#include "register_pressure.hpp"
#include "rematerialize.hpp"
#include "shared_addresses.hpp"
#include "wide_copies.hpp"

namespace warptune {
namespace {

auto defined_functions(llvm::Module& module) {
  return llvm::make_filter_range(module, [](const llvm::Function& each) { return !each.isDeclaration(); });
}

/// Such as `if (i < n) x = in[i]`.
bool is_guarded_load(const llvm::BasicBlock* block) {
  const llvm::BasicBlock* before = block->getSinglePredecessor();
  return before != nullptr && llvm::is_contained(llvm::successors(before), block->getSingleSuccessor()) &&
         llvm::any_of(*block, llvm::IsaPred<llvm::LoadInst>) &&
         llvm::none_of(*block, [](const llvm::Instruction& each) { return each.mayHaveSideEffects(); });
}

/// ptxas issues such loads together only if their addresses are computed outside the guards.
bool has_loop_of_guarded_loads(llvm::Function& function) {
  const llvm::DominatorTree tree(function);
  const llvm::LoopInfo loops(tree);
  return llvm::any_of(loops.getLoopsInPreorder(), [](const llvm::Loop* loop) {
    return loop->isInnermost() && llvm::count_if(loop->blocks(), is_guarded_load) > 1;
  });
}

std::string emit_sparing_registers(llvm::Module& module, llvm::TargetMachine& machine) {
  llvm::for_each(defined_functions(module), split_shared_addresses);
  const auto last_change = [](llvm::Function& function) {
    pack_halves(function);
    rematerialize(function);
  };
  return emit(module, machine, {.last_change = last_change, .spares_registers = true});
}

}  // namespace

std::string emit_ptx(llvm::Module& module, llvm::TargetMachine& machine) {
  for (llvm::Function& function : defined_functions(module)) {
    widen_copies(function);
    share_matrix_addresses(function);
  }
  if (llvm::any_of(defined_functions(module), has_large_blocks))
    return emit_sparing_registers(module, machine);
  const bool sinks = llvm::none_of(defined_functions(module), has_loop_of_guarded_loads);
  if (llvm::none_of(defined_functions(module), is_short_of_registers))
    return emit(module, machine, {.last_change = pack_halves, .sinks = sinks});
  // Sparing registers costs instructions, and the back end's own passes may yet free enough. So they are
  // tried first.
  bool is_still_short = false;
  const auto last_change = [&](llvm::Function& function) {
    pack_halves(function);
    is_still_short = is_still_short || is_short_of_registers(function);
  };
  std::string ptx = emit(*llvm::CloneModule(module), machine, {.last_change = last_change, .sinks = sinks});
  return is_still_short ? emit_sparing_registers(module, machine) : ptx;
}

}  // namespace warptune
