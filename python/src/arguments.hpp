#pragma once

#include <nanobind/nanobind.h>

#include <boost/container/small_vector.hpp>
#include <complex>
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
  Arguments() {}

  /// False for a type that `Kernel._simplify` must first turn into another.
  bool add(nb::handle object);
  /// The same, for a number that goes by name.
  bool add_hint(std::string_view name, nb::handle object);
  /// Puts the tensor in place of the argument at `position`.
  void replace(std::size_t position, nb::handle tensor);

  [[nodiscard]] std::span<const Argument> values() const { return {values_.data(), values_.size()}; }
  [[nodiscard]] std::span<const Hint> hints() const { return hints_; }
  /// The first on a GPU, or else the first. Null if there was no tensor.
  [[nodiscard]] const FrameworkTensor* leading() const { return leading_ ? &*leading_ : nullptr; }
  [[nodiscard]] nb::handle leading_object() const { return leading_object_; }
  /// Whether a tensor that is not contiguous stands for a pointer.
  [[nodiscard]] bool has_view() const { return has_view_; }
  /// The current one for the first tensor on a GPU, or else the CPU's. Empty if there was no tensor.
  [[nodiscard]] std::optional<Stream> stream() const;

 private:
  std::optional<Argument> convert(nb::handle object);
  std::optional<Argument> convert_special(nb::handle object);
  std::optional<Argument> find_memory(nb::handle object);
  /// Of a tensor, a `Pointer` or None.
  Argument memory_of(nb::handle object);

  boost::container::small_vector<Argument, 16> values_;
  std::vector<Hint> hints_;
  TensorReader reader_;
  std::optional<FrameworkTensor> leading_;
  nb::handle leading_object_;
  bool has_view_ = false;
  std::forward_list<std::string> names_;
  std::forward_list<std::complex<double>> complex_numbers_;
  std::forward_list<InPlace> in_place_;
  std::forward_list<Workspace> workspaces_;
  std::forward_list<TensorMap> maps_;
};

/// Whether it is a tensor, None, a `Pointer` or an `InPlace`.
bool is_memory(nb::handle object);

/// Both leave out the memory.
Workspace to_workspace(nb::handle object, std::string_view what);
TensorMap to_tensor_map(nb::handle object, std::string_view what);

}  // namespace warptune::python
