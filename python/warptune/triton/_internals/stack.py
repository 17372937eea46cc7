"""A kernel with its decorators, and how Triton would call and compile it."""

import copy
import hashlib
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import triton
from triton.runtime import autotuner, jit

from .dependencies import Dependencies
from .releases import TESTED, Declined, is_supported, release
from .values import leaves

CONFIG_OPTIONS = ("num_warps", "num_stages", "num_ctas", "maxnreg")

Heuristic = tuple[str, Callable[[Any], Any]]


@dataclass(frozen=True)
class Choice:
    """One of an autotuner's configurations."""

    values: Mapping[str, Any]
    hook: Callable[[dict[str, Any]], object] | None = None
    config: Any = None


def _is(layer: Any, kind: Any) -> bool:
    return isinstance(layer, kind) and type(layer).run is kind.run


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
        if any(each.kind is each.VAR_POSITIONAL for each in layer.signature.parameters.values()):
            raise Declined("it takes a variable number of arguments")
        self.function, self.name, self.names = layer, layer.__name__, layer.arg_names
        self.parameters = {each.name: each for each in layer.params}
        self.constants = {each.name for each in layer.params if each.is_constexpr}
        self.defaults = {
            each.name: each.default for each in layer.params if each.default is not inspect.Parameter.empty
        }
        self.options_among_parameters = self.parameters.keys() & CONFIG_OPTIONS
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
        is_gluon = self.function.is_gluon()
        source_type = (
            triton.experimental.gluon._runtime.GluonASTSource if is_gluon else triton.compiler.ASTSource
        )
        source = source_type(self.function, *rest)
        name = hashlib.sha256((source.hash() + self.dependencies.digest).encode()).hexdigest()
        source.hash = lambda: name
        return triton.compile(source, target=backend.target, options=vars(parsed))
