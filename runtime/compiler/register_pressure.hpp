#pragma once

#include <llvm/ADT/DenseMap.h>

#include <vector>

namespace llvm {
class BasicBlock;
class Function;
class Instruction;
class Loop;
class Use;
class Value;
}  // namespace llvm

namespace warptune {

/// How many 32-bit registers ptxas needs to keep a value. Constants and kernel parameters need none.
int registers_for(const llvm::Value& value);

/// Whether the source leaves it to ptxas how many blocks fit on a multiprocessor, and they are so large that
/// it is one or two. One alone idles at its barriers.
bool has_large_blocks(const llvm::Function& kernel);

/// How many registers a thread of this kernel should have at most.
int register_budget(const llvm::Function& kernel);

/// Where a use needs its value. For a phi, that is the end of the block that the value comes from.
llvm::Instruction* point_of_use(const llvm::Use& use);

/// Which values are live where, as the function stood when this was made.
class Liveness {
 public:
  explicit Liveness(llvm::Function& function);

  /// The most registers that are live at once in a loop.
  [[nodiscard]] int pressure(const llvm::Loop& loop) const;
  /// The values from before a loop that are live all through it.
  [[nodiscard]] std::vector<llvm::Instruction*> across(const llvm::Loop& loop) const;

 private:
  [[nodiscard]] int pressure(const llvm::BasicBlock& block) const;

  llvm::DenseMap<const llvm::BasicBlock*, std::vector<llvm::Instruction*>> live_in_;
};

}  // namespace warptune
