"""The shipped kernels for mixtures of experts and for quantised weights, as functions of tensors."""

from typing import Any, Literal, NamedTuple, get_args

from . import _core
from ._arguments import Hint
from ._errors import ArgumentError
from ._shipped import Activation, activated, call

Int4Layout = Literal["gptq", "gptq_v2", "awq", "mxfp4"]


class Int4Weights(NamedTuple):
    """What `reorder_int4` gives, and `gemm_int4` takes."""

    values: Any
    scales: Any
    zeros: Any = None


def _grouped(name: str, activation: Activation, gated: bool, *tensors: Any) -> Any:
    """The tensors start with a, and end with gather, scatter and bias."""
    key = activated(name, activation, gated)
    if tensors[-3] is None and tensors[0].ndim > 0:
        return call(key, *tensors, Hint("M", tensors[0].shape[0]))
    return call(key, *tensors)


def gemm_grouped(
    a: Any,
    b: Any,
    sizes: Any,
    *,
    gather: Any = None,
    scatter: Any = None,
    bias: Any = None,
    activation: Activation = "none",
    gated: bool = False,
    out: Any = None,
) -> Any:
    """The first `sizes[0]` rows of a times b[0], the next `sizes[1]` times b[1], and so on.

    b is a transposed view, as `weights.mT` is. Row i is read from `a[gather[i]]`, and goes to
    `out[scatter[i]]`. `bias` has a row for each group. `activation` and `gated` are as for `gemm`.
    """
    return _grouped("gemm_grouped", activation, gated, a, b, sizes, out, gather, scatter, bias)


def gemm_grouped_fp8(
    a: Any,
    a_scales: Any,
    b: Any,
    b_scales: Any,
    sizes: Any,
    *,
    gather: Any = None,
    scatter: Any = None,
    bias: Any = None,
    activation: Activation = "none",
    gated: bool = False,
    out: Any = None,
) -> Any:
    """`gemm_grouped`, with operands and scales as `gemm_fp8` takes them."""
    return _grouped(
        "gemm_grouped_fp8", activation, gated, a, a_scales, b, b_scales, sizes, out, gather, scatter, bias
    )


def gemm_int4(
    a: Any,
    weights: Int4Weights,
    sizes: Any = None,
    *,
    gather: Any = None,
    scatter: Any = None,
    bias: Any = None,
    activation: Activation = "none",
    gated: bool = False,
    out: Any = None,
) -> Any:
    """a times the weights from `reorder_int4`. With `sizes`, they are in groups, as for `gemm_grouped`."""
    return _grouped("gemm_int4", activation, gated, a, *weights, sizes, out, gather, scatter, bias)


def reorder_int4(
    layout: Int4Layout, packed: Any, scales: Any, zeros: Any = None, *, dtype: Any = None
) -> Int4Weights:
    """Takes a checkpoint's `qweight`, `scales` and `qzeros`, or MXFP4's N x K / 2 bytes and their scales.

    All may have a first axis of groups. `dtype` is that of the activations, and by default of the scales.
    """
    if layout not in get_args(Int4Layout):
        raise ArgumentError(f"reorder_int4: layout is one of {', '.join(get_args(Int4Layout))}")
    if min(packed.ndim, scales.ndim) < 2:
        raise ArgumentError("reorder_int4: the weights and scales have two axes, or three for groups")
    rows, columns = packed.shape[-2:]
    n, k = (
        (rows, 2 * columns)
        if layout == "mxfp4"
        else (8 * columns, rows)
        if layout == "awq"
        else (columns, 8 * rows)
    )
    scale_rows = scales.shape[-1 if layout == "mxfp4" else -2]
    scale_type = "u8" if layout == "mxfp4" else _core.dtype_name(scales.dtype if dtype is None else dtype)
    key = f"reorder_int4::LAYOUT={layout} SCALE_TYPE={scale_type}"
    hints = Hint("N", n), Hint("K", k), Hint("scale_rows", scale_rows)
    values, own_scales, own_zeros = call(key, packed, scales, zeros, None, None, None, *hints)
    return Int4Weights(values, own_scales, None if zeros is None else own_zeros)


def quantize_fp8(x: Any, *, whole_rows: bool = False) -> tuple[Any, Any]:
    """x in e4m3, and a float32 scale for each 128 values of a row, or for each whole row."""
    values, scales = call("quantize_fp8::WHOLE_ROWS=1" if whole_rows else "quantize_fp8", x, None, None)
    return values, scales


def moe(
    x: Any,
    logits: Any,
    gate_up: Any,
    down: Any,
    top_k: int,
    *,
    renormalize: bool = True,
    activation: Activation = "silu",
    out: Any = None,
) -> Any:
    """A layer of experts. Each token goes through the `top_k` with the highest logits.

    `gate_up` is experts x (2 * inner) x width, and `down` experts x width x inner. The results are weighted
    by the softmax of the picked logits, or without `renormalize`, of all.
    """
    return call(f"moe:{activation}", x, logits, gate_up, down, out, int(top_k), bool(renormalize))
