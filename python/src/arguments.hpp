#pragma once

#include <nanobind/nanobind.h>

#include <forward_list>
#include <optional>
#include <string>
#include <vector>
#include <warptune/call.hpp>

#include "tensor.hpp"

namespace warptune::python {

/// Looks up the package's classes of arguments, once.
void find_argument_types();

/// A call's arguments as the library takes them. It borrows the Python objects.
class Arguments {
 public:
  explicit Arguments(std::size_t count) { values_.reserve(count); }

  /// False for a type that `Kernel._simplify` must first turn into another.
  bool add(nb::handle object);
  /// Of a tensor, a `Pointer` or None.
  Memory memory_of(nb::handle object);

  [[nodiscard]] std::span<const Argument> values() const { return values_; }
  [[nodiscard]] std::span<const Hint> hints() const { return hints_; }
  /// Whether a tensor that is not contiguous stands for a pointer.
  [[nodiscard]] bool has_view() const { return has_view_; }
  /// The current one for the first tensor on a GPU, or else the CPU's. Empty if there was no tensor.
  [[nodiscard]] std::optional<Stream> stream() const;

 private:
  std::optional<Argument> convert(nb::handle object);
  std::optional<Argument> convert_special(nb::handle object);
  std::optional<Memory> find_memory(nb::handle object);

  std::vector<Argument> values_;
  std::vector<Hint> hints_;
  TensorReader reader_;
  std::optional<Tensor> leading_;
  bool has_view_ = false;
  std::forward_list<std::string> names_;
  std::forward_list<InPlace> in_place_;
  std::forward_list<Workspace> workspaces_;
  std::forward_list<TensorMap> maps_;
};

/// Both leave out the memory.
Workspace to_workspace(nb::handle object, std::string_view what);
TensorMap to_tensor_map(nb::handle object, std::string_view what);

}  // namespace warptune::python
