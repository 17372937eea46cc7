#include "launcher_globals.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>

#include <algorithm>
#include <vector>

namespace warptune {
namespace {

using Reached = llvm::SetVector<const llvm::Constant*>;

/// The functions, variables and constants that `root` leads to.
Reached reached_from(const llvm::Function& root) {
  Reached reached;
  reached.insert(&root);
  const auto add_operands = [&](const llvm::User& user) {
    for (const llvm::Value* operand : user.operand_values()) {
      if (const auto* constant = llvm::dyn_cast<llvm::Constant>(operand)) reached.insert(constant);
    }
  };
  // NOLINTNEXTLINE(modernize-loop-convert): the list grows
  for (std::size_t next = 0; next < reached.size(); ++next) {
    add_operands(*reached[next]);
    if (const auto* function = llvm::dyn_cast<llvm::Function>(reached[next]))
      std::ranges::for_each(llvm::instructions(*function), add_operands);
  }
  return reached;
}

/// In the order in which they run. Clang makes one for each variable, and one for the file that calls most of
/// those.
std::vector<llvm::Function*> list_initializers(const llvm::Module& module) {
  std::vector<llvm::Function*> all;
  const llvm::GlobalVariable* constructors = module.getNamedGlobal("llvm.global_ctors");
  if (constructors == nullptr) return all;
  for (const llvm::Value* row : constructors->getInitializer()->operand_values()) {
    auto* constructor = llvm::cast<llvm::Function>(llvm::cast<llvm::User>(row)->getOperand(1));
    if (constructor->getName() == "__cuda_module_ctor") continue;
    if (!constructor->getName().starts_with("_GLOBAL__sub_I")) {
      all.push_back(constructor);
      continue;
    }
    for (llvm::Instruction& instruction : llvm::instructions(*constructor)) {
      if (auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction)) all.push_back(call->getCalledFunction());
    }
  }
  return all;
}

}  // namespace

llvm::Function& gather_initializers(llvm::Module& module, const llvm::Function& entry) {
  const std::vector<llvm::Function*> all = list_initializers(module);
  std::vector<Reached> reaches;
  reaches.reserve(all.size());
  for (const llvm::Function* initializer : all) reaches.push_back(reached_from(*initializer));
  Reached needed = reached_from(entry);
  const auto is_needed_variable = [&](const llvm::Constant* each) {
    const auto* variable = llvm::dyn_cast<llvm::GlobalVariable>(each);
    return variable != nullptr && !variable->isConstant() && !variable->isDeclaration() &&
           needed.contains(each);
  };
  for (std::size_t before = 0; before != needed.size();) {
    before = needed.size();
    for (const Reached& reach : reaches) {
      if (std::ranges::any_of(reach, is_needed_variable)) needed.insert_range(reach);
    }
  }

  llvm::IRBuilder<> builder(module.getContext());
  auto* initialize =
      llvm::Function::Create(llvm::FunctionType::get(builder.getVoidTy(), false),
                             llvm::GlobalValue::ExternalLinkage, "warptune_initialize", module);
  builder.SetInsertPoint(llvm::BasicBlock::Create(module.getContext(), "", initialize));
  for (llvm::Function* initializer : all) {
    if (needed.contains(initializer)) builder.CreateCall(initializer);
  }
  builder.CreateRetVoid();
  for (const char* list : {"llvm.global_ctors", "llvm.global_dtors"}) {
    if (llvm::GlobalVariable* variable = module.getNamedGlobal(list)) variable->eraseFromParent();
  }
  return *initialize;
}

}  // namespace warptune
