"""An autotuner's configurations, as the space of a `Kernel`."""

from collections.abc import Mapping, Sequence
from typing import Any

from ._call import Call
from ._form import spell
from ._heuristics import LateHeuristics
from ._internals import Choice, Declined

# Configurations need not all give the same names.
LEFT_OUT = "<default>"
# If there is pruning, each configuration has its number under this name. A call's last arguments are then
# masks, whose bits rule out the numbers that were pruned.
NUMBER = "choice"
_BITS_IN_A_MASK = 60


def _identity_of(choice: Choice) -> str:
    return repr(sorted((name, spell(value)) for name, value in choice.values.items()))


class Choices:
    """Those that differ, numbered in order."""

    def __init__(self, call: Call) -> None:
        distinct: dict[str, Choice] = {}
        for each in call.choices:
            distinct.setdefault(_identity_of(each), each)
        self._all = list(distinct.values())
        self._numbers = {identity: number for number, identity in enumerate(distinct)}
        self.late = LateHeuristics(call, self._all)
        self.are_pruned = call.stack.prunes and len(self) > 1
        mask_count = -(-len(self) // _BITS_IN_A_MASK) if self.are_pruned else 0
        self.mask_names = [f"pruned_{index}" for index in range(mask_count)]
        self.made_constant = self._arguments_among_values(call)
        spelled = self._spelled()
        # With nothing to choose, a call is no miss.
        self.defines, self.configs = (spelled[0], [{}]) if len(self) == 1 else ({}, spelled)

    def __len__(self) -> int:
        return len(self._all)

    def __getitem__(self, number: int) -> Choice:
        return self._all[number]

    def _arguments_among_values(self, call: Call) -> set[str]:
        """Tuned parameters that are no `constexpr`. An integer can be made one."""
        arguments = call.stack.parameters.keys() - call.stack.constants
        names = (call.tuned | {name for name, _ in call.late}) & arguments
        for choice in self._all if names else ():
            given = dict(choice.values) | call.late_results(choice)
            if not all(isinstance(given.get(name), int) for name in names):
                raise Declined("a configuration gives an argument that is neither a constexpr nor an integer")
        return names

    def _spelled(self) -> list[dict[str, Any]]:
        given = [dict(each.values) | self.late.constants(number) for number, each in enumerate(self._all)]
        left_out: dict[str, Any] = {
            name: 4 if name == "num_warps" else LEFT_OUT for each in given for name in each
        }
        spelled = [left_out | {name: spell(value) for name, value in each.items()} for each in given]
        return [each | {NUMBER: number} if self.are_pruned else each for number, each in enumerate(spelled)]

    def constraints(self) -> list[str]:
        return [
            f"{NUMBER} // {_BITS_IN_A_MASK} != {index} or ({name} >> {NUMBER} % {_BITS_IN_A_MASK}) & 1 == 0"
            for index, name in enumerate(self.mask_names)
        ]

    def number_of(self, values: Mapping[str, Any]) -> int | None:
        """For the library's values of a configuration."""

        def is_same(config: Mapping[str, Any]) -> bool:
            return all(repr(values.get(name)) == repr(value) for name, value in config.items())

        return next((number for number, config in enumerate(self.configs) if is_same(config)), None)

    def given_by(self, number: int, values: Mapping[str, Any]) -> dict[str, Any]:
        """What Triton is passed for it."""
        return dict(self[number].values) | self.late.values(number, values)

    def kept_by(self, call: Call) -> list[int]:
        """The numbers of those that pruning leaves, whose heuristics it has checked."""
        kept = list(range(len(self)))
        if self.are_pruned:
            pruned = call.stack.prune(call.positional, call.keywords | {"grid": call.grid, "warmup": False})
            identities = [_identity_of(call.unpinned(each)) for each in pruned]
            if not all(each in self._numbers for each in identities):
                raise Declined("its pruning makes configurations of its own")
            kept = [self._numbers[each] for each in identities]
        for number in kept if call.late else ():
            self.late.check(call, number, self[number])
        return kept

    def masks(self, kept: Sequence[int]) -> tuple[int, ...]:
        pruned = sum(1 << number for number in set(range(len(self))) - set(kept))
        shifts = range(0, len(self.mask_names) * _BITS_IN_A_MASK, _BITS_IN_A_MASK)
        return tuple((pruned >> shift) % (1 << _BITS_IN_A_MASK) for shift in shifts)
