"""Lets a Python function say whether two outputs agree."""

from collections.abc import Callable
from typing import Any, TypeAlias

from ._dtypes import long_name, plain_number
from ._errors import OptionError

Compare: TypeAlias = Callable[[str, Any, Any], object]


def array_of(data: bytearray, dtype: str) -> Any:
    import numpy

    return numpy.frombuffer(data, long_name(dtype))


def match_of(answer: object) -> tuple[bool, str]:
    """Whether the function accepted the output, and its reason if not."""
    if isinstance(answer, str):
        return False, answer
    verdict, reason = answer if isinstance(answer, tuple) and len(answer) == 2 else (answer, "")
    # Anything else is likely a slip, such as a forgotten return or an array of bools.
    if not isinstance(agrees := plain_number(verdict), bool):
        raise OptionError(
            f"compare returned a {type(verdict).__name__}; return a bool, a reason to reject, or both"
        )
    return agrees, str(reason)
