"""Puts warptune between a program and its kernels."""

import copy
import functools
import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import triton
from triton.runtime import autotuner, jit

from .stack import CONFIG_OPTIONS


def is_kernel(value: Any) -> bool:
    return isinstance(value, jit.KernelInterface)


def name_of(kernel: Any) -> str:
    while not hasattr(kernel, "__name__") and hasattr(kernel, "fn"):
        kernel = kernel.fn
    return str(getattr(kernel, "__name__", type(kernel).__name__))


def through_triton(kernel: Any) -> Callable[..., Any]:
    """Takes the grid by name."""
    return functools.partial(kernel.run, warmup=False)


def _config_of(values: Mapping[str, Any], hook: Any = None) -> Any:
    own = {name: value for name, value in values.items() if name not in CONFIG_OPTIONS}
    return triton.Config(own, **{name: values.get(name) for name in CONFIG_OPTIONS}, pre_hook=hook)


def widened(
    kernel: Any, changes: Sequence[Mapping[str, Any]], more: Sequence[Any], key: Sequence[str]
) -> Any:
    """A copy that also tunes `more`, and each of its configurations with each of `changes`."""

    def changed(configs: Sequence[Any]) -> list[Any]:
        return [
            _config_of(each.all_kwargs() | dict(own), each.pre_hook) for each in configs for own in changes
        ]

    added = [_config_of(each) if isinstance(each, Mapping) else each for each in more]
    layers = [kernel]
    while isinstance(layers[-1], autotuner.Heuristics):
        layers.append(layers[-1].fn)
    if not isinstance(layers[-1], autotuner.Autotuner):
        configs = changed(added or [_config_of({})]) or added
        return (
            triton.autotune(configs, [name for name in key if name in kernel.arg_names])(kernel)
            if configs
            else kernel
        )
    result = copy.copy(layers.pop())
    result.cache, result.configs = {}, [*result.configs, *added]
    result.configs += changed(result.configs)
    for layer in reversed(layers):
        result = autotuner.Heuristics(result, layer.arg_names, layer.values)
    return result


@functools.cache
def _stand_in_type(kind: type) -> type:
    return type(kind.__name__, (kind,), {"__slots__": ("__getitem__", "kernel")})


def stand_in(kernel: Any, subscript: Callable[[Any], Any], ours: object) -> Any:
    """The same kernel to Triton and to PyTorch's compiler, since it shares the class and all attributes."""
    adopted: Any = object.__new__(_stand_in_type(kernel.__class__))
    adopted.__dict__, adopted.__getitem__, adopted.kernel = vars(kernel), subscript, ours
    return adopted


def intercept(attribute: str, subscript_for: Callable[[Any], Callable[[Any], Any]]) -> Callable[[], None]:
    """Has `kernel[grid]` call what `subscript_for` gave for that kernel, with no Python between.

    The kernel keeps that in `attribute`. Returns what undoes it.
    """
    interface = jit.KernelInterface
    original = vars(interface)["__getitem__"]
    kept = functools.cached_property(subscript_for)
    kept.__set_name__(interface, attribute)
    setattr(interface, attribute, kept)
    interface.__getitem__ = property(operator.attrgetter(attribute))
    return functools.partial(setattr, interface, "__getitem__", original)
