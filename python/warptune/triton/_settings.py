"""What a user has said about adopted kernels."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from .._core import Bundle, Table
from .._errors import TuningError
from .._kernel import Kernel
from .._options import OnMiss
from .._records import Progress

# The options of `Kernel` that do not follow from a Triton kernel.
OPTIONS = (
    *("key", "where", "grid", "extents", "keys_kept", "search", "worker", "timeout", "retune", "clear_l2"),
    *("check", "reference", "tolerance", "compare", "objective", "flops", "bytes", "rounds"),
    *("reproducible", "same_bits"),
)


@dataclass
class Settings:
    options: Mapping[str, Any] = field(default_factory=dict)
    on_miss: OnMiss | None = None
    table: Table | None = None
    bundle: Bundle | None = None
    on_progress: Callable[[Progress], object] | None = None
    is_widened: bool = False

    def may_compile(self) -> bool:
        return self.bundle is None or self.on_miss in ("tune", "background")

    def load(self, name: str, defines: Mapping[str, Any]) -> Kernel | None:
        """The bundle's kernel, or None if it is to be compiled."""
        if self.bundle is None:
            return None
        held = [item.defines for item in self.bundle.contents() if item.name == name]
        if any(_differences(each, defines) == [] for each in held):
            return Kernel.load(self.bundle, name, defines)
        if self.may_compile():
            return None
        nearest = min((_differences(each, defines) for each in held), key=len, default=None)
        if nearest is None:
            problem = "it has no kernel of that name"
        elif "triton.source" in nearest:
            problem = "the kernel, or a function or global that it uses, has changed"
        else:
            problem = "it has none with " + ", ".join(
                f"{each}={defines.get(each, 'left out')}" for each in nearest
            )
        raise TuningError(f"{name}: the bundle cannot serve this call, since {problem}; export it again")


def _differences(held: Mapping[str, Any], wanted: Mapping[str, Any]) -> list[str]:
    return [name for name in {**wanted, **held} if repr(held.get(name)) != repr(wanted.get(name))]
