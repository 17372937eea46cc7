"""What is installed, and what it runs on."""

from pathlib import Path

from . import _core
from ._records import DeviceInfo


def prefix() -> Path:
    """The C++ install inside this package, for CMAKE_PREFIX_PATH."""
    return Path(_core.__file__).parent


def device_info(device: object = "best") -> DeviceInfo:
    """Takes "cpu", "cuda:N", "best" or a torch.device."""
    return _core.device_info(str(device))
