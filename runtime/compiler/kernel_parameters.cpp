#include "kernel_parameters.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>

#include <algorithm>
#include <set>

#include "ptx_instructions.hpp"

namespace warptune {
namespace {

/// What may become of the memory at an address, from best to worst.
enum class Access : std::uint8_t { read, unknown, written };

/// Of those that can write through a generic address. The other stores, such as cp.async, name a state space.
bool may_write_generic(const PtxInstruction& instruction) {
  const llvm::StringRef opcode = instruction.opcode;
  if (opcode.contains(".global") || opcode.contains(".shared")) return false;
  return llvm::is_contained({"st", "atom", "red", "call"}, instruction.name()) ||
         opcode.starts_with("wmma.store") || opcode.starts_with("tensormap.replace");
}

/// Follows an address through arithmetic, calls and inline PTX.
class AddressUses {
 public:
  static Access of(const llvm::Value& address) {
    AddressUses uses;
    uses.derived_.insert(&address);
    Access worst = Access::read;
    for (std::size_t next = 0; next < uses.derived_.size() && worst != Access::written; ++next) {
      for (const llvm::Use& use : uses.derived_[next]->uses()) worst = std::max(worst, uses.follow(use));
    }
    return worst;
  }

 private:
  Access follow(const llvm::Use& use) {
    const llvm::User* user = use.getUser();
    if (llvm::isa<llvm::LoadInst, llvm::ICmpInst>(user)) return Access::read;
    if (const auto* store = llvm::dyn_cast<llvm::StoreInst>(user))
      return store->getPointerOperand() == use.get() ? Access::written : Access::unknown;
    if (llvm::isa<llvm::AtomicRMWInst, llvm::AtomicCmpXchgInst>(user))
      return use.getOperandNo() == 0 ? Access::written : Access::unknown;
    if (const auto* call = llvm::dyn_cast<llvm::CallBase>(user)) return follow_call(*call, use);
    if (const auto* exit = llvm::dyn_cast<llvm::ReturnInst>(user)) return follow_return(*exit->getFunction());
    if (!llvm::isa<llvm::GetElementPtrInst, llvm::CastInst, llvm::BinaryOperator, llvm::PHINode,
                   llvm::SelectInst, llvm::FreezeInst, llvm::InsertValueInst, llvm::ExtractValueInst,
                   llvm::InsertElementInst, llvm::ExtractElementInst, llvm::ShuffleVectorInst>(user))
      return Access::unknown;
    derived_.insert(user);
    return Access::read;
  }

  Access follow_return(const llvm::Function& function) {
    if (function.hasAddressTaken()) return Access::unknown;
    derived_.insert(function.user_begin(), function.user_end());
    return Access::read;
  }

  Access follow_call(const llvm::CallBase& call, const llvm::Use& use) {
    if (!call.isArgOperand(&use)) return call.isDroppable() ? Access::read : Access::unknown;
    const unsigned position = call.getArgOperandNo(&use);
    if (call.isInlineAsm()) return follow_inline_ptx(call, position);
    if (call.isByValArgument(position)) return Access::read;
    if (llvm::isa<llvm::MemIntrinsic>(call) && position == 0) return Access::written;
    const llvm::Function* callee = call.getCalledFunction();
    if (callee != nullptr && !callee->isDeclaration() && position < callee->arg_size()) {
      derived_.insert(callee->getArg(position));
      return Access::read;
    }
    if (!call.onlyReadsMemory() && !(call.onlyReadsMemory(position) && call.doesNotCapture(position)))
      return Access::unknown;
    derived_.insert(&call);
    return Access::read;
  }

  Access follow_inline_ptx(const llvm::CallBase& call, unsigned position) {
    const auto& assembly = *llvm::cast<llvm::InlineAsm>(call.getCalledOperand());
    const std::vector<PtxInstruction> instructions = ptx_instructions(assembly.getAsmString());
    llvm::SetVector<std::string, std::vector<std::string>, std::set<std::string>> holders;
    holders.insert(inline_operand_name(assembly, position));
    for (std::size_t next = 0; next < holders.size(); ++next) {
      for (const PtxInstruction& instruction : instructions) {
        for (const std::string& operand : instruction.operands) {
          if (!llvm::is_contained(ptx_names(operand), holders[next])) continue;
          if (operand.starts_with('[')) {
            if (may_write_generic(instruction)) return Access::written;
          } else if (llvm::is_contained({"st", "atom", "red", "call"}, instruction.name())) {
            return Access::unknown;
          } else {
            holders.insert_range(ptx_names(instruction.operands.front()));
          }
        }
      }
    }
    for (const llvm::StringRef holder : holders) {
      unsigned number = 0;
      if (holder.starts_with("$") && !holder.drop_front().getAsInteger(10, number) &&
          number < output_count(call))
        derived_.insert(&call);
    }
    return Access::read;
  }

  static unsigned output_count(const llvm::CallBase& call) {
    const llvm::Type* type = call.getType();
    if (type->isStructTy()) return type->getStructNumElements();
    return type->isVoidTy() ? 0 : 1;
  }

  llvm::SetVector<const llvm::Value*> derived_;
};

bool holds_tensor_map(const llvm::Type* type) {
  const auto* record = llvm::dyn_cast<llvm::StructType>(type);
  return (record != nullptr && record->hasName() && record->getName().starts_with("struct.CUtensorMap_st")) ||
         std::ranges::any_of(type->subtypes(), holds_tensor_map);
}

}  // namespace

void keep_read_parameters_in_place(llvm::Module& module) {
  for (llvm::Function& kernel : module) {
    if (kernel.getCallingConv() != llvm::CallingConv::PTX_Kernel) continue;
    for (llvm::Argument& parameter : kernel.args()) {
      if (!parameter.hasByValAttr()) continue;
      const Access access = AddressUses::of(parameter);
      // A copy of a tensor map is of no use, so one whose address cannot be followed stays too.
      if (access == Access::read ||
          (access == Access::unknown && holds_tensor_map(parameter.getParamByValType())))
        parameter.addAttr(llvm::Attribute::get(module.getContext(), "nvvm.grid_constant"));
    }
  }
}

}  // namespace warptune
