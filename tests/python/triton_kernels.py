"""Triton kernels that several test files share, with their CUDA twins."""

import torch
import triton
import triton.language as tl
from triton_twins import fresh

from warptune.triton import adopt

OFFSET = tl.constexpr(0)


@triton.jit
def shifted(value):
    return value + OFFSET


@triton.jit
def add(x, y, n, BLOCK: tl.constexpr, EVEN: tl.constexpr = False):
    """y += x, but wrong for a BLOCK of 8."""
    j = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    mask = (j < n) | EVEN
    tl.store(y + j, tl.load(y + j, mask) + shifted(tl.load(x + j, mask)) + (BLOCK == 8), mask)


@triton.jit
def total(x, out, log, n, SPLIT: tl.constexpr):
    """Sums x. One program overwrites the result, and several add to it, and leave a mark."""
    j = tl.arange(0, 64)
    part = tl.sum(tl.load(x + j, (j < n) & (j % SPLIT == tl.program_id(0)), other=0.0))
    if SPLIT == 1:
        tl.store(out, part)
    else:
        tl.atomic_add(out, part)
        tl.store(log, tl.load(log))


@triton.jit
def count(addresses, counts, V: tl.constexpr):
    target = tl.load(addresses).to(tl.pointer_type(tl.float32))
    tl.store(target, 5.0)
    tl.store(counts, tl.load(counts) + 1)


TWINS = {
    "add": """for (int j = i * BLOCK; j < (i + 1) * BLOCK && (j < n || EVEN); ++j)
                y[j] += x[j] + (BLOCK == 8);""",
    "total": """float part = 0;
                for (int j = i; j < n; j += SPLIT) part += x[j];
                if (SPLIT == 1) *out = part; else atomicAdd(out, part);""",
    "count": "*(float*)*addresses = 5; *counts += 1;",
}


def grid(meta):
    return (-(-meta["n"] // meta["BLOCK"]),)


def tuned(kernel=add, sizes=(16, 32), **options):
    return triton.autotune([triton.Config({"BLOCK": size}) for size in sizes], ["n"], **options)(kernel)


def adds_once(adopted, n, device, offset=0, **keywords):
    """Also checks that nothing is written past the end."""
    x, y = torch.rand(n + 64 + offset, device=device)[offset:], torch.rand(n + 64, device=device)
    expected = torch.cat([x[:n] + y[:n], y[n:]])
    adopted[grid](x, y, n, **keywords)
    return y.equal(expected)


def splits(hook=None, sizes=(1, 2, 4), on_miss=None, **options):
    configs = [triton.Config({"SPLIT": size}, pre_hook=hook if size > 1 else None) for size in sizes]
    return adopt(triton.autotune(configs, ["n"], **options)(total), key=["n", fresh()], on_miss=on_miss)
