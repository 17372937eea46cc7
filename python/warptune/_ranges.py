"""The arguments and the result of Kernel.tune_range."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ._core import Table
from ._errors import OptionError

Bounds = tuple[int, int] | list[int] | range


@dataclass(frozen=True)
class RangeResult:
    """`table` has an entry for each stretch. The rest count what this call did."""

    table: Table
    probes: int
    compiled: int
    measured: int


def ends_of(name: str, given: Bounds) -> tuple[int, int]:
    """The first and the last. As everywhere in Python, a `range` stops short of its end."""
    if isinstance(given, range) and given.step == 1:
        return given.start, given.stop - 1
    if isinstance(given, (tuple, list)) and len(given) == 2:
        return given[0], given[1]
    raise OptionError(f"the range of {name} is (first, last), or a range in steps of 1, not {given!r}")


def fields_of(name: str, given: Any) -> dict[str, Any]:
    """As in a spec's [arguments]."""
    fields = dict(given) if isinstance(given, Mapping) else {"value": given}
    if unknown := fields.keys() - {"size", "fill", "value", "range", "file", "type"}:
        raise OptionError(f"the argument {name} has no field {min(map(str, unknown))!r}")
    if len(fields.keys() & {"fill", "value", "range", "file"}) > 1:
        raise OptionError(f"the argument {name} can have only one of fill, value, range and file")
    return {"value" if field == "fill" else field: value for field, value in fields.items()}
