"""Runs Triton's kernels as they are. Triton compiles them; we tune, check, launch and ship them."""

import dataclasses
import itertools
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from .._core import Bundle, Table
from .._errors import OptionError, warn
from .._options import OnMiss, Path
from . import _internals
from ._adoption import Adoption, names_in
from ._family import Family, as_bundle, as_table, bundle_of, checked_policy, table_of
from ._instance import Instance
from ._settings import OPTIONS, Settings

__all__ = ["Status", "adopt", "bundle", "install", "status", "table", "uninstall"]

_MOST_CONFIGS = 4096

# Kept for good, so that a kernel that was defined inside a function is still exported.
_adoptions: list[Adoption] = []
_installs = itertools.count()
_undo: list[Callable[[], None]] = []
_warned_releases: set[str] = set()


@dataclass(frozen=True)
class Status:
    """How one kernel's calls have been served."""

    name: str
    adopted: bool
    """Whether warptune launched any."""
    causes: list[str]
    """Why any others ran through Triton."""


def _settings(
    on_miss: OnMiss | None,
    table: Table | Path | None,
    bundle: Bundle | Path | None,
    options: Mapping[str, Any],
) -> Settings:
    for name in options.keys() - OPTIONS:
        raise OptionError(f"a Triton kernel takes no option '{name}'; it takes {', '.join(OPTIONS)}")
    release = _internals.release()
    if _internals.is_supported() and release not in (*_internals.TESTED, *_warned_releases):
        _warned_releases.add(release)
        warn(f"warptune is tested with Triton {' and '.join(_internals.TESTED)}, and this is {release}")
    return Settings(
        options,
        on_miss=None if on_miss is None else checked_policy(on_miss),
        table=None if table is None else as_table(table),
        bundle=None if bundle is None else as_bundle(bundle),
    )


def _adoption_of(kernel: Any, settings: Settings) -> Adoption:
    _adoptions.append(adoption := Adoption(kernel, settings))
    return adoption


def adopt(
    kernel: Any,
    /,
    *,
    space: Mapping[str, Iterable[Any]] | None = None,
    configs: Sequence[Any] = (),
    on_miss: OnMiss | None = None,
    table: Table | Path | None = None,
    bundle: Bundle | Path | None = None,
    **options: Any,
) -> Any:
    """What is called as `kernel` is, with its `Kernel` as the attribute `kernel`. Compiles nothing yet.

    `configs` adds configurations, and `space` varies all of them. The other options are those of `Kernel`.
    """
    if not _internals.is_kernel(kernel):
        raise OptionError(f"adopt takes a @triton.jit function, but was given a {type(kernel).__name__}")
    settings = _settings(on_miss, table, bundle, options)
    axes = {name: list(itertools.islice(values, _MOST_CONFIGS + 1)) for name, values in (space or {}).items()}
    if not 0 < math.prod(map(len, axes.values())) <= _MOST_CONFIGS:
        raise OptionError(f"a Triton kernel's space has from 1 to {_MOST_CONFIGS} combinations")
    changes = [dict(zip(axes, each, strict=True)) for each in itertools.product(*axes.values()) if each]
    kernel = _internals.widened(kernel, changes, configs, names_in(options.get("key", "")))
    settings.is_widened = bool(changes)
    adoption = _adoption_of(kernel, settings)
    return _internals.stand_in(kernel, adoption.__getitem__, Family(adoption))


def install(
    *,
    on_miss: OnMiss | None = None,
    table: Table | Path | None = None,
    bundle: Bundle | Path | None = None,
    **options: Any,
) -> None:
    """Adopts every Triton kernel of the process at its next launch, with these options."""
    settings = _settings(on_miss, table, bundle, options)
    uninstall()

    def subscript_for(kernel: Any) -> Callable[[Any], Any]:
        return _adoption_of(kernel, dataclasses.replace(settings)).__getitem__

    _undo.append(_internals.intercept(f"_warptune_{next(_installs)}", subscript_for))


def uninstall() -> None:
    """Leaves to Triton again all but what `adopt` returned."""
    while _undo:
        _undo.pop()()


def _instances() -> list[Instance]:
    return [instance for adoption in _adoptions for instance in list(adoption.instances.values())]


def table() -> Table:
    """The winners of all adopted kernels."""
    return table_of(_instances())


def bundle(*, max_loss: float = 0.0, archs: Sequence[str] = ()) -> Bundle:
    """All that adopted kernels have launched."""
    return bundle_of(_instances(), max_loss, archs)


def status() -> list[Status]:
    """For each kernel that has been launched."""
    return [
        Status(each.name, each.has_launched, list(each.causes))
        for each in _adoptions
        if each.has_launched or each.causes
    ]
