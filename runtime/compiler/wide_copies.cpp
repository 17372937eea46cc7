#include "wide_copies.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Operator.h>
#include <llvm/Support/KnownBits.h>

#include "codegen.hpp"

namespace warptune {
namespace {

constexpr std::uint64_t widest_access = 16;

/// 0 if the call is not a short copy or fill that can be taken apart.
std::uint64_t short_length(const llvm::MemIntrinsic& call) {
  constexpr std::uint64_t longest = 256;
  const auto* length = llvm::dyn_cast<llvm::ConstantInt>(call.getLength());
  const auto* fill = llvm::dyn_cast<llvm::MemSetInst>(&call);
  const bool suits = fill != nullptr ? llvm::isa<llvm::ConstantInt>(fill->getValue())
                                     : llvm::isa<llvm::MemTransferInst>(call);
  return suits && length != nullptr && length->getZExtValue() <= longest && !call.isVolatile()
             ? length->getZExtValue()
             : 0;
}

/// Those that the address may lie in.
llvm::SmallVector<llvm::AllocaInst*> locals_at(const llvm::Value* address) {
  llvm::SmallVector<const llvm::Value*> objects;
  llvm::getUnderlyingObjects(address, objects);
  llvm::SmallVector<llvm::AllocaInst*> locals;
  for (const llvm::Value* object : objects) {
    // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): LLVM has no other form of that search
    if (auto* local = llvm::dyn_cast<llvm::AllocaInst>(const_cast<llvm::Value*>(object)))
      locals.push_back(local);
  }
  return locals;
}

/// Clang takes `*(float4*)&shared[i]` to be only as aligned as an element. If the offset is known to suit the
/// widest access, this makes the array suit it too, and returns true.
bool align_shared_array(llvm::Value* address, const llvm::DataLayout& layout) {
  const unsigned bits = layout.getIndexTypeSizeInBits(address->getType());
  llvm::SmallMapVector<llvm::Value*, llvm::APInt, 4> scaled_indices;
  llvm::APInt constant(bits, 0);
  while (auto* step = llvm::dyn_cast<llvm::GEPOperator>(address)) {
    if (!step->collectOffset(layout, bits, scaled_indices, constant)) return false;
    address = step->getPointerOperand();
  }
  auto* array = llvm::dyn_cast<llvm::GlobalVariable>(address->stripPointerCasts());
  if (array == nullptr || array->getAddressSpace() != shared_address_space) return false;
  unsigned low_zeros = constant.countr_zero();
  for (const auto& [index, scale] : scaled_indices)
    low_zeros = std::min(low_zeros,
                         llvm::computeKnownBits(index, layout).countMinTrailingZeros() + scale.countr_zero());
  if (low_zeros < llvm::Log2_64(widest_access)) return false;
  // All extern arrays name one address, so none is moved.
  if (array->isDeclaration()) return array->getAlign().valueOrOne() >= widest_access;
  array->setAlignment(std::max(array->getAlign().valueOrOne(), llvm::Align(widest_access)));
  return true;
}

/// Replaces the call by accesses of `type`. The back end splits those that are not aligned for it.
void take_apart(llvm::MemIntrinsic& call, llvm::Type* type) {
  llvm::IRBuilder<> builder(&call);
  const std::uint64_t size = type->getPrimitiveSizeInBits() / 8;
  const std::uint64_t count = short_length(call) / size;
  const auto part_of = [&](llvm::Value* whole, std::uint64_t part) {
    return part == 0 ? whole : builder.CreateConstInBoundsGEP1_64(type, whole, part);
  };
  const auto alignment_of = [&](llvm::MaybeAlign whole, std::uint64_t part) {
    return llvm::commonAlignment(std::min(whole.valueOrOne(), llvm::Align(widest_access)), part * size);
  };
  // All are loaded before any is stored, since the two sides may overlap.
  std::vector<llvm::Value*> parts;
  for (std::uint64_t part = 0; part < count; ++part) {
    if (const auto* copy = llvm::dyn_cast<llvm::MemTransferInst>(&call)) {
      parts.push_back(builder.CreateAlignedLoad(type, part_of(copy->getRawSource(), part),
                                                alignment_of(copy->getSourceAlign(), part)));
    } else {
      const auto* byte = llvm::cast<llvm::ConstantInt>(llvm::cast<llvm::MemSetInst>(call).getValue());
      parts.push_back(
          llvm::ConstantInt::get(type, llvm::APInt::getSplat(type->getScalarSizeInBits(), byte->getValue())));
    }
  }
  for (std::uint64_t part = 0; part < count; ++part)
    builder.CreateAlignedStore(parts[part], part_of(call.getRawDest(), part),
                               alignment_of(call.getDestAlign(), part));
  call.eraseFromParent();
}

void widen(llvm::MemIntrinsic& call) {
  const std::uint64_t length = short_length(call);
  if (length == 0) return;
  auto* const copy = llvm::dyn_cast<llvm::MemTransferInst>(&call);
  auto locals = locals_at(call.getRawDest());
  if (copy != nullptr) locals.append(locals_at(copy->getRawSource()));
  if (copy != nullptr && length % widest_access == 0) {
    const llvm::Align widest(widest_access);
    if (align_shared_array(copy->getRawDest(), call.getDataLayout())) copy->setDestAlignment(widest);
    if (align_shared_array(copy->getRawSource(), call.getDataLayout())) copy->setSourceAlignment(widest);
  }
  const llvm::Align to = call.getDestAlign().valueOrOne();
  const llvm::Align from = copy != nullptr ? copy->getSourceAlign().valueOrOne() : to;
  llvm::IRBuilder<> builder(&call);
  if (length % widest_access == 0 && std::max(to, from) >= widest_access) {
    // A source may cast a local array to a type that is more aligned. LLVM would then split the access again.
    for (llvm::AllocaInst* local : locals)
      local->setAlignment(std::max(local->getAlign(), llvm::Align(widest_access)));
    take_apart(call, llvm::FixedVectorType::get(builder.getInt32Ty(), 4));
  } else if (copy != nullptr && length < widest_access && !locals.empty()) {
    // The fields of a vector that only pass through. Apart, they stay in registers, and rejoin the others.
    const llvm::Align word = llvm::commonAlignment(std::min({to, from, llvm::Align(4)}), length);
    take_apart(call, builder.getIntNTy(8 * word.value()));
  }
}

}  // namespace

void widen_copies(llvm::Function& function) {
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
    if (auto* call = llvm::dyn_cast<llvm::MemIntrinsic>(&instruction)) widen(*call);
  }
}

}  // namespace warptune
