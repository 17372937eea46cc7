"""Tells when a kernel has changed."""

import ast
import dataclasses
import enum
import hashlib
import inspect
import types
from collections.abc import Mapping
from typing import Any

import triton
from triton.runtime import jit


class Dependencies:
    """A function's text, with that of the functions and the values of the globals that it uses.

    Triton's own hash would change with the line at which the function starts, and misses a global dtype.
    """

    def __init__(self, function: Any) -> None:
        self.watched: list[tuple[dict[str, Any], str]] = []
        self._seen: set[int] = set()
        self.digest = hashlib.sha256(self._describe(function).encode()).hexdigest()[:16]

    def _describe(self, value: Any) -> str:
        if isinstance(value, triton.language.constexpr):
            return self._describe(value.value)
        if isinstance(value, (tuple, list)):
            return repr([self._describe(each) for each in value])
        if isinstance(value, type):
            return self._describe(
                [each for each in vars(value).values() if isinstance(each, jit.JITCallable)]
            )
        if not isinstance(value, jit.JITCallable):
            is_plain = isinstance(value, (int, float, str, enum.Enum, triton.language.dtype))
            text = repr(value) if is_plain or dataclasses.is_dataclass(value) else ""
            return text if text and " at 0x" not in text else type(value).__name__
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
