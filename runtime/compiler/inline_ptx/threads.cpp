// Warp operations, barriers, and the instructions that pause or end a thread.

#include "instruction.hpp"

namespace warptune::ptx {
namespace {

Value* ballot(Builder& builder, Value* mask, Value* vote) {
  return call_builtin(builder, "vote_ballot_sync", builder.getInt32Ty(), {mask, vote});
}

void write_both(Instruction& instruction, Value* value, Value* truth) {
  const auto [first, second] = instruction.destinations();
  instruction.write(first, value);
  instruction.write(second, truth);
}

void lower_shuffle(Instruction& instruction) {
  Builder& builder = instruction.builder();
  const std::string name = "shfl_sync_" + instruction.take_one({"up", "down", "bfly", "idx"}).str();
  instruction.take_one({"b32"});
  Value* lane = instruction.read(2, b32);
  Value* control = instruction.read(3, b32);
  write_both(instruction,
             call_builtin(builder, name + "_i32", builder.getInt32Ty(),
                          {instruction.read(4, b32), instruction.read(1, b32), lane, control}),
             call_builtin(builder, name + "_in_range", builder.getInt1Ty(), {lane, control}));
}

void lower_vote(Instruction& instruction) {
  Builder& builder = instruction.builder();
  const llvm::StringRef mode = instruction.take_one({"all", "any", "uni", "ballot"});
  instruction.take_type();
  instruction.write(call_builtin(builder, "vote_" + mode + "_sync",
                                 builder.getIntNTy(mode == "ballot" ? 32 : 1),
                                 {instruction.read(2, b32), instruction.read(1, predicate)}));
}

void lower_match(Instruction& instruction) {
  Builder& builder = instruction.builder();
  Value* value =
      builder.CreateZExtOrTrunc(instruction.read(1, instruction.take_type()), builder.getInt64Ty());
  Value* mask = instruction.read(2, b32);
  Value* same = call_builtin(builder, "match_any_sync_i64", builder.getInt32Ty(), {mask, value});
  if (instruction.take_one({"any", "all"}) == "any") {
    instruction.write(same);
    return;
  }
  Value* all_agree = builder.CreateICmpEQ(same, ballot(builder, mask, builder.getTrue()));
  write_both(instruction, builder.CreateSelect(all_agree, same, builder.getInt32(0)), all_agree);
}

void lower_redux(Instruction& instruction) {
  Builder& builder = instruction.builder();
  const llvm::StringRef name = instruction.take_one({"add", "min", "max", "and", "or", "xor"});
  const bool is_unsigned = instruction.take_one({"b32", "s32", "u32"}) == "u32" && name.starts_with("m");
  instruction.write(call_builtin(builder, (is_unsigned ? "redux_sync_u" : "redux_sync_") + name,
                                 builder.getInt32Ty(), {instruction.read(1, b32), instruction.read(2, b32)}));
}

void lower_elect(Instruction& instruction) {
  Builder& builder = instruction.builder();
  Value* leader = builder.CreateBinaryIntrinsic(llvm::Intrinsic::cttz,
                                                ballot(builder, instruction.read(1, b32), builder.getTrue()),
                                                builder.getFalse());
  write_both(instruction, leader, builder.CreateICmpEQ(leader, instruction.read({.name = "%laneid"}, b32)));
}

void lower_barrier(Instruction& instruction) {
  Builder& builder = instruction.builder();
  if (instruction.take("warp") && instruction.take("sync")) {
    ballot(builder, instruction.read(0, b32), builder.getTrue());
    return;
  }
  instruction.take("cta");
  instruction.take("aligned");
  const llvm::StringRef mode = instruction.take_one({"sync", "arrive", "red"});
  const std::size_t first = mode == "red" ? 1 : 0;
  Value* id = instruction.read(first, b32);
  // A reduction has its result before the id and its predicate last. A count of 0 is the whole block.
  const bool has_count = instruction.operand_count() > (2 * first) + 1;
  Value* count = has_count ? instruction.read(first + 1, b32) : builder.getInt32(0);
  if (mode != "red") {
    call_builtin(builder, "barrier_cta_" + mode + "_count", builder.getVoidTy(), {id, count});
    return;
  }
  const llvm::StringRef operation = instruction.take_one({"popc", "and", "or"});
  instruction.take_type();
  Value* vote = instruction.read(has_count ? 3 : 2, predicate);
  Value* votes = call_builtin(builder, "barrier_cta_red_popc_count", builder.getInt32Ty(),
                              {id, count, operation == "and" ? builder.CreateNot(vote) : vote});
  if (operation == "and") votes = builder.CreateIsNull(votes);
  if (operation == "or") votes = builder.CreateIsNotNull(votes);
  instruction.write(votes);
}

}  // namespace

bool lower_threads(Instruction& instruction) {
  Builder& builder = instruction.builder();
  const llvm::StringRef opcode = instruction.opcode();
  if (opcode == "shfl" && instruction.take("sync")) {
    lower_shuffle(instruction);
  } else if (opcode == "vote" && instruction.take("sync")) {
    lower_vote(instruction);
  } else if (opcode == "match" && instruction.take("sync")) {
    lower_match(instruction);
  } else if (opcode == "redux" && instruction.take("sync")) {
    lower_redux(instruction);
  } else if (opcode == "elect" && instruction.take("sync")) {
    lower_elect(instruction);
  } else if (opcode == "activemask" && instruction.take("b32")) {
    instruction.write(call_builtin(builder, "activemask", builder.getInt32Ty()));
  } else if (instruction.is_one_of({"bar", "barrier"})) {
    lower_barrier(instruction);
  } else if (opcode == "nanosleep" && instruction.take("u32")) {
    call_builtin(builder, "nanosleep", builder.getVoidTy(), instruction.read(0, b32));
  } else if (instruction.is_one_of({"trap", "brkpt", "exit"})) {
    call_builtin(builder, opcode == "exit" ? "exit" : "trap", builder.getVoidTy());
  } else if (instruction.is_one_of({"griddepcontrol", "pmevent"})) {
    // A launch starts when the last has finished, and nothing counts events.
    instruction.take_everything();
  } else {
    return false;
  }
  return true;
}

}  // namespace warptune::ptx
