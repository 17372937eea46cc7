"""A Triton kernel with one set of constants and types, as a `Kernel` whose binaries Triton compiles."""

import contextlib
import dataclasses
import functools
import inspect
import os
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple, TypeVar

from .._arguments import TensorMap
from .._errors import TuningError
from .._external import ExternalBinary, ExternalCompiler, ExternalParameter
from .._kernel import Kernel
from .._options import Search
from . import _internals
from ._call import Call
from ._choices import Choices
from ._form import place_of
from ._heuristics import early_constraints
from ._internals import Accesses, Choice, Declined
from ._settings import Settings

_T = TypeVar("_T")


class _AccessesMore(Exception):
    """A variant writes to an argument that its `Kernel` takes as const."""


class Variant(NamedTuple):
    """What a launch of one configuration takes. The native module reads the fields by position."""

    constants: dict[str, Any]
    hook: Callable[[dict[str, Any]], object] | None
    notes: tuple[dict[str, Any], dict[str, Any]] | None
    result: object


class _Compiled:
    """What a launch returns. It becomes Triton's `CompiledKernel` if it is ever used."""

    def __init__(self, build: Callable[[], Any]) -> None:
        self._load = functools.cache(lambda: _internals.loaded(build()))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return getattr(self._load(), name)

    def __getitem__(self, grid: Any) -> Any:
        return self._load()[grid]


