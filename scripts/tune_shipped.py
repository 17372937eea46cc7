#!/usr/bin/env python3
"""Measures the shipped kernels' pretuned times on a GPU. They belong in kernels/device/pretuned."""

import argparse
import math
import random
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

Shape = dict[str, int]

# N and K of each projection: q, k and v as one and apart, the output, gate and up as one and apart, and down.
LLAMA_3_8B = [(6144, 4096), (4096, 4096), (28672, 4096), (4096, 14336)]  # also Mistral 7B
OTHER_LAYERS = [
    *[(14336, 4096), (1024, 4096)],  # Llama-3-8B, apart
    *[(10240, 8192), (8192, 8192), (28672, 8192), (8192, 28672)],  # Llama-3-70B
    *[(1280, 8192), (8192, 1024), (7168, 8192), (8192, 3584)],  # the same, over eight GPUs
    *[(3072, 2048), (2048, 2048), (16384, 2048), (2048, 8192)],  # Llama-3.2-1B
    *[(4608, 3584), (3584, 3584), (37888, 3584), (3584, 18944)],  # Qwen2.5-7B
    *[(7168, 5120), (5120, 5120), (27648, 5120), (5120, 13824)],  # Qwen2.5-14B
    *[(2304, 768), (768, 768), (3072, 768), (768, 3072)],  # GPT-2 and BERT
]
DEEPSEEK_V3 = [(2112, 7168), (24576, 1536), (7168, 16384), (4096, 7168), (7168, 2048), (32768, 512)]
HIDDEN_SIZES = [
    4096,
    8192,
    2048,
    3584,
    5120,
    768,
    1024,
    3072,
    7168,
    1536,
    2560,
    6144,
    128,
    512,
    896,
    1280,
    12288,
    16384,
]
ODD_WIDTHS = [1001, 5001]
VOCABULARIES = [128256, 32000, 50257, 151936, 262144]
GOLDEN_RATIO = (math.sqrt(5) - 1) / 2


def between(first: float, last: float, share: float) -> int:
    return round(first * math.pow(last / first, share))


def token_counts(rng: random.Random, most: float) -> Iterator[int]:
    """Every prefix is spread over the range, a fifth of it below 64. Some are powers of two."""
    share = rng.random()
    while True:
        share = (share + GOLDEN_RATIO) % 1
        count = between(1, 64, 5 * share) if share < 0.2 else between(64, max(most, 64), (share - 0.2) / 0.8)
        yield 1 << count.bit_length() - 1 if rng.random() < 0.2 else count


def products(rng: random.Random, layers: list[tuple[int, int]], most_flops: float) -> Iterator[Shape]:
    counts = [token_counts(rng, min(10000, most_flops / (2 * n * k))) for n, k in layers]
    while True:
        for index in rng.sample(range(len(layers)), len(layers)):
            yield {"M": next(counts[index]), "N": layers[index][0], "K": layers[index][1]}


def any_products(rng: random.Random) -> Iterator[Shape]:
    while True:
        n, k = (
            128 * between(1, 256, math.sqrt(rng.random()) if rng.random() < 0.5 else rng.random())
            for _ in "NK"
        )
        yield next(products(rng, [(n, k)], 4e11))


def rare_products(rng: random.Random) -> Iterator[Shape]:
    """Squares, batches, a vocabulary, and rows that are not aligned."""
    sizes = [(size, size, size) for size in (64, 256, 512, 1024, 2048, 4096)]
    sizes += [
        (512, 512, 32768),
        (8192, 768, 768),
        (1, 128256, 4096),
        (100, 128256, 4096),
        (32768, 4096, 1024),
        (16, 16, 64),
    ]
    sizes += [(size, size, size) for size in (33, 129, 511, 1023, 2047, 3001)]
    sizes += [
        (1, 50257, 768),
        (100, 50257, 768),
        (2048, 50257, 768),
        (4, 4097, 4095),
        (300, 4097, 4095),
        (4000, 1001, 333),
    ]
    shapes = [{"M": m, "N": n, "K": k} for m, n, k in sizes]
    for batch in (4, 16, 64, 256):
        for m, n, k in ((128, 128, 128), (512, 512, 64), (16, 1024, 1024), (1024, 128, 1024), (77, 77, 77)):
            shapes.append({"M": m, "N": n, "K": k, "batch": batch})
    yield from rng.sample(shapes, len(shapes))
    for shape in any_products(rng):
        odd = rng.choice(["N", "K"])
        yield shape | {odd: shape[odd] + 1}


def mixed(count: int, *sources: Iterator[Shape]) -> list[Shape]:
    """From each source in turn, so that a run that is cut short has some of each."""
    return [next(sources[index % len(sources)]) for index in range(count)]


