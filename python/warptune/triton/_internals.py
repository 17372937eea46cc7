"""All that knows Triton's classes, its compiler and its way of passing arguments. `_ir.py` reads its IR."""

import ast
import copy
import enum
import functools
import hashlib
import inspect
import operator
import re
import types
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import triton
from triton.runtime import autotuner, jit

from .._external import ExternalBinary, ExternalParameter
from ._ir import Accesses, find_accesses

TESTED = ("3.6", "3.9")
_CONFIG_OPTIONS = ("num_warps", "num_stages", "num_ctas", "maxnreg")
_SCALARS = {"i1": "bool", "u1": "bool", "fp16": "f16", "fp32": "f32", "fp64": "f64"}
_LINE_INFORMATION = re.compile(r"//.*|^\s*\.(?:loc|file)\s.*|(?s:\.section\s+\.debug_.*)", re.MULTILINE)

Heuristic = tuple[str, Callable[[Any], Any]]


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


@dataclass(frozen=True)
class Choice:
    """One of an autotuner's configurations."""

    values: Mapping[str, Any]
    hook: Callable[[dict[str, Any]], object] | None = None
    config: Any = None


@dataclass(frozen=True)
class Address:
    """Stands for a tensor when Triton is asked what it would assume."""

    dtype: Any
    address: int

    def data_ptr(self) -> int:
        return self.address


def descriptor_type() -> Any:
    from triton.tools.tensor_descriptor import TensorDescriptor

    return TensorDescriptor


def descriptor_constants(has_hooks: bool) -> list[str]:
    """The fields that the code depends on. A configuration's hook may set the block's shape."""
    own = descriptor_type().__dataclass_fields__.keys() - {"base", "shape", "strides"}
    return sorted(own - {"block_shape"} if has_hooks else own)


def record_types(has_hooks: bool) -> dict[type, tuple[Sequence[str], Sequence[str]] | None]:
    """The classes that may be passed beside numbers, tensors and tuples: their fields that are arguments and
    those that are constants, or None if the object is a constant itself."""
    return {
        descriptor_type(): (("base", "shape", "strides"), descriptor_constants(has_hooks)),
        jit.TensorWrapper: (("base",), ("dtype",)),
        triton.language.constexpr: ((), ("value",)),
        jit.JITFunction: None,
        jit.ConstexprFunction: None,
    }


def constant_text(value: Any) -> str | None:
    """For those of Triton's objects whose `repr` would not tell them apart."""
    if isinstance(value, jit.JITCallable):
        return f"{value.__name__} {Dependencies(value).digest}"
    return str(value) if isinstance(value, triton.language.dtype) else None


def unwrapped(value: Any) -> Any:
    return value.value if isinstance(value, triton.language.constexpr) else value


def tensor_in(value: Any) -> Any:
    """What `triton.reinterpret` was given, or else the value itself."""
    return value.base if type(value) is jit.TensorWrapper else value


def scalar_of(kind: str) -> str:
    return _SCALARS.get(kind, kind)


def leaves(name: str, kind: Any) -> Iterator[tuple[str, str]]:
    """The name and Triton's type of each part of an argument that the kernel is passed."""
    if isinstance(kind, tuple):
        for index, each in enumerate(kind):
            yield from leaves(f"{name}_{index}", each)
    elif kind != "constexpr":
        yield name, kind


