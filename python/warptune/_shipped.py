"""The shipped kernels, as functions of tensors. Each tunes on the first call for a key.

Without `out`, the result is a new tensor of the first argument's framework. They are forward only.
"""

import math
import sys
from collections.abc import Sequence
from typing import Any, Literal, get_args

from . import _core
from ._arguments import cdiv
from ._errors import ArgumentError
from ._frameworks import Framework, framework_of
from ._kernel import Kernel
from ._layout import Layout, layout_of

Activation = Literal["none", "relu", "gelu", "gelu_tanh", "silu"]
_ACTIVATIONS = get_args(Activation)


def shipped_in_use() -> list[Kernel]:
    """The kernels that these functions have used so far, for their tables and bundles."""
    return [Kernel.__new__(Kernel)._adopt(native, []) for native in _core.shipped_in_use()]


def _is_traced(*tensors: Any) -> bool:
    """By torch.compile or by autograd."""
    torch = sys.modules.get("torch")
    if torch is None:
        return False
    if torch.compiler.is_compiling():
        return True
    return bool(torch.is_grad_enabled()) and any(getattr(each, "requires_grad", False) for each in tensors)


def _traced(name: str, out: Any, *arguments: Any) -> Any:
    """The custom operator stands in, and calls the function again."""
    from . import _torch_ops

    result = _torch_ops.SHIPPED[name](*arguments)
    return result if out is None else out.copy_(result)


def _require(holds: bool, name: str, problem: str) -> None:
    if not holds:
        raise ArgumentError(f"{name}: {problem}")


def _output(
    name: str,
    out: Any,
    inputs: Sequence[Any],
    shape: tuple[int, ...],
    dtype: str = "",
    *,
    may_be_first: bool = False,
) -> tuple[Any, Layout]:
    """Makes it like the first input, or checks the one that was given."""
    if out is None:
        out = (framework_of(type(inputs[0])) or Framework()).empty(inputs[0], shape, dtype)
        return out, layout_of(out)
    layout = _expect(name, "out", out, shape)
    _require(not layout.repeats(), name, "out has elements that share their memory")
    for position, other in enumerate(layout_of(each) for each in inputs if each is not None):
        is_in_place = may_be_first and position == 0 and other == layout
        _require(is_in_place or not layout.may_overlap(other), name, "out overlaps an input")
    (framework_of(type(out)) or Framework()).mark_written(out)
    return out, layout


def _expect(name: str, what: str, tensor: Any, shape: tuple[int, ...]) -> Layout:
    layout = layout_of(tensor)
    if layout.shape != shape:
        raise ArgumentError(f"{name}: {what} must have the shape {shape}, but has {layout.shape}")
    return layout


def _contiguous(name: str, what: str, tensor: Any, shape: tuple[int, ...]) -> Any:
    if tensor is not None and not _expect(name, what, tensor, shape).is_contiguous():
        raise ArgumentError(f"{name}: {what} must be contiguous")
    return tensor


def _matrix(what: str, layout: Layout, *, rows_axis: int) -> tuple[int, int, int]:
    """Whether it is transposed, its stride and its batch stride. The library's rows run along `rows_axis`."""
    other = -3 - rows_axis
    is_transposed = not layout.is_unit(other)
    along, across = (rows_axis, other) if is_transposed else (other, rows_axis)
    batch_stride = layout.common_stride(len(layout.shape) - 2)
    if batch_stride is None or not layout.is_unit(along):
        raise ArgumentError(
            f"gemm: the strides {layout.strides} of {what} are not those of matrices; copy it first"
        )
    has_one_row = layout.shape[across] == 1 or 0 in layout.shape
    return is_transposed, layout.shape[along] if has_one_row else layout.strides[across], batch_stride


