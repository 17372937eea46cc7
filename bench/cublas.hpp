#pragma once

#include <warptune/buffer.hpp>
#include <warptune/gemm.hpp>

struct cublasContext;

namespace bench {

/// The peer for GEMMs. cuBLAS is loaded at run time, so that the benchmarks start on a host without it.
class Cublas {
 public:
  explicit Cublas(warptune::Stream stream);
  Cublas(const Cublas&) = delete;
  Cublas& operator=(const Cublas&) = delete;
  ~Cublas();

  /// As warptune::gemm, for bf16.
  void gemm(const void* a, const void* b, void* c, const warptune::GemmShape& shape) const;

 private:
  warptune::Allocation workspace_;
  cublasContext* handle_ = nullptr;
};

}  // namespace bench
