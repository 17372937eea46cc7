#include "translate.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/IR/Module.h>

#include <warptune/error.hpp>

#include "instruction.hpp"

namespace warptune {
namespace ptx {
namespace {

/// A mark is a call to an undefined function, which has the error as this attribute.
constexpr llvm::StringLiteral refusal_attribute = "warptune.refusal";

/// The statement that `call` is, or stands for. The host library cannot define an intrinsic with two results.
const llvm::InlineAsm* assembly_of(const llvm::CallInst& call) {
  const auto defined_as = [&](llvm::StringRef text) {
    return llvm::InlineAsm::get(call.getFunctionType(), text, "=r,=b,r,r", true);
  };
  switch (call.getIntrinsicID()) {
    case llvm::Intrinsic::nvvm_match_all_sync_i32p: return defined_as("match.all.sync.b32 $0|$1, $3, $2;");
    case llvm::Intrinsic::nvvm_match_all_sync_i64p: return defined_as("match.all.sync.b64 $0|$1, $3, $2;");
    default: return llvm::dyn_cast<llvm::InlineAsm>(call.getCalledOperand());
  }
}

/// Turns LLVM's template back into PTX. `operands` has each one's text.
std::string expand(llvm::StringRef pattern, const std::vector<std::string>& operands) {
  std::string text;
  while (!pattern.empty()) {
    const auto [plain, rest] = pattern.split('$');
    text += plain;
    pattern = rest;
    if (pattern.consume_front("$")) {
      text += '$';
      continue;
    }
    const bool is_braced = pattern.consume_front("{");
    std::size_t index = 0;
    if (!pattern.consumeInteger(10, index) && index < operands.size()) text += operands[index];
    // Labels are private to a statement here, so ${:uid} needs no number.
    if (is_braced) pattern = pattern.split('}').second;
  }
  // Clang leaves the escapes in a statement that has no operands.
  for (std::size_t at = text.find("%%"); at != std::string::npos; at = text.find("%%", at)) text.erase(at, 1);
  return text;
}

/// Replaces one asm statement.
class AsmTranslator {
 public:
  AsmTranslator(llvm::CallInst& call, const llvm::InlineAsm& assembly, Registers& registers)
      : call_(call), assembly_(assembly), registers_(registers), builder_(&call) {}

  void run() {
    llvm::BasicBlock* before = call_.getParent();
    after_ = before->splitBasicBlock(&call_);
    before->getTerminator()->eraseFromParent();
    builder_.SetInsertPoint(before);

    const std::vector<Statement> statements = parse(expand(assembly_.getAsmString(), bind_operands()));
    for (const Statement& statement : statements) {
      if (statement.kind == Statement::Kind::label && !labels_.contains(statement.text))
        labels_[statement.text] = new_block();
    }
    // A volatile statement keeps a loop alive, even if it is empty.
    if (assembly_.hasSideEffects()) builder_.CreateIntrinsic(llvm::Intrinsic::sideeffect, {});
    hold_back_optimiser();
    for (const Statement& statement : statements) translate(statement);
    hold_back_optimiser();
    if (!outputs_.empty()) call_.replaceAllUsesWith(result());
    builder_.CreateBr(after_);
    call_.eraseFromParent();
  }

 private:
  [[nodiscard]] llvm::Type* output_type(std::size_t index) const {
    return call_.getType()->isStructTy() ? call_.getType()->getStructElementType(index) : call_.getType();
  }

  [[nodiscard]] unsigned bits_of(llvm::Type* type) const {
    return call_.getDataLayout().getTypeSizeInBits(type).getFixedValue();
  }

  /// Gives each operand a register, and returns the text that stands for it.
  std::vector<std::string> bind_operands() {
    std::vector<std::string> texts;
    unsigned next_argument = 0;
    for (const llvm::InlineAsm::ConstraintInfo& constraint : assembly_.ParseConstraints()) {
      const llvm::StringRef code = constraint.Codes.front();
      if (constraint.Type == llvm::InlineAsm::isClobber) {
        clobbers_memory_ |= code == "{memory}";
        continue;
      }
      std::string& text = texts.emplace_back("%" + std::to_string(texts.size()));
      if (!constraint.hasArg()) {
        outputs_.push_back(registers_.declare(text, bits_of(output_type(outputs_.size()))));
        continue;
      }
      Value* value = call_.getArgOperand(next_argument++);
      const auto* constant = llvm::dyn_cast<llvm::ConstantInt>(value);
      if (constraint.isIndirect) {
        // In an operand's place, this names no register, so only an instruction that uses it is refused.
        text += "_in_memory";
        clobbers_memory_ = true;
      } else if (constant != nullptr && (code == "n" || code == "i")) {
        text = llvm::toString(constant->getValue(), 10, constant->getBitWidth() > 1);
      } else {
        std::size_t tied = 0;
        const bool is_tied = !code.getAsInteger(10, tied) && tied < outputs_.size();
        const unsigned bits = bits_of(value->getType());
        llvm::AllocaInst* storage = is_tied ? outputs_[tied] : registers_.declare(text, bits);
        registers_.bind(text, storage);
        value = builder_.CreateBitOrPointerCast(value, builder_.getIntNTy(bits));
        builder_.CreateStore(builder_.CreateZExtOrTrunc(value, storage->getAllocatedType()), storage);
      }
    }
    return texts;
  }

