#include "cublaslt.hpp"

#include <cublasLt.h>

#include <memory>

#include "peer_library.hpp"

namespace bench {
namespace {

constexpr std::size_t workspace_bytes = std::size_t{128} << 20;
constexpr int most_algorithms = 64;

const PeerLibrary& library() {
  static const PeerLibrary loaded("libcublasLt.so." + std::to_string(CUBLAS_VER_MAJOR));
  return loaded;
}

cublasLtHandle_t handle() {
  static cublasLtHandle_t made = [] {
    cublasLtHandle_t result = nullptr;
    PEER_CALL(library(), cublasLtCreate, &result);
    return result;
  }();
  return made;
}

/// cuBLASLt is column-major, so it is asked for the transpose of C, and its first operand is our B.
struct Product {
  Product(wt::Device device, const wt::ScaledMatrix& a, const wt::ScaledMatrix& b, const wt::GemmShape& shape)
      : workspace(device, workspace_bytes) {
    const bool is_scaled = a.scales.data != nullptr;
    PEER_CALL(library(), cublasLtMatmulDescInit_internal, &operation, sizeof operation, CUBLAS_COMPUTE_32F,
              CUDA_R_32F);
    set(CUBLASLT_MATMUL_DESC_TRANSA, CUBLAS_OP_T);
    if (is_scaled) {
      set(CUBLASLT_MATMUL_DESC_A_SCALE_MODE, CUBLASLT_MATMUL_MATRIX_SCALE_BLK128x128_32F);
      set(CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, b.scales.data);
      set(CUBLASLT_MATMUL_DESC_B_SCALE_MODE, CUBLASLT_MATMUL_MATRIX_SCALE_VEC128_32F);
      set(CUBLASLT_MATMUL_DESC_B_SCALE_POINTER, a.scales.data);
    }
    const auto describe = [](cublasLtMatrixLayoutOpaque_t& layout, cudaDataType type, std::int64_t rows,
                             std::int64_t columns) {
      PEER_CALL(library(), cublasLtMatrixLayoutInit_internal, &layout, sizeof layout, type, rows, columns,
                rows);
    };
    describe(first, is_scaled ? CUDA_R_8F_E4M3 : CUDA_R_16BF, shape.k, shape.n);
    describe(second, is_scaled ? CUDA_R_8F_E4M3 : CUDA_R_16BF, shape.k, shape.m);
    describe(result, CUDA_R_16BF, shape.n, shape.m);
  }

  template <class Value>
  void set(cublasLtMatmulDescAttributes_t attribute, Value value) {
    PEER_CALL(library(), cublasLtMatmulDescSetAttribute, &operation, attribute, &value, sizeof value);
  }

  std::vector<cublasLtMatmulHeuristicResult_t> algorithms() {
    cublasLtMatmulPreferenceOpaque_t preference;
    PEER_CALL(library(), cublasLtMatmulPreferenceInit_internal, &preference, sizeof preference);
    PEER_CALL(library(), cublasLtMatmulPreferenceSetAttribute, &preference,
              CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, &workspace_bytes, sizeof workspace_bytes);
    std::vector<cublasLtMatmulHeuristicResult_t> found(most_algorithms);
    int count = 0;
    PEER_CALL(library(), cublasLtMatmulAlgoGetHeuristic, handle(), &operation, &first, &second, &result,
              &result, &preference, most_algorithms, found.data(), &count);
    found.resize(count);
    return found;
  }

  wt::Allocation workspace;
  cublasLtMatmulDescOpaque_t operation{};
  cublasLtMatrixLayoutOpaque_t first{};
  cublasLtMatrixLayoutOpaque_t second{};
  cublasLtMatrixLayoutOpaque_t result{};
};

}  // namespace

std::vector<Launch> cublaslt_gemms(wt::Stream stream, const wt::ScaledMatrix& a, const wt::ScaledMatrix& b,
                                   void* c, const wt::GemmShape& shape) {
  const auto product = std::make_shared<Product>(stream.device(), a, b, shape);
  std::vector<Launch> ways;
  for (const cublasLtMatmulHeuristicResult_t& found : product->algorithms()) {
    ways.emplace_back([=] {
      const float one = 1;
      const float zero = 0;
      PEER_CALL(library(), cublasLtMatmul, handle(), &product->operation, &one, b.values.data,
                &product->first, a.values.data, &product->second, &zero, c, &product->result, c,
                &product->result, &found.algo, product->workspace.data(), workspace_bytes, stream.native());
    });
  }
  return ways;
}

}  // namespace bench