def gemm(
    a: Any,
    b: Any,
    *,
    bias: Any = None,
    activation: Activation = "none",
    epilogue: str = "",
    data: Any = None,
    out: Any = None,
) -> Any:
    """activation(a @ b + bias), in bf16 or fp16. Either may be a transposed view, or a batch of matrices.

    `epilogue` is a CUDA C++ expression for what is stored. It sees x, batch, row, column, M, N and data.
    """
    if _is_traced(a, b, bias, data):
        return _traced("gemm", out, a, b, bias, activation, epilogue, data)
    of_a, of_b = layout_of(a), layout_of(b)
    batches = of_a.shape[:-2] or of_b.shape[:-2]
    if (
        min(len(of_a.shape), len(of_b.shape)) < 2
        or of_a.shape[-1] != of_b.shape[-2]
        or of_b.shape[:-2] not in ((), batches)
    ):
        raise ArgumentError(f"gemm: cannot multiply the shapes {of_a.shape} and {of_b.shape}")
    if activation not in _ACTIVATIONS:
        raise ArgumentError(f"gemm: activation is one of {', '.join(_ACTIVATIONS)}")
    (m, k), n = of_a.shape[-2:], of_b.shape[-1]
    out, of_out = _output("gemm", out, (a, b, bias, data), (*batches, m, n))
    _require(of_out.is_unit(-1), "gemm", "the rows of out must be contiguous")
    layouts = [
        _matrix("a", of_a, rows_axis=-2),
        _matrix("b", of_b, rows_axis=-1),
        _matrix("out", of_out, rows_axis=-2),
    ]
    _require(data is None or layout_of(data).is_contiguous(), "gemm", "data must be contiguous")
    tensors = (a, b, out, _contiguous("gemm", "bias", bias, (n,)), data)
    _core.gemm(tensors, (m, n, k, math.prod(batches)), layouts, _ACTIVATIONS.index(activation), epilogue)
    return out


def _transposed(layout: Layout) -> Layout:
    return layout._replace(shape=layout.shape[::-1], strides=layout.strides[::-1])


def gemm_fp8(a: Any, a_scales: Any, b: Any, b_scales: Any, *, out: Any = None) -> Any:
    """a @ b in bf16, from e4m3 with a float scale for each 1 x 128 block of a and 128 x 128 block of b.

    `b` and `b_scales` are transposed views, as `weight.T` is. `a_scales` may be one too.
    """
    name = "gemm_fp8"
    if _is_traced(a, a_scales, b, b_scales):
        return _traced(name, out, a, a_scales, b, b_scales)
    of_a, of_b = layout_of(a), layout_of(b)
    if len(of_a.shape) != 2 or len(of_b.shape) != 2 or of_a.shape[1] != of_b.shape[0]:
        raise ArgumentError(f"{name}: cannot multiply the shapes {of_a.shape} and {of_b.shape}")
    (m, k), n = of_a.shape, of_b.shape[1]
    of_a_scales = _expect(name, "a_scales", a_scales, (m, cdiv(k, 128)))
    of_b_scales = _expect(name, "b_scales", b_scales, (cdiv(k, 128), cdiv(n, 128)))
    out, of_out = _output(name, out, (a, a_scales, b, b_scales), (m, n), "bfloat16")
    _require(of_a.is_contiguous() and of_out.is_contiguous(), name, "a and out must be contiguous")
    _require(
        _transposed(of_b).is_contiguous() and _transposed(of_b_scales).is_contiguous(),
        name,
        "b and b_scales must be transposed views of contiguous matrices",
    )
    is_transposed = not of_a_scales.is_contiguous()
    _require(
        not is_transposed or _transposed(of_a_scales).is_contiguous(), name, "a_scales must have no gaps"
    )
    _core.gemm_fp8((a, a_scales, b, b_scales, out), (m, n, k), is_transposed)
    return out


def _row_stride(name: str, what: str, layout: Layout) -> int:
    _require(len(layout.shape) >= 1, name, "a tensor needs at least one axis")
    stride = layout.common_stride(len(layout.shape) - 1)
    if stride is None or not layout.is_unit(-1):
        raise ArgumentError(f"{name}: the rows of {what} must be contiguous and evenly spaced; copy it first")
    return stride if math.prod(layout.shape) > layout.shape[-1] else layout.shape[-1]


