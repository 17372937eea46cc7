"""One call, bound to the kernel's parameters as Triton would bind it."""

from collections.abc import Mapping, Sequence
from typing import Any

from . import _internals
from ._form import Form
from ._internals import Choice, Declined, Heuristic, Stack
from ._trace import Reading


class Call:
    """A heuristic is *late* if its result depends on the configuration. The others have run."""

    def __init__(
        self,
        stack: Stack,
        known_late: set[str],
        grid: Any,
        arguments: Sequence[Any],
        keywords: Mapping[str, Any],
    ) -> None:
        self.stack, self.grid = stack, grid
        self.positional = dict(zip(stack.names, arguments, strict=False))
        if len(arguments) > len(stack.names) or self.positional.keys() & keywords.keys():
            raise Declined("its arguments do not fit its parameters")
        self.keywords = dict(keywords)
        for name, function in stack.outer:
            self.keywords[name] = function(self.seen_by_tuner())
        # What the call gives is not tuned. The configurations with those values have the hooks for them.
        self._pinned = {*self.given, *(name for name, _ in stack.inner)}
        agreeing = [
            each
            for each in stack.choices
            if all(self.given[name] == each.values[name] for name in each.values.keys() & self.given.keys())
        ]
        self.choices = [self.unpinned(each) for each in agreeing or stack.choices]
        self.tuned = {name for each in self.choices for name in each.values}
        self.early: dict[str, Any] = {}
        self.late: list[Heuristic] = []
        self._run_inner_heuristics(known_late)

        by_keyword = stack.implied_options() | self.keywords | self.early
        later = self.tuned | {name for name, _ in self.late}
        values = stack.defaults | self.positional | by_keyword
        self.values = {name: value for name, value in values.items() if name not in later}
        options = {
            name: value
            for name, value in by_keyword.items()
            if name not in later and (name not in stack.parameters or name in stack.options_among_parameters)
        }
        self.form = Form(stack, self.values, options)
        self.flat = self.form.flatten(self.values)

    def _run_inner_heuristics(self, known_late: set[str]) -> None:
        late: dict[str, Any] = {}
        for name, function in self.stack.inner:
            given = self.seen_by_tuner() | dict(self.choices[0].values) | self.early | late
            reading = Reading(given)
            value = function(reading)
            may_be_hooked = self.stack.has_hooks and any(
                _internals.is_descriptor(given.get(each)) for each in reading.names
            )
            if name in known_late or may_be_hooked or reading.names & (self.tuned | late.keys()):
                late[name] = value
                self.late.append((name, function))
            else:
                self.early[name] = value

    @property
    def given(self) -> dict[str, Any]:
        return self.positional | self.keywords

    def unpinned(self, choice: Choice) -> Choice:
        values = {name: value for name, value in choice.values.items() if name not in self._pinned}
        return Choice(values, choice.hook, choice.config)

    def seen_by_tuner(self) -> dict[str, Any]:
        return self.given | {"grid": self.grid, "warmup": False}

    def seen_by_hooks(self, choice: Choice) -> dict[str, Any]:
        return self.seen_by_tuner() | dict(choice.values)

    def late_results(self, choice: Choice) -> dict[str, Any]:
        results: dict[str, Any] = {}
        for name, function in self.late:
            results[name] = function(self.seen_by_hooks(choice) | self.early | results)
        return results

    def by_leaf(self) -> dict[str, Any]:
        return {leaf.name: value for leaf, value in zip(self.form.leaves, self.flat, strict=True)}
