"""What Python itself must know of a kernel's declared tensors. The library checks them."""

import dataclasses
import sys
from collections.abc import Mapping, Sequence
from typing import Any

from ._arguments import InPlace, Pointer
from ._dtypes import short_name
from ._errors import OptionError
from ._frameworks import framework_of
from ._options import TensorSpec

# A tensor's name, and whether it is an output, updated and optional. To torch.compile, these are constants.
Role = tuple[str, bool, bool, bool]


def as_spec(name: str, given: TensorSpec | Mapping[str, Any]) -> TensorSpec:
    try:
        spec = given if isinstance(given, TensorSpec) else TensorSpec(**given)
    except TypeError as error:
        raise OptionError(f"the tensor {name} takes a TensorSpec, or a dict of its fields: {error}") from None
    return dataclasses.replace(spec, type=short_name(spec.type) or spec.type)


def mark_written(tensor: Any) -> None:
    tensor = tensor.memory if isinstance(tensor, InPlace) else tensor
    if (framework := framework_of(type(tensor))) is not None:
        framework.mark_written(tensor)


def is_memory(value: Any) -> bool:
    return value is None or isinstance(value, (InPlace, Pointer)) or framework_of(type(value)) is not None


def arrange(
    roles: Sequence[Role], tensors: Sequence[Any], named: Mapping[str, Any]
) -> tuple[list[Any], list[Any]]:
    """A value or None for each declared tensor, by the native module's rule, and the tensors left over."""
    open_roles = [role for role in roles if role[0] not in named]
    inputs = [role for role in open_roles if not role[1]]
    is_needed_late = [
        not role[1] and not role[3] and any(each[1] for each in open_roles[:index])
        for index, role in enumerate(open_roles)
    ]
    if any(is_needed_late) and len(tensors) <= len(inputs):
        open_roles = inputs
    given = {role[0]: tensor for role, tensor in zip(open_roles, tensors, strict=False)}
    given.update(named)
    return [given.get(role[0]) for role in roles], list(tensors[len(open_roles) :])


def axes_of(specs: Mapping[str, TensorSpec], tensors: Sequence[Any]) -> dict[str, Any]:
    """Each named axis's extent, and under a starred name the axes that it stands for. May be symbolic."""
    axes: dict[str, Any] = {}
    for spec, tensor in zip(specs.values(), tensors, strict=False):
        shape = getattr(tensor.memory if isinstance(tensor, InPlace) else tensor, "shape", None)
        if shape is None:
            continue
        names = texts_of(spec)
        plain = [name for name in names if not name.startswith("*")]
        leading = tuple(shape[: max(len(shape) - len(plain), 0)])
        if plain != names and (leading or not spec.broadcast) and names[0] not in axes:
            axes[names[0]], axes[names[0][1:]] = leading, 1
            for extent in leading:
                axes[names[0][1:]] *= extent
        for name, extent in zip(plain, shape[len(leading) :], strict=False):
            axes.setdefault(name, extent)
    return axes


def texts_of(spec: TensorSpec) -> list[str]:
    return [str(axis) for axis in (spec.shape if isinstance(spec.shape, (list, tuple)) else [spec.shape])]


def is_compiling() -> bool:
    """Whether torch.compile is reading this code, and so must not meet the native module."""
    torch = sys.modules.get("torch")
    return torch is not None and torch.compiler.is_dynamo_compiling()
