"""What a `Kernel` knows of a call's heuristics: as expressions, they also hold for calls from C++."""

import contextlib
from collections.abc import Mapping
from typing import Any

from ._call import Call
from ._form import Leaf, spell
from ._internals import Choice, Declined
from ._trace import Opaque, Reading, Traced, Untraceable, text_of, trace


def _symbols(call: Call) -> dict[str, Any]:
    """The arguments that heuristics see, which leaves out defaults."""

    def of_leaf(leaf: Leaf) -> Any:
        if leaf.kind == "integer":
            return Traced(leaf.name)
        return Opaque(dtype=leaf.example) if leaf.kind == "pointer" else Opaque()

    given = call.given | call.early
    known = dict(call.form.options) | call.form.rebuild(of_leaf, lambda _: Opaque())
    return {name: value for name, value in known.items() if name in given}


def early_constraints(call: Call) -> list[str]:
    """An early heuristic's result is a define. These say for which calls it is the right one."""
    constraints = []
    symbols = _symbols(call)
    for name, function in (*call.stack.outer, *call.stack.inner):
        with contextlib.suppress(Untraceable, ArithmeticError):
            if name in call.form.defines and isinstance(traced := trace(function, symbols), Traced):
                result = (call.keywords | call.early)[name]
                constraints += [f"{traced.text} == {text_of(result)}"] * (
                    traced.value(call.by_leaf()) == result
                )
    return constraints


class LateHeuristics:
    """For each configuration, each result is a constant, or else a value that the `Kernel` specialises on."""

    def __init__(self, call: Call, choices: list[Choice]) -> None:
        self.read: set[str] = set()
        # The specialised values' names, by expression.
        self.names: dict[str, str] = {}
        self.results = [self._trace(call, choice) for choice in choices]
        self._types = {name: type(value) for name, value in call.late_results(choices[0]).items()}

    def _trace(self, call: Call, choice: Choice) -> dict[str, Any]:
        results: dict[str, Any] = {}
        for name, function in call.late:

            def noting(arguments: Mapping[str, Any], function: Any = function) -> Any:
                reading = Reading(arguments)
                try:
                    return function(reading)
                finally:
                    self.read |= reading.names

            try:
                result = results[name] = trace(noting, _symbols(call) | dict(choice.values) | results)
            except Untraceable:
                raise Declined(
                    f"its heuristic {name} reads both the configuration and more than integers"
                ) from None
            if isinstance(result, Traced):
                self.names.setdefault(result.text, f"{name}.{len(self.names)}")
        return results

    def constants(self, index: int) -> dict[str, Any]:
        return {name: value for name, value in self.results[index].items() if not isinstance(value, Traced)}

    def specialised(self, call: Call) -> dict[str, Any]:
        values = {name: Traced(text).value(call.by_leaf()) for text, name in self.names.items()}
        return {name: int(value) if value == int(value) else value for name, value in values.items()}

    def values(self, index: int, specialised: Mapping[str, Any]) -> dict[str, Any]:
        return {
            name: self._types[name](specialised[self.names[value.text]])
            if isinstance(value, Traced)
            else value
            for name, value in self.results[index].items()
        }

    def check(self, call: Call, index: int, choice: Choice) -> None:
        """Symbols can mislead a function, as with `isinstance`, so the function has the last word."""
        expected = self.values(index, self.specialised(call))
        for name, value in call.late_results(choice).items():
            if spell(value) != spell(expected[name]):
                raise Declined(f"its heuristic {name} does not follow from the call's integers alone")
