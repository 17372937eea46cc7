#include "call/dependence.hpp"

#include <algorithm>
#include <bit>
#include <warptune/error.hpp>

namespace warptune {
namespace {

constexpr std::uint64_t every_bit = ~std::uint64_t{0};

/// Walks expressions from their roots, with the bits of each node's value that matter to the result.
class BitTracer {
 public:
  BitTracer(const Scope& scope, Dependence& found) : scope_(scope), found_(found) {}

  void add(const Expression& expression) {
    syntax_ = Syntax::of(expression);
    if (syntax_ != nullptr) walk(syntax_->root, every_bit);
  }
  template <class Expressions>
  void add_all(const Expressions& expressions) {
    for (const Expression& expression : expressions) add(expression);
  }

 private:
  using Node = Syntax::Node;

  /// -1 unless it is a whole number from 0 up.
  [[nodiscard]] std::int64_t literal(const Node& node) const {
    const bool is_whole = node.operation == Operation::literal && syntax_->literals[node.index].is_integer();
    return is_whole ? std::max<std::int64_t>(syntax_->literals[node.index], -1) : -1;
  }

  /// The bits that decide a remainder. A tuned divisor counts as at least 256, since the winner that this
  /// variant stands in for may have had a larger one.
  [[nodiscard]] std::uint64_t below_divisor(const Node& divisor) const {
    std::optional<Scalar> value;
    try {
      value = scope_.constant(*syntax_, divisor);
    } catch (const ExpressionError&) {
      return every_bit;
    }
    if (!value || value->kind != Scalar::Kind::integer || value->integer < 1 ||
        !std::has_single_bit<std::uint64_t>(value->integer))
      return every_bit;
    return std::max<std::uint64_t>(value->integer, divisor.operation == Operation::literal ? 1 : 256) - 1;
  }

  /// The bits below the lowest that a number in a chain of `|` sets.
  [[nodiscard]] std::uint64_t below_lowest_set(const Node& node) const {
    if (node.operation == Operation::bit_or)
      return below_lowest_set(node.operands[0]) & below_lowest_set(node.operands[1]);
    const std::int64_t value = literal(node);
    return value > 0 ? (value & -value) - 1 : every_bit;
  }

  void walk_truth(const Node& node) { walk(node, node.operation == Operation::variable ? 0 : every_bit); }

  /// False unless the operation compares an alignment with a number, or anything with zero.
  bool walk_comparison(const Node& node) {
    const bool number_is_first = literal(node.operands[0]) >= 0;
    const std::int64_t number = literal(node.operands[number_is_first ? 0 : 1]);
    const Node& other = node.operands[number_is_first ? 1 : 0];
    if (number == 0 && (node.operation == Operation::equal || node.operation == Operation::not_equal)) {
      walk_truth(other);
      return true;
    }
    if (number < 0 || other.operation != Operation::alignment || node.operation == Operation::maximum)
      return false;
    const std::uint64_t up_to = std::bit_ceil<std::uint64_t>(number);
    walk(other.operands[0], (node.operation == Operation::minimum ? up_to : 2 * up_to) - 1);
    return true;
  }

  void walk(const Node& node, std::uint64_t mask) {
    using enum Operation;
    std::span<const Node> rest = node.operands;
    if (node.operation == variable) return note(syntax_->names[node.index], mask);
    if (node.operation == alignment) return walk(rest[0], below_lowest_set(rest[0]));
    if (node.operation >= minimum && walk_comparison(node)) return;
    if (node.operation == aligned || node.operation == modulo) {
      walk(rest[0], below_divisor(rest[1]));
      rest = rest.subspan(1);
    } else if (node.operation == logical_not || node.operation == logical_and ||
               node.operation == conditional) {
      walk_truth(rest[0]);
      rest = rest.subspan(1);
    }
    for (const Node& operand : rest) walk(operand, node.operation == bit_or ? mask : every_bit);
  }

  void note(const std::string& name, std::uint64_t mask) {
    const std::optional<Place> place = find_place(scope_.parameters, name);
    if (!place) return;
    const bool is_pointer = place->part->kind == Parameter::Kind::pointer;
    if (!is_pointer) mask = every_bit;
    if (place->part == &scope_.parameters[place->position]) {
      found_.masks[place->position] |= mask;
      return;
    }
    const auto is_same = [&](const Dependence::Field& field) {
      return field.position == place->position && field.offset == place->offset &&
             field.size == place->part->size;
    };
    if (const auto known = std::ranges::find_if(found_.fields, is_same); known != found_.fields.end()) {
      known->mask |= mask;
    } else if (place->part->size <= sizeof mask) {
      found_.fields.push_back({place->position, place->offset, place->part->size, mask, is_pointer});
    }
  }

  const Scope& scope_;
  Dependence& found_;
  const Syntax* syntax_ = nullptr;
};

}  // namespace

Dependence::Dependence(const Recipe& recipe) : masks(recipe.context().interface->parameters.size()) {
  const Recipe::Context& context = recipe.context();
  const Options& options = context.definition->options;
  const ImplementationDefinition& own = *context.implementation;
  Scope scope{.constants = &options.defines,
              .parameters = context.interface->parameters,
              .device = context.device_values};
  BitTracer tracer(scope, *this);
  for (const auto& item : options.defaults) tracer.add(item.second);
  for (const TensorLayout& tensor : *context.tensors) {
    for (const TensorLayout::Axis& axis : tensor.axes) tracer.add_all(std::array{axis.extent, axis.stride});
  }
  for (const ImplementationDefinition& each : context.definition->implementations) {
    scope.constants = &each.defines;
    tracer.add(each.when);
    if (&each == &own) break;
  }
  tracer.add_all(options.key);
  for (const auto* named : {&options.specialize, &options.extents}) {
    for (const auto& item : *named) tracer.add(item.second);
  }

  scope.constants = &recipe.variant().values;
  for (const Space::Constraint& constraint : own.space.constraints()) tracer.add(constraint.expression);
  tracer.add(own.rounds);
  for (const auto& item : own.workspaces) tracer.add(item.second.bytes);
  for (const auto& [name, map] : own.tensor_maps) {
    for (const TensorMap::Axes* axes : {&map.shape, &map.strides, &map.box}) tracer.add_all(*axes);
    tracer.add(map.swizzle);
  }
  for (const StageDefinition& stage : own.stages) {
    tracer.add_all(std::array{stage.when, stage.shared_bytes});
    tracer.add_all(stage.grid);
    tracer.add_all(stage.cluster);
  }
}

void Dependence::add(std::span<const BoundExpression> expressions, const Recipe::Context& context) {
  const Scope scope{.constants = &context.implementation->defines,
                    .parameters = context.interface->parameters,
                    .device = context.device_values};
  BitTracer tracer(scope, *this);
  for (const BoundExpression& each : expressions) tracer.add(each.expression());
}

}  // namespace warptune
