// Loads, stores, atomics, fences and address spaces. Every space is the host's memory, and a shared address
// is the host's address or its low 32 bits.

#include <llvm/ADT/StringSwitch.h>

#include "instruction.hpp"

namespace warptune::ptx {
namespace {

using llvm::AtomicOrdering;

llvm::StringRef take_space(Instruction& instruction) {
  return instruction.take_any({"global", "shared", "shared::cta", "local", "const"}).split("::").first;
}

/// Whether it is a block's.
bool take_scope(Instruction& instruction) {
  return instruction.take_any({"cta", "cluster", "gpu", "gl", "sys"}) == "cta";
}

Value* pointer_to(Builder& builder, Value* address, llvm::StringRef space) {
  if (space != "shared") return builder.CreateIntToPtr(address, builder.getPtrTy());
  return call_builtin(builder, "shared_pointer", builder.getPtrTy(), element_of(builder, address, 32, 0));
}

/// What loads, stores and atomics have in common.
struct Access {
  Type type;
  unsigned count = 1;
  Value* pointer = nullptr;
  AtomicOrdering order = AtomicOrdering::NotAtomic;
  bool is_volatile = false;

  Access(Instruction& instruction, std::size_t address_index) : type(instruction.take_type()) {
    Builder& builder = instruction.builder();
    const llvm::StringRef vector = instruction.take_any({"v2", "v4", "v8"});
    if (!vector.empty()) count = vector[1] - '0';
    order = llvm::StringSwitch<AtomicOrdering>(
                instruction.take_any({"weak", "volatile", "relaxed", "acquire", "release", "acq_rel"}))
                .Case("", AtomicOrdering::NotAtomic)
                .Case("weak", AtomicOrdering::NotAtomic)
                .Case("volatile", AtomicOrdering::Monotonic)
                .Case("relaxed", AtomicOrdering::Monotonic)
                .Default(AtomicOrdering::SequentiallyConsistent);
    take_scope(instruction);
    // What may come from a stale cache is no way to watch memory, so the optimiser may move it.
    const bool may_be_stale = !instruction.take_any({"ca", "cs", "lu"}).empty();
    is_volatile = (!instruction.take("nc") && !may_be_stale && instruction.is_volatile()) ||
                  order != AtomicOrdering::NotAtomic;
    instruction.take_any({"cg", "cv", "wb", "wt", "mmio"});
    if (instruction.take("L2::cache_hint")) instruction.operand(instruction.operand_count() - 1);
    instruction.take_all_starting("L1::");
    instruction.take_all_starting("L2::");

    const Operand& operand = instruction.operand(address_index);
    if (operand.kind != Operand::Kind::address) throw Untranslatable();
    Value* address = builder.getInt64(0);
    for (const Operand& term : operand.parts)
      address = builder.CreateAdd(address, instruction.read(term, b64));
    pointer = pointer_to(builder, address, take_space(instruction));
  }

  [[nodiscard]] unsigned bits() const { return type.total_bits() * count; }

  Value* read_data(Instruction& instruction, std::size_t index) const {
    return instruction.read(index, count == 1 ? type : untyped(bits()));
  }

  /// A vector moves at once, since a flag and its value often share one. The host has no atomic loads and
  /// stores of more than 8 bytes, so those are volatile vectors between fences.
  [[nodiscard]] bool is_wide() const { return bits() > 64; }
  llvm::Type* unit(Builder& builder) const {
    if (is_wide()) return llvm::FixedVectorType::get(builder.getInt64Ty(), bits() / 64);
    return builder.getIntNTy(bits());
  }

  template <class LoadOrStore>
  void apply_order(LoadOrStore& access, AtomicOrdering strong) const {
    access.setVolatile(is_volatile);
    if (order == AtomicOrdering::NotAtomic || is_wide()) return;
    access.setAlignment(llvm::Align(bits() / 8));
    access.setAtomic(order == AtomicOrdering::Monotonic ? order : strong);
  }