class Dependencies:
    """A function's text, with that of the functions and the values of the globals that it uses.

    Triton's own hash would change with the line at which the function starts, and misses a global dtype.
    """

    def __init__(self, function: Any) -> None:
        self.watched: list[tuple[dict[str, Any], str]] = []
        self._seen: set[int] = set()
        self.digest = hashlib.sha256(self._describe(function).encode()).hexdigest()[:16]

    def _describe(self, value: Any) -> str:
        value = unwrapped(value)
        if isinstance(value, (tuple, list)):
            return repr([self._describe(each) for each in value])
        if isinstance(value, type):
            return self._describe(
                [each for each in vars(value).values() if isinstance(each, jit.JITCallable)]
            )
        if not isinstance(value, jit.JITCallable):
            is_plain = isinstance(value, (int, float, str, enum.Enum, triton.language.dtype))
            return repr(value) if is_plain else type(value).__name__
        if id(value) in self._seen or value.__module__.startswith("triton."):
            return str(value.__name__)
        self._seen.add(id(value))
        self.watched.append((vars(value), "_src"))
        closure = dict(inspect.getclosurevars(value.fn).nonlocals)
        parts = [value.src, str(getattr(value, "noinline", None))]
        for path in sorted(_paths_in(value.parse())):
            if path[0] not in value.fn.__code__.co_varnames:
                found = self._follow(closure if path[0] in closure else value.__globals__, path)
                parts.append(f"{'.'.join(path)} = {self._describe(found)}")
        return "\n".join(parts)

    def _follow(self, scope: Mapping[str, Any], path: tuple[str, ...]) -> Any:
        """The value of such as `config.BLOCK`. None for what is Triton's own or Python's."""
        value = scope.get(path[0])
        is_module = isinstance(value, types.ModuleType)
        if value is None or (is_module and value.__name__.partition(".")[0] == "triton"):
            return None
        if type(scope) is dict:
            self.watched.append((scope, path[0]))
        if len(path) > 1 and path[1] in getattr(value, "__dict__", ()):
            return self._follow(vars(value), path[1:])
        return None if is_module else value


def _paths_in(tree: ast.AST) -> set[tuple[str, ...]]:
    """Each name that is read, alone and with the attributes that follow it."""

    def path_of(node: ast.AST) -> tuple[str, ...]:
        if isinstance(node, ast.Attribute) and (start := path_of(node.value)):
            return (*start, node.attr)
        return (node.id,) if isinstance(node, ast.Name) else ()

    return set(map(path_of, ast.walk(tree))) - {()}


def is_kernel(value: Any) -> bool:
    return isinstance(value, jit.KernelInterface)


def _is(layer: Any, kind: Any) -> bool:
    return isinstance(layer, kind) and type(layer).run is kind.run


def name_of(kernel: Any) -> str:
    while not hasattr(kernel, "__name__") and hasattr(kernel, "fn"):
        kernel = kernel.fn
    return str(getattr(kernel, "__name__", type(kernel).__name__))


def through_triton(kernel: Any) -> Callable[..., Any]:
    """Takes the grid by name."""
    return functools.partial(kernel.run, warmup=False)


