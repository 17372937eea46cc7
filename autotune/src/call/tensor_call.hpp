#pragma once

#include <span>
#include <string_view>
#include <vector>
#include <warptune/call.hpp>

#include "call/defaults.hpp"
#include "call/tensor_view.hpp"

namespace warptune {

/// A kernel's parameters, as a call with tensors sees them.
struct TensorInterface {
  /// `tensors`, `parameters` and `own_defaults` must outlive it. The last two may come from a bundle that is
  /// older than the last optional tensors.
  TensorInterface(const TensorSpecs& tensors, Config own_defines, const Signature& parameters,
                  const Defaults& own_defaults);

  /// False for a call that passes every parameter in order, as pointers and numbers.
  [[nodiscard]] bool takes(const Call& call) const;
  /// Of the tensors, and then of the others.
  [[nodiscard]] std::vector<std::string> names() const;

  Config defines;
  std::size_t declared;
  const Signature* signature;
  const Defaults* defaults;
  std::vector<TensorLayout> layouts;
  /// The positions of the parameters that are no tensor, axis or stride.
  std::vector<std::size_t> others;
};

/// Two of a call's arguments that must not overlap.
struct Apart {
  std::uint16_t written;
  std::uint16_t other;
  /// They may start at the same address.
  bool may_coincide;
  /// Unless it is 0, each lies in slabs of so many bytes, which start this far apart and may alternate.
  std::uint32_t period = 0;
  std::uint32_t written_slab = 0;
  std::uint32_t other_slab = 0;

  [[nodiscard]] bool holds(const Argument* arguments) const {
    const Memory& one = arguments[written].memory;
    const Memory& two = arguments[other].memory;
    const auto distance =
        reinterpret_cast<std::uintptr_t>(two.data) - reinterpret_cast<std::uintptr_t>(one.data);
    if ((distance >= one.bytes && 0 - distance >= two.bytes) || (may_coincide && distance == 0)) return true;
    if (period == 0) return false;
    const std::uintptr_t offset =
        distance < one.bytes ? distance % period : period - ((0 - distance) % period);
    return offset >= written_slab && offset + other_slab <= period;
  }
};

/// A call with tensors, checked, and turned into one that passes every parameter.
class TensorCall {
 public:
  /// With `lacks_outputs`, an output may be null or left out, and `missing_outputs` tells what it must be.
  TensorCall(const TensorInterface& interface, const Call& given, bool lacks_outputs);
  TensorCall(const TensorCall&) = delete;
  TensorCall& operator=(const TensorCall&) = delete;
  ~TensorCall() = default;

  [[nodiscard]] Call flat() const {
    return {.stream = given_.stream, .grid = given_.grid, .arguments = arguments_, .hints = hints_};
  }
  /// For each parameter, the position of its argument in the given call, or -1.
  [[nodiscard]] std::span<const int> origins() const { return origins_; }
  [[nodiscard]] std::span<const Apart> apart() const { return apart_; }
  [[nodiscard]] std::vector<OutputShape> missing_outputs() const;

 private:
  struct Given : TensorView {
    const Argument* argument;
    Tensor whole;
    bool is_broadcast = false;
  };
  /// An axis or a stride.
  struct Binding {
    std::string_view name;
    std::int64_t value;
    std::string_view source;
    /// The axes that a starred one stands for.
    std::optional<Tensor::Axes> leading{};
  };

  [[noreturn]] void refuse(const Given& tensor, const std::string& problem) const;
  [[nodiscard]] const Binding* find(std::string_view name) const;
  [[nodiscard]] std::int64_t evaluate(const Expression& expression) const;
  void take(const TensorLayout& layout, const Argument& argument);
  void fold(Given& tensor) const;
  void bind(const Given& tensor, const Binding& binding);
  void bind_missing(const TensorLayout& layout);
  void take_others();
  void fill_rest();
  void check_expressions(const Given& tensor) const;
  void keep_apart(const Given& written, const Given& other);

  const TensorInterface& interface_;
  const Call& given_;
  std::string_view kernel_;
  std::vector<Given> tensors_;
  std::vector<const TensorLayout*> missing_;
  std::vector<Binding> bindings_;
  std::vector<Argument> arguments_;
  std::vector<Hint> hints_;
  std::vector<int> origins_;
  std::vector<Apart> apart_;
};

}  // namespace warptune
