"""The library's exceptions and warnings."""

import sys
import warnings

_PACKAGES = ("warptune", "warptune.triton")


class Error(RuntimeError):
    """The base of every exception that warptune raises."""

    __module__ = "warptune"


class OptionError(Error):
    """Options, a space or an expression that make no sense, whatever the arguments."""

    __module__ = "warptune"


class ExpressionError(Error):
    """An expression that cannot be parsed or evaluated."""

    __module__ = "warptune"


class FileError(Error):
    """A file that cannot be read, written or understood."""

    __module__ = "warptune"


class CompileError(Error):
    """A source that does not compile. The message holds the compiler's diagnostics."""

    __module__ = "warptune"


class ArgumentError(Error):
    """Arguments that do not fit the kernel's parameters. Nothing was launched."""

    __module__ = "warptune"


class LaunchError(Error):
    """A launch that asks for more than the device has. Nothing ran."""

    __module__ = "warptune"


class DeviceError(Error):
    """A device that is missing, refused a request, or reported a fault in a kernel."""

    __module__ = "warptune"


class OutOfMemoryError(DeviceError):
    """A device has no room for an allocation. It is still usable."""

    __module__ = "warptune"


class TuningError(Error):
    """Tuning found no configuration that works. The message lists the causes."""

    __module__ = "warptune"


class TuningWarning(UserWarning):
    """The category of every warning that warptune gives."""

    __module__ = "warptune"


def is_out_of_memory(error: BaseException) -> bool:
    """PyTorch's class for it, like ours, is no MemoryError."""
    return isinstance(error, MemoryError) or type(error).__name__ == "OutOfMemoryError"


def warn(message: str) -> None:
    """Blames the first caller outside the package."""
    level, frame = 1, sys._getframe()
    while frame.f_back is not None and frame.f_globals.get("__package__") in _PACKAGES:
        level, frame = level + 1, frame.f_back
    warnings.warn(message, TuningWarning, stacklevel=level)
