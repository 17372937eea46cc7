"""Finds which of a kernel's arguments it may write through, from the text of its IR.

Each value is linked to those that it was computed from, and the links are followed back from each store's
address. An operation that is not known counts as a store to all of its operands.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

_VALUE = re.compile(r"%[\w.$-]+(?:#\d+)?")
_OPERATION = re.compile(r'( *)(?:((?:%[\w.$-]+(?::\d+)?(?:, )?)+) = )?"?([\w.]+|\^)(.*)')
_TEXT = re.compile(r'"(?:[^"\\]|\\.)*"')
_STORING_ASSEMBLY = re.compile(r"(?:\b|\\0[9A])(?:st|atom|red|cp|multimem|tensormap)\.")

_STORES = {"store", "atomic_rmw", "atomic_cas", "descriptor_store", "descriptor_scatter", "descriptor_reduce"}
_LOADS = {
    "load",
    "descriptor_load",
    "descriptor_gather",
    "ttg.async_copy_global_to_local",
    "ttng.async_tma_copy_global_to_local",
}
_COMPUTATIONS = {
    *("addptr", "advance", "make_tensor_ptr", "make_tensor_descriptor", "ptr_to_int", "bitcast", "fp_to_fp"),
    *("splat", "unsplat", "broadcast", "expand_dims", "reshape", "trans", "join", "split", "cat", "gather"),
    *("dot", "dot_scaled", "histogram", "clampf", "mulhiui", "precise_divf", "precise_sqrt"),
    *("print", "assert", "ttg.convert_layout"),
}
_PURE_DIALECTS = ("arith.", "math.", "ub.")
# Stands for every address that was made from a number.
_LOADED = "loaded"
# Stands for all that passes between blocks and functions, where positions are not followed.
_CARRIED = "carried"


@dataclass(frozen=True)
class Accesses:
    written: frozenset[str] = frozenset()
    reads_loaded_addresses: bool = False
    writes_loaded_addresses: bool = False

    def __or__(self, other: "Accesses") -> "Accesses":
        return Accesses(
            self.written | other.written,
            self.reads_loaded_addresses or other.reads_loaded_addresses,
            self.writes_loaded_addresses or other.writes_loaded_addresses,
        )


def _results(text: str | None) -> list[str]:
    """`%a:2` is `%a#0` and `%a#1`."""
    names: list[str] = []
    for group in text.split(", ") if text else ():
        name, _, count = group.partition(":")
        names += [f"{name}#{index}" for index in range(int(count))] if count else [name]
    return names


class _Flow:
    def __init__(self, ir: str) -> None:
        self.sources: defaultdict[str, set[str]] = defaultdict(set)
        self.arguments: list[str] = []
        self.stored_to: set[str] = set()
        self.stored_by_assembly: list[list[str]] = []
        # By indentation, the values that each position of a region's `yield` goes to.
        self._yielded: dict[int, list[list[str]] | None] = {}
        for line in ir.splitlines():
            if found := _OPERATION.match(line):
                self._add(len(found[1]), _results(found[2]), found[3], found[4])

    def origins(self, values: Iterable[str]) -> set[str]:
        seen, waiting = set(), list(values)
        while waiting:
            if (value := waiting.pop()) not in seen:
                seen.add(value)
                waiting += self.sources[value]
        return seen

    def _link(self, results: Iterable[str], sources: Iterable[str]) -> None:
        sources = list(sources)
        for result in results:
            self.sources[result].update(sources)

    def _add(self, indent: int, results: list[str], operation: str, rest: str) -> None:
        code = _TEXT.sub("", rest)
        operands = _VALUE.findall(code)
        name = operation.removeprefix("tt.")
        if name == "func" and code.startswith(" public"):
            self.arguments = operands
        elif name in ("func", "^"):
            self._link(operands, [_CARRIED])
        elif name in ("scf.for", "scf.if", "scf.while", "scf.yield"):
            self._add_structured(indent, results, name, code, operands)
        elif name in ("call", "return", "scf.condition", "reduce", "scan") or name.startswith("cf."):
            self._link([_CARRIED], operands)
            self._link(results, [_CARRIED])
        elif name in _STORES or name in _LOADS:
            self.stored_to.update(operands[:1] if name in _STORES else ())
            self._link(results, [_LOADED] if "!tt.ptr<!tt.ptr" in code else ())
        elif name == "int_to_ptr":
            self._link(results, [_LOADED, *operands])
        else:
            self._link(results, operands)
            if name == "elementwise_inline_asm":
                self.stored_by_assembly += [operands] if _STORING_ASSEMBLY.search(rest) else []
            elif name not in _COMPUTATIONS and not name.startswith(_PURE_DIALECTS):
                self.stored_to.update(operands)

    def _add_structured(
        self, indent: int, results: list[str], name: str, code: str, operands: list[str]
    ) -> None:
        if name == "scf.yield":
            targets = self._yielded.get(indent - 2) or [[_CARRIED]] * len(operands)
            for places, operand in zip(targets, operands, strict=True):
                self._link(places, [operand])
        elif name == "scf.while":
            self._yielded[indent] = None
            self._link([_CARRIED], operands)
            self._link([*results, *operands[::2]], [_CARRIED])
        elif name == "scf.if":
            self._yielded[indent] = [[result] for result in results]
        else:
            carried = _VALUE.findall(code.partition("iter_args")[2])
            pairs = [[result, inner] for result, inner in zip(results, carried[::2], strict=True)]
            self._yielded[indent] = pairs
            for each, first in zip(pairs, carried[1::2], strict=True):
                self._link(each, [first])


def find_accesses(ir: str, pointers: list[str | None]) -> Accesses:
    """`pointers` has a name for each of the kernel's arguments, or None for a number."""
    flow = _Flow(ir)
    named = {value: name for value, name in zip(flow.arguments, pointers, strict=True) if name is not None}
    origins = flow.origins(flow.stored_to)
    for operands in flow.stored_by_assembly:
        own = flow.origins(operands)
        origins |= own if own & named.keys() else {_LOADED}
    return Accesses(
        written=frozenset(name for value, name in named.items() if value in origins),
        reads_loaded_addresses=any(_LOADED in sources for sources in flow.sources.values()),
        writes_loaded_addresses=_LOADED in origins,
    )
