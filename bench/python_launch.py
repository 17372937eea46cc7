"""Times the host's part of a warm launch from Python: warptune, CuPy's RawKernel and Triton, in turn.

Each launches a kernel of three tensors and three integers. Needs PyTorch, CuPy, Triton and a GPU.
"""

from collections.abc import Callable

import cupy
import numpy
import torch
import triton
import triton.language as tl
from python_host_time import medians_us

import warptune.triton

SOURCE = """
extern "C" __global__ void add(const float* a, const float* b, float* c, int M, int N, int K) {
  const int i = blockIdx.x * BLOCK + threadIdx.x;
  if (i < M) c[i] = a[i] + b[i];
}
"""


@triton.jit  # type: ignore[untyped-decorator]
def add(a: tl.tensor, b: tl.tensor, c: tl.tensor, M: int, N: int, K: int, BLOCK: tl.constexpr) -> None:
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(c + i, tl.load(a + i, i < M) + tl.load(b + i, i < M), i < M)


def main() -> None:
    M, N, K = 1024, 32, 64
    a, b, c = torch.randn(3, M, device="cuda")
    x, y, z = (cupy.from_dlpack(each) for each in (a, b, c))
    m, n, k = map(numpy.int32, (M, N, K))
    ours = warptune.Kernel(SOURCE, block="BLOCK", space={"BLOCK": [128, 256]}, key=["pow2(M)", "N", "K"])
    raw = cupy.RawKernel(SOURCE, "add", options=("-DBLOCK=256",))
    tuned = triton.autotune([triton.Config({"BLOCK": size}) for size in (128, 256)], ["M", "N", "K"])(add)
    adopted, adopted_tuned = warptune.triton.adopt(add), warptune.triton.adopt(tuned)
    launches: dict[str, Callable[[], object]] = {
        "warptune": lambda: ours(a, b, c, M, N, K, grid=lambda config: -(-M // config["BLOCK"])),
        "warptune, CuPy's arrays": lambda: ours(
            x, y, z, M, N, K, grid=lambda config: -(-M // config["BLOCK"])
        ),
        "CuPy RawKernel": lambda: raw((4,), (256,), (x, y, z, m, n, k)),
        "Triton": lambda: add[(4,)](a, b, c, M, N, K, 256),
        "Triton, autotuned": lambda: tuned[lambda meta: (-(-M // meta["BLOCK"]),)](a, b, c, M, N, K),
        "adopted": lambda: adopted[(4,)](a, b, c, M, N, K, 256),
        "adopted, autotuned": lambda: adopted_tuned[lambda meta: (-(-M // meta["BLOCK"]),)](a, b, c, M, N, K),
        "torch.add": lambda: torch.add(a, b, out=c),
    }
    for name, launch in launches.items():
        c.zero_()
        launch()
        if not c.equal(a + b):
            raise SystemExit(f"{name} is wrong")
    for name, median in medians_us(launches, 500).items():
        print(f"{name:24} {median:6.2f} us")


if __name__ == "__main__":
    main()
