#include <string>
#include <warptune/error.hpp>
#include <warptune/gemm.hpp>
#include <warptune/shipped.hpp>

namespace warptune {
namespace {

/// Never destroyed, so that other static objects can still call it at exit.
template <dtype Type>
const Kernel& instance() {
  static const auto* const kernel = new Kernel(shipped("gemm").define({{"TYPE", Type}}).kernel());
  return *kernel;
}

const Kernel& kernel_for(dtype type) {
  if (type == dtype::bf16) return instance<dtype::bf16>();
  if (type == dtype::f16) return instance<dtype::f16>();
  throw ArgumentError("gemm: takes bf16 or f16 values, but was given " + std::string(to_string(type)));
}

const Kernel& kernel_for(const Memory& c, const GemmShape& shape) {
  if (shape.m < 0 || shape.n < 0 || shape.k < 0) throw ArgumentError("gemm: m, n and k cannot be negative");
  return kernel_for(c.type);
}

}  // namespace

void gemm(Stream stream, const Memory& a, const Memory& b, const Memory& c, const GemmShape& shape) {
  kernel_for(c, shape)(stream, a, b, c, shape.m, shape.n, shape.k);
}

Result tune_gemm(Stream stream, const Memory& a, const Memory& b, const Memory& c, const GemmShape& shape) {
  return kernel_for(c, shape).tune(stream, a, b, c, shape.m, shape.n, shape.k);
}

Kernel gemm_kernel(dtype type) { return kernel_for(type); }

}  // namespace warptune
