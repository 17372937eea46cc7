"""What a call takes besides numbers and tensors."""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, SupportsIndex, TypeAlias

from ._frameworks import framework_of

Expression: TypeAlias = str | int | float
Expressions: TypeAlias = Expression | Sequence[Expression]
Grid: TypeAlias = SupportsIndex | Sequence[SupportsIndex]


def cdiv(dividend: int, divisor: int) -> int:
    """Division that rounds up."""
    return -(-dividend // divisor)


@dataclass(frozen=True)
class Launch:
    """A grid, and what else a launch may ask for."""

    grid: Grid
    _: KW_ONLY
    shared_bytes: int = 0
    cluster: Grid = 1
    cooperative: bool = False
    pdl: bool = False


@dataclass(frozen=True)
class Hint:
    """A value for expressions, which the kernel is not given. It may stand anywhere in a call."""

    name: str
    value: Any


@dataclass(frozen=True)
class Pointer:
    """A raw address on the call's device. Tuning needs the size of memory that the kernel may write."""

    address: int
    _: KW_ONLY
    bytes: int | None = None
    dtype: Any = None
    read_only: bool = False


@dataclass(frozen=True)
class InPlace:
    """Memory, or a surface's handle, that tuning uses as it is. `reset()` undoes a launch."""

    memory: Any
    reset: Callable[[], object] | None = None

    def _reset_on(self, stream: int) -> None:
        framework = framework_of(type(self.memory))
        with framework.on_stream(self.memory, stream) if framework else contextlib.nullcontext():
            if self.reset is not None:
                self.reset()


@dataclass(frozen=True)
class Workspace:
    """Scratch memory whose size may depend on the configuration."""

    bytes: Expression
    _: KW_ONLY
    zeroed: bool = False
    memory: Any = None


@dataclass(frozen=True)
class TensorMap:
    """A CUtensorMap, encoded for each configuration.

    As an argument, `memory` is a tensor, which also gives the shape and strides. Among the options, it is the
    name of a parameter or a workspace.
    """

    memory: Any
    _: KW_ONLY
    box: Expressions = ()
    shape: Expressions = ()
    strides: Expressions = ()
    swizzle: Expression | None = None
    fill: Literal["zero", "nan"] = "zero"
    type: Any = None
    read_only: bool = False
