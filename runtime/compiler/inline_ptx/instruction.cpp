#include "instruction.hpp"

#include <llvm/IR/Module.h>

#include <algorithm>
#include <bit>

namespace warptune::ptx {
namespace {

Value* real_constant(Builder& builder, double value, Type type) {
  if (type.total_bits() == 64) return builder.getInt64(std::bit_cast<std::uint64_t>(value));
  if (type.total_bits() != 32 || type.is_small_float())
    throw Untranslatable("a floating-point constant must be an f32 or an f64");
  return builder.getInt32(std::bit_cast<std::uint32_t>(static_cast<float>(value)));
}

/// Null if `name` is none that the CPU has.
Value* read_special_register(Builder& builder, llvm::StringRef name) {
  if (name == "WARP_SZ") return builder.getInt32(32);
  if (!name.consume_front("%")) return nullptr;
  // Only a cooperative launch sets these.
  if (name.starts_with("envreg")) return builder.getInt32(0);
  const std::string prefix = "read_ptx_sreg_";
  if (name == "clock64" || name == "globaltimer")
    return call_builtin(builder, prefix + name, builder.getInt64Ty());
  const auto [vector, axis] = name.split('.');
  if (llvm::is_contained({"tid", "ntid", "ctaid", "nctaid"}, vector) &&
      llvm::is_contained({"x", "y", "z"}, axis))
    return call_builtin(builder, prefix + vector + "_" + axis, builder.getInt32Ty());
  if (llvm::is_contained({"laneid", "warpid", "nwarpid", "lanemask_eq", "lanemask_lt", "lanemask_le",
                          "lanemask_gt", "lanemask_ge", "dynamic_smem_size", "clock"},
                         name))
    return call_builtin(builder, prefix + name, builder.getInt32Ty());
  return nullptr;
}

}  // namespace

Value* call_builtin(Builder& builder, const llvm::Twine& name, llvm::Type* result, Values arguments) {
  std::vector<llvm::Type*> parameters;
  for (const Value* argument : arguments) parameters.push_back(argument->getType());
  return builder.CreateCall(
      builder.GetInsertBlock()->getModule()->getOrInsertFunction(
          "warptune_cpu_" + name.str(), llvm::FunctionType::get(result, parameters, false)),
      arguments);
}

Value* element_of(Builder& builder, Value* packed, unsigned bits, unsigned index) {
  return builder.CreateTrunc(builder.CreateLShr(packed, std::uint64_t{bits} * index),
                             builder.getIntNTy(bits));
}

Value* pack(Builder& builder, Values elements) {
  const unsigned bits = elements.front()->getType()->getIntegerBitWidth();
  llvm::Type* whole = builder.getIntNTy(bits * elements.size());
  Value* packed = builder.CreateZExt(elements.front(), whole);
  for (std::size_t index = 1; index < elements.size(); ++index)
    packed =
        builder.CreateOr(packed, builder.CreateShl(builder.CreateZExt(elements[index], whole), bits * index));
  return packed;
}

llvm::StringRef Instruction::take_any(std::initializer_list<llvm::StringRef> modifiers) {
  const auto found = std::ranges::find_first_of(modifiers_, modifiers);
  if (found == modifiers_.end()) return {};
  const llvm::StringRef modifier = *found;
  modifiers_.erase(found);
  return modifier;
}

llvm::StringRef Instruction::take_one(std::initializer_list<llvm::StringRef> modifiers) {
  const llvm::StringRef modifier = take_any(modifiers);
  if (modifier.empty()) throw Untranslatable();
  return modifier;
}

void Instruction::take_all_starting(llvm::StringRef prefix) {
  std::erase_if(modifiers_, [&](llvm::StringRef modifier) { return modifier.starts_with(prefix); });
}

Type Instruction::take_type() {
  for (const llvm::StringRef modifier : modifiers_) {
    const std::optional<Type> type = type_named(modifier);
    if (!type) continue;
    take(modifier);
    return *type;
  }
  throw Untranslatable();
}

bool Instruction::has_floating_type() const {
  return llvm::any_of(
      modifiers_, [](llvm::StringRef modifier) { return type_named(modifier).value_or(b32).is_floating(); });
}

void Instruction::take_everything() {
  modifiers_.clear();
  operands_used_ = operand_count();
}

const Operand& Instruction::operand(std::size_t index) {
  if (index >= operand_count()) throw Untranslatable("it has too few operands");
  operands_used_ = std::max(operands_used_, index + 1);
  return statement_->operands[index];
}

std::pair<Operand, Operand> Instruction::destinations() {
  const Operand& target = operand(0);
  if (target.kind == Operand::Kind::pair) return {target.parts[0], target.parts[1]};
  return {target, {.name = "_"}};
}

Value* Instruction::read_register(const std::string& name) const {
  if (llvm::AllocaInst* storage = registers_->find(name))
    return builder_->CreateLoad(storage->getAllocatedType(), storage);
  if (Value* value = read_special_register(*builder_, name)) return value;
  throw Untranslatable("it has no register " + name);
}

Value* Instruction::read(const Operand& source, Type type) const {
  llvm::Type* result = builder_->getIntNTy(type.total_bits());
  switch (source.kind) {
    case Operand::Kind::name: {
      Value* value = builder_->CreateZExtOrTrunc(read_register(source.name), result);
      return source.negated ? builder_->CreateNot(value) : value;
    }
    case Operand::Kind::integer:
      if (type.is_floating()) return real_constant(*builder_, static_cast<double>(source.integer), type);
      if (type.bits == 1) return builder_->getInt1(source.integer != 0);
      return builder_->CreateSExtOrTrunc(builder_->getInt64(source.integer), result);
    case Operand::Kind::real: return real_constant(*builder_, source.real, type);
    case Operand::Kind::vector: {
      if (type.total_bits() % source.parts.size() != 0) break;
      std::vector<Value*> elements;
      elements.reserve(source.parts.size());
      for (const Operand& part : source.parts)
        elements.push_back(read(part, untyped(type.total_bits() / source.parts.size())));
      return pack(*builder_, elements);
    }
    default: break;
  }
  throw Untranslatable();
}

void Instruction::write(const Operand& target, Value* value, bool is_signed) const {
  const unsigned bits = value->getType()->getIntegerBitWidth();
  if (target.kind == Operand::Kind::vector && bits % target.parts.size() == 0) {
    for (const auto& [index, part] : llvm::enumerate(target.parts))
      write(part, element_of(*builder_, value, bits / target.parts.size(), index), is_signed);
    return;
  }
  if (target.kind != Operand::Kind::name) throw Untranslatable();
  if (target.name == "_") return;
  llvm::AllocaInst* storage = registers_->find(target.name);
  if (storage == nullptr) throw Untranslatable("it has no register " + target.name);
  builder_->CreateStore(builder_->CreateIntCast(value, storage->getAllocatedType(), is_signed), storage);
}

void Instruction::map_elements(Type type, unsigned count, llvm::function_ref<Value*(Values)> function) {
  std::vector<Value*> results(type.elements);
  for (unsigned element = 0; element < type.elements; ++element) {
    std::vector<Value*> sources(count);
    for (unsigned index = 0; index < count; ++index)
      sources[index] = element_of(*builder_, read(index + 1, type), type.bits, element);
    results[element] = function(sources);
  }
  write(pack(*builder_, results));
}

void Instruction::check_finished() const {
  if (!modifiers_.empty()) throw Untranslatable("it has no ." + modifiers_.front().str());
  if (operands_used_ < operand_count()) throw Untranslatable("it has no form with so many operands");
}

}  // namespace warptune::ptx
