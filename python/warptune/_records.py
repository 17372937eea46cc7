"""What the library reports."""

import builtins
from dataclasses import dataclass, field
from typing import Any, Literal

from ._errors import OptionError


@dataclass(frozen=True)
class Resources:
    """What the assembler reports of a kernel. All zero for the CPU."""

    registers: int
    shared_bytes: int
    stack_bytes: int
    spill_bytes: int
    serialized_wgmma: bool


@dataclass(frozen=True)
class Measurement:
    config: dict[str, Any]
    time_us: float
    spread_us: float
    resources: Resources = field(repr=False)
    unchecked: bool = field(default=False, repr=False)
    energy_uj: float = field(default=0, repr=False)


@dataclass(frozen=True)
class Rejection:
    config: dict[str, Any]
    reason: Literal["compile", "resources", "wrong", "out_of_bounds", "crash", "timeout"]
    detail: str
    transient: bool = field(default=False, repr=False)


@dataclass(frozen=True)
class Outcome:
    """What tuning found for one key. `candidates` gave right results, and the winner is the first."""

    key: dict[str, Any]
    config: dict[str, Any]
    time_us: float
    spread_us: float = field(repr=False)
    checked: Literal["none", "consensus", "reference"]
    contended: bool = field(repr=False)
    implementation: str = field(repr=False)
    candidates: list[Measurement] = field(repr=False)
    rejected: list[Rejection] = field(repr=False)
    default_config: dict[str, Any] = field(repr=False)
    flops: float = field(repr=False)
    bytes: float = field(repr=False)
    inconclusive: bool = field(default=False, repr=False, kw_only=True)
    made_up_indices: bool = field(default=False, repr=False, kw_only=True)
    energy_uj: float = field(default=0, repr=False, kw_only=True)
    """Of one launch, in microjoules. 0 unless the objective reads energy or power."""


@dataclass(frozen=True)
class Result(Outcome):
    """`compiled` and `measured` count configurations, in this call."""

    origin: Literal["tuned", "stored", "nearest", "default"]
    compiled: int
    measured: int


@dataclass(frozen=True)
class Plan(Result):
    """What a call would launch. It can be called as its kernel is, and then always runs its configuration."""

    workspace_bytes: int

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        if (launch := vars(self).get("_launch")) is None:
            raise OptionError("only a Plan from Kernel.prepare can be launched")
        return launch(*arguments, **keywords)

    def __getstate__(self) -> dict[str, Any]:
        """A Kernel cannot be pickled."""
        return {name: value for name, value in vars(self).items() if name != "_launch"}


@dataclass(frozen=True)
class TableEntry(Outcome):
    kernel: str
    defines: dict[str, Any]
    device: str
    arch: str
    driver: str = field(repr=False)
    compiler: str = field(repr=False)
    method: dict[str, Any] = field(default_factory=dict, repr=False)
    probes: list[Outcome] = field(default_factory=list, repr=False)
    """For a stretch of a range, the shapes within it that were measured."""
    sm_count: int = field(default=0, repr=False)


@dataclass(frozen=True)
class KeyMisses:
    key: dict[str, Any]
    device: str
    calls: int


@dataclass(frozen=True)
class Misses:
    """The launches that had no winner of their own. The most frequent key is the first."""

    calls: int
    keys: list[KeyMisses]


@dataclass(frozen=True)
class Progress:
    kernel: str
    done: int
    total: int
    best_us: float


@dataclass(frozen=True)
class BundleItem:
    """One kernel with one set of defines."""

    name: str
    defines: dict[str, Any]
    archs: list[str]
    keys: int
    variants: int
    features: list[str] = field(default_factory=list, repr=False)
    made_up_keys: int = field(default=0, repr=False)
    least_driver: int = field(default=0, repr=False)


@dataclass(frozen=True)
class Parameter:
    """A kernel's parameter, or a field of one. An array's `fields` hold its first element."""

    name: str
    type: str
    kind: Literal["scalar", "pointer", "record", "array", "tensor_map", "unknown"] = field(repr=False)
    offset: int = field(repr=False)
    size: int = field(repr=False)
    scalar: str = field(repr=False)
    target_is_const: bool = field(repr=False)
    fields: list["Parameter"] = field(repr=False)


@dataclass(frozen=True)
class Signature:
    name: str
    parameters: list[Parameter]


@dataclass(frozen=True)
class Binary:
    """One compiled kernel. `image` is what the device loads."""

    signature: Signature
    symbol: str
    arch: str
    compiler: str
    resources: Resources
    image: builtins.bytes = field(repr=False)
    ptx: str = field(repr=False)
    log: str = field(repr=False)


@dataclass(frozen=True)
class DeviceInfo:
    name: str
    arch: str
    driver: str
    compute_capability: int
    sm_count: int
    l2_bytes: int
    max_shared_bytes: int
    max_threads: int
    supports_clusters: bool
    supports_cooperative: bool
    supports_pdl: bool
    supports_tensor_maps: bool