class Instance:
    def __init__(self, call: Call, settings: Settings, forget_routes: Callable[[], None]) -> None:
        self.stack, self.form, self.settings = call.stack, call.form, settings
        self._forget_routes = forget_routes
        self.choices = Choices(call)
        self.conditions = list(self.form.conditions())
        self._leaves = self.form.typed_leaves()
        self._where = early_constraints(call)
        self.defines = self.form.defines | self.choices.defines
        # By configuration and descriptor, the fields that its hook sets.
        self.hooked: dict[int, dict[str, dict[str, Any]]] = {}
        self.arch = ""
        # The configurations that a bundle needs though no table lists them, and their architectures.
        self.untuned: list[dict[str, Any]] = []
        self.declared_archs: set[str] = set()
        self.variants: dict[bytes, Variant] = {}
        # What its variants have been seen to do, and what its `Kernel` allows them.
        self.accesses = self._declared = Accesses()
        self._failures: dict[str, str] = {}
        loaded = settings.load(self.stack.name, self.defines)
        self.is_bundled = loaded is not None
        self._take(loaded or self._make_kernel())

    def _take(self, kernel: Kernel) -> None:
        self.kernel = kernel
        kernel.strided = True
        if self.is_bundled and self.choices.are_pruned:
            kernel.on_miss("nearest")
        self.apply_settings()

    def apply_settings(self) -> None:
        if self.settings.table is not None:
            self.kernel.use(self.settings.table)
        if self.settings.on_progress is not None:
            self.kernel.on_progress(self.settings.on_progress)
        if len(self.choices) > 1 and self.settings.on_miss is not None:
            self.kernel.on_miss(self.settings.on_miss)
        if self._declared.writes_loaded_addresses and self.settings.on_miss != "error":
            # Its trials change the caller's data, so it is tuned only when Triton would tune it.
            self.kernel.on_miss("nearest")

    def _parameters(self) -> list[ExternalParameter]:
        accesses, parameters = self._declared, []
        for leaf in self._leaves:
            is_pointer, is_wide = leaf.kind == "pointer", leaf.scalar in ("i64", "u64")
            is_written = leaf.name in accesses.written or accesses.writes_loaded_addresses
            parameters.append(
                ExternalParameter(
                    leaf.name,
                    "pointer" if is_pointer else "scalar",
                    leaf.scalar,
                    target_is_const=is_pointer and not is_written,
                    target_leads_on=is_pointer and accesses.writes_loaded_addresses,
                    type="const void **"
                    if is_pointer and is_wide and accesses.reads_loaded_addresses
                    else "",
                )
            )
        return parameters + [ExternalParameter(name, "scalar", "i64") for name in self.choices.mask_names]

    def _make_kernel(self) -> Kernel:
        self._declared = self.accesses
        compile = functools.partial(self._compile, self._declared)
        options = dict(self.settings.options)
        where = options.pop("where", [])
        where = [
            *self._where,
            *self.choices.constraints(),
            *(where if isinstance(where, (list, tuple)) else [where]),
        ]
        key = [
            leaf.name for leaf in self._leaves if leaf.parameter in self.stack.key and leaf.kind != "pointer"
        ]
        options.setdefault("key", key if len(self.choices) > 1 else [])
        if not self.settings.is_widened:
            options.setdefault("search", Search(strategy="exhaustive"))
        if inspect.isfunction(reference := options.get("reference")):
            wanted = inspect.signature(reference).parameters.keys() - {leaf.name for leaf in self._leaves}
            constants = {name: self.form.arguments[name] for name in wanted & self.form.arguments.keys()}
            options["reference"] = functools.partial(reference, **constants)
        maps = {
            f"{name}.map": TensorMap(
                name,
                shape=[leaf.name for leaf in own.shape],
                strides=[leaf.name for leaf in own.strides],
                fill=own.constants["padding"],
            )
            for name, own in self.form.descriptors.items()
        }
        return Kernel(
            ExternalCompiler(self.stack.dependencies.digest, self._parameters(), compile),
            name=self.stack.name,
            defines=self.defines,
            configs=self.choices.configs if len(self.choices) > 1 else (),
            where=where,
            assume=[each.text() for each in self.conditions],
            specialize={name: text for text, name in self.choices.late.names.items()},
            defaults=dict.fromkeys(self.choices.mask_names, 0),
            tensor_maps=maps,
            **options,
        )

    def is_outgrown(self) -> bool:
        return self._declared != self.accesses

    def retrying(self, action: Callable[[], _T]) -> _T:
        """Only compiling tells what is written, so a `Kernel` with too much const is replaced."""
        while True:
            if self.is_outgrown():
                earlier = self.kernel.table()
                self._take(self._make_kernel())
                self.kernel.use(earlier)
            with contextlib.suppress(_AccessesMore):
                return action()

    def compile_all(self, call: Call, kept: list[int]) -> None:
        """For a capture, which keeps every variant and cannot start again if one writes more."""
        configs = [self.config_for(call, index) for index in kept]
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            list(pool.map(lambda config: self._compile(self._declared, config, self.arch), configs))

    def _build(self, values: Mapping[str, Any], arch: str) -> Any:
        index = self.choices.number_of(values)
        if index is None or (self.stack.has_hooks and self.form.descriptors and index not in self.hooked):
            raise Declined("no call has had this configuration")
        places = map(place_of, range(len(self.conditions)))
        holding = {
            each for each, (mask, bit) in zip(self.conditions, places, strict=True) if values[mask] & bit
        }
        given, stack = self.choices.given_by(index, values), self.stack
        arguments = self.form.examples(holding, self.hooked.get(index, {}))
        arguments |= {name: value for name, value in given.items() if name in stack.parameters}
        return stack.build(arguments, dict(self.form.options) | given, self.choices.made_constant, arch)

    def _compile(self, declared: Accesses, values: dict[str, Any], arch: str) -> ExternalBinary | str:
        """On any thread. The library asks again about each failure, for each key."""
        name = repr((values, arch))
        if name in self._failures:
            return self._failures[name]
        try:
            binary, accesses = _internals.read_compiled(self._build(values, arch))
        except (Declined, OSError) as cause:
            return str(cause)
        except Exception as error:
            return self._failures.setdefault(
                name, f"{type(error).__name__}: {error}\n{error.__cause__ or ''}".strip()
            )
        if declared | accesses != declared:
            self.accesses |= accesses
            self._forget_routes()
            raise _AccessesMore("a configuration writes more than the first, so the next call starts again")
        scalars = {leaf.name: leaf.scalar for leaf in self._leaves}
        parameters = [
            dataclasses.replace(
                each, scalar=scalars.get(each.name), target_is_const=each.name not in accesses.written
            )
            if each.kind == "pointer"
            else each
            for each in binary.parameters
        ]
        return dataclasses.replace(binary, parameters=parameters)

    def variant(self, values: Mapping[str, Any]) -> Variant:
        """For the library's values of a configuration."""
        stack, index = self.stack, self.choices.number_of(values)
        constants = dict.fromkeys(stack.names) | stack.defaults | dict(self.form.options)
        # A bundle may come from a wider space than this process has.
        constants |= {
            name: values[name] for name in stack.parameters.keys() & values.keys() - self.defines.keys()
        }
        if index is not None:
            constants |= self.choices.given_by(index, values)
        elif stack.has_hooks or self.choices.are_pruned or self.choices.late.results[0]:
            raise TuningError(
                f"{stack.name}: the bundle has other configurations than the kernel; export it again"
            )
        choice = Choice({}) if index is None else self.choices[index]
        compiled = _Compiled(lambda: self._build(values, self.arch))
        return Variant(constants, choice.hook, stack.notes_of(choice), compiled)

    def config_for(self, call: Call, index: int) -> dict[str, Any]:
        """With the values that the library would specialise on."""
        config = dict(self.choices.configs[index]) | self.choices.late.specialised(call)
        values = call.by_leaf()
        for number, condition in enumerate(self.conditions):
            mask, bit = place_of(number)
            config[mask] = config.get(mask, 0) | bit * condition.holds(values[condition.leaf.name])
        return config

    def add_untuned(self, config: dict[str, Any]) -> None:
        if config not in self.untuned:
            self.untuned.append(config)
