"""Has an instance's winner found for a call, with the hooks that Triton would run around its own tuning."""

import copy
from typing import Any

from .._arguments import InPlace
from .._layout import layout_of
from .._records import Result
from ._call import Call
from ._instance import Instance
from ._internals import Declined, hooked_fields

# Triton's kernels often get a view, and reach past its end. Up to this much of what follows is copied too.
_MOST_BYTES_PAST_A_VIEW = 256 << 20


def run_hooks(instance: Instance, call: Call, kept: list[int], is_first_of_key: bool) -> None:
    """Before the data is copied, so that a candidate finds its output cleared if its hook clears that."""
    if is_first_of_key:
        instance.stack.reset(call.seen_by_hooks(instance.choices[kept[0]]))
    if instance.is_bundled or not instance.stack.has_hooks:
        return
    for index in kept:
        choice = instance.choices[index]
        if not is_first_of_key and (index in instance.hooked or not call.form.descriptors):
            continue
        if choice.hook is not None:
            choice.hook(call.seen_by_hooks(choice))
        instance.hooked[index] = {
            name: {field: copy.copy(getattr(each, field)) for field in hooked_fields(each)}
            for name, each in call.form.descriptors_in(call.values)
        }
        for before, after in zip(call.flat, call.form.flatten(call.values), strict=True):
            if before is not after and (not isinstance(before, (int, float)) or before != after):
                raise Declined("a configuration's hook changes more of a descriptor than its block")


def _with_what_follows(tensor: Any) -> Any:
    if not hasattr(tensor, "untyped_storage"):
        return tensor
    elements = tensor.untyped_storage().nbytes() // tensor.element_size() - tensor.storage_offset()
    beyond = elements * tensor.element_size() - layout_of(tensor).bytes
    return tensor.detach().as_strided((elements,), (1,)) if 0 < beyond <= _MOST_BYTES_PAST_A_VIEW else tensor


def settle(
    instance: Instance, call: Call, kept: list[int], is_first_of_key: bool, must_tune: bool = False
) -> Result:
    """Tunes if the miss policy says so, and launches nothing on the caller's data unless Triton would."""
    kernel, accesses = instance.kernel, instance.accesses
    masks = instance.choices.masks(kept)
    given = call.given | call.early

    def grid(values: Any) -> Any:
        return call.grid(instance.variant(dict(values)).constants | given)

    launch = {"grid": grid if callable(call.grid) else call.grid}
    if accesses.writes_loaded_addresses:
        tunes = must_tune or (is_first_of_key and instance.settings.on_miss in (None, "tune", "background"))
        if tunes:
            return _tune_in_place(instance, call, masks, launch)
    arguments = [
        _with_what_follows(value)
        if leaf.name in accesses.written and "reference" not in instance.settings.options
        else value
        for leaf, value in zip(call.form.leaves, call.flat, strict=True)
    ]
    return (kernel.tune if must_tune else kernel.prepare)(*arguments, *masks, **launch)


def _tune_in_place(instance: Instance, call: Call, masks: tuple[int, ...], launch: dict[str, Any]) -> Result:
    """What loaded addresses lead to cannot be copied, so only the autotuner's own hooks undo a trial."""
    stack, hooked = instance.stack, call.seen_by_hooks(instance.choices[0])
    if stack.tuner is None or (stack.has_hooks and not call.form.descriptors):
        raise Declined("it writes through addresses that it loads, and no autotuner's hooks undo that")

    def between_trials() -> None:
        stack.end_trial(hooked)
        stack.begin_trial(hooked)

    resets = iter([between_trials])
    arguments = [
        InPlace(value, next(resets, None))
        if leaf.kind == "pointer" and layout_of(value).bytes != 0
        else value
        for leaf, value in zip(call.form.leaves, call.flat, strict=True)
    ]
    stack.begin_trial(hooked)
    try:
        return instance.kernel.tune(*arguments, *masks, **launch)
    finally:
        stack.end_trial(hooked)
        stack.reset(hooked)
