"""The Kernel class. Its calls go straight to the native module."""

import builtins
import dataclasses
import functools
import importlib
import itertools
import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence
from types import SimpleNamespace
from typing import Any, Literal, NoReturn

from . import _calls, _core
from ._arguments import Expression, Expressions, Grid, Launch, TensorMap, Workspace
from ._comparison import Compare
from ._dtypes import long_name
from ._errors import ArgumentError, OptionError
from ._external import ExternalCompiler
from ._frameworks import current_place, framework_of
from ._layout import layout_of
from ._options import (
    Config,
    Constraint,
    Implementation,
    OnMiss,
    Path,
    Reference,
    Search,
    Source,
    Stage,
    TensorSpec,
    Tolerance,
)
from ._ranges import Bounds, RangeResult, ends_of, fields_of
from ._records import Plan, Progress, Signature
from ._reference import run_reference
from ._tensors import is_compiling

# The kernels that have tensors, under the names by which their PyTorch operators find them.
by_key: "weakref.WeakValueDictionary[str, Kernel]" = weakref.WeakValueDictionary()
_serials = itertools.count(1)
run = _core.Kernel.__call__


def _as_reference(given: Any, on_miss: OnMiss | None) -> Reference | None:
    if isinstance(given, str):
        return Reference(kernel=given)
    if isinstance(given, Mapping):
        return Reference(files=given)
    reference = Reference(function=given) if callable(given) else given
    if reference is not None and not isinstance(reference, Reference):
        raise OptionError(
            "reference takes a function, a Kernel, a kernel's name, a dict of files or a Reference"
        )
    if reference is None or reference.function is None or isinstance(reference.function, Kernel):
        return reference
    if on_miss == "background":
        raise OptionError("a Python reference needs the call's tensors, so it cannot serve background tuning")
    return dataclasses.replace(reference, function=functools.partial(run_reference, reference.function))


def _call_or_trace(self: "Kernel", /, *arguments: Any, **keywords: Any) -> Any:
    if not self._key:
        return run(self, *arguments, **keywords)
    if is_compiling() or (result := self._call_unless_traced(arguments, keywords)) is NotImplemented:
        from . import _torch_calls

        return _torch_calls.call(self._key, arguments, keywords)
    return result


