"""Registers a PyTorch operator for each way in which a kernel with tensors is called.

Its schema, its fake and its gradient all follow from the declared tensors.
"""

import functools
import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from . import _core, _kernel, _shipped
from ._arguments import Hint, cdiv
from ._dtypes import long_name
from ._errors import Error, OptionError
from ._frameworks import current_place
from ._tensors import Role, axes_of, texts_of

_library = torch.library.Library("warptune", "FRAGMENT")
# Also keeps their kernels alive.
_operators: dict[str, "_Operator"] = {}
_FUNCTIONS: dict[str, Any] = {
    "__builtins__": {},
    "abs": abs,
    "int": int,
    "float": float,
    "min": lambda *values: functools.reduce(torch.sym_min, values),
    "max": lambda *values: functools.reduce(torch.sym_max, values),
    "cdiv": cdiv,
    "pow2": lambda value: 1 << max(int(value) - 1, 0).bit_length(),
}


def _kernel_of(key: str) -> _kernel.Kernel:
    return _kernel.by_key.get(key) or _shipped.kernels[key]


def _is_shipped(key: str) -> bool:
    return key not in _kernel.by_key


def _number_names(key: str) -> list[str]:
    """Of the parameters that no tensor gives. Finding them may compile, which a shipped kernel is spared."""
    if _is_shipped(key):
        return []
    kernel = _kernel_of(key)
    return kernel._names_on(current_place()[0] if torch.cuda.is_initialized() else "cpu")[
        len(kernel.tensors) :
    ]


