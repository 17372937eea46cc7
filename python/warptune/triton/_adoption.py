"""Serves one Triton kernel's calls. The native module takes over those that have a route."""

import os
import re
import sys
import threading
from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from .. import _core
from .._errors import Error, warn
from .._installation import device_info
from .._kernel import Kernel
from .._layout import layout_of
from . import _internals, _tuning
from ._call import Call
from ._instance import Instance, Variant
from ._internals import Declined, Heuristic, Stack
from ._settings import Settings


@dataclass(frozen=True)
class Layout:
    """What the native module reads of a call, to tell its route."""

    names: Sequence[str] = ()
    defaults: Mapping[str, Any] = field(default_factory=dict, compare=False)
    constants: Set[str] = frozenset()
    # The parameters whose whole value counts, and not only its type and alignment.
    exact: Set[str] = frozenset()
    heuristics: Sequence[Heuristic] = ()
    records: Mapping[type, Any] = field(default_factory=dict)
    # No route holds once one of these variables is bound anew, or one of these lists changes its length.
    watched: Sequence[tuple[dict[str, Any], str]] = field(default=(), compare=False)
    watched_lists: Sequence[list[Any]] = field(default=(), compare=False)


class Route(NamedTuple):
    """The native module reads the fields by position."""

    kernel: Kernel
    extra_arguments: tuple[int, ...]
    only_variant: Variant | None
    variants: dict[bytes, Variant]
    find_variant: Callable[[Mapping[str, Any]], Variant]
    identities: list[object]


def names_in(expressions: Any) -> list[str]:
    return re.findall(r"[A-Za-z_]\w*", str(expressions))


class Adoption(_core.Router):
    def __init__(self, kernel: Any, settings: Settings) -> None:
        super().__init__()
        self.name, self.settings = _internals.name_of(kernel), settings
        self.instances: dict[str, Instance] = {}
        self.latest: Instance | None = None
        self.has_launched = False
        self.causes: list[str] = []
        self._kernel, self._through_triton = kernel, _internals.through_triton(kernel)
        self._stack: Stack | None = None
        self._late: set[str] = set()
        self._exact: set[str] = set()
        self._dataclasses: set[Any] = set()
        self._layout = Layout()
        self._lock = threading.RLock()

    def restart(self) -> None:
        """For when the kernel, or where its binaries come from, has changed."""
        with self._lock:
            self.instances, self.latest = {}, None
            self._forget()

    def _current_stack(self) -> Stack:
        if self._stack is None or not self._is_current():
            earlier, self._stack = self._stack, None
            self._use_layout(Layout())
            self._stack = stack = Stack(self._kernel)
            if earlier is not None and earlier.contents() != stack.contents():
                self.restart()
            self._late, self._exact = set(), {*stack.key, *names_in(self.settings.options.get("key", ""))}
            self._lay_out(stack)
        return self._stack

    def _lay_out(self, stack: Stack) -> None:
        heuristics = [*stack.outer, *(each for each in stack.inner if each[0] not in self._late)]
        records: dict[type, Any] = {kind: ((), list(kind.__dataclass_fields__)) for kind in self._dataclasses}
        records |= _internals.record_types(stack.has_hooks)
        layout = Layout(
            stack.names,
            stack.defaults,
            stack.constants,
            set(self._exact),
            heuristics,
            records,
            *stack.watched(),
        )
        if layout != self._layout:
            self._use_layout(layout)

    def _use_layout(self, layout: Layout) -> None:
        self._layout = layout
        self._configure(layout)

    def bind(self, grid: Any, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> tuple[Instance, Call]:
        with self._lock:
            stack = self._current_stack()
            call = Call(stack, self._late, grid, arguments, keywords)
            late = {name for name, _ in call.late}
            name = repr((call.form.defines, sorted(late)))
            if name not in self.instances:
                self.instances[name] = Instance(call, self.settings, self._forget)
            self.latest = instance = self.instances[name]
            self._late |= late
            self._exact |= instance.choices.late.read
            self._dataclasses |= call.form.dataclasses
            self._lay_out(stack)
            return instance, call

    def make_ready(self, instance: Instance, call: Call, resets: bool = True) -> tuple[list[int], bool]:
        """Prunes, and runs the hooks. Also says whether Triton would tune on this call."""
        devices = [
            layout_of(value).device
            for leaf, value in zip(call.form.leaves, call.flat, strict=True)
            if leaf.kind == "pointer"
        ]
        instance.arch = device_info(max(devices, default="cpu")).arch
        kept = instance.choices.kept_by(call)
        is_first_of_key = resets and call.stack.would_tune(call.given)
        _tuning.run_hooks(instance, call, kept, is_first_of_key)
        return kept, is_first_of_key

    def _launch(self, grid: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        instance, call = self.bind(grid, arguments, keywords)
        kept, is_first_of_key = self.make_ready(instance, call)
        is_tuned = len(instance.choices) > 1
        only = None if is_tuned else instance.config_for(call, 0)

        def launch() -> Any:
            winner = None
            if os.environ.get("WARPTUNE_CAPTURE") and not instance.is_bundled:
                instance.compile_all(call, kept)
            if is_tuned or "reference" in self.settings.options:
                winner = instance.choices.number_of(
                    _tuning.settle(instance, call, kept, is_first_of_key).config
                )
            if is_first_of_key:
                call.stack.note_winner(call.given, instance.choices[kept[0] if winner is None else winner])
            variant = None if only is None or instance.is_bundled else instance.variant(only)
            route = Route(
                instance.kernel,
                instance.choices.masks(kept),
                variant,
                instance.variants,
                instance.variant,
                [],
            )
            return self._follow(route, grid, arguments, keywords)

        result = instance.retrying(launch)
        # Background tuning may have found that out before the route was kept.
        if instance.is_outgrown():
            self._forget()
        self.has_launched = True
        if only is not None:
            instance.add_untuned(only)
        return result

    def _miss(self, grid: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        serve = self._serve
        if "torch._dynamo" in sys.modules:
            serve = sys.modules["torch"].compiler.disable(serve)
        return serve(grid, arguments, keywords)

    def _serve(self, grid: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        try:
            with self._lock:
                return self._launch(grid, arguments, keywords)
        except Exception as error:
            is_refusal = isinstance(error, Error) and (
                not self.settings.may_compile() or "on_miss is error" in str(error)
            )
            if is_refusal or isinstance(error, Warning):
                raise
            cause = str(error) if isinstance(error, (Declined, Error)) else repr(error)
        # If the mistake is the caller's, Triton now raises its own error, and nothing is noted.
        result = self._through_triton(*arguments, grid=grid, **keywords)
        self._follow(self._through_triton, grid, arguments, keywords)
        cause = cause.removeprefix(f"{self.name}: ")
        if cause not in self.causes:
            self.causes.append(cause)
            if len(self.causes) == 1:
                warn(f"{self.name} runs through Triton, because {cause}")
        return result
