"""Sorts a call's arguments into constants, which pick a `Kernel`, and the values that it is called with."""

import copy
import dataclasses
import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from .. import _core
from .._frameworks import framework_of
from .._layout import layout_of
from . import _internals
from ._internals import Address, Declined, Stack

# As in the option `assume`.
_CONDITIONS_IN_A_MASK = 48


@dataclass(frozen=True)
class Leaf:
    """A tensor or a number that the kernel is called with."""

    name: str
    parameter: str
    kind: Literal["pointer", "integer", "real", "bool"]
    scalar: str
    # A tensor's dtype, or a multiple of 16 that needs as wide an integer.
    example: Any = None


@dataclass(frozen=True)
class Descriptor:
    kind: type
    base: Leaf
    shape: tuple[Leaf, ...]
    strides: tuple[Leaf, ...]
    constants: Mapping[str, Any]


@dataclass(frozen=True)
class Condition:
    """Something that Triton's code may assume of a leaf."""

    leaf: Leaf
    is_one: bool = False

    def text(self) -> str:
        if self.leaf.kind == "pointer":
            return f"aligned({self.leaf.name}, 16)"
        return f"{self.leaf.name} == 1" if self.is_one else f"{self.leaf.name} % 16 == 0"

    def holds(self, value: Any) -> bool:
        number = layout_of(value).address if self.leaf.kind == "pointer" else value
        return bool(number == 1 if self.is_one else number % 16 == 0)


def place_of(condition: int) -> tuple[str, int]:
    """The specialised value that holds a condition's bit, and the bit."""
    mask, bit = divmod(condition, _CONDITIONS_IN_A_MASK)
    return f"ASSUMED_{mask}" if mask else "ASSUMED", 1 << bit


def spell(value: Any) -> bool | int | float | str:
    """A constant as a define. It is the same in every process, and differs for different constants."""
    value = _internals.unwrapped(value)
    if type(value) is bool or (type(value) is int and abs(value) < 2**63):
        return value
    if type(value) is float and math.isfinite(value) and repr(value) != "-0.0":
        return value
    if type(value) is str and not value.startswith("<"):
        return value
    if isinstance(value, (tuple, list)):
        return f"<{getattr(value, '_fields', '')}{[spell(each) for each in value]}>"
    text = _internals.constant_text(value)
    if text is None and (" at 0x" in (text := repr(value)) or framework_of(type(value)) is not None):
        raise Declined(f"a constant is a {type(value).__name__}, which has no name that lasts")
    return f"<{text}>"


def _dataclasses_in(value: Any) -> Iterator[type]:
    value = _internals.unwrapped(value)
    if dataclasses.is_dataclass(type(value)):
        yield type(value)
        value = [getattr(value, each.name) for each in dataclasses.fields(value)]
    for item in value if isinstance(value, (tuple, list)) else ():
        yield from _dataclasses_in(item)


def _map_tuple(function: Callable[[Any], Any], items: tuple[Any, ...]) -> tuple[Any, ...]:
    return getattr(items, "_make", tuple)(map(function, items))


