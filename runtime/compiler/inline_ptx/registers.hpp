#pragma once

#include <llvm/ADT/StringMap.h>
#include <llvm/IR/IRBuilder.h>

#include <vector>

namespace warptune::ptx {

/// A function's PTX registers, each an integer on the stack. Scopes outlive an asm statement, since one may
/// declare what the next uses.
class Registers {
 public:
  explicit Registers(llvm::Function& function) : function_(&function) {}

  void open_scope() { scopes_.emplace_back(); }
  void close_scope() {
    if (scopes_.size() > 1) scopes_.pop_back();
  }

  llvm::AllocaInst* declare(llvm::StringRef name, unsigned bits) {
    llvm::IRBuilder<> builder(&function_->getEntryBlock(), function_->getEntryBlock().begin());
    llvm::AllocaInst* storage = builder.CreateAlloca(builder.getIntNTy(bits));
    // An unset register holds some value, where LLVM's undefined would spread to all that is made from it.
    builder.CreateStore(builder.getIntN(bits, 0), storage);
    bind(name, storage);
    return storage;
  }
  void bind(llvm::StringRef name, llvm::AllocaInst* storage) { scopes_.back()[name] = storage; }

  /// Null if there is none.
  [[nodiscard]] llvm::AllocaInst* find(llvm::StringRef name) const {
    for (const auto& scope : llvm::reverse(scopes_)) {
      if (llvm::AllocaInst* storage = scope.lookup(name)) return storage;
    }
    return nullptr;
  }

 private:
  llvm::Function* function_;
  std::vector<llvm::StringMap<llvm::AllocaInst*>> scopes_{1};
};

}  // namespace warptune::ptx
