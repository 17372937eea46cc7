#include "packed_halves.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Transforms/Utils/Local.h>

namespace warptune {

void pack_halves(llvm::Function& function) {
  namespace match = llvm::PatternMatch;
  llvm::SmallVector<llvm::WeakTrackingVH> replaced;
  for (llvm::Instruction& word : llvm::instructions(function)) {
    if (!word.getType()->isIntegerTy(32)) continue;
    llvm::Value* low = nullptr;
    llvm::Value* high = nullptr;
    const auto widened_low = match::m_ZExt(match::m_Value(low));
    const auto shifted_high = match::m_Shl(match::m_ZExt(match::m_Value(high)), match::m_SpecificInt(16));
    if (match::match(&word, match::m_Mul(widened_low, match::m_SpecificInt(0x10001)))) {
      high = low;
    } else if (!match::match(&word, match::m_c_Or(widened_low, shifted_high))) {
      continue;
    }
    if (!low->getType()->isIntegerTy(16) || !high->getType()->isIntegerTy(16)) continue;
    llvm::IRBuilder<> builder(&word);
    llvm::Value* pair = builder.CreateInsertElement(llvm::FixedVectorType::get(low->getType(), 2), low, 0UL);
    word.replaceAllUsesWith(
        builder.CreateBitCast(builder.CreateInsertElement(pair, high, 1), word.getType()));
    replaced.emplace_back(&word);
  }
  llvm::RecursivelyDeleteTriviallyDeadInstructions(replaced);
}

}  // namespace warptune
