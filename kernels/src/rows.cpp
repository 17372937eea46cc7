#include <warptune/rows.hpp>

#include <array>
#include "instances.hpp"

namespace warptune {
namespace {

constinit Typed<3> softmaxes{"softmax"};
constinit Typed<3> layer_norms{"layer_norm"};
constinit Typed<3> rms_norms{"rms_norm"};
constinit Typed<3> cross_entropies{"cross_entropy"};

std::int64_t row_stride(const char* name, const std::optional<std::int64_t>& given, const RowShape& shape) {
  require(!given || *given >= shape.width, name, "a stride cannot be less than the width");
  return given.value_or(shape.width);
}

/// For the kernels that write rows. `rest` are epsilon, the weight and the bias, as far as the kernel has
/// them.
template <class Action, class... Rest>
auto call_rows(Action action, Typed<3>& kernels, const Stream& stream, const RowShape& shape, const Memory& x,
               const Memory& y, const Rest&... rest) {
  require_memory(kernels.name, shape.rows <= 0 || shape.width <= 0, x, y);
  const std::array strides{row_stride(kernels.name, shape.x_stride, shape),
                           row_stride(kernels.name, shape.y_stride, shape)};
  if constexpr (sizeof...(Rest) == 0) {
    return action(kernels[x.type], stream, x, y, shape.rows, shape.width, strides[0], strides[1]);
  } else {
    return [&](float epsilon, const auto&... buffers) {
      return action(kernels[x.type], stream, x, buffers..., y, shape.rows, shape.width, epsilon, strides[0],
                    strides[1]);
    }(rest...);
  }
}

template <class Action>
auto call_cross_entropy(Action action, const Stream& stream, const Memory& x, const Memory& labels,
                        const Memory& loss, const RowShape& shape, std::int64_t ignore_index) {
  require_memory("cross_entropy", shape.rows <= 0, labels, loss, shape.width > 0 ? x : loss);
  return action(cross_entropies[x.type], stream, x, labels, loss, shape.rows, shape.width, ignore_index,
                row_stride("cross_entropy", shape.x_stride, shape));
}

}  // namespace

void softmax(Stream stream, const Memory& x, const Memory& y, const RowShape& shape) {
  call_rows(launching, softmaxes, stream, shape, x, y);
}

Result tune_softmax(Stream stream, const Memory& x, const Memory& y, const RowShape& shape) {
  return call_rows(tuning, softmaxes, stream, shape, x, y);
}

Kernel softmax_kernel(dtype type) { return softmaxes[type]; }

void layer_norm(Stream stream, const Memory& x, const Memory& weight, const Memory& bias, const Memory& y,
                const RowShape& shape, float epsilon) {
  call_rows(launching, layer_norms, stream, shape, x, y, epsilon, weight, bias);
}

Result tune_layer_norm(Stream stream, const Memory& x, const Memory& weight, const Memory& bias,
                       const Memory& y, const RowShape& shape, float epsilon) {
  return call_rows(tuning, layer_norms, stream, shape, x, y, epsilon, weight, bias);
}

Kernel layer_norm_kernel(dtype type) { return layer_norms[type]; }

void rms_norm(Stream stream, const Memory& x, const Memory& weight, const Memory& y, const RowShape& shape,
              float epsilon) {
  call_rows(launching, rms_norms, stream, shape, x, y, epsilon, weight);
}

Result tune_rms_norm(Stream stream, const Memory& x, const Memory& weight, const Memory& y,
                     const RowShape& shape, float epsilon) {
  return call_rows(tuning, rms_norms, stream, shape, x, y, epsilon, weight);
}

Kernel rms_norm_kernel(dtype type) { return rms_norms[type]; }

void cross_entropy(Stream stream, const Memory& x, const Memory& labels, const Memory& loss,
                   const RowShape& shape, std::int64_t ignore_index) {
  call_cross_entropy(launching, stream, x, labels, loss, shape, ignore_index);
}

Result tune_cross_entropy(Stream stream, const Memory& x, const Memory& labels, const Memory& loss,
                          const RowShape& shape, std::int64_t ignore_index) {
  return call_cross_entropy(tuning, stream, x, labels, loss, shape, ignore_index);
}

Kernel cross_entropy_kernel(dtype type) { return cross_entropies[type]; }

}  // namespace warptune
