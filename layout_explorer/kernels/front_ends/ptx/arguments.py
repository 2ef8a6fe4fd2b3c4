"""Put a launch's arguments into memory, and take its arrays out again afterwards."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from layout_explorer.core.finding import Finding, LayoutError
from layout_explorer.core.limits import IN_BROWSER
from layout_explorer.core.wording import brief, count, listing
from layout_explorer.kernels.front_ends.ptx.arithmetic import floats
from layout_explorer.kernels.front_ends.ptx.arithmetic.forms import Form, Values
from layout_explorer.kernels.front_ends.ptx.flow import read_by, written_by
from layout_explorer.kernels.front_ends.ptx.launch import Launch
from layout_explorer.kernels.front_ends.ptx.memory import Region, Storage
from layout_explorer.kernels.front_ends.ptx.origins import written_origins
from layout_explorer.kernels.front_ends.ptx.records import Signature
from layout_explorer.kernels.front_ends.ptx.tensor_maps import TensorMap
from layout_explorer.kernels.front_ends.ptx.tensors import Tensor, tensor_of, type_name_of
from layout_explorer.kernels.trace import Masked
from layout_explorer.notations.ptx.model import Function, Variable

MOST_BYTES = 2**29 if IN_BROWSER else 2**32  # of all the arrays
ALIGNMENT = 256
Key = int | str
_POINTER_BYTES = 8


class Parameter(NamedTuple):
    """`type` is a PTX type, "pointer", or empty where the PTX does not say."""

    name: str
    variable: Variable
    type: str
    element: str = ""


class InOrder(dict[Key, Any]):
    """Arguments that a front end has matched with the parameters already."""


def _refusal(message: str) -> LayoutError:
    return LayoutError(message, argument="args")


def parameters_of(entry: Function, declared: Sequence[Signature] = ()) -> list[Parameter]:
    if len(declared) != len(entry.parameters):
        declared = [Signature(f"arg{place}") for place in range(len(entry.parameters))]
    pairs = zip(declared, entry.parameters, strict=True)
    return [
        Parameter(own.name, x, own.type or _type_in_use(entry, x), own.element) for own, x in pairs
    ]


def _type_in_use(entry: Function, variable: Variable) -> str:
    """Newer compilers declare a float as bits, so its first use has to say."""
    if variable.type.startswith("f") and not variable.is_array:
        return variable.type
    holders = {variable.name}
    for each in entry.body:
        if holders.isdisjoint(name.text for name in read_by(each)):
            continue
        form = Form(each.opcode)
        if each.stem == "cvta" and not variable.is_array:
            return "pointer"
        if form.types and form.is_real and form.bits == 8 * variable.size:
            return form.type
        if each.stem in ("ld", "mov", "selp"):
            holders |= {name.text for name in written_by(each)}
        elif form.types and form.type[0] in "su":
            return "" if variable.size == _POINTER_BYTES else f"u{8 * variable.size}"
    return ""


def by_parameter(parameters: Sequence[Parameter], args: Any) -> dict[Key, Any]:
    if isinstance(args, InOrder):
        return args
    return by_name([x.name for x in parameters], args, [x.variable.name for x in parameters])


def by_name(names: Sequence[str], args: Any, aliases: Sequence[str] = ()) -> dict[Key, Any]:
    """In the kernel's order, each under the position or the name by which it was given."""
    wanted = f"The kernel takes {count(len(names), 'argument')}: {listing(names, most=40)}."
    if args is None or isinstance(args, list | tuple):
        if len(args or ()) != len(names):
            raise _refusal(f"{wanted} It was given {len(args or ())}.")
        return dict(enumerate(args or ()))
    if not isinstance(args, Mapping):
        raise _refusal(f"args must be a list, or a dict by name, but it is {brief(args)}.")
    keys: list[Any] = [
        next((key for key in (name, *aliases[place : place + 1], place) if key in args), name)
        for place, name in enumerate(names)
    ]
    if strangers := [brief(key) for key in args if key not in keys]:
        raise _refusal(f"There is no argument {listing(strangers, last='or')}. {wanted}")
    if missing := [str(key) for key in keys if key not in args]:
        raise _refusal(f"Give {listing(missing, most=40)} too. {wanted}")
    return {key: args[key] for key in keys}


def taken(value: Any) -> Any:
    """With each array as a `Tensor`. A tuple is a struct."""
    return tuple(map(taken, value)) if type(value) is tuple else tensor_of(value) or value


def unknown_values_of(name: str) -> str:
    return f"values of {name} that are not known"


