#include "shared_addresses.hpp"

#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/Operator.h>
#include <llvm/Transforms/Utils/Local.h>

#include "codegen.hpp"
#include "ptx_instructions.hpp"

namespace warptune {
namespace {

/// Modulo 2^32, where sums and products can be regrouped freely. A null base is zero.
struct SplitAddress {
  llvm::Value* base = nullptr;
  std::uint32_t offset = 0;
};

/// Each base is computed where the value that it comes from is, so what was outside a loop stays outside.
class AddressSplitter {
 public:
  explicit AddressSplitter(llvm::Function& function)
      : function_(&function), builder_(function.getContext()) {}

  /// `value` is an integer, or a pointer into shared memory.
  llvm::Value* address_before(llvm::Instruction& user, llvm::Value* value) {
    const SplitAddress address = split(value, 0);
    builder_.SetInsertPoint(&user);
    llvm::Value* offset = builder_.getInt32(address.offset);
    return address.base != nullptr && address.offset == 0 ? address.base : sum(address.base, offset);
  }

 private:
  SplitAddress split(llvm::Value* value, int depth) {
    constexpr int deepest = 200;  // Spares the stack.
    if (const auto* number = llvm::dyn_cast<llvm::ConstantInt>(value))
      return {nullptr, low_bits(number->getValue())};
    if (const auto known = known_.find(value); known != known_.end()) return known->second;
    auto* operation = llvm::dyn_cast<llvm::Operator>(value);
    std::optional<SplitAddress> result;
    if (operation != nullptr && depth < deepest) result = split_operation(*operation, depth + 1);
    return known_[value] = result ? *result : SplitAddress{whole(value)};
  }

  std::optional<SplitAddress> split_operation(llvm::Operator& operation, int depth) {
    const auto operand = [&](unsigned number) { return split(operation.getOperand(number), depth); };
    const auto constant = [&] { return llvm::dyn_cast<llvm::ConstantInt>(operation.getOperand(1)); };
    switch (operation.getOpcode()) {
      case llvm::Instruction::Or:
        if (!llvm::cast<llvm::PossiblyDisjointInst>(operation).isDisjoint()) return std::nullopt;
        [[fallthrough]];
      case llvm::Instruction::Add: {
        const SplitAddress left = operand(0);
        return add(operation, left, operand(1));
      }
      case llvm::Instruction::Mul:
        if (constant() == nullptr) return std::nullopt;
        return scale(operation, operand(0), low_bits(constant()->getValue()));
      case llvm::Instruction::Shl:
        if (constant() == nullptr || constant()->uge(32)) return std::nullopt;
        return scale(operation, operand(0), 1U << constant()->getZExtValue());
      case llvm::Instruction::GetElementPtr:
        return split_element(llvm::cast<llvm::GEPOperator>(operation), depth);
      case llvm::Instruction::Trunc:
      case llvm::Instruction::ZExt:
      case llvm::Instruction::SExt:
      case llvm::Instruction::PtrToInt:
      case llvm::Instruction::AddrSpaceCast:
        return keeps_low_bits(operation) ? std::optional(operand(0)) : std::nullopt;
      default: return std::nullopt;
    }
  }

  static bool keeps_low_bits(const llvm::Operator& cast) {
    const llvm::Type* from = cast.getOperand(0)->getType();
    if (from->isIntegerTy()) return from->getIntegerBitWidth() >= 32;
    const unsigned space = from->getPointerAddressSpace();
    return space == shared_address_space || (space == 0 && cast.getType()->isPointerTy());
  }

  std::optional<SplitAddress> split_element(llvm::GEPOperator& element, int depth) {
    const llvm::DataLayout& layout = function_->getDataLayout();
    llvm::SmallMapVector<llvm::Value*, llvm::APInt, 4> indices;
    llvm::APInt offset(layout.getIndexTypeSizeInBits(element.getType()), 0);
    if (!element.collectOffset(layout, offset.getBitWidth(), indices, offset) ||
        llvm::any_of(indices,
                     [](const auto& each) { return each.first->getType()->getIntegerBitWidth() < 32; }))
      return std::nullopt;
    SplitAddress address = split(element.getPointerOperand(), depth);
    for (const auto& [index, stride] : indices)
      address = add(element, address, scale(element, split(index, depth), low_bits(stride)));
    address.offset += low_bits(offset);
    return address;
  }

  SplitAddress add(llvm::Value& place, SplitAddress left, SplitAddress right) {
    move_to(place);
    return {sum(left.base, right.base), left.offset + right.offset};
  }

  SplitAddress scale(llvm::Value& place, SplitAddress address, std::uint32_t factor) {
    move_to(place);
    if (address.base != nullptr && factor != 1) {
      address.base = llvm::isPowerOf2_32(factor)
                         ? builder_.CreateShl(address.base, llvm::Log2_32(factor))
                         : builder_.CreateMul(address.base, builder_.getInt32(factor));
    }
    return {address.base, address.offset * factor};
  }

  llvm::Value* whole(llvm::Value* value) {
    move_to(*value);
    if (!value->getType()->isPointerTy()) return builder_.CreateTrunc(value, builder_.getInt32Ty());
    return builder_.CreatePtrToInt(
        builder_.CreateAddrSpaceCast(value, builder_.getPtrTy(shared_address_space)), builder_.getInt32Ty());
  }

  llvm::Value* sum(llvm::Value* left, llvm::Value* right) {
    if (left == nullptr || right == nullptr) return left != nullptr ? left : right;
    return builder_.CreateAdd(left, right);
  }

