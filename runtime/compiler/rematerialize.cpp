#include "rematerialize.hpp"

#include <llvm/ADT/DepthFirstIterator.h>
#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/Instructions.h>
#include <llvm/Transforms/Utils/Local.h>

#include <optional>

#include "minimum_cut.hpp"
#include "register_pressure.hpp"

namespace warptune {
namespace {

/// The prices that are weighed against each other: of a register that is held all through the loop, and of an
/// instruction that is repeated outside it, inside it, or inside one that may just fit as it is.
constexpr int price_of_register = 32;
constexpr int price_outside = 1;
constexpr int price_inside = 8;
constexpr int price_inside_if_fitting = price_of_register;

bool can_be_repeated(const llvm::Instruction& instruction) {
  if (instruction.isIntDivRem() || instruction.getType()->isFPOrFPVectorTy()) return false;
  return llvm::isa<llvm::BinaryOperator, llvm::CastInst, llvm::GetElementPtrInst, llvm::ICmpInst,
                   llvm::SelectInst>(instruction);
}

/// Whether it is likely to vanish in the instruction that uses it, as an address's offset or half of a pair.
bool folds_into_user(const llvm::Instruction& instruction) {
  if (const auto* address = llvm::dyn_cast<llvm::GetElementPtrInst>(&instruction))
    return address->hasAllConstantIndices();
  if (instruction.getOpcode() == llvm::Instruction::Add)
    return llvm::isa<llvm::ConstantInt>(instruction.getOperand(1));
  return llvm::isa<llvm::TruncInst, llvm::PtrToIntInst, llvm::IntToPtrInst, llvm::BitCastInst>(instruction);
}

/// Chooses what to compute again, of the values that are live across a loop and those that they come from.
/// Each value that is needed is either held, or repeated, which needs its operands. The cheapest way is a
/// minimum cut.
class RepeatChoice {
 public:
  RepeatChoice(const llvm::Loop& loop, const std::vector<llvm::Instruction*>& live, bool may_fit) {
    const auto is_used_inside = [&](const llvm::Instruction* value) {
      return llvm::any_of(value->uses(),
                          [&](const llvm::Use& use) { return loop.contains(point_of_use(use)); });
    };
    // Those come first, so that whatever they need has the higher price.
    for (llvm::Instruction* value : llvm::make_filter_range(live, is_used_inside))
      add(*value, may_fit ? price_inside_if_fitting : price_inside);
    for (llvm::Instruction* value : live) {
      add(*value, price_outside);
      graph_.add_edge(FlowGraph::source, nodes_[value].needed, FlowGraph::unbounded);
    }
    is_chosen_ = graph_.cut();
    for (const llvm::Instruction* value : live) registers_saved_ += registers_for(*value);
    for (const auto& [value, nodes] : nodes_) {
      if (is_chosen_[nodes.needed] && !is_chosen_[nodes.repeated]) registers_saved_ -= registers_for(*value);
    }
  }

  [[nodiscard]] int registers_saved() const { return registers_saved_; }

  [[nodiscard]] bool repeats(const llvm::Value* value) const {
    const auto found = nodes_.find(value);
    return found != nodes_.end() && is_chosen_[found->second.repeated];
  }

 private:
  struct Nodes {
    std::size_t needed = 0;
    std::size_t repeated = 0;
  };

  void add(const llvm::Instruction& root, int price_of_instruction) {
    std::vector<const llvm::Instruction*> pending;
    const auto needed = [&](const llvm::Instruction* value) {
      const auto [place, is_new] = nodes_.try_emplace(value);
      if (is_new) {
        place->second = {graph_.add_node(), graph_.add_node()};
        pending.push_back(value);
      }
      return place->second.needed;
    };
    needed(&root);
    while (!pending.empty()) {
      const llvm::Instruction& value = *pending.back();
      pending.pop_back();
      const Nodes nodes = nodes_[&value];
      const int to_hold = price_to_hold(value);
      const int to_repeat = folds_into_user(value) ? 0 : price_of_instruction;
      if (!can_be_repeated(value) || to_hold <= to_repeat) {
        graph_.add_edge(nodes.needed, FlowGraph::sink, to_hold);
        continue;
      }
      graph_.add_edge(nodes.needed, FlowGraph::sink, to_repeat);
      graph_.add_edge(nodes.needed, nodes.repeated, to_hold - to_repeat);
      for (const llvm::Value* operand : value.operand_values()) {
        if (const auto* instruction = llvm::dyn_cast<llvm::Instruction>(operand))
          graph_.add_edge(nodes.repeated, needed(instruction), FlowGraph::unbounded);
      }
    }
  }

  /// There are only seven predicate registers, and ptxas packs the other predicates into ordinary ones.
  static int price_to_hold(const llvm::Instruction& value) {
    return value.getType()->isIntegerTy(1) ? price_of_register / 4 : price_of_register * registers_for(value);
  }

