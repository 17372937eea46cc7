"""Times triton.autotune on a new shape, with its 32 GEMM configurations already compiled.

The peer of warptune-bench's `tuning/new_shape`. Needs PyTorch, Triton and a GPU.
"""

import itertools
import time

import torch
import triton
import triton.language as tl

CONFIGS = [
    triton.Config({"BM": bm, "BN": bn, "BK": bk}, num_warps=warps, num_stages=stages)
    for bm, bn, bk, warps, stages in itertools.product((64, 128), (128, 256), (32, 64), (4, 8), (3, 4))
]


@triton.autotune(configs=CONFIGS, key=["M", "N", "K"])  # type: ignore[untyped-decorator]
@triton.jit  # type: ignore[untyped-decorator]
def gemm(
    a: tl.tensor,
    b: tl.tensor,
    c: tl.tensor,
    M: int,
    N: int,
    K: int,
    BM: tl.constexpr,
    BN: tl.constexpr,
    BK: tl.constexpr,
) -> None:
    """C = A * transpose(B), for sizes that the tiles and their bands divide."""
    # Bands of eight tiles keep the inputs in L2.
    band, within = tl.program_id(0) // (8 * (N // BN)), tl.program_id(0) % (8 * (N // BN))
    rows = (8 * band + within % 8) * BM + tl.arange(0, BM)
    columns = within // 8 * BN + tl.arange(0, BN)
    depth = tl.arange(0, BK)
    sums = tl.zeros((BM, BN), tl.float32)
    for first in range(0, K, BK):
        a_tile = tl.load(a + rows[:, None] * K + (first + depth)[None, :])
        b_tile = tl.load(b + columns[None, :] * K + (first + depth)[:, None])
        sums = tl.dot(a_tile, b_tile, sums)
    tl.store(c + rows[:, None] * N + columns[None, :], sums.to(tl.bfloat16))


def multiply(a: torch.Tensor, b: torch.Tensor, c: torch.Tensor) -> None:
    size = len(a)
    gemm[lambda config: (size // config["BM"] * (size // config["BN"]),)](a, b, c, size, size, size)


def seconds_for_first_call(size: int) -> float:
    a, b, c = (torch.randn(size, size, device="cuda", dtype=torch.bfloat16) for _ in range(3))
    torch.cuda.synchronize()
    start = time.perf_counter()
    multiply(a, b, c)
    torch.cuda.synchronize()
    seconds = time.perf_counter() - start
    torch.testing.assert_close(c, a @ b.T, atol=0.5, rtol=0.02)
    return seconds


if __name__ == "__main__":
    print(f"compiling and tuning 4096^3: {seconds_for_first_call(4096):.2f} s")
    print(f"tuning the new shape 2048^3: {seconds_for_first_call(2048):.2f} s")
