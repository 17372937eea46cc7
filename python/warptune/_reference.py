"""Lets a Python function say which outputs are right.

The function works on tensors that its framework owns, so it may keep them. Its results are then copied to the
tuner's private memory.
"""

import contextlib
import inspect
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ._arguments import InPlace, TensorMap, Workspace
from ._calls import fields_of, in_order, is_struct, leaves_of, named_in
from ._errors import ArgumentError, OptionError, is_out_of_memory
from ._frameworks import Framework, framework_of
from ._layout import layout_of
from ._records import Parameter, Signature
from ._tensors import is_memory


@dataclass
class _Output:
    name: str
    parameter: str
    tensor: Any
    framework: Framework
    private_address: int
    # What the function was given to write to, if it asked.
    draft: Any = None

    def private(self) -> Any:
        """The tuner's copy, which may hold other values than the caller's tensor does."""
        layout = layout_of(self.tensor)
        return self.framework.at(self.tensor, self.private_address, layout.bytes_before, layout.bytes)

    def store(self, values: Any) -> None:
        layout = layout_of(self.tensor)
        shape = tuple(getattr(values, "shape", layout.shape))
        # A flat buffer takes any shape of its size, but a transposed result is a mistake.
        is_flat = len(shape) <= 1 or len(layout.shape) <= 1
        if math.prod(shape) != math.prod(layout.shape) or not (
            is_flat or _squeezed(shape) == _squeezed(layout.shape)
        ):
            raise ArgumentError(
                f"the reference gave {self.name} the shape {shape}, but it has {layout.shape}"
            )
        private = self.private()
        try:
            self.framework.assign(private, values)
            self.framework.finish(self.tensor)
        except Exception as error:
            # A traceback would keep the view after its memory is freed.
            del private
            if is_out_of_memory(error):
                raise error.with_traceback(None) from None
            raise ArgumentError(
                f"the reference's {self.name} cannot be stored: {error}"
            ) from error.with_traceback(None)


def _squeezed(shape: tuple[int, ...]) -> list[int]:
    return [extent for extent in shape if extent != 1]


def _outputs_in(kernel: str, parameter: Parameter, value: Any, private: Any) -> Iterator[_Output]:
    if parameter.kind == "record" and is_struct(value):
        places = [
            (path, field, leaf, int.from_bytes(private[offset : offset + 8], "little"))
            for path, field, offset, leaf in leaves_of(kernel, parameter, value, parameter.name, 0)
            if field.kind == "pointer"
        ]
    elif isinstance(value, TensorMap):
        places = [] if value.read_only else [(parameter.name, parameter, value.memory, private)]
    else:
        places = [(parameter.name, parameter, value, private)] if parameter.kind == "pointer" else []
    for name, field, tensor, address in places:
        if field.target_is_const or tensor is None or isinstance(tensor, (InPlace, Workspace)):
            continue
        framework = framework_of(type(tensor))
        if framework is None:
            raise ArgumentError(f"{kernel}: a Python reference needs a tensor for {name}")
        if layout_of(tensor).address != address and layout_of(tensor).bytes != 0:
            yield _Output(name, parameter.name, tensor, framework, address)


def _with_drafts(value: Any, path: str, drafts: Mapping[str, Any]) -> Any:
    """The argument as the function gets it."""
    if path in drafts:
        return drafts[path]
    if isinstance(value, (InPlace, TensorMap, Workspace)):
        return value.memory
    if (fields := fields_of(value)) is not None:
        replaced = {name: _with_drafts(each, f"{path}.{name}", drafts) for name, each in fields.items()}
        return replaced if isinstance(value, Mapping) else type(value)(**replaced)
    if isinstance(value, (list, tuple)) and any(name.startswith(path + ".") for name in drafts):
        raise ArgumentError(
            f"a Python reference needs the struct {path} as a dict, not as a {type(value).__name__}"
        )
    if isinstance(value, (list, tuple)):
        return [_with_drafts(each, f"{path}[{index}]", drafts) for index, each in enumerate(value)]
    return value


def _names_taken(function: Callable[..., Any], signature: Signature) -> list[str] | None:
    """The kernel's parameters that the function asks for by name, or None if it takes them all in order."""
    try:
        declared = inspect.signature(function)
    except ValueError:
        return None
    names = [parameter.name for parameter in signature.parameters]
    own = declared.parameters.values()
    if all(each.kind is not each.VAR_POSITIONAL and each.kind is not each.POSITIONAL_ONLY for each in own):
        required = [
            each.name for each in own if each.default is each.empty and each.kind is not each.VAR_KEYWORD
        ]
        if all(name in names for name in required):
            takes_all = any(each.kind is each.VAR_KEYWORD for each in own)
            return [name for name in names if takes_all or name in declared.parameters]
    try:
        declared.bind(*names)
    except TypeError:
        raise OptionError(
            f"{signature.name}: the reference takes {declared}, but must take some of {', '.join(names)} "
            "by name, or all of them in order"
        ) from None
    return None


def _results_of(kernel: str, returned: Any, outputs: Sequence[_Output]) -> dict[str, Any]:
    """What the function returned, by output."""
    names = [output.name for output in outputs]
    if returned is None or any(returned is output.draft for output in outputs):
        return {}
    if isinstance(returned, Mapping):
        if all(name in names for name in returned):
            return dict(returned)
    else:
        values = returned if isinstance(returned, tuple) else (returned,)
        if len(values) == len(names):
            return dict(zip(names, values, strict=True))
    raise ArgumentError(
        f"{kernel}: the kernel may write {', '.join(names) or 'nothing'}, so the reference must return "
        "a value for each, or a dict of them by name. Declare the inputs as pointers to const"
    )


def run_reference(
    function: Callable[..., Any],
    signature: Signature,
    positional: Sequence[Any],
    keywords: Mapping[str, Any],
    arranged: Sequence[Any] | None,
    private: Sequence[Any],
) -> None:
    """`private` has each scalar's value, each pointer's private address and each struct's bytes."""
    if arranged is None:
        given = in_order(signature, positional, named_in(keywords))
    else:
        tensors = filter(is_memory, arranged)
        given = [
            next(tensors, None) if each.kind == "pointer" else value
            for each, value in zip(signature.parameters, private, strict=True)
        ]
    given += [
        None if each.kind == "pointer" else value
        for each, value in zip(signature.parameters, private, strict=True)
    ][len(given) :]
    outputs = [
        output
        for parameter, value, own in zip(signature.parameters, given, private, strict=True)
        for output in _outputs_in(signature.name, parameter, value, own)
    ]
    taken = _names_taken(function, signature)
    by_tensor: dict[int, Any] = {}
    for output in outputs:
        if taken is None or output.parameter in taken:
            if id(output.tensor) not in by_tensor:
                by_tensor[id(output.tensor)] = output.framework.clone(output.private())
            output.draft = by_tensor[id(output.tensor)]
    drafts = {output.name: output.draft for output in outputs if output.draft is not None}
    arguments = [
        (parameter.name, _with_drafts(value, parameter.name, drafts))
        for parameter, value in zip(signature.parameters, given, strict=True)
        if taken is None or parameter.name in taken
    ]
    with outputs[0].framework.plain_mode(outputs[0].tensor) if outputs else contextlib.nullcontext():
        returned = (
            function(*(value for _, value in arguments)) if taken is None else function(**dict(arguments))
        )

    results = drafts | _results_of(signature.name, returned, outputs)
    if outputs and not results:
        raise ArgumentError(f"{signature.name}: the reference neither takes an output nor returns one")
    for output in outputs:
        if output.name in results:
            output.store(results[output.name])
