"""Launchers on other projects' own headers, and variables that are read back."""

import importlib.util
from pathlib import Path

import numpy as np
import pytest
from support import ROOT

import warptune as wt

SCALE_ROWS = """
#include <tvm/ffi/container/tensor.h>
#include <tvm/ffi/extra/c_env_api.h>
#include <tvm/ffi/function.h>
#include <tvm/ffi/optional.h>
using tvm::ffi::TensorView;

__global__ void scale(const float* x, float* y, const float* weight, long width, long stride, float by) {
  for (long i = threadIdx.x; i < width; i += blockDim.x)
    y[blockIdx.x * width + i] = by * x[blockIdx.x * stride + i] * (weight ? weight[i] : 1);
}

template <int Threads>
void scale_rows(TensorView x, TensorView y, tvm::ffi::Optional<TensorView> weight, double by) {
  TVM_FFI_ICHECK(y.IsContiguous() && x.stride(1) == 1) << "rows must be contiguous";
  const auto stream = (cudaStream_t)TVMFFIEnvGetStream(x.device().device_type, x.device().device_id);
  const float* weights = weight.has_value() ? (const float*)weight.value().data_ptr() : nullptr;
  scale<<<x.size(0), Threads, 0, stream>>>(
      (const float*)x.data_ptr(), (float*)y.data_ptr(), weights, x.size(1), x.stride(0), by);
}
TVM_FFI_DLL_EXPORT_TYPED_FUNC(scale_rows, scale_rows<64>);
"""


def package_folder(name):
    """Without importing it, since only its headers are wanted."""
    spec = importlib.util.find_spec(name)
    if spec is None:
        pytest.skip(f"needs {name}")
    return Path(spec.submodule_search_locations[0])


def test_a_function_on_tensor_views_is_tuned_and_bundled(arrays, tmp_path):
    kernel = wt.Kernel(
        SCALE_ROWS,
        launcher="scale_rows<THREADS>",
        space={"THREADS": [32, 128]},
        key="x.shape[1]",
        include_dirs=[package_folder("tvm_ffi") / "include"],
    )
    values = np.arange(24).reshape(3, 8)
    x, y = arrays.of(values)[:, :4], arrays.of(np.zeros((3, 4)))
    assert len(kernel.tune(x, y, None, 2).candidates) == 2
    kernel.bundle().save(tmp_path / "rows.wtb")
    bundled = wt.Kernel.load(tmp_path / "rows.wtb")
    bundled(x, y, None, 2)
    assert (arrays.host(y) == 2 * values[:, :4]).all()
    bundled(x, y, arrays.of([1, 0, 1, 0]), 1)
    assert (arrays.host(y) == values[:, :4] * [1, 0, 1, 0]).all()
    with pytest.raises(wt.LaunchError, match="rows must be contiguous"):
        bundled(arrays.of(values)[:, ::2], y, None, 2)


def test_a_cutlass_gemm_is_tuned_over_tiles_and_compilers(torch_gpu, tmp_path):
    torch = torch_gpu
    if torch.cuda.get_device_capability() != (9, 0):
        pytest.skip("needs Hopper")
    kernel = wt.Kernel(
        ROOT / "examples/cutlass_gemm.cu",
        launcher="run_gemm<128, BN, CLUSTER>",
        defines={"NDEBUG": 1},
        space={"BN": [128, 256], "CLUSTER": [1, 2], "compiler": ["llvm", "nvcc"]},
        include_dirs=[package_folder("cutlass_library") / "source/include"],
    )
    m, n, k = 4000, 4096, 4096
    a, b = (torch.randn(rows, k, dtype=torch.bfloat16, device="cuda") for rows in (m, n))
    c, of_nvcc = (torch.zeros(m, n, dtype=torch.bfloat16, device="cuda") for _ in range(2))
    result = kernel.tune(a, b, c, m, n, k)
    assert not result.rejected
    kernel.launch({**result.config, "compiler": "llvm"}, a, b, c, m, n, k)
    kernel.launch({**result.config, "compiler": "nvcc"}, a, b, of_nvcc, m, n, k)
    assert torch.equal(c, of_nvcc)
    kernel.bundle().save(tmp_path / "gemm.wtb")
    wt.Kernel.load(tmp_path / "gemm.wtb")(a, b, c.zero_(), m, n, k)
    torch.testing.assert_close(c, a @ b.T, rtol=0.02, atol=0.5)
    with pytest.raises(wt.LaunchError, match="status"):
        kernel(a, b, c, m, n, k - 1)


def test_variables_are_read_back():
    source = """__device__ int calls; __device__ float seen[2][2];
    __global__ void k(const float* x) { ++calls; seen[1][0] = *x; }"""
    kernel = wt.Kernel(source, block=[1], grid=[1])
    for _ in range(3):
        kernel(np.array([2.5], "f4"))
    assert kernel.get("calls") == 3
    assert kernel.get("seen").tolist() == [[0, 0], [2.5, 0]]
