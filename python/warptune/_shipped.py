"""The shipped kernels, as functions of tensors. Except on Hopper, each tunes on the first call for a key.

Without `out`, the result is a new tensor of the first argument's framework. They are forward only.
"""

from typing import Any, Literal, get_args

from . import _core
from ._arguments import Hint
from ._errors import ArgumentError
from ._kernel import Kernel
from ._tensors import is_compiling

Activation = Literal["none", "relu", "gelu", "gelu_tanh", "silu"]


class _Kernels(dict[str, Kernel]):
    """By a spec's name. The activation, defines such as "GATED=1", and the user's expression may follow,
    each after a colon."""

    def __missing__(self, key: str) -> Kernel:
        name, activation, more, expression = (*key.split(":", 3), "", "", "")[:4]
        defines: dict[str, Any] = {"ACTIVATION": activation} if activation else {}
        for define, _, value in (each.partition("=") for each in more.split()):
            is_type = define.endswith("TYPE")
            defines[define] = _core.type_name(value) if is_type else int(value) if value.isdigit() else value
        if activation and activation not in get_args(Activation):
            raise ArgumentError(f"{name}: activation is one of {', '.join(get_args(Activation))}")
        if "//" in expression:
            raise ArgumentError(f"{name}: an expression becomes one line, so write its comments as /* */")
        if expression:
            define = "SCORE" if name == "attention_varlen" else "EPILOGUE"
            defines |= {define: expression.replace("\n", " ").replace("\r", " "), "DATA_TYPE": "void"}
        kernel = self[key] = Kernel.__new__(Kernel)._adopt(_core.shipped_kernel(name, defines), [])
        if "f32" in next(iter(kernel.tensors.values())).among:
            kernel.autocast = "widest"
        # An epilogue would see whether batches have become more rows.
        kernel._folds = name == "gemm" and not expression
        return kernel


kernels = _Kernels()


def resolve(key: str, arguments: tuple[Any, ...]) -> tuple[Kernel, tuple[Any, ...]]:
    """The kernel for a call, and what it takes."""
    kernel = kernels[key]
    if (
        kernel._folds
        and _core.folds_into_rows(arguments[0], arguments[1], arguments[2])
        and (len(arguments) < 6 or _core.folds_into_rows(arguments[0], arguments[1], arguments[5]))
    ):
        return kernels["gemm/folded" + key[4:]], arguments
    return kernel, arguments


def call(key: str, *arguments: Any) -> Any:
    if not is_compiling():
        kernel, taken = resolve(key, arguments)
        if (result := kernel._call_unless_traced(taken)) is not NotImplemented:
            return result
    from . import _torch_calls

    return _torch_calls.call(key, arguments, {})


def activated(name: str, activation: Activation, gated: bool) -> str:
    """The key of a kernel with these two defines."""
    return f"{name}:{activation}:{'GATED=1' * gated}" if gated or activation != "none" else name


def use_for_shipped(bundle: _core.Bundle) -> None:
    """From now on, functions such as `gemm` run this bundle's kernels."""
    _core.use_for_shipped(bundle)
    kernels.clear()


def shipped_in_use() -> list[Kernel]:
    """The kernels that these functions have used so far, for their tables and bundles."""
    return [Kernel.__new__(Kernel)._adopt(native, []) for native in _core.shipped_in_use()]


