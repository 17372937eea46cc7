"""Where a tensor's elements are."""

import math
from typing import Any, NamedTuple

from . import _core


class Layout(NamedTuple):
    address: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    dtype: str
    device: str
    bytes_before: int
    bytes: int

    def is_contiguous(self) -> bool:
        dense = [math.prod(self.shape[axis + 1 :]) for axis in range(len(self.shape))]
        axes = zip(self.shape, self.strides, dense, strict=True)
        return 0 in self.shape or all(extent == 1 or stride == wanted for extent, stride, wanted in axes)


def layout_of(tensor: Any) -> Layout:
    return Layout._make(_core.describe(tensor))
