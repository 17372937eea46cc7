"""The less usual calls: arguments by name, structs, foreign numbers, and a stream or device of their own."""

import ctypes
import dataclasses
import difflib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import Any, NoReturn

from . import _core
from ._arguments import Hint, InPlace, Pointer, TensorMap, Workspace
from ._dtypes import plain_complex, plain_number
from ._errors import ArgumentError
from ._frameworks import Framework, current_place, framework_of
from ._layout import layout_of
from ._records import Parameter, Signature
from ._tensors import arrange, axes_of, is_memory, texts_of

_LAUNCH_KEYWORDS = ("grid", "stream", "device")


def named_in(keywords: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in keywords.items() if name not in _LAUNCH_KEYWORDS}


def fields_of(value: Any) -> Mapping[str, Any] | None:
    """Of a dict, a dataclass or a named tuple that stands for a struct."""
    if isinstance(value, (Hint, InPlace, Pointer, TensorMap, Workspace)):
        return None
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return dict(zip(value._fields, value, strict=True))
    return value if isinstance(value, Mapping) else None


def tensors_in(values: Iterable[Any]) -> Iterator[tuple[Any, Framework]]:
    for value in values:
        if (framework := framework_of(type(value))) is not None:
            yield value, framework
        elif isinstance(value, (InPlace, TensorMap, Workspace)):
            yield from tensors_in([value.memory])
        elif (fields := fields_of(value)) is not None:
            yield from tensors_in(fields.values())
        elif isinstance(value, (list, tuple)):
            yield from tensors_in(value)


def _refuse_keyword(kernel: str, name: str, names: Sequence[str]) -> NoReturn:
    close = difflib.get_close_matches(name, [*names, *_LAUNCH_KEYWORDS], 1)
    advice = f"did you mean '{close[0]}'?" if close else f"it takes {', '.join(names)}"
    raise ArgumentError(f"{kernel}: no parameter is named '{name}'; {advice}")


def in_order(signature: Signature, positional: Sequence[Any], named: Mapping[str, Any]) -> list[Any]:
    """The values for the first parameters, without hints."""
    values = [value for value in positional if not isinstance(value, Hint)]
    names = [parameter.name for parameter in signature.parameters]
    for name in named:
        if name in names[: len(values)]:
            raise ArgumentError(f"{signature.name}: {name} is given twice")
        if name not in names:
            _refuse_keyword(signature.name, name, names)
    for name in names[len(values) :][: len(named)]:
        if name not in named:
            raise ArgumentError(f"{signature.name}: no value is given for {name}")
        values.append(named[name])
    return values


def _parts_of(number: complex, field: Parameter) -> object:
    """For a struct of two floats, which may lie in an inner struct or array. Any other gets the number."""
    inner = field.fields
    if field.kind == "record" and len(inner) == 1 and inner[0].kind in ("record", "array"):
        return [number]
    is_pair = bool(inner) and all(
        each.kind == "scalar" and each.scalar.startswith(("f", "bf")) for each in inner
    )
    return [number.real, number.imag] if is_pair and field.size == 2 * inner[0].size else number


def leaves_of(
    kernel: str, field: Parameter, value: Any, path: str, offset: int
) -> Iterator[tuple[str, Parameter, int, Any]]:
    """The path, declaration, offset and value of each number and pointer in a struct."""
    if field.kind not in ("record", "array"):
        yield path, field, offset, value
        return
    if (pair := plain_complex(value)) is not None:
        value = _parts_of(pair, field)
    given = fields_of(value)
    names = [inner.name for inner in field.fields]
    if field.kind == "array":
        element = field.fields[0]
        count = field.size // element.size
        if not isinstance(value, Sequence) or len(value) != count:
            raise ArgumentError(f"{kernel}: {path} takes a list of {count} values")
        for index, item in enumerate(value):
            yield from leaves_of(kernel, element, item, f"{path}[{index}]", offset + index * element.size)
        return
    if given is None and isinstance(value, (list, tuple)) and len(value) == len(names):
        given = dict(zip(names, value, strict=True))
    if given is None or set(given) != set(names):
        found = ", ".join(map(str, given)) if given else f"a {type(value).__name__}"
        raise ArgumentError(f"{kernel}: {path} has the fields {', '.join(names)}, but was given {found}")
    for inner in field.fields:
        yield from leaves_of(kernel, inner, given[inner.name], f"{path}.{inner.name}", offset + inner.offset)


