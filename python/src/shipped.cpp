// The typed functions, given tensors and the shapes that the package has read from them.

#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include <warptune/attention.hpp>
#include <warptune/gemm.hpp>
#include <warptune/rows.hpp>
#include <warptune/shipped.hpp>

#include "arguments.hpp"
#include "bindings.hpp"
#include "interpreter.hpp"

namespace warptune::python {
namespace {

using namespace nb::literals;
template <std::size_t Count>
using Sizes = std::array<std::int64_t, Count>;

/// Calls `launch(stream, memories...)`.
template <std::size_t Count>
void launch_on(const nb::tuple& tensors, auto launch) {
  Arguments arguments(0);
  std::array<Memory, Count> memories;
  for (std::size_t index = 0; index < Count; ++index) memories[index] = arguments.memory_of(tensors[index]);
  for (const Memory& each : memories) {
    if (each.type != dtype::opaque && each.element_bytes != size_of(each.type))
      throw ArgumentError("the shipped kernels take no complex numbers");
  }
  const Stream stream = arguments.stream().value_or(Device::cpu().stream());
  in_library([&] { std::apply([&](const auto&... each) { launch(stream, each...); }, memories); });
}

MatrixLayout matrix_layout(const Sizes<3>& of) {
  return {.transposed = of[0] != 0, .stride = of[1], .batch_stride = of[2]};
}
RowShape row_shape(const Sizes<4>& of) { return {of[0], of[1], of[2], of[3]}; }
AttentionStrides head_strides(const Sizes<3>& of) { return {of[0], of[1], of[2]}; }

void bind_products(nb::module_& module) {
  module.def(
      "gemm", [](const nb::tuple& tensors, const Sizes<4>& sizes, const std::array<Sizes<3>, 3>& layouts,
                 std::uint8_t activation, const std::string& epilogue) {
        launch_on<5>(tensors, [&](Stream stream, Memory a, Memory b, Memory c, Memory bias, Memory data) {
          gemm(stream, a, b, c, {sizes[0], sizes[1], sizes[2]},
               {.a = matrix_layout(layouts[0]),
                .b = matrix_layout(layouts[1]),
                .c = matrix_layout(layouts[2]),
                .batch = sizes[3],
                .bias = bias,
                .activation = Activation{activation},
                .epilogue = epilogue,
                .data = data});
        });
      });
  module.def("gemm_fp8", [](const nb::tuple& tensors, const Sizes<3>& sizes, bool transposed_a_scales) {
    launch_on<5>(tensors, [&](Stream stream, Memory a, Memory a_scales, Memory b, Memory b_scales, Memory c) {
      gemm_fp8(stream, {a, a_scales}, {b, b_scales}, c, {sizes[0], sizes[1], sizes[2]},
               {transposed_a_scales});
    });
  });
  module.def(
      "attention",
      [](const nb::tuple& tensors, const Sizes<6>& sizes, const std::array<Sizes<3>, 3>& strides, bool causal,
         std::optional<float> scale) {
        launch_on<4>(tensors, [&](Stream stream, Memory q, Memory k, Memory v, Memory out) {
          attention(
              stream, q, k, v, out, {sizes[0], sizes[1], sizes[2], sizes[3], sizes[4], sizes[5]},
              {causal, scale, head_strides(strides[0]), head_strides(strides[1]), head_strides(strides[2])});
        });
      },
      "tensors"_a, "sizes"_a, "strides"_a, "causal"_a, "scale"_a.none());
}

void bind_rows(nb::module_& module) {
  module.def("softmax", [](const nb::tuple& tensors, const Sizes<4>& shape) {
    launch_on<2>(tensors,
                 [&](Stream stream, Memory x, Memory y) { softmax(stream, x, y, row_shape(shape)); });
  });
  module.def("layer_norm", [](const nb::tuple& tensors, const Sizes<4>& shape, float epsilon) {
    launch_on<4>(tensors, [&](Stream stream, Memory x, Memory weight, Memory bias, Memory y) {
      layer_norm(stream, x, weight, bias, y, row_shape(shape), epsilon);
    });
  });
  module.def("rms_norm", [](const nb::tuple& tensors, const Sizes<4>& shape, float epsilon) {
    launch_on<3>(tensors, [&](Stream stream, Memory x, Memory weight, Memory y) {
      rms_norm(stream, x, weight, y, row_shape(shape), epsilon);
    });
  });
  module.def("cross_entropy", [](const nb::tuple& tensors, const Sizes<4>& shape, std::int64_t ignore_index) {
    launch_on<3>(tensors, [&](Stream stream, Memory x, Memory labels, Memory loss) {
      cross_entropy(stream, x, labels, loss, row_shape(shape), ignore_index);
    });
  });
}

}  // namespace

void bind_shipped(nb::module_& module) {
  bind_products(module);
  bind_rows(module);
  module.def(
      "use_for_shipped", [](const Bundle& bundle) { in_library([&] { use_for_shipped(bundle); }); },
      "bundle"_a);
  module.def("shipped_in_use", [] {
    nb::list kernels;
    for (Kernel& each : in_library(shipped_in_use)) kernels.append(nb::cast(BoundKernel(std::move(each))));
    return kernels;
  });
}

}  // namespace warptune::python