def tensors_in(value: Any) -> Iterator[Tensor]:
    if isinstance(value, Tensor | TensorMap):
        yield value if isinstance(value, Tensor) else value.tensor
    elif type(value) is tuple:
        for field in value:
            yield from tensors_in(field)


class Arguments:
    """`given` has gone through `by_parameter` and `taken`. `regions` has each parameter's own."""

    def __init__(
        self,
        launch: Launch,
        entry: Function,
        parameters: Sequence[Parameter],
        given: Mapping[Key, Any],
    ) -> None:
        self._launch = launch
        self._given = given
        self._arrays: dict[Tensor, tuple[Region, int]] = {}  # with where its storage starts
        named = {
            tensor: each.name
            for each, value in zip(parameters, given.values(), strict=True)
            for tensor in tensors_in(value)
        }
        self._place(named)
        self.regions: dict[str, Region] = {}
        written = written_origins(entry)
        for parameter, value in zip(parameters, given.values(), strict=True):
            variable = parameter.variable
            storage = Storage(variable.size)
            storage.data[: variable.size] = bytearray(self._bytes(value, parameter))
            region = launch.memory.add_far(parameter.name, "param", storage, 0, variable.size)
            region.points_to = tuple(self._arrays[each][0] for each in tensors_in(value))
            self.regions[variable.name] = region
        exposed = {
            x.storage
            for name in written & self.regions.keys()
            for x in self.regions[name].points_to
        }
        for region, _ in self._arrays.values():
            region.is_writable = region.storage in exposed

    def _place(self, named: Mapping[Tensor, str]) -> None:
        """Views of one storage share their bytes here too."""
        families = defaultdict(list)
        for tensor in named:
            families[tensor.owner].append(tensor)
        spans = [
            range(min(x.extent.start for x in each) & -ALIGNMENT, max(x.extent.stop for x in each))
            for each in families.values()
        ]
        if (total := sum(span.stop - span.start for span in spans)) > MOST_BYTES:
            raise _refusal(f"The arrays have {total:,} bytes in all. The limit is {MOST_BYTES:,}.")
        for tensors, span in zip(families.values(), spans, strict=True):
            storage = self._filled(tensors, span, named[tensors[0]])
            regions: dict[object, Region] = {}
            for tensor in tensors:
                if (view := (tensor.offset, tensor.shape, tensor.strides)) not in regions:
                    offset, size = tensor.extent.start - span.start, len(tensor.extent)
                    region = self._launch.memory.add_far(
                        named[tensor], "global", storage, offset, size
                    )
                    is_plain = tensor.element_bytes in (1, 2, 4, 8, 16)
                    if is_plain:
                        region.element_bytes, region.shape = tensor.element_bytes, tensor.shape
                        region.strides = tensor.strides
                    region.is_given = tensor.contents is not None
                    regions[view] = region
                self._arrays[tensor] = (regions[view], span.start)

    def _filled(self, tensors: list[Tensor], span: range, name: str) -> Storage:
        def is_whole(tensor: Tensor) -> bool:
            has_gaps = len(tensor.extent) > tensor.element_bytes * math.prod(tensor.shape)
            return tensor.raw is not None or (tensor.contents is not None and not has_gaps)

        is_given = any(tensor.contents is not None for tensor in tensors)
        what = f"a gap in {name}" if is_given else f"the contents of {name}, which were not given"
        storage = Storage(
            len(span), doubt=0 if all(map(is_whole, tensors)) else self._launch.doubt(what)
        )
        if (
            tensors[0].raw is not None
            and tensors[0].extent == span
            and len(span) == len(storage.data)
        ):
            storage.borrow(tensors[0].raw)
        else:
            for tensor in tensors:
                _copy_in(tensor, storage, span.start)
        for tensor in tensors:
            if tensor.unknown is not None:
                reason = self._launch.doubt(unknown_values_of(name))
                _by_byte(tensor, storage.doubts_to_change(), span.start)[tensor.unknown] = reason
        return storage

    def _address(self, tensor: Tensor) -> int:
        region, start = self._arrays[tensor]
        return region.origin + tensor.offset - start

    def _bytes(self, value: Any, parameter: Parameter) -> bytes:
        name, variable, type, element = parameter
        if element and isinstance(value, Tensor):
            self._check_suits(value, name, element)
        if isinstance(value, Real | np.bool_) and not (variable.is_array and not type):
            return _number(value, parameter)
        content = self._field(value, name)
        content += bytes(-len(content) % variable.alignment if variable.is_array else 0)
        if len(content) != variable.size or (
            isinstance(value, Tensor) and type not in ("", "pointer")
        ):
            kind = "an array" if isinstance(value, Tensor) else f"{len(content)} bytes"
            takes = f"a struct of {variable.size} bytes" if variable.is_array else "a number"
            raise _refusal(f"{name} is {takes}, but it was given {kind}.")
        return content

    def _check_suits(self, tensor: Tensor, name: str, element: str) -> None:
        if not tensor.can_be_read_as(element):
            raise _refusal(
                f"{name} points to {type_name_of(element)}, but it was given an array of "
                f"{tensor.type_name}. Convert it, or pass its bytes as uint8."
            )
        if len(tensor.extent) > tensor.element_bytes and not tensor.is_row_major:
            message = f"{name} is not contiguous. The kernel sees its memory, and not its order."
            self._launch.emit(Finding("not_contiguous", "note", message))

    def _field(self, value: Any, name: str) -> bytes:
        """In a struct, a Python number is an `int` or a `float`."""
        if isinstance(value, TensorMap):
            return value.encoded(self._address(value.tensor))
        if isinstance(value, Tensor) or value is None:
            return (self._address(value) if value else 0).to_bytes(_POINTER_BYTES, "little")
        if isinstance(value, np.generic | bytes):
            return bytes(value) if isinstance(value, bytes) else value.tobytes()
        if isinstance(value, bool | float) or (isinstance(value, int) and abs(value) < 2**31):
            return np.array(value, {bool: "?", int: "i4", float: "f4"}[type(value)]).tobytes()
        if type(value) is not tuple:
            raise _refusal(f"{name} must be an array, a number or a tuple, not {brief(value)}.")
        content = b""
        for field in value:
            part = self._field(field, name)
            content += (
                bytes(-len(content) % min(len(part) & -len(part) or 1, _POINTER_BYTES)) + part
            )
        return content

    def afterwards(self) -> Iterator[tuple[Key, "Afterwards"]]:
        for key, value in self._given.items():
            tensor = value.tensor if isinstance(value, TensorMap) else value
            if isinstance(tensor, Tensor):
                yield key, Afterwards(tensor, *self._arrays[tensor])


