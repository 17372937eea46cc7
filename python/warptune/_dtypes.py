"""Recognises the frameworks' dtypes and numbers without importing any of them."""

import enum
import operator
import sys

from ._errors import ArgumentError

_SHORT_NAMES = {
    "bool": "bool",
    "bfloat16": "bf16",
    "float8_e4m3fn": "f8e4m3",
    "float8_e5m2": "f8e5m2",
    **{f"float{bits}": f"f{bits}" for bits in (16, 32, 64)},
    **{f"int{bits}": f"i{bits}" for bits in (8, 16, 32, 64)},
    **{f"uint{bits}": f"u{bits}" for bits in (8, 16, 32, 64)},
}
_LONG_NAMES = {short: long for long, short in _SHORT_NAMES.items()}


def long_name(short: str) -> str:
    """Such as "bfloat16" for "bf16"."""
    if short not in _LONG_NAMES:
        raise ArgumentError(f"a tensor of {short} cannot be made here, so pass it")
    return _LONG_NAMES[short]


def short_name(dtype: object) -> str | None:
    """Such as "bf16", for a dtype of PyTorch, NumPy or CuPy that CUDA has."""
    torch, numpy = sys.modules.get("torch"), sys.modules.get("numpy")
    if torch is not None and isinstance(dtype, torch.dtype):
        return _SHORT_NAMES.get(str(dtype).removeprefix("torch."))
    if numpy is not None and (
        isinstance(dtype, numpy.dtype) or (isinstance(dtype, type) and issubclass(dtype, numpy.generic))
    ):
        return _SHORT_NAMES.get(numpy.dtype(dtype).name)
    return None


def plain_complex(value: object) -> complex | None:
    """Python's own complex number for one of NumPy's."""
    numpy = sys.modules.get("numpy")
    if isinstance(value, complex) or (numpy is not None and isinstance(value, numpy.complexfloating)):
        return complex(value)
    return None


def plain_number(value: object) -> bool | int | float | None:
    """Python's own number for one of NumPy's, an enum's member or the like."""
    numpy = sys.modules.get("numpy")
    if isinstance(value, enum.Enum):
        value = value.value
    elif numpy is not None and isinstance(value, numpy.generic):
        value = value.item()
    if isinstance(value, bool):
        return value
    if isinstance(value, float):
        return float(value)
    if hasattr(value, "__index__") and not hasattr(value, "shape"):
        return int(operator.index(value))
    return None
