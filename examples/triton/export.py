"""Tunes a Triton softmax, and saves it as a bundle for softmax.cpp."""

import argparse

import torch
import triton
import triton.language as tl

import warptune.triton


@triton.autotune([triton.Config({}, num_warps=warps) for warps in (4, 8, 16)], key=["width"])  # type: ignore[untyped-decorator]
@triton.jit  # type: ignore[untyped-decorator]
def softmax(x: tl.tensor, y: tl.tensor, width: int, BLOCK: tl.constexpr) -> None:
    columns = tl.arange(0, BLOCK)
    places = tl.program_id(0) * width + columns
    row = tl.load(x + places, columns < width, other=-float("inf"))
    weights = tl.exp(row - tl.max(row))
    tl.store(y + places, weights / tl.sum(weights), columns < width)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bundle")
    parser.add_argument("--arch", help="compile for one, such as sm_90a, with no GPU and so with no tuning")
    options = parser.parse_args()

    # BLOCK is compiled in, so C++ must not be let past it.
    adopted = warptune.triton.adopt(softmax, where="width <= BLOCK")
    rows, width = 1024, 4096
    x, y = torch.randn(2, rows, width, device="cpu" if options.arch else "cuda")
    if options.arch:
        adopted.kernel.declare(options.arch, x, y, width, BLOCK=width)
    else:
        adopted[(rows,)](x, y, width, BLOCK=width)
        torch.testing.assert_close(y, x.softmax(-1))
    adopted.kernel.bundle().save(options.bundle)


if __name__ == "__main__":
    main()