def is_struct(value: Any) -> bool:
    return isinstance(value, (list, tuple)) or fields_of(value) is not None


def plain(value: Any, what: str) -> Any:
    """One of the types that the native module takes."""
    if isinstance(value, Hint):
        return Hint(value.name, plain(value.value, f"the hint {value.name}"))
    if (
        value is None
        or isinstance(value, (InPlace, Pointer, TensorMap, Workspace))
        or framework_of(type(value))
    ):
        return value
    if (number := plain_number(value)) is not None:
        return number
    if (pair := plain_complex(value)) is not None:
        return pair
    if type(value) is bytes or isinstance(value, (ctypes.Structure, ctypes.Union)):
        return bytes(value)
    if getattr(getattr(value, "dtype", None), "names", None):
        return value.tobytes()
    raise ArgumentError(f"{what} is a {type(value).__name__}, which is not a number, a tensor or a struct")


def _handle_of(stream: Any) -> int:
    if hasattr(stream, "__cuda_stream__"):
        return int(stream.__cuda_stream__()[1])
    handle = getattr(stream, "cuda_stream", getattr(stream, "ptr", stream))
    if type(handle) is not int or handle < 0:
        raise ArgumentError(f"stream takes a framework's stream or a CUstream's address, not {stream!r}")
    return handle


def _find_place(values: Sequence[Any], keywords: Mapping[str, Any]) -> tuple[str, int]:
    """The device and the stream."""
    places = [(layout_of(tensor).device, framework) for tensor, framework in tensors_in(values)]
    device, framework = min(places, key=lambda place: place[0] == "cpu") if places else current_place()
    wanted = keywords.get("device")
    if wanted is not None and not (str(wanted) == "cuda" and device.startswith("cuda")):
        device = f"cuda:{wanted}" if isinstance(wanted, int) else str(wanted)
    if wanted is not None or not places:
        device = _core.find_device(device)
    stream = keywords.get("stream")
    if device == "cpu":
        if stream is not None:
            raise ArgumentError("a stream is given, but the call is on the CPU")
        return device, 0
    return device, framework.current_stream(int(device[5:])) if stream is None else _handle_of(stream)


def _signature_on(kernel: Any, device: str) -> Signature:
    known: dict[str, Signature] = kernel._signatures
    if device not in known:
        known[device] = kernel._signature(device)
    return known[device]


def _is_with_tensors(kernel: Any, device: str, positional: Sequence[Any], named: Mapping[str, Any]) -> bool:
    """False for a call that passes every parameter."""
    if not kernel.tensors:
        return False
    names = kernel._names_on(device)
    # Only such a call has a reason to name a stride, or an axis that an input tells.
    free = {axis.lstrip("*") for spec in kernel.tensors.values() if spec.output for axis in texts_of(spec)}
    free -= {
        axis.lstrip("*") for spec in kernel.tensors.values() if not spec.output for axis in texts_of(spec)
    }
    told = {parameter.name for parameter in _signature_on(kernel, device).parameters} - free - set(names)
    return sum(not isinstance(value, Hint) for value in positional) <= len(names) and not told & named.keys()


def _arguments_by_name(
    kernel: Any, positional: Sequence[Any], keywords: Mapping[str, Any], arranged: Sequence[Any] | None
) -> dict[str, Any]:
    named = named_in(keywords)
    device = _find_place([*positional, *named.values()], keywords)[0]
    given = {each.name: each.value for each in positional if isinstance(each, Hint)}
    if arranged is not None and _is_with_tensors(kernel, device, positional, named):
        values = [value for value in arranged if not isinstance(value, Hint)]
        return (
            given
            | axes_of(kernel.tensors, values)
            | dict(zip(kernel._names_on(device), values, strict=False))
            | named
        )
    signature = _signature_on(kernel, device)
    names = [parameter.name for parameter in signature.parameters]
    return given | dict(zip(names, in_order(signature, positional, named), strict=False))