class Afterwards(NamedTuple):
    """An array after the launch. `start` is the byte of its owner at which its storage begins."""

    tensor: Tensor
    region: Region
    start: int

    @property
    def storage(self) -> Storage:
        assert self.region.storage
        return self.region.storage

    def doubts(self) -> Values | None:
        """By element."""
        if self.storage.doubts is None:
            return None
        return np.asarray(_by_byte(self.tensor, self.storage.doubts, self.start).max(axis=-1))

    def array(self) -> Masked:
        values = self.tensor.as_numbers(self.tensor.within(self.storage.data, self.start))
        doubts = self.doubts()
        mask = np.ma.nomask if doubts is None or not doubts.any() else doubts != 0
        return np.ma.MaskedArray(values.copy(), mask)


def _by_byte(tensor: Tensor, content: Values, start: int) -> Values:
    if not tensor.extent:
        return np.zeros((*tensor.shape, 1), np.uint8)
    return tensor.within(content, start, np.dtype((np.uint8, (tensor.element_bytes,))))


def _copy_in(tensor: Tensor, storage: Storage, start: int) -> None:
    if tensor.raw is not None:
        place = slice(tensor.extent.start - start, tensor.extent.stop - start)
        storage.data[place] = tensor.raw
        if storage.doubts is not None:
            storage.doubts[place] = 0
    elif tensor.contents is not None:
        tensor.within(storage.data, start)[...] = tensor.contents
        if storage.doubts is not None:
            _by_byte(tensor, storage.doubts, start)[...] = 0


def _number(value: Any, parameter: Parameter) -> bytes:
    name, variable, type, _ = parameter
    size = variable.size
    is_whole = isinstance(value, Integral | np.bool_)
    if type in floats.FORMATS or not (type or is_whole or size not in (4, 8)):
        format = floats.FORMATS[type or f"f{8 * size}"]
        with np.errstate(all="ignore"):
            number = floats.rounded(np.array([float(value)]), format, "rn")
            return floats.encoded(number, format).tobytes()
    if type == "pointer" and value:
        raise _refusal(f"{name} is a pointer, so it needs an array, or 0. It was given {value}.")
    if (
        not (is_whole or float(value).is_integer())
        or not -(256**size) // 2 <= int(value) < 256**size
    ):
        raise _refusal(f"{name} is a whole number of {8 * size} bits, but it was given {value}.")
    return (int(value) % (1 << 8 * size)).to_bytes(size, "little")
