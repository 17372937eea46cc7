"""The parts of a kernel's options. Each field is the C++ option of that name."""

import builtins
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, TypeAlias

from ._arguments import Expression, Expressions, TensorMap, Workspace

Config: TypeAlias = Mapping[str, Any]
Path: TypeAlias = str | os.PathLike[str]
Source: TypeAlias = Path | builtins.bytes | Callable[[Config], str | builtins.bytes]
Constraint: TypeAlias = str | Callable[[Config], object]
OnMiss: TypeAlias = Literal["tune", "nearest", "background", "error"]


@dataclass(frozen=True)
class TensorSpec:
    """What a kernel takes as one of its tensors. `type` is a dtype, or the name of a define that it sets."""

    shape: Expressions
    type: Any = None
    _: KW_ONLY
    output: bool = False
    updated: bool = False
    optional: bool = False
    among: Sequence[Any] = ()
    strides: Expressions = ()
    may_alias: str = ""
    broadcast: bool = False


@dataclass(frozen=True, kw_only=True)
class Stage:
    """One launch of several that make up a call. Its parameters are filled by name."""

    kernel: str
    grid: Expressions = ()
    when: Expression | None = None
    num_warps: Expression | None = None
    block: Expressions = ()
    shared_bytes: Expression | None = None
    cluster: Expressions = ()
    cooperative: bool = False
    pdl: bool = False
    signature: str = ""


@dataclass(frozen=True, kw_only=True)
class Implementation:
    """One way to serve a call. The first whose `when` holds is tuned and launched."""

    name: str = ""
    when: Expression | None = None
    source: Source | None = None
    kernel: str = ""
    defines: Config | None = None
    num_warps: Expression | None = None
    block: Expressions = ()
    space: Mapping[str, Iterable[Any]] | None = None
    configs: Sequence[Config] = ()
    where: Constraint | Sequence[Constraint] = ()
    grid: Expressions = ()
    shared_bytes: Expression | None = None
    cluster: Expressions = ()
    cooperative: bool = False
    pdl: bool = False
    tensor_maps: Mapping[str, TensorMap] | None = None
    workspaces: Mapping[str, Workspace] | None = None
    stages: Sequence[Stage] = ()
    rounds: Expression | None = None
    same_bits: Expression | None = None


@dataclass(frozen=True, kw_only=True)
class Tolerance:
    """Outputs agree if |value - expected| <= absolute + relative * |expected|."""

    relative: float | None = None
    absolute: float | None = None
    of_largest: float = 0


@dataclass(frozen=True, kw_only=True)
class Search:
    """Which configurations are measured."""

    strategy: Literal["auto", "exhaustive", "random", "model"] = "auto"
    budget: int = 0
    seconds: float = 0
    seed: int = 0


@dataclass(frozen=True, kw_only=True)
class Reference:
    """What says which outputs are right: a function, a kernel or files."""

    function: Callable[..., Any] | None = None
    kernel: str = ""
    source: Source | None = None
    grid: Expressions = ()
    files: Mapping[str, Path] | None = None
    advisory: bool = False
