"""Kernel.torch_op: a PyTorch custom operator for a kernel that declares no tensors."""

import keyword
from collections.abc import Callable, Sequence
from typing import Any

import torch

from . import _core
from ._arguments import Grid, Hint, Launch
from ._errors import OptionError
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