@dataclass
class Stack:
    """A `jit` function and the decorators around it."""

    kernel: Any
    tuner: Any = None
    # The heuristics that run before a configuration is chosen, and those that run after.
    outer: list[Heuristic] = field(default_factory=list)
    inner: list[Heuristic] = field(default_factory=list)

    def __post_init__(self) -> None:
        if not is_supported():
            raise Declined(f"Triton {release()} is not supported; {TESTED[0]} to {TESTED[-1]} are")
        layer = self.kernel
        self._scopes = []
        while not _is(layer, jit.JITFunction):
            self._scopes += [
                (vars(layer), name) for name in ("fn", "configs", "values") if name in vars(layer)
            ]
            if _is(layer, autotuner.Heuristics):
                (self.outer if self.tuner is None else self.inner).extend(layer.values.items())
            elif _is(layer, autotuner.Autotuner) and self.tuner is None:
                self.tuner = layer
            else:
                raise Declined(f"it is wrapped in a class that is not known, {type(layer).__name__}")
            layer = layer.fn
        if layer.is_gluon():
            raise Declined("it is written in Gluon")
        if any(each.kind is each.VAR_POSITIONAL for each in layer.signature.parameters.values()):
            raise Declined("it takes a variable number of arguments")
        self.function, self.name, self.names = layer, layer.__name__, layer.arg_names
        self.parameters = {each.name: each for each in layer.params}
        self.constants = {each.name for each in layer.params if each.is_constexpr}
        self.defaults = {
            each.name: each.default for each in layer.params if each.default is not inspect.Parameter.empty
        }
        self.options_among_parameters = self.parameters.keys() & _CONFIG_OPTIONS
        self.dependencies = Dependencies(layer)
        configs = [] if self.tuner is None else self.tuner.configs
        self.choices = [Choice(each.all_kwargs(), each.pre_hook, each) for each in configs] or [Choice({})]
        self.key = list(self.tuner.keys) if len(configs) > 1 else []
        self.prunes = len(configs) > 1 and bool(self.tuner.early_config_prune or self.tuner.perf_model)
        self.has_hooks = any(each.hook for each in self.choices)
        self._binders: dict[str, tuple[Any, Any]] = {}

    def contents(self) -> object:
        return self.dependencies.digest, self.choices, self.outer, self.inner

    def watched(self) -> tuple[list[tuple[dict[str, Any], str]], list[list[Any]]]:
        """The variables and the lists whose change makes all that was learnt stale."""
        runtime = triton.knobs.runtime
        scopes = [*self._scopes, *self.dependencies.watched, (vars(runtime), "debug")]
        scopes += [
            (vars(runtime), "launch_enter_hook"),
            (vars(triton.knobs.compilation), "instrumentation_mode"),
        ]
        lists = [self.function.pre_run_hooks, getattr(runtime.launch_enter_hook, "calls", [])]
        return scopes, lists + ([] if self.tuner is None else [self.tuner.configs])

    def implied_options(self) -> dict[str, Any]:
        """What Triton adds to every call. Declines if it has to see the launch itself."""
        runtime = triton.knobs.runtime
        if self.function.pre_run_hooks or getattr(
            runtime.launch_enter_hook, "calls", runtime.launch_enter_hook
        ):
            raise Declined("Triton has hooks to run before each launch, such as a profiler's")
        if triton.knobs.compilation.instrumentation_mode:
            raise Declined("Triton is instrumenting its kernels")
        return {"debug": True} if self.function.debug or runtime.debug else {}

    def may_assume(self, parameter: str) -> tuple[bool, bool]:
        """Whether the code may rely on a value's being 1, and on its being a multiple of 16."""
        own = self.parameters[parameter]
        return not own.do_not_specialize, not (own.do_not_specialize or own.do_not_specialize_on_alignment)

    def prune(self, positional: Mapping[str, Any], keywords: Mapping[str, Any]) -> list[Choice]:
        tuner = copy.copy(self.tuner)
        tuner.nargs = dict(positional)
        return [
            Choice(each.all_kwargs(), each.pre_hook, each) for each in tuner.prune_configs(dict(keywords))
        ]

    def key_of(self, given: Mapping[str, Any]) -> tuple[Any, ...]:
        own = {name: value for name, value in given.items() if name in self.parameters}
        dtypes = [str(value.dtype) for value in own.values() if hasattr(value, "dtype")]
        return (*(own[name] for name in self.key if name in own), *dtypes)

    def would_tune(self, given: Mapping[str, Any]) -> bool:
        return len(self.choices) > 1 and self.key_of(given) not in self.tuner.cache

    def note_winner(self, given: Mapping[str, Any], choice: Choice) -> None:
        """So that a later call of the key which runs through Triton is not tuned on its data."""
        self.tuner.cache[self.key_of(given)] = choice.config

    def reset(self, arguments: dict[str, Any]) -> None:
        """What Triton does between tuning and the launch, such as `reset_to_zero`."""
        self.tuner.pre_hook(arguments, reset_only=True)

    def begin_trial(self, arguments: dict[str, Any]) -> None:
        self.tuner.pre_hook(arguments)

    def end_trial(self, arguments: dict[str, Any]) -> None:
        self.tuner.post_hook(arguments, exception=None)

    def notes_of(self, choice: Choice) -> tuple[dict[str, Any], dict[str, Any]] | None:
        """A dict, and what a launch of this configuration sets in it."""
        return None if self.tuner is None else (vars(self.tuner), {"best_config": choice.config})

    def _bind(self, arguments: Mapping[str, Any], arch: str) -> tuple[Any, Any, list[Any]]:
        if arch not in self._binders:
            target = triton.backends.compiler.GPUTarget("cuda", int(arch[3:].rstrip("af")), 32)
            backend = triton.compiler.make_backend(target)
            function = self.function
            binder = jit.create_function_from_signature(function.signature, function.params, backend)
            self._binders[arch] = backend, binder
        backend, binder = self._binders[arch]
        bound, specialization, _ = binder(**arguments)
        return backend, bound, specialization

    def types_of(self, arguments: Mapping[str, Any]) -> dict[str, str]:
        """Triton's type for each leaf. They are the same on every GPU."""
        given = dict.fromkeys(self.names) | dict(arguments)
        specialization = self._bind(given, "sm_90")[2]
        pairs = zip(self.names, specialization, strict=True)
        return {
            leaf: own for name, (kind, _) in pairs if name in arguments for leaf, own in leaves(name, kind)
        }

    def build(
        self, arguments: Mapping[str, Any], options: Mapping[str, Any], fixed: set[str], arch: str
    ) -> Any:
        """Triton's `CompiledKernel`. It assumes what holds of `arguments`, and `fixed` become constants."""
        if not arch.startswith("sm_"):
            raise Declined("its tensors are not on a GPU")
        if Dependencies(self.function).digest != self.dependencies.digest:
            raise Declined("it has changed since it was called")
        backend, bound, specialization = self._bind(arguments, arch)
        for name in fixed:
            specialization[self.names.index(name)] = ("constexpr", arguments[name])
        parsed, *rest = self.function._pack_args(backend, dict(options), bound, specialization, {})
        source = triton.compiler.ASTSource(self.function, *rest)
        name = hashlib.sha256((source.hash() + self.dependencies.digest).encode()).hexdigest()
        source.hash = lambda: name
        return triton.compile(source, target=backend.target, options=vars(parsed))


