"""The shipped kernels, as functions of tensors. Each tunes on the first call for a key.

Without `out`, the result is a new tensor of the first argument's framework. They are forward only.
"""

from typing import Any, Literal, get_args

from . import _core
from ._errors import ArgumentError
from ._kernel import Kernel
from ._tensors import is_compiling

Activation = Literal["none", "relu", "gelu", "gelu_tanh", "silu"]


class _Kernels(dict[str, Kernel]):
    """By a spec's name. For gemm, the activation and then the epilogue may follow, each after a colon."""

    def __missing__(self, key: str) -> Kernel:
        name, activation, epilogue = (*key.split(":", 2), "", "")[:3]
        defines = {"ACTIVATION": activation} if activation else {}
        if activation and activation not in get_args(Activation):
            raise ArgumentError(f"gemm: activation is one of {', '.join(get_args(Activation))}")
        if "//" in epilogue:
            raise ArgumentError("gemm: an epilogue becomes one line, so write its comments as /* */")
        if epilogue:
            defines |= {"EPILOGUE": epilogue.replace("\n", " ").replace("\r", " "), "DATA_TYPE": "void"}
        kernel = self[key] = Kernel.__new__(Kernel)._adopt(_core.shipped_kernel(name, defines), [])
        if any("f32" in tensor.among for tensor in kernel.tensors.values()):
            kernel.autocast = "widest"
        # An epilogue would see whether batches have become more rows.
        kernel._folds = name == "gemm" and not epilogue
        return kernel


kernels = _Kernels()


def resolve(key: str, arguments: tuple[Any, ...]) -> tuple[Kernel, tuple[Any, ...]]:
    """The kernel for a call, and what it takes."""
    kernel = kernels[key]
    if kernel._folds and _core.folds_into_rows(arguments[0], arguments[1], arguments[2]):
        return kernels["gemm/folded" + key[4:]], arguments[:4]
    return kernel, arguments


def _call(key: str, *arguments: Any) -> Any:
    if not is_compiling():
        kernel, taken = resolve(key, arguments)
        if (result := kernel._call_unless_traced(taken)) is not NotImplemented:
            return result
    from . import _torch_calls

    return _torch_calls.call(key, arguments, {})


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
) -> Any:
    """activation(a @ b + bias), in bf16 or fp16. Either may be a transposed view, or a batch of matrices.

    `epilogue` is a CUDA C++ expression for what is stored. It sees x, batch, row, column, M, N and data.
    """
    if data is not None and not epilogue:
        raise ArgumentError("gemm: data is for an epilogue to read, but there is none")
    return _call(
        "gemm" if activation == "none" and not epilogue else f"gemm:{activation}:{epilogue}",
        a,
        b,
        out,
        bias,
        data,
    )


def gemm_fp8(a: Any, a_scales: Any, b: Any, b_scales: Any, *, out: Any = None) -> Any:
    """a @ b in bf16, from e4m3 with a float scale for each 1 x 128 block of a and 128 x 128 block of b.

    `b` and `b_scales` are transposed views, as `weight.T` is. `a_scales` may be one too.
    """
    return _call("gemm_fp8", a, a_scales, b, b_scales, out)


def softmax(x: Any, *, out: Any = None) -> Any:
    """Along the last axis, in bf16, fp16 or fp32."""
    return _call("softmax", x, out)


def layer_norm(x: Any, weight: Any = None, bias: Any = None, *, eps: float = 1e-5, out: Any = None) -> Any:
    """Along the last axis. `weight` and `bias` have x's type."""
    return _call("layer_norm", x, weight, bias, out, float(eps))


def rms_norm(x: Any, weight: Any = None, *, eps: float = 1e-5, out: Any = None) -> Any:
    """Along the last axis. `weight` has x's type."""
    return _call("rms_norm", x, weight, out, float(eps))


def cross_entropy(x: Any, labels: Any, *, ignore_index: int = -100, out: Any = None) -> Any:
    """A float32 loss for each row of logits, from its int64 label."""
    return _call("cross_entropy", x, labels, out, int(ignore_index))


def attention(
    q: Any, k: Any, v: Any, *, causal: bool = False, scale: float | None = None, out: Any = None
) -> Any:
    """The forward pass, on tensors of batch x heads x length x head size, in bf16 or fp16.

    k and v may have fewer heads and another length. Under `causal`, the last query sees all keys.
    """
    return _call("attention", q, k, v, out, bool(causal), *(() if scale is None else (float(scale),)))
