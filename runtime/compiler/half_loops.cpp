#include "half_loops.hpp"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/Instructions.h>

#include <algorithm>

#include "ptx_instructions.hpp"

namespace warptune {
namespace {

bool is_half_arithmetic(const llvm::CallInst* call) {
  const auto* assembly = llvm::dyn_cast<llvm::InlineAsm>(call->getCalledOperand());
  return assembly != nullptr && !assembly->hasSideEffects() && call->doesNotAccessMemory() &&
         assembly->getAsmString().contains("f16") &&
         std::ranges::all_of(ptx_instructions(assembly->getAsmString()), &PtxInstruction::is_arithmetic);
}

std::vector<llvm::CallInst*> convergent_calls(const llvm::Loop& loop) {
  std::vector<llvm::CallInst*> calls;
  for (llvm::BasicBlock* block : loop.blocks()) {
    for (llvm::Instruction& instruction : *block) {
      auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
      if (call != nullptr && call->isConvergent()) calls.push_back(call);
    }
  }
  return calls;
}

}  // namespace

void let_half_loops_unroll(llvm::Function& function) {
  const llvm::DominatorTree tree(function);
  const llvm::LoopInfo loops(tree);
  for (const llvm::Loop* loop : loops.getLoopsInPreorder()) {
    if (!loop->isInnermost()) continue;
    const std::vector<llvm::CallInst*> calls = convergent_calls(*loop);
    if (!std::ranges::all_of(calls, is_half_arithmetic)) continue;
    for (llvm::CallInst* call : calls) {
      call->removeFnAttr(llvm::Attribute::Convergent);
      call->addFnAttr(llvm::Attribute::WillReturn);
    }
  }
}

}  // namespace warptune
