"""The objects of Triton's that a call may pass."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import triton
from triton.runtime import jit

from .dependencies import Dependencies

_SCALARS = {"i1": "bool", "u1": "bool", "fp16": "f16", "fp32": "f32", "fp64": "f64"}
_DESCRIPTOR_MODULES = ("triton.tools.tensor_descriptor", "triton.experimental.gluon.nvidia.hopper")
_DESCRIPTOR_ARGUMENTS = ("base", "shape", "strides")


@dataclass(frozen=True)
class Address:
    """Stands for a tensor when Triton is asked what it would assume."""

    dtype: Any
    address: int

    def data_ptr(self) -> int:
        return self.address


def _descriptor_types() -> list[Any]:
    """A program that has not imported one cannot pass it."""
    return [sys.modules[name].TensorDescriptor for name in _DESCRIPTOR_MODULES if name in sys.modules]


def is_descriptor(value: Any) -> bool:
    return type(value) in _descriptor_types()


def hooked_fields(descriptor: Any) -> list[str]:
    """Those that a configuration's hook may set."""
    return [name for name in ("block_shape", "layout") if name in descriptor.__dataclass_fields__]


def descriptor_constants(descriptor: Any, has_hooks: bool) -> list[str]:
    """The fields that the call decides and the code depends on."""
    others = {*_DESCRIPTOR_ARGUMENTS, *(hooked_fields(descriptor) if has_hooks else ())}
    return sorted(descriptor.__dataclass_fields__.keys() - others)


def record_types(has_hooks: bool) -> dict[type, tuple[Sequence[str], Sequence[str]] | None]:
    """The classes that may be passed beside numbers, tensors and tuples: their fields that are arguments and
    those that are constants, or None if the object is a constant itself."""
    return {
        **{
            each: (_DESCRIPTOR_ARGUMENTS, descriptor_constants(each, has_hooks))
            for each in _descriptor_types()
        },
        jit.TensorWrapper: (("base",), ("dtype",)),
        triton.language.constexpr: ((), ("value",)),
        jit.JITFunction: None,
        jit.ConstexprFunction: None,
    }


def constant_text(value: Any) -> str | None:
    """For those of Triton's objects whose `repr` would not tell them apart."""
    if isinstance(value, jit.JITCallable):
        return f"{value.__name__} {Dependencies(value).digest}"
    return str(value) if isinstance(value, triton.language.dtype) else None


def unwrapped(value: Any) -> Any:
    return value.value if isinstance(value, triton.language.constexpr) else value


def tensor_in(value: Any) -> Any:
    """What `triton.reinterpret` was given, or else the value itself."""
    return value.base if type(value) is jit.TensorWrapper else value


def scalar_of(kind: str) -> str:
    return _SCALARS.get(kind, kind)


def leaves(name: str, kind: Any) -> Iterator[tuple[str, str]]:
    """The name and Triton's type of each part of an argument that the kernel is passed."""
    if isinstance(kind, tuple):
        for index, each in enumerate(kind):
            yield from leaves(f"{name}_{index}", each)
    elif kind != "constexpr":
        yield name, kind
