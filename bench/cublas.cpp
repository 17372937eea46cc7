#include "cublas.hpp"

#include <cublas_v2.h>
#include <dlfcn.h>

#include <stdexcept>
#include <string>

namespace bench {
namespace {

/// What NVIDIA recommends for Hopper.
constexpr std::size_t workspace_bytes = std::size_t{32} << 20;

void* open_library() {
  const std::string name = "libcublas.so." + std::to_string(CUBLAS_VER_MAJOR);
  for (const char* folder : {"", "/usr/local/cuda/lib64/", CUDA_LIBRARY_DIR "/"}) {
    if (void* library = dlopen((folder + name).c_str(), RTLD_NOW)) return library;
  }
  throw std::runtime_error(name + " was not found; put its folder in LD_LIBRARY_PATH");
}

template <class Function, class... Args>
void call(const char* name, Args... args) {
  static void* const library = open_library();
  auto* const function = reinterpret_cast<Function*>(dlsym(library, name));
  if (function == nullptr || function(args...) != CUBLAS_STATUS_SUCCESS)
    throw std::runtime_error(std::string(name) + " failed");
}

}  // namespace

Cublas::Cublas(warptune::Stream stream) : workspace_(stream.device(), workspace_bytes) {
  call<decltype(cublasCreate_v2)>("cublasCreate_v2", &handle_);
  call<decltype(cublasSetStream_v2)>("cublasSetStream_v2", handle_, stream.native());
  call<decltype(cublasSetWorkspace_v2)>("cublasSetWorkspace_v2", handle_, workspace_.data(), workspace_bytes);
}

Cublas::~Cublas() {
  try {
    call<decltype(cublasDestroy_v2)>("cublasDestroy_v2", handle_);
  } catch (...) {  // NOLINT(bugprone-empty-catch): only after a fault, which the case has reported
  }
}

void Cublas::gemm(const void* a, const void* b, void* c, const warptune::GemmShape& shape) const {
  using GemmEx = cublasStatus_t(cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int, int,
                                const void*, const void*, cudaDataType, int, const void*, cudaDataType, int,
                                const void*, void*, cudaDataType, int, cublasComputeType_t, cublasGemmAlgo_t);
  const float one = 1;
  const float zero = 0;
  const auto m = static_cast<int>(shape.m);
  const auto n = static_cast<int>(shape.n);
  const auto k = static_cast<int>(shape.k);
  // cuBLAS is column-major, so it is asked for the transpose of C.
  call<GemmEx>("cublasGemmEx", handle_, CUBLAS_OP_T, CUBLAS_OP_N, n, m, k, &one, b, CUDA_R_16BF, k, a,
               CUDA_R_16BF, k, &zero, c, CUDA_R_16BF, n, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
}

}  // namespace bench
