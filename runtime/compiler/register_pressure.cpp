#include "register_pressure.hpp"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/DataLayout.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/Support/NVPTXAddrSpace.h>

#include <algorithm>

namespace warptune {
namespace {

/// Of an attribute such as "128" or "32,4". It is 1 if there is none.
int attribute_product(const llvm::Function& kernel, llvm::StringRef name) {
  int product = 1;
  for (const llvm::StringRef part : llvm::split(kernel.getFnAttribute(name).getValueAsString(), ',')) {
    if (int factor = 0; llvm::to_integer(part, factor) && factor > 0) product *= factor;
  }
  return product;
}

/// What the hungriest warp group asks for with setmaxnreg, or 0.
int registers_asked_for(const llvm::Function& kernel) {
  int most = 0;
  for (const llvm::Instruction& instruction : llvm::instructions(kernel)) {
    const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
    const auto* assembly =
        call != nullptr ? llvm::dyn_cast<llvm::InlineAsm>(call->getCalledOperand()) : nullptr;
    if (assembly == nullptr || call->arg_size() != 1 || !assembly->getAsmString().contains("setmaxnreg.inc"))
      continue;
    if (const auto* count = llvm::dyn_cast<llvm::ConstantInt>(call->getArgOperand(0)))
      most = std::max(most, static_cast<int>(count->getZExtValue()));
  }
  return most;
}

/// Such a value, or its address, is an operand in the constant bank.
bool is_in_parameter(const llvm::Value& value) {
  const llvm::Value* address =
      llvm::isa<llvm::LoadInst>(value) ? llvm::getLoadStorePointerOperand(&value) : &value;
  if (!address->getType()->isPointerTy()) return false;
  const auto* parameter = llvm::dyn_cast<llvm::Argument>(address->stripInBoundsConstantOffsets());
  return (parameter != nullptr && parameter->hasByValAttr()) ||
         address->getType()->getPointerAddressSpace() == llvm::NVPTXAS::ADDRESS_SPACE_PARAM;
}

}  // namespace

int registers_for(const llvm::Value& value) {
  const auto* instruction = llvm::dyn_cast<llvm::Instruction>(&value);
  llvm::Type* type = value.getType();
  if (instruction == nullptr || !type->isSized() || type->isIntegerTy(1)) return 0;
  if (is_in_parameter(value)) return 0;
  if (type->isPointerTy() && type->getPointerAddressSpace() == llvm::NVPTXAS::ADDRESS_SPACE_SHARED) return 1;
  return static_cast<int>(llvm::divideCeil(instruction->getDataLayout().getTypeStoreSize(type), 4));
}

bool has_large_blocks(const llvm::Function& kernel) {
  constexpr int large = 768;
  return attribute_product(kernel, "nvvm.maxntid") >= large && !kernel.hasFnAttribute("nvvm.minctasm");
}

int register_budget(const llvm::Function& kernel) {
  constexpr int most_for_a_thread = 255;
  constexpr int register_file = 65536;
  const int blocks = has_large_blocks(kernel) ? 2 : attribute_product(kernel, "nvvm.minctasm");
  const int threads = attribute_product(kernel, "nvvm.maxntid") * blocks;
  const int at_launch = kernel.hasFnAttribute("nvvm.maxnreg") ? attribute_product(kernel, "nvvm.maxnreg")
                                                              : register_file / threads;
  return std::min(most_for_a_thread, std::max(at_launch, registers_asked_for(kernel)));
}

llvm::Instruction* point_of_use(const llvm::Use& use) {
  if (const auto* phi = llvm::dyn_cast<llvm::PHINode>(use.getUser()))
    return phi->getIncomingBlock(use)->getTerminator();
  return llvm::cast<llvm::Instruction>(use.getUser());
}

Liveness::Liveness(llvm::Function& function) {
  std::vector<const llvm::BasicBlock*> pending;
  for (llvm::Instruction& value : llvm::instructions(function)) {
    for (const llvm::Use& use : value.uses()) pending.push_back(point_of_use(use)->getParent());
    while (!pending.empty()) {
      const llvm::BasicBlock* block = pending.back();
      pending.pop_back();
      if (block == value.getParent()) continue;
      std::vector<llvm::Instruction*>& live = live_in_[block];
      if (!live.empty() && live.back() == &value) continue;
      live.push_back(&value);
      llvm::append_range(pending, llvm::predecessors(block));
    }
  }
}

int Liveness::pressure(const llvm::Loop& loop) const {
  int most = 0;
  for (const llvm::BasicBlock* block : loop.blocks()) most = std::max(most, pressure(*block));
  return most;
}

std::vector<llvm::Instruction*> Liveness::across(const llvm::Loop& loop) const {
  return live_in_.lookup(loop.getHeader());
}

int Liveness::pressure(const llvm::BasicBlock& block) const {
  llvm::DenseSet<const llvm::Value*> live;
  int now = 0;
  const auto add = [&](const llvm::Value* value) {
    if (llvm::isa<llvm::Instruction>(value) && live.insert(value).second) now += registers_for(*value);
  };
  for (const llvm::BasicBlock* next : llvm::successors(&block)) {
    llvm::for_each(live_in_.lookup(next), add);
    for (const llvm::PHINode& phi : next->phis()) add(phi.getIncomingValueForBlock(&block));
  }
  int most = now;
  for (const llvm::Instruction& instruction : llvm::reverse(block)) {
    if (llvm::isa<llvm::PHINode>(instruction)) break;
    if (live.erase(&instruction)) now -= registers_for(instruction);
    llvm::for_each(instruction.operand_values(), add);
    // An aggregate is live beside the parts that have been taken from it, but they are the same registers.
    if (!llvm::isa<llvm::ExtractValueInst>(instruction)) most = std::max(most, now);
  }
  return most;
}

}  // namespace warptune