class _ConfigThenArguments(dict[str, Any]):
    def __missing__(self, name: str) -> Any:
        call = _core.current_call()
        given = _arguments_by_name(*call) if call is not None else {}
        if name not in given:
            raise KeyError(f"{name} is not among {', '.join([*self, *given])}")
        return given[name]


def grid_view(config: dict[str, Any]) -> Mapping[str, Any]:
    """What a grid function gets. Any other name is looked for among the call's arguments."""
    return MappingProxyType(_ConfigThenArguments(config))


def _packed(kernel: Any, device: str, position: int, value: Any, hints: list[Hint]) -> Any:
    """One of the types that the native module takes, for the parameter at this position."""
    signature = _signature_on(kernel, device)
    parameter = signature.parameters[position]
    if parameter.kind != "record" or not is_struct(value):
        return plain(value, f"{signature.name}: argument {position + 1} ({parameter.name})")
    leaves = {}
    for path, field, _, leaf in leaves_of(signature.name, parameter, value, parameter.name, 0):
        leaves[path] = plain(leaf, f"{signature.name}: {path}")
        if (field.kind == "pointer" and leaf is not None) or isinstance(leaf, InPlace):
            # A struct holds only the address or the handle, and tuning needs to know more.
            hints.append(Hint(path, leaf))
    return kernel._pack(device, position, leaves)


def _simplify_with_tensors(
    kernel: Any, device: str, positional: Sequence[Any], named: Mapping[str, Any], hints: list[Hint]
) -> list[Any]:
    """A number that goes by name becomes a hint, from which the library fills its parameter or axis."""
    signature, names = _signature_on(kernel, device), kernel._names_on(device)
    tensors, spare = arrange(kernel._roles, [value for value in positional if is_memory(value)], named)
    for (name, output, _, optional), tensor in zip(kernel._roles, tensors, strict=True):
        if not is_memory(tensor) or (tensor is None and not output and not optional):
            raise ArgumentError(f"{signature.name}: a tensor is needed for {name}")
    rest = [
        value
        for value in positional
        if not isinstance(value, Hint) and (not is_memory(value) or any(value is each for each in spare))
    ]
    axes = [axis.lstrip("*") for spec in kernel.tensors.values() for axis in texts_of(spec)]
    for name in named:
        if name in names[len(tensors) :][: len(rest)]:
            raise ArgumentError(f"{signature.name}: {name} is given twice")
        if name not in names and name not in axes:
            _refuse_keyword(signature.name, name, names)
    left = {name: value for name, value in named.items() if name not in kernel.tensors}
    for name in names[len(tensors) + len(rest) :]:
        if name not in left or all(plain_number(each) is not None for each in left.values()):
            break
        rest.append(left.pop(name))
    for name, value in left.items():
        hints.append(plain(Hint(name, value), ""))
        if name in names:
            kernel._take_as_number(name)
    positions = {parameter.name: position for position, parameter in enumerate(signature.parameters)}
    packed = [
        _packed(kernel, device, positions[name], value, hints)
        for name, value in zip(names[len(tensors) :], rest, strict=False)
    ]
    return [*tensors, *packed, *[0] * (len(rest) - len(packed))]


def simplify(
    kernel: Any, positional: Sequence[Any], keywords: Mapping[str, Any]
) -> tuple[tuple[Any, ...], int, int]:
    """The arguments in order and in native types, the GPU's ordinal or -1, and the stream."""
    named = named_in(keywords)
    first = next(iter(kernel.tensors), "")
    if first and not any(each is not None and is_memory(each) for each in (*positional, *named.values())):
        raise ArgumentError(f"a tensor is needed for {first}")
    device, stream = _find_place([*positional, *named.values()], keywords)
    hints = [plain(value, "") for value in positional if isinstance(value, Hint)]
    if _is_with_tensors(kernel, device, positional, named):
        values = _simplify_with_tensors(kernel, device, positional, named, hints)
    else:
        signature = _signature_on(kernel, device)
        given = in_order(signature, positional, named)
        count = len(signature.parameters)
        values = [
            _packed(kernel, device, position, value, hints) for position, value in enumerate(given[:count])
        ]
        values += [None] * (len(given) - count)
    return (*values, *hints), -1 if device == "cpu" else int(device[5:]), stream
