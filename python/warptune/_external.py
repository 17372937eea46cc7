"""A source whose binaries come from another compiler. The classes mirror those of `compile.hpp`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal


@dataclass(frozen=True)
class ExternalParameter:
    name: str
    kind: Literal["scalar", "pointer", "tensor_map", "scratch"]
    scalar: str | None = None
    target_is_const: bool = False
    target_leads_on: bool = False
    type: str = ""
    box: Sequence[int] = ()
    swizzle_bytes: int = 0
    scratch_bytes: int = 0


@dataclass(frozen=True)
class ExternalBinary:
    name: str
    image: bytes
    parameters: Sequence[ExternalParameter]
    threads: int
    shared_bytes: int = 0
    cluster_blocks: int = 1
    cooperative: bool = False
    pdl: bool = False
    compiler: str = ""
    code: str = ""
    symbol: str = ""


@dataclass(frozen=True)
class ExternalCompiler:
    text: str
    parameters: Sequence[ExternalParameter]
    compile: Callable[[dict[str, Any], str], ExternalBinary | str]
    """For a configuration and an architecture. A string says why it does not compile."""
