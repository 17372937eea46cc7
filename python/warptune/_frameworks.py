"""What differs between the libraries whose tensors a kernel takes. None is imported unless it is in use."""

import array
import contextlib
import ctypes
import functools
import importlib
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from types import SimpleNamespace
from typing import Any, TypeAlias

from ._dtypes import long_name
from ._errors import ArgumentError

# From a stream and a size to an address, and the release of an address.
Allocator: TypeAlias = tuple[Callable[[int, int], int], Callable[[int], object]]


# Device memory, and managed memory.
_DLPACK_GPUS = (2, 13)
# The tests run with it. Some before it cannot export FP8.
_LEAST_PYTORCH = "2.11"


class Framework:
    """Any producer of DLPack. It works on CUDA's default stream."""

    has_buffer = False
    has_lazy_views = False
    # Whether its tensors must not be written, though their DLPack does not say so.
    is_immutable = False
    # Whether it has `data.ptr`, `data.device_id`, and the `dtype`, `shape` and `strides` of NumPy.
    has_attributes = False

    # Each says whether a mode is on in which the framework must see a call; the last, whether gradients are.
    modes: Sequence[Callable[[], object]] = ()
    records_gradients: Callable[[], bool] | None = None

    def is_always_traced(self, kind: type) -> bool:
        return False

    def export(self, tensor: Any) -> object:
        # 1 is the default stream, which the producer then makes wait for the tensor's values.
        stream = 1 if getattr(tensor, "__dlpack_device__", lambda: (None,))()[0] in _DLPACK_GPUS else None
        try:
            return tensor.__dlpack__(stream=stream, max_version=(1, 0))
        except TypeError:  # As DLPack's own rule has it, for a producer from before 1.0.
            return tensor.__dlpack__() if stream is None else tensor.__dlpack__(stream=stream)

    def current_stream(self, ordinal: int) -> int:
        return 0

    @contextlib.contextmanager
    def on_stream(self, tensor: Any, stream: int) -> Iterator[None]:
        """Makes a stream of the tensor's device the current one."""
        yield

    @contextlib.contextmanager
    def plain_mode(self, tensor: Any) -> Iterator[None]:
        """Turns off the modes that would change what a reference computes."""
        yield

    def finish(self, tensor: Any) -> None:
        """Waits for the current stream of the tensor's device."""

    def allocator(self, ordinal: int) -> Allocator | None:
        """Its pool of a GPU's memory, if tuning should draw on that."""
        return None

    def mark_written(self, tensor: Any) -> None:
        """Tells autograd that what it saved of the tensor no longer holds."""

    def maker(self, like: Any, shape: tuple[int, ...], dtype: str) -> Callable[[], Any]:
        """What makes empty tensors on the device of `like`. The dtype has its short name."""
        raise ArgumentError(f"a {type(like).__name__} cannot be made here, so pass the output")

    def at(self, like: Any, address: int, before: int, size: int) -> Any:
        """A tensor with the layout of `like` on other memory, which reaches `before` and `size` bytes."""
        raise ArgumentError(f"a Python reference takes PyTorch, CuPy or NumPy, not {type(like).__name__}")

    def clone(self, tensor: Any) -> Any:
        return tensor.copy()

    def assign(self, target: Any, values: Any) -> None:
        raise NotImplementedError


def _numpy_name(dtype: str) -> str:
    if dtype in ("bf16", "f8e4m3", "f8e5m2"):
        importlib.import_module("ml_dtypes")
    return long_name(dtype)


class PlainBuffer(Framework):
    has_buffer = True


class NumPy(PlainBuffer):
    def __init__(self) -> None:
        self.numpy = sys.modules["numpy"]

    def maker(self, like: Any, shape: tuple[int, ...], dtype: str) -> Callable[[], Any]:
        return functools.partial(self.numpy.empty, shape, _numpy_name(dtype))

    def at(self, like: Any, address: int, before: int, size: int) -> Any:
        memory = (ctypes.c_char * (before + size)).from_address(address - before)
        return self.numpy.ndarray(like.shape, like.dtype, memory, before, like.strides)

    def assign(self, target: Any, values: Any) -> None:
        target[...] = self.numpy.asarray(values).reshape(target.shape)


class Jax(Framework):
    is_immutable = True


class CuPy(Framework):
    has_attributes = True

    def __init__(self) -> None:
        self.cupy = sys.modules["cupy"]
        self.get_current_stream = self.cupy.cuda.get_current_stream

    def export(self, tensor: Any) -> object:
        # No synchronising is needed, since the launch is on CuPy's own stream.
        return tensor.__dlpack__(stream=-1)

    def current_stream(self, ordinal: int) -> int:
        return self.get_current_stream(ordinal).ptr  # type: ignore[no-any-return]

    @contextlib.contextmanager
    def on_stream(self, tensor: Any, stream: int) -> Iterator[None]:
        streams = self.cupy.cuda
        with tensor.device:
            if hasattr(streams.Stream, "from_external"):
                current = streams.Stream.from_external(SimpleNamespace(__cuda_stream__=lambda: (0, stream)))
            else:
                current = streams.ExternalStream(stream)
            with current:
                yield

    def finish(self, tensor: Any) -> None:
        self.cupy.cuda.get_current_stream(tensor.device.id).synchronize()

    def maker(self, like: Any, shape: tuple[int, ...], dtype: str) -> Callable[[], Any]:
        ordinal, name = like.device.id, _numpy_name(dtype)

        def make() -> Any:
            with self.cupy.cuda.Device(ordinal):
                return self.cupy.empty(shape, name)

        return make

    def at(self, like: Any, address: int, before: int, size: int) -> Any:
        cuda = self.cupy.cuda
        memory = cuda.UnownedMemory(address - before, before + size, None, like.device.id)
        return self.cupy.ndarray(like.shape, like.dtype, cuda.MemoryPointer(memory, before), like.strides)

    def assign(self, target: Any, values: Any) -> None:
        with target.device:
            target[...] = self.cupy.asarray(values).reshape(target.shape)


