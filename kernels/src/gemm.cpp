#include <algorithm>
#include <array>
#include <warptune/gemm.hpp>

#include "instances.hpp"

namespace warptune {
namespace {

/// Of A and B, and of C.
struct Types {
  dtype in;
  dtype out;
};

Types types_of(const Memory& a, const Memory& c) {
  return {.in = c.type == dtype::f32 && a.type != dtype::opaque ? a.type : c.type, .out = c.type};
}

Config defines_for(Types types, const GemmOptions& options) {
  Config defines{{"TYPE", types.in},
                 {"OUT_TYPE", types.out == types.in ? Value("TYPE") : Value(types.out)},
                 {"GATED", int{options.gated}},
                 {"TRANSPOSE_A", int{options.a.transposed}},
                 {"TRANSPOSE_B", int{options.b.transposed}},
                 {"ACTIVATION", activation_names.at(static_cast<std::size_t>(options.activation))}};
  if (!options.epilogue.empty()) set_expression(defines, "gemm", "EPILOGUE", options.epilogue, options.data);
  return defines;
}

[[gnu::noinline]] const Kernel& kernel_with_epilogue(Types types, const GemmOptions& options) {
  return instance("gemm", defines_for(types, options)).kernel;
}

[[gnu::always_inline]] inline const Kernel& kernel_for(Types types, const GemmOptions& options) {
  require(!options.c.transposed, "gemm", "C cannot be transposed; swap A and B instead");
  require(types.in != dtype::f32 || options.tf32, "gemm",
          "A and B hold bf16 or f16, or with the option tf32, f32");
  require(types.out == types.in || types.out == dtype::f32, "gemm", "C holds the type of A and B, or f32");
  std::size_t form = type_index("gemm", types.in, options.tf32 ? 3 : 2);
  if (!options.epilogue.empty()) return kernel_with_epilogue(types, options);
  require(options.data.data == nullptr, "gemm", "data is for an epilogue to read, but there is none");
  for (const bool flag : {types.out != types.in, options.gated, options.a.transposed, options.b.transposed})
    form = (2 * form) + (flag ? 1 : 0);
  static constinit std::array<std::array<InstanceSlot, 3 << 4>, activation_names.size()> slots{};
  return slots.at(static_cast<std::size_t>(options.activation))[form].get(
      "gemm", [&] { return defines_for(types, options); });
}

struct Strides {
  std::int64_t row;
  std::int64_t batch;
};

Strides strides_of(const MatrixLayout& layout, std::int64_t rows, std::int64_t columns) {
  if (layout.transposed) std::swap(rows, columns);
  const std::int64_t row = layout.stride.value_or(columns);
  require(row >= columns, "gemm", "a stride cannot be less than the length of a stored row");
  return {.row = row, .batch = layout.batch_stride.value_or(wrapping_product(rows, row))};
}

/// The stride between the rows of all batches, if they are evenly spaced, and else -1.
std::int64_t folded_stride(const Strides& strides, std::int64_t rows, std::int64_t columns) {
  if (rows == 1) return strides.batch >= columns ? strides.batch : -1;
  return strides.batch == wrapping_product(rows, strides.row) ? strides.row : -1;
}

template <class Action>
auto call_gemm(Action action, const Stream& stream, const Memory& a, const Memory& b, const Memory& c,
               const GemmShape& shape, const GemmOptions& options) {
  require_memory("gemm", std::min({shape.m, shape.n, shape.k, options.batch}) <= 0, a, b, c);
  const Kernel& kernel = kernel_for(types_of(a, c), options);
  require(!options.gated || shape.n % 2 == 0, "gemm", "a gate needs an even n");
  require(!options.gated || options.beta == 0, "gemm", "a gate and beta cannot be combined");
  const bool takes_all = options.alpha != 1 || options.beta != 0 || options.constant_b;
  // Each argument that is left to its default shortens the launch.
  if (options.batch == 1 && !options.a.stride && !options.b.stride && !options.c.stride &&
      options.bias.data == nullptr && options.data.data == nullptr && !takes_all)
    return action(kernel, stream, a, b, c, shape.m, shape.n, shape.k);
  Strides of_a = strides_of(options.a, shape.m, shape.k);
  const Strides of_b = strides_of(options.b, shape.n, shape.k);
  const std::int64_t columns = options.gated ? shape.n / 2 : shape.n;
  Strides of_c = strides_of(options.c, shape.m, columns);
  std::int64_t m = shape.m;
  std::int64_t batch = options.batch;
  // With one B, the batches are more rows of one product. An epilogue would see the difference.
  if (batch > 1 && of_b.batch == 0 && !options.a.transposed && options.epilogue.empty()) {
    const std::int64_t a_row = folded_stride(of_a, m, shape.k);
    const std::int64_t c_row = folded_stride(of_c, m, columns);
    if (std::int64_t rows = 0; std::min(a_row, c_row) >= 0 && !__builtin_mul_overflow(m, batch, &rows)) {
      of_a = {.row = a_row, .batch = 0};
      of_c = {.row = c_row, .batch = 0};
      m = rows;
      batch = 1;
    }
  }
  const auto run = [&](const auto&... rest) {
    return action(kernel, stream, a, b, c, m, shape.n, shape.k, batch, of_a.row, of_b.row, of_c.row,
                  of_a.batch, of_b.batch, of_c.batch, options.bias, options.data, rest...);
  };
  // A bundle of version 1 has no parameters for these.
  if (!takes_all) return run();
  return run(options.beta != 0 ? c : Memory(), options.alpha, options.beta, options.constant_b);
}

const Kernel& fp8_kernel_for(const GemmFp8Options& options) {
  constexpr std::array names{"block", "row", "tensor"};
  static constinit std::array<std::array<std::array<InstanceSlot, 2>, names.size()>, names.size()> slots{};
  const auto of_a = static_cast<std::size_t>(options.a_scaling);
  const auto of_b = static_cast<std::size_t>(options.b_scaling);
  require(std::max(of_a, of_b) < names.size(), "gemm_fp8", "there is no such scaling");
  const int is_transposed = options.transposed_a_scales && options.a_scaling == Scaling::block ? 1 : 0;
  return slots[of_a][of_b][is_transposed].get("gemm_fp8", [&] {
    return Config{
        {"TRANSPOSE_A_SCALES", is_transposed}, {"A_SCALES", names[of_a]}, {"B_SCALES", names[of_b]}};
  });
}

template <class Action>
auto call_gemm_fp8(Action action, Stream stream, const ScaledMatrix& a, const ScaledMatrix& b,
                   const Memory& c, const GemmShape& shape, const GemmFp8Options& options) {
  require_memory("gemm_fp8", std::min({shape.m, shape.n, shape.k}) <= 0, a.values, a.scales, b.values,
                 b.scales, c);
  return action(fp8_kernel_for(options), stream, a.values, a.scales, b.values, b.scales, c, shape.m, shape.n,
                shape.k);
}

}  // namespace

void gemm(Stream stream, const Memory& a, const Memory& b, const Memory& c, const GemmShape& shape,
          const GemmOptions& options) {
  call_gemm(launching, stream, a, b, c, shape, options);
}

Result tune_gemm(Stream stream, const Memory& a, const Memory& b, const Memory& c, const GemmShape& shape,
                 const GemmOptions& options) {
  return call_gemm(tuning, stream, a, b, c, shape, options);
}

Kernel gemm_kernel(dtype type, const GemmOptions& options) { return kernel_for({type, type}, options); }

Kernel gemm_kernel(dtype type, dtype out_type, const GemmOptions& options) {
  return kernel_for({type, out_type}, options);
}

void gemm_fp8(Stream stream, const ScaledMatrix& a, const ScaledMatrix& b, const Memory& c,
              const GemmShape& shape, const GemmFp8Options& options) {
  call_gemm_fp8(launching, stream, a, b, c, shape, options);
}

Result tune_gemm_fp8(Stream stream, const ScaledMatrix& a, const ScaledMatrix& b, const Memory& c,
                     const GemmShape& shape, const GemmFp8Options& options) {
  return call_gemm_fp8(tuning, stream, a, b, c, shape, options);
}

Kernel gemm_fp8_kernel(const GemmFp8Options& options) { return fp8_kernel_for(options); }

}  // namespace warptune