def gemm_shapes(rng: random.Random, scale: float) -> list[Shape]:
    llama, others = products(rng, LLAMA_3_8B, 2e12), products(rng, OTHER_LAYERS, 6e11)
    rest, rare = any_products(rng), rare_products(rng)
    # Every configuration is timed at the first shapes, the hopeless too, so those are small.
    first = mixed(24, products(rng, LLAMA_3_8B + OTHER_LAYERS[-4:], 1.5e11))
    return first + mixed(round(500 * scale), llama, others, rare, others, llama, others, rest, rare)


def gemm_fp8_shapes(rng: random.Random, scale: float) -> list[Shape]:
    known = products(rng, LLAMA_3_8B + DEEPSEEK_V3, 8e11)
    return mixed(round(150 * scale), known, known, any_products(rng))


def decode_shapes(rng: random.Random, scale: float) -> list[Shape]:
    shapes = []
    for _ in range(round(50 * scale)):
        batch = between(1, 128, rng.random() ** 1.5)
        heads, kv_heads, queries = rng.choice(
            [(32, 8, 1), (32, 8, 1), (32, 32, 1), (28, 4, 1), (64, 8, 4), (8, 1, 1)]
        )
        keys = between(128, 2**19 / batch / kv_heads, rng.random())
        shape = {"batch": batch, "heads": heads, "kv_heads": kv_heads, "q_length": queries, "kv_length": keys}
        shapes.append(shape | {"head_size": rng.choice([128, 128, 64]), "causal": rng.choice([0, 1])})
    return shapes


def attention_shapes(rng: random.Random, scale: float) -> list[Shape]:
    forms = [(128, 1), (64, 1), (128, 1), (128, 0), (64, 0)]
    lengths = [token_counts(rng, 8192) for _ in forms]
    shapes = []
    for index in range(round(110 * scale)):
        head_size, causal = forms[index % len(forms)]
        length = next(lengths[index % len(forms)])
        heads = rng.choice([4, 8, 16, 32, 32, 32, 64])
        batch = 1 if rng.random() < 0.6 else between(1, max(8192 / length, 1) ** 0.7, rng.random())
        keys = between(512, 8192, rng.random()) if length < 16 else length
        shape = {
            "batch": batch,
            "heads": heads,
            "kv_heads": heads // 4,
            "q_length": length,
            "kv_length": keys,
        }
        shapes.append(shape | {"head_size": head_size, "causal": causal})
    shapes += decode_shapes(rng, scale)
    rng.shuffle(shapes)
    return shapes


def row_shapes(widths: list[int]) -> Callable[[random.Random, float], list[Shape]]:
    def shapes(_: random.Random, scale: float) -> list[Shape]:
        counts = [4096, 8, 512, 32768, 96, 1500][: max(round(5 * scale), 2)]
        return [{"rows": min(rows, 2**27 // width), "width": width} for rows in counts for width in widths]

    return shapes


# The seconds that each may take at a scale of 1, compiling included, and its shapes.
KERNELS: dict[str, tuple[float, Callable[[random.Random, float], list[Shape]]]] = {
    "gemm": (108, gemm_shapes),
    "gemm_fp8": (20, gemm_fp8_shapes),
    "attention": (30, attention_shapes),
    "rms_norm": (13, row_shapes(HIDDEN_SIZES + ODD_WIDTHS)),
    "layer_norm": (11, row_shapes(HIDDEN_SIZES[:12] + ODD_WIDTHS)),
    "softmax": (13, row_shapes([4096, 1024, 8192, 2048, 512, 128, 16384, *ODD_WIDTHS, *VOCABULARIES])),
    "cross_entropy": (7, row_shapes([1000, 5001, 16384, *VOCABULARIES])),
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernels", nargs="*", metavar="KERNEL", help="by default, all")
    parser.add_argument("--prefix", type=Path, default=Path("build"), help="an install or a build tree")
    parser.add_argument("--scale", type=float, default=1, help="of the time, which is about 200 s for all")
    parser.add_argument("--device", default="cuda:0")
    parser.add_argument("-o", "--output", type=Path, required=True, help="gets a folder for each kernel")
    options = parser.parse_args()
    if unknown := set(options.kernels) - set(KERNELS):
        parser.error(f"no shapes for {', '.join(sorted(unknown))}; there are: {', '.join(KERNELS)}")
    if not 0 < options.scale < 100:
        parser.error("--scale lies between 0 and 100")
    status = 0
    for kernel in options.kernels or KERNELS:
        seconds, make_shapes = KERNELS[kernel]
        shapes = make_shapes(random.Random(kernel), max(options.scale, 0.05))
        texts = dict.fromkeys(",".join(f"{name}={value}" for name, value in each.items()) for each in shapes)
        command = [str(options.prefix / "bin/warptune"), "pretune", kernel, f"--device={options.device}"]
        command += [f"--seconds={seconds * options.scale}", f"--output={options.output / kernel}"]
        if subprocess.run(command + [f"--shape={text}" for text in texts], check=False).returncode != 0:
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