  FlowGraph graph_;
  llvm::DenseMap<const llvm::Value*, Nodes> nodes_;
  std::vector<bool> is_chosen_;
  int registers_saved_ = 0;
};

/// Gives the uses in and after a loop their own copies of the chosen values.
class Repeater {
 public:
  Repeater(const llvm::Loop& loop, const llvm::LoopInfo& loops, const llvm::DominatorTree& tree,
           const RepeatChoice& choice)
      : loop_(&loop), loops_(&loops), tree_(&tree), choice_(&choice) {}

  void rewrite(const std::vector<llvm::Instruction*>& live) {
    llvm::SmallVector<llvm::WeakTrackingVH> originals;
    llvm::DenseSet<const llvm::Value*> chosen;
    for (llvm::Instruction* value : live) {
      if (!choice_->repeats(value)) continue;
      originals.emplace_back(value);
      chosen.insert(value);
    }
    for (llvm::BasicBlock* block : llvm::ReversePostOrderTraversal(loop_->getHeader())) {
      const auto replace = [&](llvm::Use& use) {
        if (chosen.contains(use) && llvm::cast<llvm::Instruction>(use)->getParent() != block)
          use.set(copy_at(use, outside_other_loops(point_of_use(use), use)));
      };
      for (llvm::Instruction& user : llvm::make_range(block->getFirstNonPHIIt(), block->end()))
        llvm::for_each(user.operands(), replace);
      for (llvm::BasicBlock* next : llvm::successors(block)) {
        for (llvm::PHINode& phi : next->phis()) {
          for (llvm::Use& use : phi.incoming_values()) {
            if (phi.getIncomingBlock(use) == block) replace(use);
          }
        }
      }
    }
    llvm::RecursivelyDeleteTriviallyDeadInstructionsPermissive(originals);
  }

 private:
  /// Another loop is judged by itself, so a copy for it goes before it.
  llvm::Instruction* outside_other_loops(llvm::Instruction* point, const llvm::Value* value) const {
    for (const llvm::Loop* other = loops_->getLoopFor(point->getParent());
         other != nullptr && !other->contains(loop_) && other->isLoopInvariant(value);
         other = other->getParentLoop()) {
      if (llvm::BasicBlock* before = other->getLoopPredecessor()) point = before->getTerminator();
    }
    return point;
  }

  llvm::Value* copy_at(llvm::Value* value, llvm::Instruction* point) {
    if (!choice_->repeats(value)) return value;
    for (llvm::Instruction* copy : llvm::reverse(copies_[value])) {
      if (tree_->dominates(copy, point) && !is_loop_between(*copy, *point)) return copy;
    }
    llvm::Instruction* copy = llvm::cast<llvm::Instruction>(value)->clone();
    for (llvm::Use& operand : copy->operands()) operand.set(copy_at(operand, point));
    copy->insertBefore(point->getIterator());
    copies_[value].push_back(copy);
    return copy;
  }

  [[nodiscard]] bool is_loop_between(const llvm::Instruction& copy, const llvm::Instruction& point) const {
    if (copy.getParent() == point.getParent()) return false;
    if (loop_->contains(&copy)) return !loop_->contains(&point);
    return tree_->dominates(copy.getParent(), loop_->getHeader());
  }

  const llvm::Loop* loop_;
  const llvm::LoopInfo* loops_;
  const llvm::DominatorTree* tree_;
  const RepeatChoice* choice_;
  llvm::DenseMap<const llvm::Value*, std::vector<llvm::Instruction*>> copies_;
};

/// Nothing if the loop is best left alone.
std::optional<RepeatChoice> choose_repeats(const llvm::Loop& loop, const Liveness& liveness, int budget) {
  const int pressure = liveness.pressure(loop);
  // ptxas needs the rest to schedule loads early, and for registers that must be neighbours.
  if (pressure <= budget * 2 / 3) return std::nullopt;
  RepeatChoice choice(loop, liveness.across(loop), pressure <= budget);
  // ptxas finds a few registers by itself, and knows better where.
  if (choice.registers_saved() < budget / 5) return std::nullopt;
  return choice;
}

}  // namespace

bool is_short_of_registers(llvm::Function& function) {
  const llvm::DominatorTree tree(function);
  const llvm::LoopInfo loops(tree);
  if (loops.empty()) return false;
  const int budget = register_budget(function);
  const Liveness liveness(function);
  return llvm::any_of(loops.getLoopsInPreorder(), [&](const llvm::Loop* loop) {
    return liveness.pressure(*loop) > budget && choose_repeats(*loop, liveness, budget).has_value();
  });
}

void rematerialize(llvm::Function& function) {
  const llvm::DominatorTree tree(function);
  const llvm::LoopInfo loops(tree);
  const int budget = register_budget(function);
  Liveness liveness(function);
  const auto outermost_first = loops.getLoopsInPreorder();
  for (const llvm::Loop* loop : llvm::reverse(outermost_first)) {
    const std::optional<RepeatChoice> choice = choose_repeats(*loop, liveness, budget);
    if (!choice) continue;
    Repeater(*loop, loops, tree, *choice).rewrite(liveness.across(*loop));
    liveness = Liveness(function);
  }
}

}  // namespace warptune