def loaded(compiled: Any) -> Any:
    """As a launch through Triton would leave it, with `n_regs` and the like."""
    compiled._init_handles()
    return compiled


def read_compiled(compiled: Any) -> tuple[ExternalBinary, Accesses]:
    """The binary's pointers have no types yet, and all are to const."""
    facts = compiled.metadata
    if (getattr(facts, "tmem_size", None) or 0) > 512:
        raise Declined(f"it needs {facts.tmem_size} columns of tensor memory")
    maps = iter(facts.tensordesc_meta or ())
    parameters: list[ExternalParameter] = []
    for argument, kinds in compiled.src.signature.items():
        for name, kind in leaves(argument, kinds):
            if kind.startswith("tensordesc"):
                parameters += _descriptor_parameters(name, next(maps, None))
            elif kind.startswith("*"):
                parameters.append(ExternalParameter(name, "pointer", target_is_const=True))
            else:
                parameters.append(ExternalParameter(name, "scalar", scalar_of(kind)))
    pointers = [None if each.kind == "scalar" else each.name.removesuffix(".map") for each in parameters]
    if "ttir" not in compiled.asm:
        raise Declined("Triton keeps no IR, which would tell what the kernel writes")
    for name, size in {"scratch": facts.global_scratch_size, "profile": facts.profile_scratch_size}.items():
        parameters.append(ExternalParameter(f"triton.{name}", "scratch", scratch_bytes=size))
    compiler = f"Triton {triton.__version__}"
    code = "".join(_LINE_INFORMATION.sub("", compiled.asm["ptx"]).split())
    assembler_options = (facts.enable_fp_fusion, facts.ptx_options)
    binary = ExternalBinary(
        name=facts.name,
        image=compiled.asm["cubin"],
        parameters=parameters,
        threads=32 * facts.num_warps,
        shared_bytes=facts.shared,
        cluster_blocks=facts.num_ctas,
        cooperative=facts.launch_cooperative_grid,
        pdl=facts.launch_pdl,
        compiler=compiler,
        code=hashlib.sha256(f"{compiler} {assembler_options} {code}".encode()).hexdigest(),
    )
    return binary, find_accesses(compiled.asm["ttir"], pointers)


