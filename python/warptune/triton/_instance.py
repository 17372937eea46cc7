"""A Triton kernel with one set of constants and types, as a `Kernel` whose binaries Triton compiles."""

import dataclasses
import functools
import inspect
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeVar

from .._arguments import TensorMap
from .._errors import TuningError
from .._external import ExternalBinary, ExternalCompiler, ExternalParameter
from .._kernel import Kernel
from .._options import Search
from . import _internals
from ._call import Call
from ._form import place_of, spell
from ._heuristics import LateHeuristics, early_constraints
from ._internals import Choice, Declined
from ._ir import Accesses
from ._settings import Settings

_T = TypeVar("_T")
_CHOICES_IN_A_MASK = 60
# Configurations need not all give the same names.
_LEFT_OUT = "<default>"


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


def _identity_of(choice: Choice) -> str:
    return repr(sorted((name, spell(value)) for name, value in choice.values.items()))


class Instance:
    def __init__(self, call: Call, settings: Settings, on_replace: Callable[[], None]) -> None:
        self.stack, self.form, self.settings = call.stack, call.form, settings
        self._on_replace = on_replace
        distinct = {_identity_of(each): each for each in reversed(call.choices)}
        self._numbers = {
            name: index for index, name in enumerate(dict.fromkeys(map(_identity_of, call.choices)))
        }
        self.choices = [distinct[name] for name in self._numbers]
        self.prunes = self.stack.prunes and len(self.choices) > 1
        self.late = LateHeuristics(call, self.choices)
        self._fixed = self._tuned_arguments(call)
        self.conditions = list(self.form.conditions())
        self._leaves = self.form.typed_leaves()
        self._where = early_constraints(call)
        self.configs = self._spell_configs()
        self.defines = dict(self.form.defines)
        if len(self.configs) == 1:
            self.defines |= self.configs.pop()
            self.configs.append({})
        # By configuration, the descriptors' block shapes as its hook leaves them.
        self.blocks: dict[int, dict[str, Any]] = {}
        self.arch = ""
        # The configurations that a bundle needs though no table lists them, and their architectures.
        self.untuned: list[dict[str, Any]] = []
        self.declared_archs: set[str] = set()
        self.variants: dict[bytes, Variant] = {}
        self.accesses = Accesses()
        self._failures: dict[str, str] = {}
        loaded = settings.load(self.stack.name, self.defines)
        self.is_bundled = loaded is not None
        self._take(loaded or self._make_kernel())

    def _tuned_arguments(self, call: Call) -> set[str]:
        """Tuned parameters that are no `constexpr`. An integer can be made one."""
        names = (
            call.tuned | self.late.results[0].keys()
        ) & self.stack.parameters.keys() - self.stack.constants
        for choice in self.choices:
            given = dict(choice.values) | call.late_results(choice) if names else {}
            if not all(isinstance(given.get(name), int) for name in names):
                raise Declined("a configuration gives an argument that is neither a constexpr nor an integer")
        return names

    def _spell_configs(self) -> list[dict[str, Any]]:
        given = [dict(each.values) | self.late.constants(index) for index, each in enumerate(self.choices)]
        names = list(dict.fromkeys(name for each in given for name in each))
        left_out = dict.fromkeys(names, _LEFT_OUT) | ({"num_warps": 4} if "num_warps" in names else {})
        return [
            left_out
            | {name: spell(value) for name, value in each.items()}
            | ({"choice": index} if self.prunes else {})
            for index, each in enumerate(given)
        ]

    def _take(self, kernel: Kernel) -> None:
        self.kernel = kernel
        kernel.strided = True
        if self.is_bundled and self.prunes:
            kernel.on_miss("nearest")
        self.apply_settings()

    def apply_settings(self) -> None:
        if self.settings.table is not None:
            self.kernel.use(self.settings.table)
        if self.settings.on_progress is not None:
            self.kernel.on_progress(self.settings.on_progress)
        if len(self.choices) > 1 and self.settings.on_miss is not None:
            self.kernel.on_miss(self.settings.on_miss)
        if self.accesses.writes_loaded_addresses and self.settings.on_miss != "error":
            # Its trials change the caller's data, so it is tuned only when Triton would tune it.
            self.kernel.on_miss("nearest")

    def _mask_names(self) -> list[str]:
        firsts = range(0, len(self.choices), _CHOICES_IN_A_MASK) if self.prunes else ()
        return [f"pruned_{first // _CHOICES_IN_A_MASK}" for first in firsts]

    def _parameters(self) -> list[ExternalParameter]:
        accesses, parameters = self.accesses, []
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
        return parameters + [ExternalParameter(name, "scalar", "i64") for name in self._mask_names()]

    def _make_kernel(self) -> Kernel:
        options = dict(self.settings.options)
        where = options.pop("where", [])
        where = [*self._where, *(where if isinstance(where, (list, tuple)) else [where])]
        size = _CHOICES_IN_A_MASK
        where += [
            f"choice // {size} != {index} or ({name} >> choice % {size}) & 1 == 0"
            for index, name in enumerate(self._mask_names())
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
        compile = functools.partial(self._compile, self.accesses)
        return Kernel(
            ExternalCompiler(self.stack.dependencies.digest, self._parameters(), compile),
            name=self.stack.name,
            defines=self.defines,
            configs=self.configs if len(self.configs) > 1 else (),
            where=where,
            assume=[each.text() for each in self.conditions],
            specialize={name: text for text, name in self.late.names.items()},
            defaults=dict.fromkeys(self._mask_names(), 0),
            tensor_maps=maps,
            **options,
        )

    def retrying(self, action: Callable[[], _T]) -> _T:
        """Only compiling tells what is written, so a `Kernel` with too much const is replaced."""
        while True:
            try:
                return action()
            except _AccessesMore:
                earlier = self.kernel.table()
                self._on_replace()
                self._take(self._make_kernel())
                self.kernel.use(earlier)

    def number_of(self, values: Mapping[str, Any]) -> int | None:
        def is_same(config: Mapping[str, Any]) -> bool:
            return all(repr(values.get(name)) == repr(value) for name, value in config.items())

        return next((index for index, config in enumerate(self.configs) if is_same(config)), None)

    def _given_by(self, index: int, values: Mapping[str, Any]) -> dict[str, Any]:
        return dict(self.choices[index].values) | self.late.values(index, values)

    def _build(self, values: Mapping[str, Any], arch: str) -> Any:
        index = self.number_of(values)
        if index is None or (self.stack.has_hooks and self.form.descriptors and index not in self.blocks):
            raise Declined("no call has had this configuration")
        places = map(place_of, range(len(self.conditions)))
        holding = {
            each for each, (mask, bit) in zip(self.conditions, places, strict=True) if values[mask] & bit
        }
        given, stack = self._given_by(index, values), self.stack
        arguments = self.form.examples(holding, self.blocks.get(index, {}))
        arguments |= {name: value for name, value in given.items() if name in stack.parameters}
        return stack.build(arguments, dict(self.form.options) | given, self._fixed, arch)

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
            raise _AccessesMore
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
        stack, index = self.stack, self.number_of(values)
        constants = dict.fromkeys(stack.names) | stack.defaults | dict(self.form.options)
        # A bundle may come from a wider space than this process has.
        constants |= {
            name: values[name] for name in stack.parameters.keys() & values.keys() - self.defines.keys()
        }
        if index is not None:
            constants |= self._given_by(index, values)
        elif stack.has_hooks or self.prunes or self.late.results[0]:
            raise TuningError(
                f"{stack.name}: the bundle has other configurations than the kernel; export it again"
            )
        choice = Choice({}) if index is None else self.choices[index]
        compiled = _Compiled(lambda: self._build(values, self.arch))
        return Variant(constants, choice.hook, stack.notes_of(choice), compiled)

    def kept_by(self, call: Call) -> list[int]:
        """The numbers of the configurations that pruning leaves, whose heuristics it has checked."""
        kept = list(range(len(self.choices)))
        if self.prunes:
            pruned = self.stack.prune(call.positional, call.keywords | {"grid": call.grid, "warmup": False})
            names = [_identity_of(call.unpinned(each)) for each in pruned]
            if not all(name in self._numbers for name in names):
                raise Declined("its pruning makes configurations of its own")
            kept = [self._numbers[name] for name in names]
        for index in kept if call.late else ():
            self.late.check(call, index, self.choices[index])
        return kept

    def masks(self, kept: list[int]) -> tuple[int, ...]:
        """The last arguments of the `Kernel`, whose bits rule out what was pruned."""
        pruned = sum(1 << index for index in set(range(len(self.choices))) - set(kept))
        size = _CHOICES_IN_A_MASK
        return tuple((pruned >> (size * index)) % (1 << size) for index in range(len(self._mask_names())))

    def config_for(self, call: Call, index: int) -> dict[str, Any]:
        """With the values that the library would specialise on."""
        config = dict(self.configs[index]) | self.late.specialised(call)
        values = call.by_leaf()
        for number, condition in enumerate(self.conditions):
            mask, bit = place_of(number)
            config[mask] = config.get(mask, 0) | bit * condition.holds(values[condition.leaf.name])
        return config

    def add_untuned(self, config: dict[str, Any]) -> None:
        if config not in self.untuned:
            self.untuned.append(config)