def gemm(
    a: Any,
    b: Any,
    *,
    bias: Any = None,
    activation: Activation = "none",
    epilogue: str = "",
    data: Any = None,
    out: Any = None,
    alpha: float = 1.0,
    beta: float | None = None,
    addend: Any = None,
    gated: bool = False,
    fp32_out: bool = False,
    tf32: bool = False,
    constant_b: bool = False,
) -> Any:
    """activation(alpha * a @ b + beta * addend + bias). a and b may be transposed views, or batches.

    They are bf16 or fp16, or with `tf32` float32, of which 10 bits of fraction are multiplied.
    `beta` is 1 if only `addend` is given, and `addend` is `out` if only `beta` is.
    `gated` gives half the columns: the activation of the first half, times the second.
    `epilogue` is a CUDA C++ expression for what is stored. It sees x, batch, row, column, M, N and data.
    `constant_b` promises that the kernel just before does not write b.
    """
    if data is not None and not epilogue:
        raise ArgumentError("gemm: data is for an epilogue to read, but there is none")
    key = "gemm"
    if activation != "none" or epilogue or gated or fp32_out or tf32:
        if gated and b.shape[-1] % 2 != 0:
            raise ArgumentError("gemm: a gate needs an even number of columns")
        more = "GATED=1 " * gated + "OUT_TYPE=float " * (fp32_out and not tf32) + "TYPE=float" * tf32
        key = f"gemm:{activation}:{more}:{epilogue}"
    promise = (Hint("constant_b", True),) if constant_b else ()
    if alpha == 1 and not beta and addend is None:
        return (
            call(key, a, b, out, bias, data, None, *promise) if promise else call(key, a, b, out, bias, data)
        )
    if beta and addend is None:
        if out is None:
            raise ArgumentError("gemm: beta needs an addend, or else out")
        addend = out
    if gated and addend is not None:
        raise ArgumentError("gemm: a gate and an addend cannot be combined")
    # By name, since the folded spec has the batch's numbers before them.
    factors = Hint("alpha", float(alpha)), Hint("beta", 1.0 if beta is None else float(beta))
    return call(key, a, b, out, bias, data, addend, *factors, *promise)


def _sharing(define: str, scales: Any, of_blocks: tuple[int, int], of_rows: tuple[int, int]) -> str:
    """Nothing for blocks, or for a shape that the kernel is to refuse."""
    shape = tuple(scales.shape)
    if shape == of_blocks:
        return ""
    return f"{define}=tensor " if shape == (1, 1) else f"{define}=row " if shape == of_rows else ""


def gemm_fp8(a: Any, a_scales: Any, b: Any, b_scales: Any, *, out: Any = None) -> Any:
    """a @ b in bf16, from e4m3 with a float scale for each 1 x 128 block of a and 128 x 128 block of b.

    `b` and `b_scales` are transposed views, as `weight.T` is. `a_scales` may be one too.
    Scales of M x 1 or 1 x N are for whole rows of a or columns of b, and 1 x 1 for the whole matrix.
    """
    key = "gemm_fp8"
    if a.ndim == b.ndim == 2:
        (m, k), n = a.shape, b.shape[1]
        steps = -(-k // 128)
        of_a = _sharing("A_SCALES", a_scales, (m, steps), (m, 1))
        if more := of_a + _sharing("B_SCALES", b_scales, (steps, -(-n // 128)), (1, n)):
            key += "::" + more
    return call(key, a, a_scales, b, b_scales, out)


def softmax(x: Any, *, out: Any = None) -> Any:
    """Along the last axis, in bf16, fp16 or fp32."""
    return call("softmax", x, out)


def layer_norm(x: Any, weight: Any = None, bias: Any = None, *, eps: float = 1e-5, out: Any = None) -> Any:
    """Along the last axis. `weight` and `bias` have x's type."""
    return call("layer_norm", x, weight, bias, out, float(eps))


def rms_norm(x: Any, weight: Any = None, *, eps: float = 1e-5, out: Any = None) -> Any:
    """Along the last axis. `weight` has x's type."""
    return call("rms_norm", x, weight, out, float(eps))


def cross_entropy(x: Any, labels: Any, *, ignore_index: int = -100, out: Any = None) -> Any:
    """A float32 loss for each row of logits, from its int64 label."""
    return call("cross_entropy", x, labels, out, int(ignore_index))


def attention(
    q: Any, k: Any, v: Any, *, causal: bool = False, scale: float | None = None, out: Any = None
) -> Any:
    """The forward pass, on tensors of batch x heads x length x head size, in bf16 or fp16.

    k and v may have fewer heads and another length. Under `causal`, the last query sees all keys.
    """
    return call("attention", q, k, v, out, bool(causal), *(() if scale is None else (float(scale),)))
