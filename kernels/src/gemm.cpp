#include <algorithm>
#include <array>
#include <warptune/gemm.hpp>

#include "instances.hpp"

namespace warptune {
namespace {

const Kernel& kernel_for(dtype type, const GemmOptions& options) {
  require(!options.c.transposed, "gemm", "C cannot be transposed; swap A and B instead");
  require(options.data.data == nullptr || !options.epilogue.empty(), "gemm",
          "data is for an epilogue to read, but there is none");
  if (!options.a.transposed && !options.b.transposed && options.activation == Activation::none &&
      options.epilogue.empty()) {
    return typed_instance("gemm", type, false);
  }
  check_type("gemm", type, false);
  Config defines{{"TYPE", type},
                 {"TRANSPOSE_A", int{options.a.transposed}},
                 {"TRANSPOSE_B", int{options.b.transposed}},
                 {"ACTIVATION", std::array{"none", "relu", "gelu", "gelu_tanh", "silu"}.at(
                                    static_cast<std::size_t>(options.activation))}};
  if (options.epilogue.empty()) return instance("gemm", defines);
  require(options.epilogue.find("//") == std::string::npos, "gemm",
          "an epilogue becomes one line, so write its comments as /* */");
  std::string line = options.epilogue;
  std::ranges::replace_if(line, [](char letter) { return letter == '\n' || letter == '\r'; }, ' ');
  defines.set("EPILOGUE", line);
  defines.set("DATA_TYPE", options.data.type == dtype::opaque ? Value("void") : Value(options.data.type));
  return instance("gemm", defines);
}

struct Strides {
  std::int64_t row;
  std::int64_t batch;
};

Strides strides_of(const MatrixLayout& layout, std::int64_t rows, std::int64_t columns) {
  if (layout.transposed) std::swap(rows, columns);
  Strides strides{.row = layout.stride.value_or(columns), .batch = 0};
  require(strides.row >= columns, "gemm", "a stride cannot be less than the length of a stored row");
  require(!__builtin_mul_overflow(rows, strides.row, &strides.batch), "gemm",
          "a matrix is larger than any memory");
  strides.batch = layout.batch_stride.value_or(strides.batch);
  require(strides.batch >= 0, "gemm", "a batch stride cannot be negative");
  return strides;
}

void check(const char* name, const GemmShape& shape) {
  require(std::min({shape.m, shape.n, shape.k}) >= 0, name, "m, n and k cannot be negative");
}

template <class Action>
auto call_gemm(Action action, Stream stream, const Memory& a, const Memory& b, const Memory& c,
               const GemmShape& shape, const GemmOptions& options) {
  check("gemm", shape);
  require(options.batch >= 0, "gemm", "the batch cannot be negative");
  const Strides of_a = strides_of(options.a, shape.m, shape.k);
  const Strides of_b = strides_of(options.b, shape.n, shape.k);
  const Strides of_c = strides_of(options.c, shape.m, shape.n);
  require(options.batch <= 1 || shape.m == 0 || of_c.batch >= shape.n, "gemm",
          "the batches of C cannot overlap");
  require(std::min({shape.m, shape.n, options.batch}) == 0 ||
              (is_given(c) && (shape.k == 0 || (is_given(a) && is_given(b)))),
          "gemm", "a matrix is null");
  return action(kernel_for(c.type, options), stream, a, b, c, shape.m, shape.n, shape.k, options.batch,
                of_a.row, of_b.row, of_c.row, of_a.batch, of_b.batch, of_c.batch, options.bias, options.data);
}

const Kernel& fp8_kernel_for(const GemmFp8Options& options) {
  static const auto* const defines = new std::array<Config, 2>{Config{}, Config{{"TRANSPOSE_A_SCALES", 1}}};
  return instance("gemm_fp8", (*defines)[options.transposed_a_scales ? 1 : 0]);
}

template <class Action>
auto call_gemm_fp8(Action action, Stream stream, const ScaledMatrix& a, const ScaledMatrix& b,
                   const Memory& c, const GemmShape& shape, const GemmFp8Options& options) {
  check("gemm_fp8", shape);
  const bool has_inputs =
      is_given(a.values) && is_given(a.scales) && is_given(b.values) && is_given(b.scales);
  require(std::min(shape.m, shape.n) == 0 || (is_given(c) && (shape.k == 0 || has_inputs)), "gemm_fp8",
          "a matrix or its scales are null");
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

Kernel gemm_kernel(dtype type, const GemmOptions& options) { return kernel_for(type, options); }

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
