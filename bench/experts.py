"""The families gemm_grouped, gemm_fp8, gemm_grouped_fp8, gemm_int4 and moe. Arguments pick among them.

Needs PyTorch and a GPU. The FP8 families need DeepGEMM too, and gemm_int4 uses Marlin if it is installed.
"""

import functools
import importlib
import importlib.util
import itertools
import random
import sys
from collections.abc import Iterator
from typing import Any

import torch
from python_gpu_time import Call, compare, copy_bytes_per_us, medians_us, report

import warptune

Case = dict[str, Any]
normal = functools.partial(torch.randn, device="cuda", dtype=torch.bfloat16)
integers = functools.partial(torch.tensor, device="cuda", dtype=torch.int32)

# Groups, rows, N and K.
GROUPED = (8, 8192, 14336, 4096), (128, 32768, 1536, 2048), (64, 16384, 2048, 7168), (128, 512, 1536, 2048)
LLAMA_70B = (10240, 8192), (8192, 8192), (57344, 8192), (8192, 28672)


def uneven(groups: int, rows: int) -> list[int]:
    """Each row draws its group, and the groups' odds are log-normal."""
    draw = random.Random(groups)
    picks = draw.choices(range(groups), [draw.lognormvariate(0, 0.5) for _ in range(groups)], k=rows)
    return [picks.count(group) for group in range(groups)]


def with_tflops(case: Case, m: int, n: int, k: int) -> Case:
    return case | {"tflops": 2e-6 * m * n * k / case["real_time"]}


def gemm_grouped() -> Iterator[Case]:
    for groups, m, n, k in GROUPED:
        a, b, sizes = normal(m, k), normal(groups, n, k).mT, integers(uneven(groups, m))
        ours = functools.partial(warptune.gemm_grouped, a, b, sizes)
        peer = functools.partial(torch._grouped_mm, a, b, sizes.cumsum(0).int())
        yield with_tflops(compare(f"gemm_grouped/{groups}x{m}x{n}x{k}", ours, {"pytorch": peer}), m, n, k)


