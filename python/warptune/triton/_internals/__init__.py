"""All that knows Triton's classes, its compiler, its IR and its way of passing arguments."""

from .binary import loaded, read_compiled
from .dependencies import Dependencies
from .ir import Accesses
from .releases import TESTED, Declined, is_supported, release
from .stack import Choice, Heuristic, Stack
from .values import (
    Address,
    constant_text,
    descriptor_constants,
    hooked_fields,
    is_descriptor,
    record_types,
    scalar_of,
    tensor_in,
    unwrapped,
)
from .wrapping import intercept, is_kernel, name_of, stand_in, through_triton, widened

__all__ = [
    "TESTED",
    "Accesses",
    "Address",
    "Choice",
    "Declined",
    "Dependencies",
    "Heuristic",
    "Stack",
    "constant_text",
    "descriptor_constants",
    "hooked_fields",
    "intercept",
    "is_descriptor",
    "is_kernel",
    "is_supported",
    "loaded",
    "name_of",
    "read_compiled",
    "record_types",
    "release",
    "scalar_of",
    "stand_in",
    "tensor_in",
    "through_triton",
    "unwrapped",
    "widened",
]
