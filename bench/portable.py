"""The portable GEMM and attention, as an older GPU's code, against peers that are held to mma.sync too.

Run it with WARPTUNE_POSE_AS=sm_80 or sm_89. Needs PyTorch, Triton and a GPU.
"""

import functools
import os
from collections.abc import Iterator
from typing import Any

import torch
import triton
import triton_autotune
from python_gpu_time import compare, report
from torch.nn import attention, functional

import warptune

normal = functools.partial(torch.randn, device="cuda", dtype=torch.bfloat16)


def triton_gemm(a: Any, b: Any, c: Any) -> Any:
    triton_autotune.multiply(a, b, c)
    return c


def gemm() -> Iterator[dict[str, Any]]:
    triton_autotune.gemm.configs += [
        triton.Config({"BM": 256, "BN": bn, "BK": bk}, num_warps=warps, num_stages=stages)
        for bn, warps in ((128, 8), (64, 4))
        for bk in (32, 64)
        for stages in (3, 4)
    ]
    for size in 2048, 4096, 8192:
        a, b, c = normal(3, size, size)
        peer = functools.partial(triton_gemm, a, b, c)
        yield compare(f"portable_gemm/{size}", functools.partial(warptune.gemm, a, b.T), {"triton": peer})
    compiled = triton_autotune.gemm.fn.device_caches[0][0].values()
    if any("wgmma" in each.asm["ptx"] for each in compiled):
        raise SystemExit("this Triton cannot be held to mma.sync")


def flash(q: Any, k: Any, v: Any, causal: bool) -> Any:
    with attention.sdpa_kernel(attention.SDPBackend.FLASH_ATTENTION):
        return functional.scaled_dot_product_attention(q, k, v, is_causal=causal)


def prefill() -> Iterator[dict[str, Any]]:
    for batch, heads, length, size in (4, 16, 4096, 128), (16, 16, 1024, 128), (4, 32, 4096, 64):
        q, k, v = normal(3, batch, heads, length, size)
        for causal in False, True:
            yield compare(
                f"portable_attention/{batch}x{heads}x{length}x{size}{'_causal' * causal}",
                functools.partial(warptune.attention, q, k, v, causal=causal),
                {"flash_attention_2": functools.partial(flash, q, k, v, causal)},
            )


if __name__ == "__main__":
    if "WARPTUNE_POSE_AS" not in os.environ:
        raise SystemExit(__doc__)
    os.environ["DISABLE_MMA_V3"] = "1"
    report([*gemm(), *prefill()])
