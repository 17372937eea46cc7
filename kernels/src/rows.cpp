#include <algorithm>
#include <warptune/rows.hpp>

#include "instances.hpp"

namespace warptune {
namespace {

/// A call's kernel and strides, checked.
struct Rows {
  Rows(const char* name, const Memory& x, const Memory& out, const RowShape& shape)
      : kernel(typed_instance(name, x.type, true)),
        x_stride(shape.x_stride.value_or(shape.width)),
        y_stride(shape.y_stride.value_or(shape.width)) {
    require(std::min(shape.rows, shape.width) >= 0, name, "rows and width cannot be negative");
    require(std::min(x_stride, y_stride) >= shape.width, name, "a stride cannot be less than the width");
    require(shape.rows == 0 || shape.width == 0 || (is_given(x) && is_given(out)), name,
            "the input or the output is null");
  }

  const Kernel& kernel;
  std::int64_t x_stride;
  std::int64_t y_stride;
};

template <class Action>
auto call_softmax(Action action, Stream stream, const Memory& x, const Memory& y, const RowShape& shape) {
  const Rows rows("softmax", x, y, shape);
  return action(rows.kernel, stream, x, y, shape.rows, shape.width, rows.x_stride, rows.y_stride);
}

/// `buffers` are the weight and the bias, if there is one.
template <class Action, class... Buffers>
auto call_norm(Action action, const char* name, Stream stream, const RowShape& shape, float epsilon,
               const Memory& x, const Memory& y, const Buffers&... buffers) {
  const Rows rows(name, x, y, shape);
  return action(rows.kernel, stream, x, buffers..., y, shape.rows, shape.width, epsilon, rows.x_stride,
                rows.y_stride);
}

template <class Action>
auto call_cross_entropy(Action action, Stream stream, const Memory& x, const Memory& labels,
                        const Memory& loss, const RowShape& shape, std::int64_t ignore_index) {
  const Rows rows("cross_entropy", x, loss, shape);
  require(shape.rows == 0 || (is_given(labels) && is_given(loss)), "cross_entropy",
          "the labels or the losses are null");
  return action(rows.kernel, stream, x, labels, loss, shape.rows, shape.width, ignore_index, rows.x_stride);
}

}  // namespace

void softmax(Stream stream, const Memory& x, const Memory& y, const RowShape& shape) {
  call_softmax(launching, stream, x, y, shape);
}

Result tune_softmax(Stream stream, const Memory& x, const Memory& y, const RowShape& shape) {
  return call_softmax(tuning, stream, x, y, shape);
}

Kernel softmax_kernel(dtype type) { return typed_instance("softmax", type, true); }

void layer_norm(Stream stream, const Memory& x, const Memory& weight, const Memory& bias, const Memory& y,
                const RowShape& shape, float epsilon) {
  call_norm(launching, "layer_norm", stream, shape, epsilon, x, y, weight, bias);
}

Result tune_layer_norm(Stream stream, const Memory& x, const Memory& weight, const Memory& bias,
                       const Memory& y, const RowShape& shape, float epsilon) {
  return call_norm(tuning, "layer_norm", stream, shape, epsilon, x, y, weight, bias);
}

Kernel layer_norm_kernel(dtype type) { return typed_instance("layer_norm", type, true); }

void rms_norm(Stream stream, const Memory& x, const Memory& weight, const Memory& y, const RowShape& shape,
              float epsilon) {
  call_norm(launching, "rms_norm", stream, shape, epsilon, x, y, weight);
}

Result tune_rms_norm(Stream stream, const Memory& x, const Memory& weight, const Memory& y,
                     const RowShape& shape, float epsilon) {
  return call_norm(tuning, "rms_norm", stream, shape, epsilon, x, y, weight);
}

Kernel rms_norm_kernel(dtype type) { return typed_instance("rms_norm", type, true); }

void cross_entropy(Stream stream, const Memory& x, const Memory& labels, const Memory& loss,
                   const RowShape& shape, std::int64_t ignore_index) {
  call_cross_entropy(launching, stream, x, labels, loss, shape, ignore_index);
}

Result tune_cross_entropy(Stream stream, const Memory& x, const Memory& labels, const Memory& loss,
                          const RowShape& shape, std::int64_t ignore_index) {
  return call_cross_entropy(tuning, stream, x, labels, loss, shape, ignore_index);
}

Kernel cross_entropy_kernel(dtype type) { return typed_instance("cross_entropy", type, true); }

}  // namespace warptune
