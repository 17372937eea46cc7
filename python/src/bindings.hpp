#pragma once

#include <nanobind/nanobind.h>

#include <optional>
#include <utility>
#include <warptune/kernel.hpp>

#include "grid.hpp"
#include "tensor_call.hpp"

namespace warptune::python {

namespace nb = nanobind;

/// What `warptune.Kernel` derives from.
class BoundKernel {
 public:
  explicit BoundKernel(Kernel kernel) : kernel_(std::move(kernel)) {}
  BoundKernel(BoundKernel&& other) noexcept : kernel_(std::exchange(other.kernel_, {})) {}
  ~BoundKernel();

  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): empty only once moved from
  Kernel& kernel() { return *kernel_; }
  OutputMakers& makers() { return makers_; }
  ConfigViews& views() { return views_; }

  /// The caller has said that it is given its tensors' strides.
  bool strided = false;
  /// Empty until a call has a view.
  std::optional<bool> takes_whole_tensors;
  /// The keywords that are known to be numbers of a call with tensors.
  std::vector<std::string> number_keywords;

 private:
  std::optional<Kernel> kernel_;
  ConfigViews views_;
  OutputMakers makers_;
};

void bind_stored(nb::module_& module);
void bind_kernel(nb::module_& module);
void bind_ranges(nb::class_<BoundKernel>& type);
void bind_router(nb::module_& module);
void bind_shipped(nb::module_& module);

}  // namespace warptune::python