class Kernel(_core.Kernel):
    """A kernel that compiles and tunes itself, called as `kernel(a, b, n, grid=lambda config: ...)`.

    `source` is CUDA C++, a path, the bytes of a cubin, or a function that gives source or a cubin for
    a configuration.
    Making one compiles nothing, and never initialises CUDA. Any thread may call it, on any device.
    """

    __module__ = "warptune"
    backward: "Kernel | None" = None
    """Gives the gradients of a kernel with tensors."""
    autocast: Literal["lower", "widest"] | None = "lower"
    """What PyTorch's autocast makes of tensors that share a type."""

    _folds = False
    _has_python_reference = False

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if cls.__call__ is run:
            cls.__call__ = _call_or_trace  # type: ignore[method-assign, assignment]

    def __init__(
        self,
        source: Source | ExternalCompiler,
        *,
        name: str = "",
        template_arguments: Sequence[Any] = (),
        defines: Config | None = None,
        num_warps: Expression | None = None,
        block: Expressions = (),
        space: Mapping[str, Iterable[Any]] | None = None,
        configs: Sequence[Config] = (),
        where: Constraint | Sequence[Constraint] = (),
        key: Expressions = (),
        on_miss: OnMiss | None = None,
        keys_kept: int | None = None,
        grid: Expressions = (),
        shared_bytes: Expression | None = None,
        cluster: Expressions = (),
        cooperative: bool = False,
        pdl: bool = False,
        tensors: Mapping[str, TensorSpec | Mapping[str, Any]] | None = None,
        extents: Mapping[str, Expression] | None = None,
        defaults: Mapping[str, Expression] | None = None,
        tensor_maps: Mapping[str, TensorMap] | None = None,
        workspaces: Mapping[str, Workspace] | None = None,
        specialize: Mapping[str, Expression] | None = None,
        stages: Sequence[Stage] = (),
        implementations: Sequence[Implementation] = (),
        signature: str = "",
        include_dirs: Sequence[Path] = (),
        flags: Sequence[str] = (),
        max_registers: int = 0,
        compiler: Literal["auto", "llvm", "nvrtc", "nvcc"] = "auto",
        line_info: bool = False,
        keep: Path | None = None,
        check: bool = True,
        reference: Callable[..., Any] | str | Mapping[str, Path] | Reference | None = None,
        tolerance: float | Tolerance | None = None,
        clear_l2: bool = True,
        search: Search | None = None,
        worker: bool | None = None,
        timeout: float | None = None,
        flops: Expression | None = None,
        bytes: Expression | None = None,
        retune: bool = False,
        rounds: Expression | None = None,
        reproducible: bool = False,
        same_bits: Expression | None = None,
        pretuned: Path | None = None,
        launcher: str = "",
        compare: Compare | None = None,
        objective: str | None = None,
        assume: Expressions = (),
        strided: bool = False,
        backward: "Kernel | None" = None,
        autocast: Literal["lower", "widest"] | None = "lower",
    ) -> None:
        options = SimpleNamespace(**locals())
        options.reference = _as_reference(reference, on_miss)
        if callable(grid):
            raise OptionError("the option grid takes expressions; pass a function to the call instead")
        listed = template_arguments if isinstance(template_arguments, (list, tuple)) else [template_arguments]
        if listed:
            if not name:
                raise OptionError("template_arguments needs the kernel's name")
            options.name = f"{name}<{', '.join(map(_core.spelling_of, listed))}>"
        functions: list[object] = []
        self._adopt(_core.make_kernel(options, functions), functions)
        self.strided, self.backward, self.autocast = strided, backward, autocast
        self._has_python_reference = isinstance(
            getattr(options.reference, "function", None), functools.partial
        )

    def _adopt(self, native: _core.Kernel, functions: list[object]) -> "Kernel":
        _core.Kernel.__init__(self, native)
        # The library refers to these weakly.
        self._functions = functions
        self._signatures: dict[str, Signature] = {}
        self._names: dict[str, list[str]] = {}
        self.tensors, self._defines = self._declared()
        self._roles = tuple(
            (name, each.output, each.updated, each.optional) for name, each in self.tensors.items()
        )
        self._key = f"kernel{next(_serials)}" if self.tensors else ""
        if self.tensors:
            by_key[self._key] = self
            if type(self) is Kernel:
                self.__class__ = _KernelWithTensors
        return self

    def _names_on(self, device: str) -> list[str]:
        if device not in self._names:
            self._names[device] = self._tensor_parameters(device)
        return self._names[device]

    def prepare(self, /, *arguments: Any, **keywords: Any) -> Plan:
        """Does all that the same call would, short of launching: for use before graph capture."""
        plan, native = self._prepare(*arguments, **keywords)
        vars(plan)["_launch"] = functools.partial(self._launch_plan, native)
        return plan

    def tune_range(
        self,
        ranges: Mapping[str, Bounds] | None = None,
        shape: Config | None = None,
        *,
        defines: Config | None = None,
        arguments: Mapping[str, Any] | None = None,
        grid: Callable[[Config], Grid | Launch] | None = None,
        calls: Iterable[tuple[Config, int]] = (),
        probes: int = 0,
        seconds: float = 0,
        device: object = None,
    ) -> RangeResult:
        """Finds the winners for every shape of one or two ranges, such as {"M": (1, 8192)}.

        It makes the data itself. `shape` has the other sizes, and `grid` sees them beside the configuration.
        """
        if self._has_python_reference:
            raise OptionError("a Python reference needs a call's tensors, so it cannot check a range")
        options = SimpleNamespace(
            ranges={name: ends_of(name, each) for name, each in (ranges or {}).items()},
            shape=shape or {},
            defines=defines or {},
            arguments={name: fields_of(name, each) for name, each in (arguments or {}).items()},
            grid=grid,
            calls=[(each, count) for each, count in calls],
            probes=probes,
            seconds=seconds,
            device=current_place()[0] if device is None else str(device),
        )
        return RangeResult(*self._tune_range(options, []))

    @classmethod
    def load(
        cls, origin: Path | builtins.bytes | _core.Bundle, name: str = "", defines: Config | None = None
    ) -> "Kernel":
        """Reads a bundle or a spec file. `name` and `defines` pick from a bundle, and override a spec's."""
        if isinstance(origin, builtins.bytes):
            origin = _core.Bundle.from_bytes(origin)
        return cls.__new__(cls)._adopt(_core.load_kernel(origin, name, defines or {}), [])

    def signature(self, device: object = None) -> Signature:
        """What a call takes. May compile the default configuration."""
        return self._signature(current_place()[0] if device is None else str(device))

    def set(self, variable: str, value: Any) -> None:
        """Sets a __constant__ or __device__ variable in every variant. An array takes values on the host."""
        if framework_of(type(value)) is not None and not layout_of(value).is_contiguous():
            raise ArgumentError(f"{variable} is set from contiguous values")
        self._set(variable, _calls.plain(value, variable))

    def get(self, variable: str) -> Any:
        """A variable as the last launch left it: a number, or a NumPy array (bytes for a struct)."""
        content, dtype, shape = self._get(variable)
        numpy = importlib.import_module("numpy")
        return numpy.frombuffer(content, long_name(dtype)).reshape(shape)[()]

    def on_miss(self, policy: OnMiss) -> None:
        """Changes what a call does when its key has no winner."""
        self._on_miss(policy)

    def on_progress(self, callback: Callable[[Progress], object]) -> None:
        """Called after each candidate. An exception from it cancels the tuning."""
        self._on_progress(callback, self._functions)

    def torch_op(
        self,
        name: str,
        *,
        grid: Callable[[Config], Grid | Launch] | None = None,
        hints: Sequence[str] = (),
        device: object = None,
    ) -> Callable[..., None]:
        """Registers a PyTorch custom operator, such as "mylib::scale", which torch.compile can trace.

        It takes the kernel's arguments, and then an integer for each of `hints`.
        """
        from ._torch_ops import register_kernel

        return register_kernel(
            self, name, self.signature(device), grid, [hints] if isinstance(hints, str) else hints
        )

    def _simplify(
        self, positional: Sequence[Any], keywords: Mapping[str, Any]
    ) -> tuple[tuple[Any, ...], int, int]:
        return _calls.simplify(self, positional, keywords)

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Kernel cannot be pickled; keep it at module level, or pickle its bundle()")

    def __copy__(self) -> "Kernel":
        return self

    def __deepcopy__(self, memo: object) -> "Kernel":
        """A Kernel is a handle, so a copied model shares it."""
        return self


class _KernelWithTensors(Kernel):
    """Its calls first pass through Python, where PyTorch can see them. A plain kernel's are spared that."""