  /// After the value, and after whatever has been computed for it so far.
  void move_to(llvm::Value& value) {
    llvm::Instruction*& next = places_[llvm::dyn_cast<llvm::Instruction>(&value)];
    if (next == nullptr) {
      auto* instruction = llvm::dyn_cast<llvm::Instruction>(&value);
      if (instruction == nullptr) {
        next = &*function_->getEntryBlock().getFirstNonPHIOrDbgOrAlloca();
      } else {
        next = &*instruction->getInsertionPointAfterDef().value_or(instruction->getIterator());
      }
    }
    builder_.SetInsertPoint(next);
  }

  static std::uint32_t low_bits(const llvm::APInt& number) {
    return static_cast<std::uint32_t>(number.sextOrTrunc(32).getZExtValue());
  }

  llvm::Function* function_;
  llvm::IRBuilder<> builder_;
  llvm::DenseMap<llvm::Value*, SplitAddress> known_;
  llvm::DenseMap<llvm::Instruction*, llvm::Instruction*> places_;
};

const llvm::InlineAsm& assembly_of(const llvm::CallInst& call) {
  return *llvm::cast<llvm::InlineAsm>(call.getCalledOperand());
}

/// The inline statements that can run and that take an address.
std::vector<llvm::CallInst*> statements_with_addresses(llvm::Function& function) {
  std::vector<llvm::CallInst*> statements;
  for (llvm::BasicBlock* block : llvm::ReversePostOrderTraversal(&function)) {
    for (llvm::Instruction& instruction : *block) {
      auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
      if (call != nullptr && call->isInlineAsm() && assembly_of(*call).getAsmString().contains('['))
        statements.push_back(call);
    }
  }
  return statements;
}

/// For a statement that is one ldmatrix or stmatrix with a generic address, the same on shared memory. Else
/// null.
llvm::CallInst* with_shared_address(llvm::CallInst& call, AddressSplitter& splitter) {
  const llvm::InlineAsm& assembly = assembly_of(call);
  if (!assembly.getAsmString().contains("matrix")) return nullptr;
  const std::vector<PtxInstruction> instructions = ptx_instructions(assembly.getAsmString());
  if (instructions.size() != 1) return nullptr;
  const PtxInstruction& only = instructions.front();
  const llvm::StringRef opcode = only.opcode;
  if (!llvm::is_contained({"ldmatrix", "stmatrix"}, only.name()) || opcode.contains(".shared") ||
      !opcode.ends_with(".b16"))
    return nullptr;
  auto constraints = llvm::to_vector(llvm::split(assembly.getConstraintString(), ','));
  auto arguments = llvm::to_vector_of<llvm::Value*>(call.args());
  auto* pointer = llvm::find_if(arguments, [](llvm::Value* each) { return each->getType()->isPointerTy(); });
  std::string text = assembly.getAsmString().str();
  if (pointer == arguments.end() || llvm::count(constraints, "l") != 1 ||
      llvm::StringRef(text).count(opcode) != 1)
    return nullptr;
  text.insert(text.find(only.opcode) + opcode.rfind('.'), ".shared");
  *llvm::find(constraints, "l") = "r";
  *pointer = splitter.address_before(call, *pointer);
  auto* type = llvm::FunctionType::get(
      call.getType(), llvm::map_to_vector(arguments, [](llvm::Value* each) { return each->getType(); }),
      false);
  llvm::CallInst* named = llvm::IRBuilder<>(&call).CreateCall(
      llvm::InlineAsm::get(type, text, llvm::join(constraints, ","), assembly.hasSideEffects()), arguments);
  named->setAttributes(
      llvm::AttributeList::get(call.getContext(), call.getAttributes().getFnAttrs(), {}, {}));
  return named;
}

}  // namespace

void split_shared_addresses(llvm::Function& function) {
  AddressSplitter splitter(function);
  llvm::SmallVector<llvm::WeakTrackingVH> replaced;
  for (llvm::CallInst* call : statements_with_addresses(function)) {
    const std::vector<PtxInstruction> instructions = ptx_instructions(assembly_of(*call).getAsmString());
    for (llvm::Use& argument : call->args()) {
      if (!argument->getType()->isIntegerTy(32)) continue;
      const std::string address =
          "[" + inline_operand_name(assembly_of(*call), argument.getOperandNo()) + "]";
      const auto takes_it = [&](const PtxInstruction& each) {
        return llvm::is_contained(each.operands, address);
      };
      if (llvm::none_of(instructions, takes_it)) continue;
      replaced.emplace_back(argument);
      argument.set(splitter.address_before(*call, argument));
    }
  }
  llvm::RecursivelyDeleteTriviallyDeadInstructionsPermissive(replaced);
}

void share_matrix_addresses(llvm::Function& function) {
  AddressSplitter splitter(function);
  std::vector<std::pair<llvm::CallInst*, llvm::CallInst*>> replacements;
  for (llvm::CallInst* call : statements_with_addresses(function)) {
    if (llvm::CallInst* shared = with_shared_address(*call, splitter))
      replacements.emplace_back(call, shared);
  }
  // Only now, since the splitter remembers instructions.
  llvm::SmallVector<llvm::WeakTrackingVH> operands;
  for (const auto& [call, shared] : replacements) {
    llvm::append_range(operands, call->operand_values());
    call->replaceAllUsesWith(shared);
    call->eraseFromParent();
  }
  llvm::RecursivelyDeleteTriviallyDeadInstructionsPermissive(operands);
}

}  // namespace warptune
