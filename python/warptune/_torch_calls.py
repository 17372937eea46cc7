"""A call of a kernel with tensors, as PyTorch sees it. torch.compile traces this file, not the operators."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch

from . import _torch_operators as operators
from ._arguments import Hint
from ._errors import OptionError
from ._tensors import arrange


def _schema_type(value: Any) -> str:
    """Empty for what an operator cannot take."""
    if isinstance(value, bool):
        return "bool"
    if isinstance(value, (int, torch.SymInt)):
        return "SymInt"
    return "float" if isinstance(value, (float, torch.SymFloat)) else ""


def _autocast(tensors: list[Any], groups: Sequence[Sequence[int]], rule: str) -> list[Any]:
    """Each group of inputs shares a type."""
    for group in groups:
        given = [index for index in group if tensors[index] is not None]
        types = [tensors[index].dtype for index in given]
        if not given or any(each not in (torch.float16, torch.bfloat16, torch.float32) for each in types):
            continue
        device = tensors[given[0]].device.type
        if not torch.is_autocast_enabled(device):
            continue
        widest = types[0] if all(each == types[0] for each in types) else torch.float32
        for index in given:
            tensors[index] = tensors[index].to(
                torch.get_autocast_dtype(device) if rule == "lower" else widest
            )
    return tensors


@torch.compiler.disable  # type: ignore[untyped-decorator]
def _run_unseen(key: str, positional: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
    if torch._C._len_torch_dispatch_stack() or torch._C._is_tracing():
        raise OptionError(
            "PyTorch can trace only a call of its own tensors and of numbers, with the grid among the options"
        )
    return operators.run_unseen(key, positional, keywords)


def call(key: str, positional: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
    roles, groups, rule, most_numbers = operators.facts_of(key)
    names = [role[0] for role in roles]
    is_tensor = [value is None or isinstance(value, torch.Tensor) for value in positional]
    tensors, spare = arrange(
        roles, [value for value, holds in zip(positional, is_tensor, strict=True) if holds], keywords
    )
    others = [value for value, holds in zip(positional, is_tensor, strict=True) if not holds]
    numbers = [value for value in others if not isinstance(value, Hint)]
    hints = {hint.name: hint.value for hint in others if isinstance(hint, Hint)}
    named = {name: value for name, value in keywords.items() if name not in names}
    values = [*numbers, *named.values(), *hints.values()]
    types = tuple(_schema_type(value) for value in values)
    is_plain = (
        all(each is None or isinstance(each, torch.Tensor) for each in tensors) and not spare and all(types)
    )
    if (
        not is_plain
        or len(numbers) > most_numbers
        or any(name in named for name in ("grid", "stream", "device"))
    ):
        return _run_unseen(key, positional, keywords)

    written = [tensor for tensor, role in zip(tensors, roles, strict=True) if role[1] or role[2]]
    if all(tensor is None for tensor in written):
        tensors = _autocast(tensors, groups, rule)
    needs_gradient = (
        torch.is_grad_enabled()
        and any(tensor is not None and tensor.requires_grad for tensor in tensors)
        and any(role[1] for role in roles)
        and not any(role[2] for role in roles)
    )
    # Autograd follows only new outputs, so those that were given get a copy.
    made = tuple(
        role[1] and (needs_gradient and tensor is not None or tensor is None and not role[3])
        for tensor, role in zip(tensors, roles, strict=True)
    )
    name = operators.operator_for(key, made, needs_gradient, types, tuple(named), tuple(hints))
    given = [tensor for tensor, is_made in zip(tensors, made, strict=True) if not is_made]
    returned = getattr(torch.ops.warptune, name).default(*given, *values)
    results = [returned] if sum(made) == 1 else list(returned or ())
    outputs = []
    for tensor, role, is_made in zip(tensors, roles, made, strict=True):
        if is_made:
            result = results.pop(0)
            outputs.append(result if tensor is None else tensor.copy_(result))
        elif role[1]:
            outputs.append(tensor)
    return outputs[0] if len(outputs) == 1 else tuple(outputs) or None
