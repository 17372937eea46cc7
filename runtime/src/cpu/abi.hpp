#pragma once

// What a kernel compiled for the CPU and the runtime agree on. The compiler helper compiles this header
// into every such kernel, with no standard library at hand. Bundles hold such code, so add to a type only at
// its end.

namespace warptune::cpu {

struct Index {
  unsigned x, y, z;
};

enum class WarpOperation : unsigned char {
  /// The value of lane `operand`.
  shuffle,
  /// A mask of the lanes whose value is not zero.
  ballot,
  /// A mask of the lanes whose value equals the caller's.
  match,
  /// Once no lane can go further: a mask of the lanes that wait with the same value.
  converge,
  // Reductions of the lanes' values, as signed numbers.
  sum,
  minimum,
  maximum,
  bit_and,
  bit_or,
  bit_xor,
};

/// How many threads met at a barrier, and how many of them passed a true predicate.
struct Tally {
  unsigned arrived, agreed;
};

struct Thread;

using Finish = void (*)(void* value, const void* operands);

struct Block {
  Index index, size, grid;
  unsigned dynamic_shared_bytes;
  /// Static shared memory, followed by the dynamic part.
  unsigned char* shared;

  /// `count` is 0 for every thread that has not exited.
  Tally (*barrier)(Thread*, unsigned id, unsigned count, bool predicate);
  unsigned long long (*warp)(Thread*, WarpOperation, unsigned mask, unsigned long long value,
                             unsigned operand);
  /// Lets the block's other threads run.
  void (*yield)(Thread*);
  /// Ends the launch with an error, and does not return.
  void (*fail)(Thread*, const char* message);
  int (*print)(const char* format, const char* arguments);

  // Asynchronous writes, in a queue of copies and one of products.
  /// Poisons `target` until `value` lands there. `finish`, unless it is null, first updates the value.
  void (*defer)(Thread*, unsigned queue, void* target, const void* value, unsigned bytes, Finish finish,
                const void* operands, unsigned operand_bytes);
  /// Makes a group of the writes since the last one.
  void (*commit)(Thread*, unsigned queue);
  /// Lands all groups but the last `pending`.
  void (*land)(Thread*, unsigned queue, unsigned pending);

  /// Counts the thread at a barrier, without waiting there.
  void (*arrive)(Thread*, unsigned id, unsigned count);
  /// Ends the thread, and does not return.
  void (*exit)(Thread*);
  unsigned long long shared_capacity;
  /// Where all threads' local memory is.
  const void* stacks;
  unsigned long long stacks_bytes;
};

struct Thread {
  Index index;
  unsigned rank;
  const Block* block;
  /// PTX's carry flag.
  unsigned carry;
  /// How many volatile and atomic reads it has made.
  unsigned polls;
};

/// What the shared object exports as `warptune_kernel`.
struct KernelInfo {
  /// Runs one thread. `parameters` points to each argument, as for cuLaunchKernel.
  void (*run)(Thread*, void** parameters);
  /// Up to the start of dynamic shared memory.
  unsigned long long shared_bytes;
  unsigned long long stack_bytes;
  /// From __launch_bounds__, or 0.
  unsigned long long max_threads;
  /// Whether threads meet at barriers or in warps, so that each needs a stack of its own.
  unsigned long long synchronises;
};

}  // namespace warptune::cpu