class Form:
    """What all calls of one `Kernel` share: constants, options, types, and which arguments are None."""

    def __init__(self, stack: Stack, values: Mapping[str, Any], options: Mapping[str, Any]) -> None:
        self._stack = stack
        self.options = options
        self.defines: dict[str, Any] = {"triton.source": stack.dependencies.digest}
        # Constants of these classes, such as Gluon's layouts, are often made anew for each call.
        self.dataclasses: set[Any] = set()
        self.leaves: list[Leaf] = []
        self.descriptors: dict[str, Descriptor] = {}
        self.arguments = {
            name: self._constant(name, values[name])
            if name in stack.constants
            else self._sort(name, name, values[name])
            for name in stack.names
            if name in values
        }
        self.defines |= {name: spell(value) for name, value in options.items()}
        for name in stack.options_among_parameters & values.keys() - options.keys():
            self.defines[f"{name}.is_option"] = False
        names = [leaf.name for leaf in self.leaves]
        if len(set(names)) != len(names) or not self.defines.keys().isdisjoint(names):
            raise Declined("an argument's name is also that of an option, or of a part of another argument")

    def _constant(self, name: str, value: Any) -> Any:
        self.defines[name] = spell(value)
        self.dataclasses.update(_dataclasses_in(value))
        return value

    def _sort(self, name: str, parameter: str, value: Any) -> Any:
        if isinstance(value, tuple):
            self.defines[f"{name}.items"] = spell(getattr(value, "_fields", len(value)))
            places = iter(range(len(value)))
            return _map_tuple(lambda item: self._sort(f"{name}_{next(places)}", parameter, item), value)
        if _internals.is_descriptor(value):
            return self._descriptor(name, parameter, value)
        tensor = _internals.tensor_in(value)
        if tensor is not value:
            self.defines[f"{name}.reinterpreted"] = spell(value.dtype)
        elif value is None or type(value) in _internals.record_types(False):
            return self._constant(name, value)
        if isinstance(value, bool):
            leaf = Leaf(name, parameter, "bool", "bool", False)
        elif isinstance(value, int):
            width = (
                ("i32", 0)
                if -(2**31) <= value < 2**31
                else ("i64", 2**32)
                if value < 2**63
                else ("u64", 2**63)
            )
            leaf = Leaf(name, parameter, "integer", *width)
        elif isinstance(value, float):
            leaf = Leaf(name, parameter, "real", "f32", 0.5)
        elif hasattr(tensor, "data_ptr") and framework_of(type(tensor)) is not None:
            leaf = Leaf(name, parameter, "pointer", layout_of(tensor).dtype, value.dtype)
        else:
            raise Declined(f"its argument {name} is a {type(value).__name__}")
        if leaf.kind != "integer" or leaf.scalar != "i32":
            self.defines[f"{name}.type"] = _core.type_name(leaf.scalar)
        self.leaves.append(leaf)
        return leaf

    def _descriptor(self, name: str, parameter: str, value: Any) -> Descriptor:
        fields = _internals.descriptor_constants(value, self._stack.has_hooks)
        constants = {each: copy.copy(getattr(value, each)) for each in fields}
        for each, constant in constants.items():
            if each in ("padding", *_internals.hooked_fields(value)):
                self._constant(f"{name}.{each}", constant)
            elif constant:
                raise Declined(f"its descriptor {name} has {each}")
        self.defines[f"{name}.rank"] = len(value.shape)
        base = self._sort(name, parameter, value.base)
        shape, strides = (
            tuple(
                Leaf(f"{name}_{part}_{axis}", parameter, "integer", "i64") for axis in range(len(value.shape))
            )
            for part in ("shape", "stride")
        )
        self.leaves += [*shape, *strides]
        self.descriptors[name] = Descriptor(type(value), base, shape, strides, constants)
        return self.descriptors[name]

    def flatten(self, values: Mapping[str, Any]) -> list[Any]:
        """A value for each leaf."""
        return [leaf for name, tree in self.arguments.items() for leaf in _values_in(tree, values[name])]

    def descriptors_in(self, values: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
        for name, tree in self.arguments.items():
            yield from _descriptors_in(tree, values[name])

    def rebuild(
        self, of_leaf: Callable[[Leaf], Any], of_descriptor: Callable[[Descriptor], Any]
    ) -> dict[str, Any]:
        """The arguments, with something else in each leaf's and each descriptor's place."""

        def rebuilt(tree: Any) -> Any:
            if isinstance(tree, (Leaf, Descriptor)):
                return of_leaf(tree) if isinstance(tree, Leaf) else of_descriptor(tree)
            return _map_tuple(rebuilt, tree) if isinstance(tree, tuple) else tree

        return {name: rebuilt(tree) for name, tree in self.arguments.items()}

    def examples(
        self, holding: set[Condition], hooked: Mapping[str, dict[str, Any]] | None
    ) -> dict[str, Any]:
        """Arguments of which only those conditions hold, so that Triton can assume no more.

        `hooked` has what a hook has set in each descriptor. Without it, the descriptors are left out.
        """

        def of_leaf(leaf: Leaf) -> Any:
            offset = 16 if Condition(leaf) in holding else 17
            if leaf.kind == "integer":
                return 1 if Condition(leaf, is_one=True) in holding else leaf.example + offset
            return Address(leaf.example, offset) if leaf.kind == "pointer" else leaf.example

        def of_descriptor(own: Descriptor) -> Any:
            if hooked is None:
                return None
            rank = len(own.shape)
            fields = dict(own.constants) | hooked.get(own.base.name, {})
            return own.kind(Address(own.base.example, 16), [17] * rank, [16] * (rank - 1) + [1], **fields)

        return self.rebuild(of_leaf, of_descriptor)

    def typed_leaves(self) -> list[Leaf]:
        """With the types that the parameters' annotations give them."""
        kinds = self._stack.types_of(self.examples(set(), None))
        return [
            dataclasses.replace(leaf, scalar=_internals.scalar_of(kinds[leaf.name]))
            if leaf.kind != "pointer" and leaf.name in kinds
            else leaf
            for leaf in self.leaves
        ]

    def conditions(self) -> Iterator[Condition]:
        within = {
            leaf for each in self.descriptors.values() for leaf in (each.base, *each.shape, *each.strides)
        }
        for leaf in self.leaves:
            may_be_one, may_divide = self._stack.may_assume(leaf.parameter)
            # Expressions have no room for the largest unsigned numbers.
            is_integer = leaf.kind == "integer" and leaf.scalar != "u64"
            if leaf not in within and may_divide and (is_integer or leaf.kind == "pointer"):
                yield Condition(leaf)
            if leaf not in within and may_be_one and is_integer:
                yield Condition(leaf, is_one=True)


def _values_in(tree: Any, value: Any) -> Iterator[Any]:
    if isinstance(tree, Leaf):
        yield {"integer": int, "real": float}.get(tree.kind, _internals.tensor_in)(value)
    elif isinstance(tree, Descriptor):
        yield from (_internals.tensor_in(value.base), *map(int, value.shape), *map(int, value.strides))
    elif isinstance(tree, tuple):
        for own, item in zip(tree, value, strict=True):
            yield from _values_in(own, item)


def _descriptors_in(tree: Any, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(tree, Descriptor):
        yield tree.base.name, value
    elif isinstance(tree, tuple):
        for own, item in zip(tree, value, strict=True):
            yield from _descriptors_in(own, item)
