#include "builtin_variables.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/ReplaceConstant.h>

#include <map>

namespace warptune {
namespace {

llvm::Value* read_into_local(llvm::Function& function, const std::string& special_register) {
  llvm::IRBuilder<> builder(&function.getEntryBlock(), function.getEntryBlock().begin());
  llvm::Type* word = builder.getInt32Ty();
  llvm::Value* local = builder.CreateAlloca(llvm::ArrayType::get(word, 3));
  for (unsigned axis = 0; axis < 3; ++axis) {
    const std::string name = "llvm.nvvm.read.ptx.sreg." + special_register + "." + "xyz"[axis];
    builder.CreateStore(builder.CreateCall(function.getParent()->getOrInsertFunction(name, word)),
                        builder.CreateConstGEP1_32(word, local, axis));
  }
  return local;
}

}  // namespace

void lower_builtin_variables(llvm::Module& module) {
  for (const auto& [name, special_register] :
       {std::pair{"threadIdx", "tid"}, {"blockIdx", "ctaid"}, {"blockDim", "ntid"}, {"gridDim", "nctaid"}}) {
    llvm::GlobalVariable* variable = module.getNamedGlobal(name);
    if (variable == nullptr) continue;
    llvm::Constant* address =
        llvm::ConstantExpr::getAddrSpaceCast(variable, llvm::PointerType::get(module.getContext(), 0));
    llvm::convertUsersOfConstantsToInstructions({address});
    std::map<llvm::Function*, llvm::Value*> locals;
    for (llvm::Use& use : llvm::make_early_inc_range(address->uses())) {
      auto* user = llvm::dyn_cast<llvm::Instruction>(use.getUser());
      if (user == nullptr) continue;
      llvm::Value*& local = locals[user->getFunction()];
      if (local == nullptr) local = read_into_local(*user->getFunction(), special_register);
      use.set(local);
    }
    variable->removeDeadConstantUsers();
    if (variable->use_empty()) variable->eraseFromParent();
  }
}

}  // namespace warptune