def _rows(name: str, out: Any, x: Any, *others: Any) -> tuple[Any, tuple[int, int, int, int]]:
    """The output, and the rows, the width and both strides."""
    of_x = layout_of(x)
    x_stride = _row_stride(name, "x", of_x)
    out, of_out = _output(name, out, (x, *others), of_x.shape, may_be_first=True)
    return out, (math.prod(of_x.shape[:-1]), of_x.shape[-1], x_stride, _row_stride(name, "out", of_out))


def softmax(x: Any, *, out: Any = None) -> Any:
    """Along the last axis, in bf16, fp16 or fp32."""
    if _is_traced(x):
        return _traced("softmax", out, x)
    out, shape = _rows("softmax", out, x)
    _core.softmax((x, out), shape)
    return out


def layer_norm(x: Any, weight: Any = None, bias: Any = None, *, eps: float = 1e-5, out: Any = None) -> Any:
    """Along the last axis. `weight` and `bias` have x's type."""
    name = "layer_norm"
    if _is_traced(x, weight, bias):
        return _traced(name, out, x, weight, bias, eps)
    out, shape = _rows(name, out, x, weight, bias)
    weight, bias = (
        _contiguous(name, "weight", weight, shape[1:2]),
        _contiguous(name, "bias", bias, shape[1:2]),
    )
    _core.layer_norm((x, weight, bias, out), shape, eps)
    return out


def rms_norm(x: Any, weight: Any = None, *, eps: float = 1e-5, out: Any = None) -> Any:
    """Along the last axis. `weight` has x's type."""
    name = "rms_norm"
    if _is_traced(x, weight):
        return _traced(name, out, x, weight, eps)
    out, shape = _rows(name, out, x, weight)
    _core.rms_norm((x, _contiguous(name, "weight", weight, shape[1:2]), out), shape, eps)
    return out


def cross_entropy(x: Any, labels: Any, *, ignore_index: int = -100, out: Any = None) -> Any:
    """A float32 loss for each row of logits, from its int64 label."""
    name = "cross_entropy"
    if _is_traced(x):
        return _traced(name, out, x, labels, ignore_index)
    of_x = layout_of(x)
    stride = _row_stride(name, "x", of_x)
    rows, width = of_x.shape[:-1], of_x.shape[-1]
    out, of_out = _output(name, out, (x, labels), rows, "float32")
    _require(of_out.is_contiguous(), name, "out must be contiguous")
    tensors = (x, _contiguous(name, "labels", labels, rows), out)
    _core.cross_entropy(tensors, (math.prod(rows), width, stride, width), ignore_index)
    return out


def _head_strides(layout: Layout) -> tuple[int, ...]:
    """An axis that never steps may have any stride, so it gets the one that leaves no gap."""
    _require(layout.is_unit(3), "attention", "the last axis must be contiguous")
    strides, span = [], layout.shape[3]
    for axis in (2, 1, 0):
        strides.append(layout.strides[axis] if layout.shape[axis] > 1 and 0 not in layout.shape else span)
        span = strides[-1] * layout.shape[axis]
    return tuple(reversed(strides))


def attention(
    q: Any, k: Any, v: Any, *, causal: bool = False, scale: float | None = None, out: Any = None
) -> Any:
    """The forward pass, on tensors of batch x heads x length x head size, in bf16 or fp16.

    k and v may have fewer heads and another length. Under `causal`, the last query sees all keys.
    """
    name = "attention"
    if _is_traced(q, k, v):
        return _traced(name, out, q, k, v, causal, scale)
    of_q, of_k = layout_of(q), layout_of(k)
    _require(len(of_q.shape) == len(of_k.shape) == 4, name, "tensors are batch x heads x length x head size")
    _require(of_q.shape[::3] == of_k.shape[::3], name, "q and k must have the same batch and head size")
    of_v = _expect(name, "v", v, of_k.shape)
    out, of_out = _output(name, out, (q, k, v), of_q.shape)
    strides = [_head_strides(of_q), _head_strides(of_k), _head_strides(of_out)]
    _require(strides[1] == _head_strides(of_v), name, "k and v must have the same strides")
    _core.attention((q, k, v, out), (*of_q.shape, *of_k.shape[1:3]), strides, bool(causal), scale)
    return out