def run_unseen(key: str, positional: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
    kernel, taken = (
        _shipped.resolve(key, tuple(positional)) if _is_shipped(key) else (_kernel_of(key), positional)
    )
    return _kernel.run(kernel, *taken, **keywords)


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def facts_of(key: str) -> tuple[tuple[Role, ...], tuple[tuple[int, ...], ...], str, int]:
    """The tensors' roles, the groups that autocast may change, its rule, and the most numbers in a call."""
    kernel = _kernel_of(key)
    groups: dict[str, list[int]] = {}
    for index, tensor in enumerate(kernel.tensors.values()):
        if kernel.autocast and tensor.type in kernel._defines:
            groups.setdefault(tensor.type, []).append(index)
    # A type that only optional tensors have, such as that of an epilogue's data, is not the computation's.
    groups = {
        name: group for name, group in groups.items() if not all(kernel._roles[index][3] for index in group)
    }
    most_numbers = 2**15 if _is_shipped(key) else len(_number_names(key))
    return kernel._roles, tuple(map(tuple, groups.values())), kernel.autocast or "", most_numbers


def _refuse_gradient(gradient: Any, shape: Sequence[int], dtype: Any) -> Any:
    raise Error("this kernel is forward only, and has no gradient; a Kernel may name its backward")


# An operator, so that only running a backward pass fails, and not compiling one.
_no_gradient = torch.library.custom_op(
    "warptune::no_gradient",
    _refuse_gradient,
    mutates_args=(),
    schema="(Tensor gradient, SymInt[] shape, ScalarType dtype) -> Tensor",
)
_no_gradient.register_fake(lambda gradient, shape, dtype: gradient.new_empty(shape, dtype=dtype))


@dataclass
class _Operator:
    """It takes the tensors that it does not make, and then numbers: in order, by name, and as hints."""

    key: str
    kernel: _kernel.Kernel
    made: tuple[bool, ...]
    types: tuple[str, ...]
    keywords: tuple[str, ...]
    hints: tuple[str, ...]

    def schema(self) -> str:
        parameters = [
            f"Tensor{f'(a{index}!)' if role[1] or role[2] else ''}? tensor{index}"
            for index, role in enumerate(self.kernel._roles)
            if not self.made[index]
        ]
        parameters += [f"{kind} number{index}" for index, kind in enumerate(self.types)]
        results = "Tensor" if sum(self.made) == 1 else f"({', '.join(['Tensor'] * sum(self.made))})"
        return f"({', '.join(parameters)}) -> {results}"

    def split(self, values: Sequence[Any]) -> tuple[list[Any], Sequence[Any]]:
        """A tensor or None for each that is declared, and the numbers."""
        rest = iter(values)
        return [None if is_made else next(rest) for is_made in self.made], tuple(rest)

    def numbers_by_name(self, numbers: Sequence[Any]) -> dict[str, Any]:
        count = len(numbers) - len(self.keywords) - len(self.hints)
        in_order = dict(zip(_number_names(self.key), numbers[:count], strict=False))
        return in_order | dict(zip((*self.keywords, *self.hints), numbers[count:], strict=True))

    def runner(self) -> Any:
        key, kernel, made = self.key, self.kernel, [index for index, holds in enumerate(self.made) if holds]
        outputs = [index for index, role in enumerate(kernel._roles) if role[1]]
        is_shipped, by_name = _is_shipped(key), (*self.keywords, *self.hints)

        def run(*given: Any) -> Any:
            values = list(given)
            for index in made:
                values.insert(index, None)
            keywords = {}
            if by_name:
                first = len(values) - len(by_name)
                keywords = dict(zip(self.keywords, values[first:], strict=False))
                values[first:] = map(Hint, self.hints, values[first + len(keywords) :])
            serving, taken = _shipped.resolve(key, tuple(values)) if is_shipped else (kernel, values)
            result = _kernel.run(serving, *taken, **keywords)
            if made == outputs:
                return result
            kept = tuple(result[outputs.index(index)] for index in made)
            return kept[0] if len(kept) == 1 else kept or None

        return run

    def fake(self, *values: Any) -> Any:
        tensors, numbers = self.split(values)
        specs = self.kernel.tensors
        known = self.kernel._defines | self.numbers_by_name(numbers) | axes_of(specs, tensors)
        types = {
            spec.type: tensor.dtype
            for spec, tensor in reversed(list(zip(specs.values(), tensors, strict=True)))
            if tensor is not None and spec.type in self.kernel._defines
        }
        like = next(tensor for tensor in tensors if tensor is not None)
        outputs = []
        for (name, spec), is_made in zip(specs.items(), self.made, strict=True):
            if not is_made:
                continue
            shape: list[Any] = []
            for axis in texts_of(spec):
                if axis.startswith("*"):
                    shape += known.get(axis, [known[axis[1:]]] if axis[1:] in known else [])
                else:
                    shape.append(self.evaluate(name, axis, known))
            # A define may name another.
            dtype = types.get(spec.type) or types.get(self.kernel._defines.get(spec.type))
            outputs.append(like.new_empty(shape, dtype=dtype or self.stated_dtype(name, like)))
        return outputs[0] if len(outputs) == 1 else tuple(outputs) or None

    def evaluate(self, tensor: str, axis: str, known: dict[str, Any]) -> Any:
        try:
            # The library has parsed it: its expressions are a part of Python's, with only these functions.
            return eval(axis, _FUNCTIONS, known)
        except NameError as error:
            raise OptionError(
                f"the shape of {tensor} cannot be traced unless the call passes {error.name}"
            ) from None

    def stated_dtype(self, name: str, like: Any) -> Any:
        stated = self.kernel.tensors[name].type
        if stated:
            short = _core.dtype_name(self.kernel._defines.get(stated, stated))
        else:
            short = next(
                each.scalar for each in self.kernel.signature(like.device).parameters if each.name == name
            )
        return getattr(torch, long_name(short))

    def save(self, ctx: Any, inputs: Sequence[Any], output: Any) -> None:
        tensors, numbers = self.split(inputs)
        ctx.likes = [
            (each.shape, each.dtype) if getattr(each, "requires_grad", False) else None for each in inputs
        ]
        if (backward := self.kernel.backward) is None:
            return
        results = iter(output if isinstance(output, tuple) else (output,))
        pool = {
            name: next(results) if is_made else tensor
            for name, tensor, is_made in zip(self.kernel.tensors, tensors, self.made, strict=True)
        }
        ctx.saved_names = [name for name in backward.tensors if name in pool]
        ctx.save_for_backward(*(pool[name] for name in ctx.saved_names))
        taken = _number_names(backward._key)
        ctx.numbers = {name: value for name, value in self.numbers_by_name(numbers).items() if name in taken}

    def differentiate(self, ctx: Any, *gradients: Any) -> tuple[Any, ...]:
        found = {}
        if (backward := self.kernel.backward) is not None:
            made = [name for name, is_made in zip(self.kernel.tensors, self.made, strict=True) if is_made]
            given = dict(zip(ctx.saved_names, ctx.saved_tensors, strict=True))
            for name, gradient in zip(made, gradients, strict=True):
                if f"grad_{name}" in backward.tensors:
                    given[f"grad_{name}"] = gradient.contiguous()
            with torch.autocast(gradients[0].device.type, enabled=False):
                results = backward(**given, **ctx.numbers)
            outputs = [name for name, spec in backward.tensors.items() if spec.output]
            found = dict(zip(outputs, results if isinstance(results, tuple) else (results,), strict=False))
        names = [name for name, is_made in zip(self.kernel.tensors, self.made, strict=True) if not is_made]
        names += [""] * len(self.types)
        return tuple(
            like and (found[f"grad_{name}"] if f"grad_{name}" in found else _no_gradient(gradients[0], *like))
            for name, like in zip(names, ctx.likes, strict=True)
        )


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def operator_for(
    key: str,
    made: tuple[bool, ...],
    has_gradient: bool,
    types: tuple[str, ...],
    keywords: tuple[str, ...],
    hints: tuple[str, ...],
) -> str:
    """Its name. One without a gradient skips autograd's layer, whose Python would double a call's cost."""
    form = repr((key, tuple(made), has_gradient, tuple(types), tuple(keywords), tuple(hints)))
    name = f"{key.partition(':')[0]}_{hashlib.sha256(form.encode()).hexdigest()[:8]}"
    if name not in _operators:
        operator = _Operator(key, _kernel_of(key), tuple(made), tuple(types), tuple(keywords), tuple(hints))
        _library.define(name + operator.schema(), tags=[torch.Tag.pt2_compliant_tag])
        _library.impl(name, operator.runner(), "CompositeExplicitAutograd")
        torch.library.register_fake(f"warptune::{name}", operator.fake, lib=_library)
        if has_gradient:
            torch.library.register_autograd(
                f"warptune::{name}", operator.differentiate, setup_context=operator.save, lib=_library
            )
        else:
            _library.impl(name, torch.library.fallthrough_kernel, "Autograd")
        _operators[name] = operator
    return name
