"""PyTorch custom operators, which torch.compile keeps whole. This is imported only when one is needed."""

import keyword
from collections.abc import Callable, Sequence
from typing import Any

import torch

from . import _core, _shipped
from ._arguments import Grid, Hint, Launch
from ._errors import Error, OptionError
from ._options import Config
from ._records import Parameter, Signature


def _schema_type(kernel: str, parameter: Parameter, position: int) -> str:
    if parameter.kind == "pointer":
        return "Tensor?" if parameter.target_is_const else f"Tensor(a{position}!)?"
    if parameter.kind != "scalar":
        raise OptionError(
            f"{kernel}: an operator takes only tensors and numbers, not {parameter.type} {parameter.name}"
        )
    if parameter.scalar == "bool":
        return "bool"
    return "SymInt" if parameter.scalar[0] in "iu" else "float"


def register_kernel(
    kernel: _core.Kernel,
    name: str,
    signature: Signature,
    grid: Callable[[Config], Grid | Launch] | None,
    hints: Sequence[str],
) -> Callable[..., None]:
    if name.count("::") != 1:
        raise OptionError(f"an operator's name has a namespace, such as 'mylib::{name}'")
    names = [parameter.name for parameter in signature.parameters]
    declared = {}
    for position, parameter in enumerate(signature.parameters):
        is_usable = parameter.name.isidentifier() and not keyword.iskeyword(parameter.name)
        label = parameter.name if is_usable else f"argument{position}"
        declared[label] = _schema_type(signature.name, parameter, position)
    declared |= dict.fromkeys(hints, "SymInt")

    def launch(*values: Any) -> None:
        arguments = [*values[: len(names)], *map(Hint, hints, values[len(names) :])]
        if grid is None:
            kernel(*arguments)
        else:
            given = dict(zip([*names, *hints], values, strict=True))
            kernel(*arguments, grid=lambda config: grid({**given, **config}))

    operator: Callable[..., None] = torch.library.custom_op(
        name,
        launch,
        mutates_args=[label for label, kind in declared.items() if "!" in kind],
        schema=f"({', '.join(f'{kind} {label}' for label, kind in declared.items())}) -> ()",
    )
    return operator


def _refuse_gradient(gradient: Any, shape: Sequence[int], dtype: Any) -> Any:
    raise Error("the shipped kernels are forward only, and have no gradient")


# An operator, so that only running a backward pass fails, and not compiling one.
_no_gradient = torch.library.custom_op(
    "warptune::no_gradient",
    _refuse_gradient,
    mutates_args=(),
    schema="(Tensor gradient, SymInt[] shape, ScalarType dtype) -> Tensor",
)
_no_gradient.register_fake(lambda gradient, shape, dtype: gradient.new_empty(shape, dtype=dtype))


def _note_inputs(ctx: Any, inputs: Sequence[Any], output: Any) -> None:
    ctx.likes = [
        (each.shape, each.dtype) if getattr(each, "requires_grad", False) else None for each in inputs
    ]


def _backward(ctx: Any, gradient: Any) -> tuple[Any, ...]:
    return tuple(like and _no_gradient(gradient, *like) for like in ctx.likes)


def _shipped_op(
    name: str, parameters: str, run: Callable[..., Any], fake: Callable[..., Any]
) -> tuple[str, Any]:
    operator = torch.library.custom_op(
        f"warptune::{name}", run, mutates_args=(), schema=f"({parameters}) -> Tensor"
    )
    operator.register_fake(fake)
    operator.register_autograd(_backward, setup_context=_note_inputs)
    return name, getattr(torch.ops.warptune, name)


def _like_first(x: Any, *rest: Any) -> Any:
    return x.new_empty(x.shape)


SHIPPED = dict(
    [
        _shipped_op(
            "gemm",
            "Tensor a, Tensor b, Tensor? bias, str activation, str epilogue, Tensor? data",
            lambda a, b, bias, activation, epilogue, data: _shipped.gemm(
                a, b, bias=bias, activation=activation, epilogue=epilogue, data=data
            ),
            lambda a, b, *rest: a.new_empty((*(a.shape[:-2] or b.shape[:-2]), a.shape[-2], b.shape[-1])),
        ),
        _shipped_op(
            "gemm_fp8",
            "Tensor a, Tensor a_scales, Tensor b, Tensor b_scales",
            _shipped.gemm_fp8,
            lambda a, a_scales, b, b_scales: a.new_empty((a.shape[0], b.shape[1]), dtype=torch.bfloat16),
        ),
        _shipped_op("softmax", "Tensor x", _shipped.softmax, _like_first),
        _shipped_op(
            "layer_norm",
            "Tensor x, Tensor? weight, Tensor? bias, float eps",
            lambda x, weight, bias, eps: _shipped.layer_norm(x, weight, bias, eps=eps),
            _like_first,
        ),
        _shipped_op(
            "rms_norm",
            "Tensor x, Tensor? weight, float eps",
            lambda x, weight, eps: _shipped.rms_norm(x, weight, eps=eps),
            _like_first,
        ),
        _shipped_op(
            "cross_entropy",
            "Tensor x, Tensor labels, int ignore_index",
            lambda x, labels, ignore_index: _shipped.cross_entropy(x, labels, ignore_index=ignore_index),
            lambda x, *rest: x.new_empty(x.shape[:-1], dtype=torch.float32),
        ),
        _shipped_op(
            "attention",
            "Tensor q, Tensor k, Tensor v, bool causal, float? scale",
            lambda q, k, v, causal, scale: _shipped.attention(q, k, v, causal=causal, scale=scale),
            _like_first,
        ),
    ]
)
