#include <warptune/experts.hpp>

#include "instances.hpp"

namespace warptune {
namespace {

const Kernel& grouped_kernel(Activated<4>& kernels, const Tensor& c, const GroupedOptions& options,
                             bool is_mxfp4 = false) {
  return kernels.get(c.type(), options.activation, (options.gated ? 1 : 0) + (is_mxfp4 ? 2 : 0), [&] {
    Config defines{{"GATED", options.gated ? 1 : 0}};
    if (is_mxfp4) defines.set("SCALE_TYPE", dtype::u8);
    return defines;
  });
}

}  // namespace

void gemm_grouped(Stream stream, const Tensor& a, const Tensor& b, const Memory& sizes, const Tensor& c,
                  const GroupedOptions& options) {
  static constinit Activated<4> kernels{"gemm_grouped"};
  grouped_kernel(kernels, c, options)(stream, a, b.transposed(), sizes, c, options.gather, options.scatter,
                                      or_null(options.bias));
}

void gemm_grouped_fp8(Stream stream, const Tensor& a, const Tensor& a_scales, const Tensor& b,
                      const Tensor& b_scales, const Memory& sizes, const Tensor& c,
                      const GroupedOptions& options) {
  static constinit Activated<4> kernels{"gemm_grouped_fp8"};
  grouped_kernel(kernels, c, options)(stream, a, a_scales, b.transposed(), b_scales.transposed(), sizes, c,
                                      options.gather, options.scatter, or_null(options.bias));
}

void gemm_int4(Stream stream, const Tensor& a, const Int4Weights& weights, const Memory& sizes,
               const Tensor& c, const GroupedOptions& options) {
  static constinit Activated<4> kernels{"gemm_int4"};
  grouped_kernel(kernels, c, options, weights.scales.type() == dtype::u8)(
      stream, a, weights.values, weights.scales, or_null(weights.zeros), sizes, c, options.gather,
      options.scatter, or_null(options.bias));
}

void quantize_fp8(Stream stream, const Tensor& x, const Tensor& values, const Tensor& scales) {
  static constinit std::array<std::array<InstanceSlot, 2>, 3> slots{};
  const int whole_rows = !scales.shape().empty() && scales.shape().back() == 1 ? 1 : 0;
  slots.at(type_index("quantize_fp8", x.type(), 3)).at(whole_rows).get("quantize_fp8", [&] {
    return Config{{"TYPE", x.type()}, {"WHOLE_ROWS", whole_rows}};
  })(stream, x, values, scales);
}

void reorder_int4(Stream stream, const Int4Checkpoint& checkpoint, const Int4Weights& weights) {
  constexpr std::array layouts{"gptq", "gptq_v2", "awq", "mxfp4"};
  const auto layout = static_cast<std::size_t>(checkpoint.layout);
  require(layout < layouts.size(), "reorder_int4", "there is no such layout");
  require(weights.zeros.has_value(), "reorder_int4", "the weights need room for zeros");
  const Tensor::Axes values = weights.values.shape();
  const Tensor::Axes scales = weights.scales.shape();
  require(std::min(values.size(), scales.size()) >= 2, "reorder_int4",
          "the weights and scales have two axes, or three for groups");
  instance("reorder_int4", {{"LAYOUT", layouts.at(layout)},
                            {"PACKED_TYPE", checkpoint.packed.type()},
                            {"GIVEN_TYPE", checkpoint.scales.type()},
                            {"SCALE_TYPE", weights.scales.type()}})
      .kernel(stream, checkpoint.packed, checkpoint.scales, or_null(checkpoint.zeros), weights.values,
              weights.scales, or_null(weights.zeros), Hint{"K", values.back() / 8});
}

void moe(Stream stream, const Tensor& x, const Tensor& logits, const Tensor& gate_up, const Tensor& down,
         const Tensor& y, const MoeOptions& options) {
  static constinit Activated<3> kernels{"moe"};
  kernels.get(x.type(), options.activation, type_index("moe", logits.type(), 3), [&] {
    return logits.type() == x.type() ? Config() : Config{{"LOGIT_TYPE", logits.type()}};
  })(stream, x, logits, gate_up, down, y, options.top_k, options.renormalize);
}

}  // namespace warptune