  void fence_if_wide(Builder& builder, AtomicOrdering strong) const {
    if (is_wide() && order == AtomicOrdering::SequentiallyConsistent) builder.CreateFence(strong);
  }
};

void lower_load(Instruction& instruction) {
  Builder& builder = instruction.builder();
  const Access access(instruction, 1);
  llvm::LoadInst* load = builder.CreateAlignedLoad(access.unit(builder), access.pointer, llvm::Align(1));
  access.apply_order(*load, AtomicOrdering::Acquire);
  access.fence_if_wide(builder, AtomicOrdering::Acquire);
  instruction.write(builder.CreateBitCast(load, builder.getIntNTy(access.bits())), access.type.is_signed());
}

void lower_store(Instruction& instruction) {
  Builder& builder = instruction.builder();
  const Access access(instruction, 0);
  Value* value = builder.CreateBitCast(access.read_data(instruction, 1), access.unit(builder));
  access.fence_if_wide(builder, AtomicOrdering::Release);
  access.apply_order(*builder.CreateAlignedStore(value, access.pointer, llvm::Align(1)),
                     AtomicOrdering::Release);
}

/// Returns the bits that were there.
Value* update_element(Builder& builder, llvm::StringRef name, Type type, Value* pointer, Value* value) {
  using Operation = llvm::AtomicRMWInst::BinOp;
  llvm::Type* bits = value->getType();
  auto operation = llvm::StringSwitch<Operation>(name)
                       .Case("add", Operation::Add)
                       .Case("and", Operation::And)
                       .Case("or", Operation::Or)
                       .Case("xor", Operation::Xor)
                       .Case("inc", Operation::UIncWrap)
                       .Case("dec", Operation::UDecWrap)
                       .Case("min", type.is_signed() ? Operation::Min : Operation::UMin)
                       .Case("max", type.is_signed() ? Operation::Max : Operation::UMax)
                       .Default(Operation::Xchg);
  if (type.is_floating()) {
    if (name != "add" || type.bits < 16) throw Untranslatable();
    if (type.bits == 16) {
      Value* old = call_builtin(builder, "atomic_add_small", builder.getInt32Ty(),
                                {pointer, builder.CreateZExt(value, builder.getInt32Ty()),
                                 builder.getInt32(type.exponent_bits), builder.getInt32(type.fraction_bits)});
      return builder.CreateTrunc(old, bits);
    }
    operation = Operation::FAdd;
    value = builder.CreateBitCast(value, type.bits == 32 ? builder.getFloatTy() : builder.getDoubleTy());
  }
  return builder.CreateBitCast(
      builder.CreateAtomicRMW(operation, pointer, value, {}, AtomicOrdering::SequentiallyConsistent), bits);
}

/// As in PTX, each element of a vector or of a packed type is atomic by itself.
void lower_atomic(Instruction& instruction) {
  Builder& builder = instruction.builder();
  const std::size_t first = instruction.opcode() == "atom" ? 1 : 0;
  const Access access(instruction, first);
  const unsigned bits = access.type.bits;
  if (bits < 16 || bits > 64) throw Untranslatable();
  instruction.take("noftz");
  const llvm::StringRef name =
      instruction.take_one({"add", "and", "or", "xor", "inc", "dec", "min", "max", "exch", "cas"});
  Value* data = access.read_data(instruction, first + 1);
  std::vector<Value*> old(access.bits() / bits);
  if (name == "cas") {
    if (old.size() != 1) throw Untranslatable();
    old[0] = builder.CreateExtractValue(
        builder.CreateAtomicCmpXchg(access.pointer, data, access.read_data(instruction, first + 2), {},
                                    AtomicOrdering::SequentiallyConsistent,
                                    AtomicOrdering::SequentiallyConsistent),
        0);
  } else {
    for (unsigned index = 0; index < old.size(); ++index) {
      old[index] = update_element(builder, name, access.type,
                                  builder.CreateConstGEP1_32(builder.getIntNTy(bits), access.pointer, index),
                                  element_of(builder, data, bits, index));
    }
  }
  if (first == 1) instruction.write(pack(builder, old));
}

void lower_space(Instruction& instruction) {
  Builder& builder = instruction.builder();
  const llvm::StringRef space = take_space(instruction);
  Value* address = instruction.read(1, b64);
  if (instruction.opcode() == "isspacep") {
    if (space.empty() || space == "const") throw Untranslatable();
    instruction.write(
        call_builtin(builder, "isspacep_" + space, builder.getInt1Ty(), pointer_to(builder, address, "")));
    return;
  }
  instruction.take_type();
  if (!instruction.take("to"))
    address = builder.CreatePtrToInt(pointer_to(builder, address, space), builder.getInt64Ty());
  instruction.write(address);
}

}  // namespace

bool lower_memory(Instruction& instruction) {
  Builder& builder = instruction.builder();
  if (instruction.is_one_of({"ld", "ldu"})) {
    lower_load(instruction);
  } else if (instruction.opcode() == "st") {
    lower_store(instruction);
  } else if (instruction.is_one_of({"atom", "red"})) {
    lower_atomic(instruction);
  } else if (instruction.is_one_of({"cvta", "isspacep"})) {
    lower_space(instruction);
  } else if (instruction.is_one_of({"fence", "membar"})) {
    instruction.take_any({"sc", "acq_rel", "acquire", "release"});
    call_builtin(builder, take_scope(instruction) ? "membar_cta" : "membar_sys", builder.getVoidTy());
  } else if (instruction.is_one_of({"prefetch", "prefetchu", "applypriority", "discard", "createpolicy"})) {
    // These only advise the caches.
    instruction.take_everything();
  } else {
    return false;
  }
  return true;
}

}  // namespace warptune::ptx
