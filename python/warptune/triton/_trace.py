"""Turns a heuristic into an expression, by calling it with symbols, so that C++ can evaluate it too."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NoReturn

_MOST_RUNS = 64
_LONGEST = 4000


class Untraceable(Exception):
    """Not an AttributeError or a TypeError, which `hasattr` and operators would take for an answer."""


@dataclass(frozen=True)
class Traced:
    """An expression of the call's integers."""

    text: str

    def value(self, arguments: Mapping[str, Any]) -> Any:
        # The library's expressions are Python's, and this one holds only names and numbers.
        return eval(self.text, {"__builtins__": {}}, arguments)


class Opaque:
    """An argument of which an expression can read nothing, though a tensor's `dtype` is a constant."""

    def __init__(self, **known: Any) -> None:
        vars(self).update(known)

    def _refuse(self, *_: object) -> NoReturn:
        raise Untraceable

    __bool__ = __eq__ = __ne__ = __hash__ = __repr__ = _refuse

    def __getattr__(self, name: str) -> NoReturn:
        raise Untraceable


def text_of(value: Any) -> str:
    if isinstance(value, (_Symbol, Traced)):
        return value.text
    if type(value) in (bool, int) or (type(value) is float and math.isfinite(value)):
        return f"({value!r})" if value < 0 else repr(value)
    raise Untraceable


class _Symbol:
    def __init__(self, text: str, decide: Callable[[str], bool]) -> None:
        if len(text) > _LONGEST:
            raise Untraceable
        self.text, self._decide = text, decide

    def __bool__(self) -> bool:
        return self._decide(self.text)

    def __neg__(self) -> "_Symbol":
        return _Symbol(f"(-{self.text})", self._decide)

    def __repr__(self) -> NoReturn:
        raise Untraceable

    __hash__ = __repr__


def _define(name: str, pattern: str) -> None:
    def apply(self: _Symbol, other: Any) -> _Symbol:
        return _Symbol(pattern.format(self.text, text_of(other)), self._decide)

    setattr(_Symbol, f"__{name}__", apply)


for _name, _sign in {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}.items():
    _define(_name, f"({{0}} {_sign} {{1}})")
for _name, _sign in {
    **{"add": "+", "sub": "-", "mul": "*", "truediv": "/", "floordiv": "//", "mod": "%"},
    **{"and": "&", "or": "|", "xor": "^", "lshift": "<<", "rshift": ">>"},
}.items():
    _define(_name, f"({{0}} {_sign} {{1}})")
    _define(f"r{_name}", f"({{1}} {_sign} {{0}})")


def trace(function: Callable[[Any], Any], arguments: Mapping[str, Any]) -> Any:
    """A `Traced`, or the function's result if that is the same for all values of the `Traced` arguments.

    The function runs once for each way through its branches.
    """
    runs = iter(range(_MOST_RUNS))

    def follow(decided: dict[str, bool]) -> Any:
        taken: dict[str, bool] = {}

        def decide(condition: str) -> bool:
            return taken.setdefault(condition, decided.get(condition, True))

        try:
            next(runs)
            result = function(
                {
                    name: _Symbol(value.text, decide) if isinstance(value, Traced) else value
                    for name, value in arguments.items()
                }
            )
        except Exception as error:
            raise Untraceable from error
        if isinstance(result, Opaque):
            raise Untraceable
        conditions = list(taken)
        for index in reversed(range(len(decided), len(conditions))):
            other = follow({each: taken[each] for each in conditions[:index]} | {conditions[index]: False})
            result = Traced(f"({text_of(result)} if {conditions[index]} else {text_of(other)})")
        return Traced(result.text) if isinstance(result, _Symbol) else result

    return follow({})


class Reading(Mapping[str, Any]):
    """Notes which of its names are read."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        self._values = values
        self.names: set[str] = set()

    def __getitem__(self, name: str) -> Any:
        self.names.add(name)
        return self._values[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)