class PyTorch(Framework):
    has_lazy_views = True

    def __init__(self) -> None:
        self.torch = sys.modules["torch"]
        if self.torch.__version__ < _LEAST_PYTORCH:
            message = (
                f"warptune supports PyTorch {_LEAST_PYTORCH} and later, but this is {self.torch.__version__}"
            )
            warnings.warn(message, RuntimeWarning, stacklevel=1)
        native = self.torch._C
        self.modes = (native._len_torch_dispatch_stack, native._is_any_autocast_enabled, native._is_tracing)
        self.records_gradients = self.torch.is_grad_enabled

    def is_always_traced(self, kind: type) -> bool:
        return kind not in (self.torch.Tensor, self.torch.nn.Parameter)

    def export(self, tensor: Any) -> object:
        # Unlike __dlpack__, this takes a tensor that requires a gradient, and touches no stream.
        return self.torch.utils.dlpack.to_dlpack(tensor)

    def current_stream(self, ordinal: int) -> int:
        return int(self.torch.cuda.current_stream(ordinal).cuda_stream)

    @contextlib.contextmanager
    def on_stream(self, tensor: Any, stream: int) -> Iterator[None]:
        cuda = self.torch.cuda
        current = None
        if tensor.is_cuda:
            current = (
                cuda.ExternalStream(stream, tensor.device) if stream else cuda.default_stream(tensor.device)
            )
        with self.torch.no_grad(), cuda.stream(current) if current is not None else contextlib.nullcontext():
            yield

    @contextlib.contextmanager
    def plain_mode(self, tensor: Any) -> Iterator[None]:
        with self.torch.no_grad(), self.torch.autocast(tensor.device.type, enabled=False):
            yield

    def finish(self, tensor: Any) -> None:
        if tensor.is_cuda:
            self.torch.cuda.current_stream(tensor.device).synchronize()

    def allocator(self, ordinal: int) -> Allocator | None:
        cuda = self.torch.cuda
        return (
            lambda stream, size: int(cuda.caching_allocator_alloc(size, ordinal, stream)),
            cuda.caching_allocator_delete,
        )

    def mark_written(self, tensor: Any) -> None:
        self.torch.autograd.graph.increment_version(tensor)

    def maker(self, like: Any, shape: tuple[int, ...], dtype: str) -> Callable[[], Any]:
        element, native = getattr(self.torch, long_name(dtype)), self.torch._C
        plain = functools.partial(self.torch.empty, shape, dtype=element, device=like.device)
        if not like.is_cuda:
            return plain
        # Compiled graphs allocate this way, which passes by the dispatcher but knows only the current GPU.
        allocate, current, ordinal = (
            native._dynamo.guards._empty_strided_cuda,
            native._cuda_getDevice,
            like.device.index,
        )
        strides = self.torch.empty(shape, device="meta").stride()
        return lambda: allocate(shape, strides, element) if current() == ordinal else plain()

    def at(self, like: Any, address: int, before: int, size: int) -> Any:
        if like.is_cuda:
            layout = {"shape": (size,), "typestr": "|u1", "data": (address, False), "version": 2}
            memory = self.torch.as_tensor(
                SimpleNamespace(__cuda_array_interface__=layout), device=like.device
            )
        else:
            memory = self.torch.frombuffer(
                (ctypes.c_char * size).from_address(address), dtype=self.torch.uint8
            )
        return memory.view(like.dtype).as_strided(like.shape, like.stride())

    def clone(self, tensor: Any) -> Any:
        return tensor.detach().clone()

    def assign(self, target: Any, values: Any) -> None:
        target.copy_(self.torch.as_tensor(values).detach().reshape(target.shape))


_KINDS = (
    ("torch", "Tensor", PyTorch),
    ("numpy", "ndarray", NumPy),
    ("cupy", "ndarray", CuPy),
    ("jax", "Array", Jax),
)
_known: dict[type, Framework | None] = {}


def framework_of(kind: type) -> Framework | None:
    """None for a type that is no tensor."""
    if kind not in _known:
        _known[kind] = _find_framework(kind)
    return _known[kind]


def _find_framework(kind: type) -> Framework | None:
    for module, name, framework in _KINDS:
        if issubclass(kind, getattr(sys.modules.get(module), name, ())):
            return framework()
    # NumPy 2.6's scalars have the method too, but are numbers.
    if hasattr(kind, "__dlpack__") and not issubclass(kind, getattr(sys.modules.get("numpy"), "generic", ())):
        return Framework()
    return PlainBuffer() if issubclass(kind, (array.array, bytearray, memoryview)) else None


def current_place() -> tuple[str, Framework]:
    """Where a call with no tensors goes: to the current GPU of a framework that is in use."""
    torch, cupy = sys.modules.get("torch"), sys.modules.get("cupy")
    if torch is not None and torch.cuda.is_initialized():
        return f"cuda:{torch.cuda.current_device()}", PyTorch()
    if cupy is not None and cupy.cuda.is_available():
        return f"cuda:{cupy.cuda.Device().id}", CuPy()
    return "best", Framework()
