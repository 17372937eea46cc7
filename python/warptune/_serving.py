"""The shipped kernels that a language model's server needs beside `gemm`, as functions of tensors."""

import random
from typing import Any

from ._arguments import Hint
from ._errors import ArgumentError
from ._shipped import Activation, activated, call


def attention_varlen(
    q: Any,
    k: Any,
    v: Any,
    *,
    lengths: Any = None,
    table: Any = None,
    table_starts: Any = None,
    q_starts: Any = None,
    kv_starts: Any = None,
    max_q_length: int | None = None,
    causal: bool = False,
    scale: float | None = None,
    window: int = 0,
    cap: float = 0.0,
    bias: Any = None,
    sinks: Any = None,
    score: str = "",
    data: Any = None,
    k_scale: float = 1.0,
    v_scale: float = 1.0,
    constant_indices: bool = False,
    out: Any = None,
    lse: Any = None,
) -> Any:
    """Attention for sequences whose lengths are on the device. q is tokens x heads x head size.

    k and v are pages x page size x heads x head size, and a row of `table` lists a sequence's pages. With no
    table, each sequence has the page of its own number, or `kv_starts` divides one page among them.
    `q_starts` divides the tokens; left out, each sequence has as many. `lse` gets the log-sum-exp.
    `score` is a CUDA C++ expression that replaces a score. It sees x, sequence, head, query, key and data.
    `constant_indices` promises that the kernel just before writes no length, start or page number.
    """
    if data is not None and not score:
        raise ArgumentError("attention_varlen: data is for a score to read, but there is none")
    starts = [each for each in (q_starts, kv_starts, table_starts) if each is not None]
    hints = []
    if lengths is None:
        batch = len(starts[0]) - 1 if starts else len(k if table is None else table)
        hints.append(Hint("batch", batch))
    if scale is not None:
        hints.append(Hint("scale", float(scale)))
    if max_q_length is not None:
        hints.append(Hint("max_q_length", max_q_length))
    for name, value, usual in (
        ("window", window, 0),
        ("cap", float(cap), 0),
        ("k_scale", float(k_scale), 1),
        ("v_scale", float(v_scale), 1),
        ("constant_indices", bool(constant_indices), False),
    ):
        if value != usual:
            hints.append(Hint(name, value))
    key = f"attention_varlen:::{score}" if score else "attention_varlen"
    tensors = lengths, table, table_starts, q_starts, kv_starts, bias, sinks, lse, data
    return call(key, q, k, v, out, *tensors, bool(causal), *hints)[0]


def gemv(
    x: Any,
    weight: Any,
    *,
    norm: Any = None,
    eps: float = 1e-5,
    bias: Any = None,
    activation: Activation = "none",
    gated: bool = False,
    addend: Any = None,
    constant_weights: bool = False,
    out: Any = None,
) -> Any:
    """activation(x @ weight.T + bias) + addend, for a few rows of x. `out` may be `addend`.

    With `norm`, x is first replaced by `rms_norm(x, norm)`. `gated` is as for `gemm`.
    `constant_weights` promises that the kernel just before writes neither `weight` nor `norm`.
    """
    key = activated("gemv", activation, gated)
    return call(key, x, weight, out, norm, bias, addend, float(eps), bool(constant_weights))


def rotary_append(
    q: Any,
    k: Any,
    v: Any,
    positions: Any,
    cos_sin: Any,
    slots: Any,
    k_cache: Any,
    v_cache: Any,
    *,
    interleaved: bool = False,
    k_scale: float = 1.0,
    v_scale: float = 1.0,
    out: Any = None,
) -> Any:
    """Returns q rotated by its tokens' positions. Puts k, rotated too, and v in their slots of the caches.

    A row of `cos_sin` has a position's cosines and then its sines, in float32.
    """
    tensors = q, k, v, positions, cos_sin, slots, k_cache, v_cache, out
    return call("rotary_append", *tensors, bool(interleaved), float(k_scale), float(v_scale))


def gemv_rotary_append(
    x: Any,
    weight: Any,
    positions: Any,
    cos_sin: Any,
    slots: Any,
    k_cache: Any,
    v_cache: Any,
    *,
    norm: Any = None,
    eps: float = 1e-5,
    bias: Any = None,
    constant_weights: bool = False,
    interleaved: bool = False,
    k_scale: float = 1.0,
    v_scale: float = 1.0,
    out: Any = None,
) -> Any:
    """`gemv` and then `rotary_append`, in one launch. `weight` has the rows of q, k and v, in that order."""
    tensors = x, weight, positions, cos_sin, slots, k_cache, v_cache, out, norm, bias
    options = float(eps), bool(constant_weights), bool(interleaved), float(k_scale), float(v_scale)
    return call("gemv_rotary_append", *tensors, *options)


def add_rms_norm(x: Any, residual: Any, weight: Any = None, *, eps: float = 1e-5, out: Any = None) -> Any:
    """Adds x to `residual` in place, and returns the `rms_norm` of that."""
    return call("add_rms_norm", x, residual, weight, out, float(eps))


def gated_activation(x: Any, activation: Activation = "silu", *, out: Any = None) -> Any:
    """The activation of the first half of the last axis, times the second half."""
    return call(f"gated_activation:{activation}", x, out)


def sample(
    logits: Any,
    *,
    temperature: Any = 1.0,
    top_k: Any = 0,
    top_p: Any = 1.0,
    seed: int | None = None,
    counters: Any = None,
    out: Any = None,
) -> Any:
    """An int32 token for each row of logits. A temperature of 0 gives the likeliest.

    The first three options are numbers, or tensors with a value for each row. A draw follows from the seed,
    the row and its counter, so a graph needs `counters` that change, such as the positions.
    """
    options = {"temperature": temperature, "top_k": top_k, "top_p": top_p}
    by_row = [None if isinstance(each, (int, float)) else each for each in options.values()]
    hints = [Hint(name, each) for name, each in options.items() if isinstance(each, (int, float))]
    if seed is not None or not isinstance(temperature, (int, float)) or temperature > 0:
        hints.append(Hint("seed", random.getrandbits(63) if seed is None else seed))
    return call("sample", logits, out, *by_row, counters, *hints)
