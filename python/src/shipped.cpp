// The shipped kernels, which the package calls with tensors like any other.

#include <warptune/shipped.hpp>

#include "bindings.hpp"
#include "interpreter.hpp"
#include "values.hpp"

namespace warptune::python {
namespace {

/// Whether all axes but the last step by one stride.
bool has_even_rows(const DLTensor& tensor) {
  std::int64_t next = 0;
  bool has_stepped = false;
  for (int axis = tensor.strides != nullptr ? tensor.ndim - 1 : 0; axis-- > 0;) {
    if (tensor.shape[axis] == 1) continue;
    if (has_stepped && tensor.strides[axis] != next) return false;
    has_stepped = true;
    next = tensor.strides[axis] * tensor.shape[axis];
  }
  return true;
}

/// Whether `a @ b` has batches that are only more rows of one product.
bool folds_into_rows(nb::handle a, nb::handle b, nb::handle out) {
  if (!has_memory(a) || !has_memory(b)) return false;
  TensorReader reader;
  const std::optional<FrameworkTensor> left = reader.read(a);
  if (!left || left->layout.ndim <= 2 || !has_even_rows(left->layout)) return false;
  const std::optional<FrameworkTensor> right = reader.read(b);
  const std::optional<FrameworkTensor> result = has_memory(out) ? reader.read(out) : std::nullopt;
  const DLTensor& rows = left->layout;
  const bool has_plain_rows =
      rows.strides == nullptr || rows.strides[rows.ndim - 1] == 1 || rows.shape[rows.ndim - 1] == 1;
  return has_plain_rows && right && right->layout.ndim == 2 && (!result || has_even_rows(result->layout));
}

}  // namespace

void bind_shipped(nb::module_& module) {
  module.def("folds_into_rows", folds_into_rows, nb::arg().none(), nb::arg().none(), nb::arg().none());
  module.def("shipped_kernel", [](nb::handle given, nb::handle values) {
    const std::string name = to_string(given, "name");
    const Config defines = to_config(values, "defines");
    return BoundKernel(in_library([&] { return shipped_kernel(name, defines); }));
  });
  module.def("use_for_shipped", [](const Bundle& bundle) { in_library([&] { use_for_shipped(bundle); }); });
  module.def("shipped_in_use", [] {
    nb::list kernels;
    for (Kernel& each : in_library(shipped_in_use)) kernels.append(nb::cast(BoundKernel(std::move(each))));
    return kernels;
  });
}

}  // namespace warptune::python
