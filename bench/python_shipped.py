"""Times the host's part of the shipped functions and of PyTorch's own, outputs included, eager and compiled.

The shapes are small, so that the GPU keeps up. Needs PyTorch and a GPU.
"""

import functools
from collections.abc import Callable
from typing import Any

import torch
from python_host_time import medians_us
from torch.nn import functional

import warptune


def main() -> None:
    torch.manual_seed(0)
    normal = functools.partial(torch.randn, device="cuda", dtype=torch.bfloat16)
    cases: dict[str, tuple[Callable[..., Any], Callable[..., Any], list[Any]]] = {
        "gemm": (
            lambda a, b: warptune.gemm(a, b),
            lambda a, b: torch.mm(a, b),
            [normal(128, 256), normal(256, 256).T],
        ),
        "rms_norm": (
            lambda x, weight: warptune.rms_norm(x, weight),
            lambda x, weight: functional.rms_norm(x, (1024,), weight, 1e-5),
            [normal(16, 1024), normal(1024)],
        ),
        "attention": (
            lambda q, k, v: warptune.attention(q, k, v),
            lambda q, k, v: functional.scaled_dot_product_attention(q, k, v),
            [normal(1, 4, 128, 64) for _ in range(3)],
        ),
    }
    modes: dict[str, Callable[..., Any]] = {
        "eager": lambda function: function,
        "compiled": functools.partial(torch.compile, fullgraph=True),
    }
    for name, (ours, peer, tensors) in cases.items():
        for mode, wrap in modes.items():
            calls = {
                "ours": functools.partial(wrap(ours), *tensors),
                "peer": functools.partial(wrap(peer), *tensors),
            }
            result, expected = (call().float() for call in calls.values())
            if (result - expected).abs().max() > 0.02 * expected.abs().max():
                raise SystemExit(f"{name} is wrong")
            us = medians_us(calls, 200)
            share = us["ours"] / us["peer"]
            print(f"{name:10} {mode:9} {us['ours']:6.2f} us, PyTorch {us['peer']:6.2f} us, {share:.2f} of it")


if __name__ == "__main__":
    main()