def _descriptor_parameters(name: str, layout: Mapping[str, Any] | None) -> Iterator[ExternalParameter]:
    if layout is None or layout["fp4_padded"]:
        raise Declined(f"its descriptor {name} is no plain tensor map on this GPU")
    box = layout["block_size"]
    yield ExternalParameter(
        f"{name}.map", "tensor_map", box=box, swizzle_bytes=(0, 32, 64, 128)[layout["swizzle"]]
    )
    for part, scalar in (("shape", "i32"), ("stride", "i64")):
        yield from (ExternalParameter(f"{name}_{part}_{axis}", "scalar", scalar) for axis in range(len(box)))


def _config_of(values: Mapping[str, Any], hook: Any = None) -> Any:
    own = {name: value for name, value in values.items() if name not in _CONFIG_OPTIONS}
    return triton.Config(own, **{name: values.get(name) for name in _CONFIG_OPTIONS}, pre_hook=hook)


def widened(
    kernel: Any, changes: Sequence[Mapping[str, Any]], more: Sequence[Any], key: Sequence[str]
) -> Any:
    """It also tunes `more`, and each of its configurations with each of `changes`, and has its own winners."""

    def changed(configs: Sequence[Any]) -> list[Any]:
        return [
            _config_of(each.all_kwargs() | dict(own), each.pre_hook) for each in configs for own in changes
        ]

    added = [_config_of(each) if isinstance(each, Mapping) else each for each in more]
    layers = [kernel]
    while isinstance(layers[-1], autotuner.Heuristics):
        layers.append(layers[-1].fn)
    if not isinstance(layers[-1], autotuner.Autotuner):
        configs = changed(added or [_config_of({})]) or added
        return (
            triton.autotune(configs, [name for name in key if name in kernel.arg_names])(kernel)
            if configs
            else kernel
        )
    result = copy.copy(layers.pop())
    result.cache, result.configs = {}, [*result.configs, *added]
    result.configs += changed(result.configs)
    for layer in reversed(layers):
        result = autotuner.Heuristics(result, layer.arg_names, layer.values)
    return result


@functools.cache
def _stand_in_type(kind: type) -> type:
    return type(kind.__name__, (kind,), {"__slots__": ("__getitem__", "kernel")})


def stand_in(kernel: Any, subscript: Callable[[Any], Any], ours: object) -> Any:
    """The same kernel to Triton and to PyTorch's compiler, since it shares the class and all attributes."""
    adopted: Any = object.__new__(_stand_in_type(kernel.__class__))
    adopted.__dict__, adopted.__getitem__, adopted.kernel = vars(kernel), subscript, ours
    return adopted


def intercept(attribute: str, subscript_for: Callable[[Any], Callable[[Any], Any]]) -> Callable[[], None]:
    """Has `kernel[grid]` call what `subscript_for` gave for that kernel, with no Python between.

    The kernel keeps that in `attribute`. Returns what undoes it.
    """
    interface = jit.KernelInterface
    original = vars(interface)["__getitem__"]
    kept = functools.cached_property(subscript_for)
    kept.__set_name__(interface, attribute)
    setattr(interface, attribute, kept)
    interface.__getitem__ = property(operator.attrgetter(attribute))
    return functools.partial(setattr, interface, "__getitem__", original)
