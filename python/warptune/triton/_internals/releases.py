"""Which releases of Triton are known."""

import triton

TESTED = ("3.6", "3.9")


class Declined(Exception):
    """Why a call has to run through Triton."""


def release() -> str:
    return ".".join(triton.__version__.split(".")[:2])


def is_supported() -> bool:
    """The releases between the tested ones count too."""
    oldest, own, newest = (
        [int(part) for part in each.split(".")] for each in (TESTED[0], release(), TESTED[-1])
    )
    return oldest <= own <= newest
