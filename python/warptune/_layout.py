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

    def common_stride(self, axes: int) -> int | None:
        """The one stride by which the first `axes` step, if there is one. 0 if they never step."""
        stride, count = 0, 1
        if 0 in self.shape:
            return stride
        for axis in range(axes - 1, -1, -1):
            if self.shape[axis] == 1:
                continue
            if count == 1:
                stride = self.strides[axis]
            elif self.strides[axis] != stride * count:
                return None
            count *= self.shape[axis]
        return stride

    def is_contiguous(self) -> bool:
        return math.prod(self.shape) <= 1 or self.common_stride(len(self.shape)) == 1

    def is_unit(self, axis: int) -> bool:
        """Whether neighbours along the axis are neighbours in memory."""
        return self.strides[axis] == 1 or self.shape[axis] == 1 or 0 in self.shape

    def repeats(self) -> bool:
        """Whether it is a broadcast."""
        return self.bytes != 0 and any(
            stride == 0 and extent > 1 for extent, stride in zip(self.shape, self.strides, strict=True)
        )

    def may_overlap(self, other: "Layout") -> bool:
        """Goes by the first and last bytes, so slices that only interleave count too."""
        return (
            self.device == other.device
            and min(self.bytes, other.bytes) != 0
            and self.address - self.bytes_before < other.address + other.bytes
            and other.address - other.bytes_before < self.address + self.bytes
        )


def layout_of(tensor: Any) -> Layout:
    return Layout._make(_core.describe(tensor))
