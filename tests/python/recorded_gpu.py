"""A GPU that runs nothing, and records what Triton and warptune launch. Import it first, in a new process."""

import ctypes
import os
import re
import struct
from dataclasses import dataclass, field

_driver = ctypes.CDLL(os.path.join(os.environ["TRITON_LIBCUDA_PATH"], "libcuda.so.1"), ctypes.RTLD_GLOBAL)

import triton  # noqa: E402
from triton.backends.nvidia.driver import CudaDriver  # noqa: E402

_ATTRIBUTE_BYTES = 72
_ATTRIBUTES = {2: ("cooperative", "i"), 4: ("cluster", "3i"), 6: ("pdl", "i")}


class _Config(ctypes.Structure):
    _fields_ = [
        ("sizes", ctypes.c_uint * 7),
        ("stream", ctypes.c_void_p),
        ("attributes", ctypes.c_void_p),
        ("count", ctypes.c_uint),
    ]


@dataclass
class Launch:
    grid: list
    block: list
    shared_bytes: int
    attributes: dict
    parameters: list
    has_scratch: list
    image: bytes = field(repr=False)


launches = []


@ctypes.CFUNCTYPE(
    None, ctypes.POINTER(_Config), ctypes.c_void_p, ctypes.c_size_t, ctypes.POINTER(ctypes.c_void_p)
)
def _record(pointer, address, size, parameters):
    config, image = pointer.contents, ctypes.string_at(address, size)
    # The cubin's record of each parameter has its number, its offset, and its size in the top 14 bits.
    records = sorted(
        struct.unpack("<HHI", each) for each in re.findall(rb"(?s)\x04\x17\x0c\0{5}(.{8})", image)
    )
    values = [ctypes.string_at(parameters[number], flags >> 18) for number, _, flags in records]
    attributes = {}
    for index in range(config.count):
        raw = ctypes.string_at(config.attributes + index * _ATTRIBUTE_BYTES, _ATTRIBUTE_BYTES)
        if known := _ATTRIBUTES.get(raw[0]):
            attributes[known[0]] = struct.unpack_from(known[1], raw, 8)
    sizes = list(config.sizes)
    launches.append(
        Launch(
            sizes[:3],
            sizes[3:6],
            sizes[6],
            attributes,
            values[:-2],
            [any(each) for each in values[-2:]],
            image,
        )
    )


_driver.observe_launches(_record)


class OnGpu:
    """A PyTorch tensor that claims to be on the GPU."""

    def __init__(self, tensor):
        self.tensor, self.dtype, self.shape = tensor, tensor.dtype, tensor.shape
        self.data_ptr, self.stride = tensor.data_ptr, tensor.stride
        self.data, self.device = tensor.data, tensor.device

    def __dlpack__(self, **_):
        capsule = self.tensor.__dlpack__()
        find = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
            ("PyCapsule_GetPointer", ctypes.pythonapi)
        )
        ctypes.c_int.from_address(find(capsule, b"dltensor") + 8).value = 2
        return capsule

    def __dlpack_device__(self):
        return 2, 0


def _use_in_triton():
    import torch

    driver = CudaDriver()
    driver.get_current_device = lambda: 0
    driver.get_current_stream = lambda device: 0
    driver.get_device_capability = lambda device: (9, 0)
    triton.runtime.driver.set_active(driver)
    triton.set_allocator(lambda size, alignment, stream: torch.empty(size, dtype=torch.int8))


_use_in_triton()
