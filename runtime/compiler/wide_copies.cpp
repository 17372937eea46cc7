#include "wide_copies.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

namespace warptune {
namespace {

constexpr std::uint64_t widest_access = 16;

/// How many of the widest accesses make it up, or 0 if it is left to LLVM.
std::uint64_t wide_access_count(const llvm::MemIntrinsic& call) {
  constexpr std::uint64_t longest = 256;
  const auto* length = llvm::dyn_cast<llvm::ConstantInt>(call.getLength());
  if (length == nullptr || length->getZExtValue() > longest || length->getZExtValue() % widest_access != 0 ||
      call.isVolatile() || call.getDestAlign().valueOrOne() < widest_access)
    return 0;
  const auto* copy = llvm::dyn_cast<llvm::MemTransferInst>(&call);
  const auto* fill = llvm::dyn_cast<llvm::MemSetInst>(&call);
  const bool suits = copy != nullptr ? copy->getSourceAlign().valueOrOne() >= widest_access
                                     : fill != nullptr && llvm::isa<llvm::ConstantInt>(fill->getValue());
  return suits ? length->getZExtValue() / widest_access : 0;
}

/// A source may cast a local array to a type that is more aligned. LLVM would then split the access again.
void align_locals(const llvm::Value* address) {
  llvm::SmallVector<const llvm::Value*> objects;
  llvm::getUnderlyingObjects(address, objects);
  for (const llvm::Value* object : objects) {
    // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): LLVM has no other form of that search
    if (auto* local = llvm::dyn_cast<llvm::AllocaInst>(const_cast<llvm::Value*>(object)))
      local->setAlignment(std::max(local->getAlign(), llvm::Align(widest_access)));
  }
}

void widen(llvm::MemIntrinsic& call, std::uint64_t count) {
  llvm::IRBuilder<> builder(&call);
  auto* type = llvm::FixedVectorType::get(builder.getInt32Ty(), 4);
  const llvm::Align alignment(widest_access);
  const auto part_of = [&](llvm::Value* whole, std::uint64_t part) {
    return part == 0 ? whole : builder.CreateConstInBoundsGEP1_64(type, whole, part);
  };
  align_locals(call.getRawDest());
  if (const auto* copy = llvm::dyn_cast<llvm::MemTransferInst>(&call)) align_locals(copy->getRawSource());
  // All are loaded before any is stored, since the two sides may overlap.
  std::vector<llvm::Value*> parts;
  for (std::uint64_t part = 0; part < count; ++part) {
    if (const auto* copy = llvm::dyn_cast<llvm::MemTransferInst>(&call)) {
      parts.push_back(builder.CreateAlignedLoad(type, part_of(copy->getRawSource(), part), alignment));
    } else {
      const auto* byte = llvm::cast<llvm::ConstantInt>(llvm::cast<llvm::MemSetInst>(call).getValue());
      parts.push_back(llvm::ConstantInt::get(type, llvm::APInt::getSplat(32, byte->getValue())));
    }
  }
  for (std::uint64_t part = 0; part < count; ++part)
    builder.CreateAlignedStore(parts[part], part_of(call.getRawDest(), part), alignment);
  call.eraseFromParent();
}

}  // namespace

void widen_copies(llvm::Function& function) {
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
    auto* call = llvm::dyn_cast<llvm::MemIntrinsic>(&instruction);
    if (const std::uint64_t count = call != nullptr ? wide_access_count(*call) : 0; count != 0)
      widen(*call, count);
  }
}

}  // namespace warptune