def fp8_weights(*shape: int) -> tuple[Any, Any]:
    scales = torch.rand(*shape[:-2], -(-shape[-2] // 128), shape[-1] // 128, device="cuda") + 0.5
    return normal(*shape).to(torch.float8_e4m3fn), scales


def filling(out: Any, call: Call) -> Call:
    return lambda: (call(), out)[1]


def gemm_fp8() -> Iterator[Case]:
    deep_gemm = importlib.import_module("deep_gemm")
    for m, (n, k) in itertools.product(
        (128, 4096), ((7168, 16384), (4096, 7168), (24576, 1536), (7168, 2048))
    ):
        (a, scales), b, out = warptune.quantize_fp8(normal(m, k)), fp8_weights(n, k), normal(m, n)
        # Stored as DeepGEMM reads them, so that neither side has to transpose.
        scales = scales.T.contiguous().T
        ours = functools.partial(warptune.gemm_fp8, a, scales, b[0].T, b[1].T)
        peer = filling(out, functools.partial(deep_gemm.fp8_gemm_nt, (a, scales), b, out))
        yield with_tflops(compare(f"gemm_fp8/{m}x{n}x{k}", ours, {"deep_gemm": peer}), m, n, k)


def gemm_grouped_fp8() -> Iterator[Case]:
    """DeepGEMM gets each group padded to 128 rows, as it needs. Padding them is not timed."""
    deep_gemm = importlib.import_module("deep_gemm")
    for groups, m, n, k in (4, 32768, 4096, 7168), *GROUPED:
        sizes, b = uneven(groups, m), fp8_weights(groups, n, k)
        owners = integers(
            [each for group, size in enumerate(sizes) for each in [group] * size + [-1] * (-size % 128)]
        )
        padded, out = normal(len(owners), k), normal(len(owners), n)
        (a, scales), (theirs, their_scales) = (
            warptune.quantize_fp8(x) for x in (padded[owners >= 0], padded)
        )
        ours = functools.partial(warptune.gemm_grouped_fp8, a, scales, b[0].mT, b[1].mT, integers(sizes))
        peer = functools.partial(
            deep_gemm.m_grouped_fp8_gemm_nt_contiguous,
            (theirs, their_scales.T.contiguous().T),
            b,
            out,
            owners,
        )
        peer()
        if not (ours() - out[owners >= 0]).norm() <= 0.02 * out[owners >= 0].norm():
            raise SystemExit("gemm_grouped_fp8 differs from DeepGEMM's result")
        case = compare(f"gemm_grouped_fp8/{groups}x{m}x{n}x{k}", ours, {}, unchecked={"deep_gemm": peer})
        yield with_tflops(case, m, n, k)


def marlin_call(m: int, n: int, k: int) -> Call:
    """On weights of its own, in fp16."""
    marlin = importlib.import_module("marlin")
    values = torch.randint(-(2**31), 2**31 - 1, (k // 16, 2 * n), device="cuda", dtype=torch.int32)
    a, out, scales = normal(m, k).half(), normal(m, n).half(), normal(k // 128, n).half()
    return functools.partial(marlin.mul, a, values, out, scales, integers([0] * (n // 8)))


def gemm_int4() -> Iterator[Case]:
    rate = copy_bytes_per_us()
    for n, k in LLAMA_70B:
        nibbles, scales = torch.randint(16, (n, k), device="cuda", dtype=torch.uint8), normal(k // 128, n)
        weights = warptune.reorder_int4(
            "gptq", (nibbles[:, ::2] | nibbles[:, 1::2] << 4).view(torch.int32).T.contiguous(), scales
        )
        theirs = torch._convert_weight_to_int4pack(nibbles[:, ::2] << 4 | nibbles[:, 1::2], 8)
        their_scales = torch.stack([scales, 0 * scales], -1)
        wide = (nibbles.bfloat16() - 8) * scales.T.repeat_interleave(128, 1)
        for m in 1, 16, 32, 64, 128, 200, 256, 512:
            a = normal(m, k)
            peers = {
                "pytorch": functools.partial(torch._weight_int4pack_mm, a, theirs, 128, their_scales),
                "bf16": functools.partial(warptune.gemm, a, wide.T),
            }
            others = {"marlin": marlin_call(m, n, k)} if importlib.util.find_spec("marlin") else {}
            ours = functools.partial(warptune.gemm_int4, a, weights)
            case = compare(f"gemm_int4/{m}x{n}x{k}", ours, peers, rounds=16, unchecked=others)
            yield case | {
                "weights_vs_copy": (weights.values.nbytes + scales.nbytes) / case["real_time"] / rate
            }


def moe() -> Iterator[Case]:
    """With the shape of Qwen3-30B-A3B."""
    experts, top_k, width, inner = 128, 8, 2048, 768
    gate_up, down = normal(experts, 2 * inner, width) / width**0.5, normal(experts, width, inner) / inner**0.5
    square, rate = normal(8192, 8192), copy_bytes_per_us()
    operations_per_us = 2 * 8192**3 / medians_us({"dense": lambda: warptune.gemm(square, square.T)})["dense"]
    for tokens in 1, 64, 4096:
        x, logits = normal(tokens, width), torch.randn(tokens, experts, device="cuda")
        case = compare(f"moe/{tokens}", functools.partial(warptune.moe, x, logits, gate_up, down, top_k), {})
        used = len(logits.topk(top_k).indices.unique())
        floor = 6 * width * inner * max(used / rate, tokens * top_k / operations_per_us)
        yield case | {"floor_us": floor, "over_floor": case["real_time"] / floor}


if __name__ == "__main__":
    families = {each.__name__: each for each in (gemm_grouped, gemm_fp8, gemm_grouped_fp8, gemm_int4, moe)}
    report([case for name in sys.argv[1:] or families for case in families[name]()])
