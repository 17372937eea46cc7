#include "cpu_memory.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>

#include "codegen.hpp"

namespace warptune {
namespace {

bool is_poll(const llvm::Instruction& instruction) {
  if (const auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction))
    return !load->isSimple() &&
           !llvm::isa<llvm::AllocaInst>(llvm::getUnderlyingObject(load->getPointerOperand()));
  return llvm::isa<llvm::AtomicRMWInst, llvm::AtomicCmpXchgInst>(instruction) && !instruction.use_empty();
}

}  // namespace

void widen_shared_addresses(llvm::Module& module) {
  for (llvm::Function& function : module) {
    for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
      auto* cast = llvm::dyn_cast<llvm::IntToPtrInst>(&instruction);
      if (cast == nullptr || cast->getAddressSpace() != shared_address_space) continue;
      llvm::IRBuilder<> builder(cast);
      llvm::Value* pointer = builder.CreateCall(
          module.getOrInsertFunction("warptune_cpu_shared_pointer", builder.getPtrTy(), builder.getInt32Ty()),
          builder.CreateZExtOrTrunc(cast->getOperand(0), builder.getInt32Ty()));
      cast->replaceAllUsesWith(builder.CreateAddrSpaceCast(pointer, cast->getType()));
      cast->eraseFromParent();
    }
  }
}

void count_polls(llvm::Module& module) {
  for (llvm::Function& function : module) {
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      if (!is_poll(instruction)) continue;
      llvm::IRBuilder<> builder(&instruction);
      builder.CreateCall(module.getOrInsertFunction("warptune_cpu_poll", builder.getVoidTy()));
    }
  }
}

}  // namespace warptune