  Value* result() {
    Value* all = llvm::PoisonValue::get(call_.getType());
    for (const auto& [index, storage] : llvm::enumerate(outputs_)) {
      Value* value = builder_.CreateBitOrPointerCast(
          builder_.CreateLoad(storage->getAllocatedType(), storage), output_type(index));
      all = call_.getType()->isStructTy() ? builder_.CreateInsertValue(all, value, index) : value;
    }
    return all;
  }

  void hold_back_optimiser() {
    if (clobbers_memory_)
      builder_.CreateFence(llvm::AtomicOrdering::SequentiallyConsistent, llvm::SyncScope::SingleThread);
  }

  llvm::BasicBlock* new_block() {
    return llvm::BasicBlock::Create(call_.getContext(), "", call_.getFunction(), after_);
  }

  void continue_in(llvm::BasicBlock* block) {
    builder_.CreateBr(block);
    builder_.SetInsertPoint(block);
  }

  void translate(const Statement& statement) {
    switch (statement.kind) {
      case Statement::Kind::open_scope: registers_.open_scope(); break;
      case Statement::Kind::close_scope: registers_.close_scope(); break;
      case Statement::Kind::malformed: refuse(statement, ""); break;
      case Statement::Kind::instruction: translate_guarded(statement); break;
      case Statement::Kind::label:
        if (placed_.insert(labels_[statement.text]).second) {
          continue_in(labels_[statement.text]);
        } else {
          refuse(statement, "a statement may use a label's name only once");
        }
        break;
    }
  }

  void translate_guarded(const Statement& statement) {
    Instruction instruction(statement, registers_, builder_, assembly_.hasSideEffects());
    llvm::BasicBlock* skipped = nullptr;
    try {
      if (statement.guard) {
        Value* guard = instruction.read(*statement.guard, predicate);
        llvm::BasicBlock* taken = new_block();
        skipped = new_block();
        builder_.CreateCondBr(guard, taken, skipped);
        builder_.SetInsertPoint(taken);
      }
      lower(instruction);
      instruction.check_finished();
    } catch (const Untranslatable& error) {
      refuse(statement, error.what());
    }
    if (skipped != nullptr) continue_in(skipped);
  }

  void lower(Instruction& instruction) {
    if (instruction.opcode() == ".reg") {
      const unsigned bits = instruction.take_type().total_bits();
      for (std::size_t index = 0; index < instruction.operand_count(); ++index)
        registers_.declare(instruction.operand(index).name, bits);
    } else if (instruction.opcode() == "bra") {
      instruction.take("uni");
      llvm::BasicBlock* target = labels_.lookup(instruction.operand(0).name);
      if (target == nullptr) throw Untranslatable("its label must be in the same asm statement");
      instruction.check_finished();
      builder_.CreateBr(target);
      builder_.SetInsertPoint(new_block());
    } else if (instruction.opcode() != ".pragma") {
      for (const auto family : {lower_integer, lower_simd, lower_bits, lower_floating, lower_comparison,
                                lower_conversion, lower_memory, lower_threads}) {
        if (family(instruction)) return;
      }
      throw Untranslatable();
    }
  }

  void refuse(const Statement& statement, const std::string& reason) {
    auto* mark =
        llvm::Function::Create(llvm::FunctionType::get(builder_.getVoidTy(), false),
                               llvm::GlobalValue::ExternalLinkage, refusal_attribute, call_.getModule());
    mark->addFnAttr(refusal_attribute, "the CPU device cannot run inline PTX: \"" +
                                           statement.text.substr(0, 120) + "\" in " +
                                           llvm::demangle(call_.getFunction()->getName()) +
                                           (reason.empty() ? "" : " (" + reason + ")") +
                                           "; give it another path under #ifdef WARPTUNE_CPU");
    // Its outputs stay 0, from which the optimiser must not conclude that the mark cannot be reached.
    mark->setDoesNotReturn();
    builder_.CreateCall(mark);
  }

  llvm::CallInst& call_;
  const llvm::InlineAsm& assembly_;
  Registers& registers_;
  Builder builder_;
  llvm::BasicBlock* after_ = nullptr;
  std::vector<llvm::AllocaInst*> outputs_;
  llvm::StringMap<llvm::BasicBlock*> labels_;
  llvm::SmallPtrSet<llvm::BasicBlock*, 4> placed_;
  bool clobbers_memory_ = false;
};

}  // namespace
}  // namespace ptx

void translate_inline_ptx(llvm::Module& module) {
  for (llvm::Function& function : module) {
    std::vector<llvm::CallInst*> calls;
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
      if (call != nullptr && ptx::assembly_of(*call) != nullptr) calls.push_back(call);
    }
    ptx::Registers registers(function);
    for (llvm::CallInst* call : calls) ptx::AsmTranslator(*call, *ptx::assembly_of(*call), registers).run();
  }
}

void refuse_untranslated_ptx(const llvm::Module& module) {
  for (const llvm::Function& function : module) {
    if (function.hasFnAttribute(ptx::refusal_attribute) && !function.use_empty())
      throw CompileError(function.getFnAttribute(ptx::refusal_attribute).getValueAsString().str());
  }
}

}  // namespace warptune
