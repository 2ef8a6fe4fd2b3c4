"""A launch's arguments as a user types them: `in=f32[64,64], out=f32[64,64] zeros, n=64`.

An array that a program gave is never written out. Its recipe ends in a tag, which leads back to it
for as long as this Python remembers it.
"""

import math
import re
import secrets
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from layout_explorer.core import limits
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.wording import brief
from layout_explorer.kernels.front_ends.ptx import chance
from layout_explorer.kernels.front_ends.ptx.arguments import tensors_in
from layout_explorer.kernels.front_ends.ptx.arithmetic import floats
from layout_explorer.kernels.front_ends.ptx.tensors import SHORT_FLOATS, Tensor, tensor_of

_TYPES = {
    **{f"f{bits}": f"float{bits}" for bits in (16, 32, 64)},
    **{f"i{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"u{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
    **{short: name for name, short in SHORT_FLOATS.items()},
    "bool": "bool",
}
_ALIASES = {"float": "f32", "double": "f64", "half": "f16", "int": "i32", "unsigned": "u32"}
_ALIASES |= {f"s{bits}": f"i{bits}" for bits in (8, 16, 32, 64)}
_ALIASES |= {name: short for short, name in _TYPES.items()}
_NUMBER = r"[-+]?(?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+)(?:e[-+]?[0-9]+)?"
_ARRAY = re.compile(r"(\w+)\s*[\[(]([^\])]*)[\])]\s*(.*)", re.S)
_NAME = re.compile(r"""(?:^|(?<=[\s,;{]))["']?([A-Za-z_][\w.]{0,200})["']? *(?:=|:(?![\\/]))""")
_TAG = re.compile(r"\s*#([0-9a-f]{12})$")
MOST_BYTES = 2**28
_LONGEST, _MOST_AXES, _MOST_HELD = 20_000, 8, 64
_HOW = "Write a number, an array such as f32[64,64], or a .npy file."
_held: dict[str, Any] = {}


def _refusal(message: str) -> LayoutError:
    return LayoutError(message, argument="args")


def _items(text: str) -> list[tuple[str, str]]:
    """Each with its name, if they have names."""
    limits.check_text(text, _LONGEST)
    before, *parts = _NAME.split(text)
    if not parts:
        return [
            ("", x.strip())
            for x in re.findall(r"(?:\[[^]]*\]|\([^)]*\)|[^,;\n])+", text)
            if x.strip()
        ]
    if before.strip(" \t\n,;{"):
        raise _refusal(
            f"Give every argument a name, or none. {brief(before.strip(', '))} has none."
        )
    items = [(name, x.strip(" \t\r\n,;}")) for name, x in zip(parts[::2], parts[1::2], strict=True)]
    if repeated := next((x for x in parts[::2] if parts[::2].count(x) > 1), None):
        raise _refusal(f"{repeated} is given two values. Keep one.")
    return items


def arguments_in(text: str) -> list[Any] | dict[str, Any]:
    """It opens no file: `with_files_read` does that."""
    items = _items(text)
    room = MOST_BYTES
    values = []
    for place, (name, typed) in enumerate(items):
        values.append(_value(typed, name or f"argument {place + 1}", room))
        room -= sum(len(tensor.extent) for tensor in tensors_in(values[-1]))
    names = [name for name, _ in items]
    return dict(zip(names, values, strict=True)) if any(names) else values


def _value(typed: str, name: str, room: int) -> Any:
    tag = _TAG.search(typed)
    if tag and tag[1] in _held:
        return _held[tag[1]]
    plain = _TAG.sub("", typed).lower()
    if plain.endswith(".npy"):
        raise _refusal(f"Press Run to read {_TAG.sub('', typed)}.")
    if array := _ARRAY.fullmatch(plain):
        return _array(array[1], array[2], "?" if tag else array[3].strip(), name, room)
    if tag:
        raise _refusal(f"{name} came from a program, and is not stored. Give it again. {_HOW}")
    plain = {"true": "1", "false": "0", "null": "0", "nullptr": "0"}.get(plain, plain)
    plain = re.sub(r"(?<=[0-9]),(?=[0-9]{3}\b)", "", plain)
    if re.fullmatch(r"[-+]?[0-9]{1,30}|0x[0-9a-f]{1,16}", plain):
        return int(plain, 16 if "x" in plain else 10)
    if re.fullmatch(rf"{_NUMBER}\.?f?|[-+]?inf", plain):
        return float(plain if "inf" in plain else plain.rstrip("f"))
    raise _refusal(f"{name} cannot be {brief(typed)}. {_HOW}")


def _array(type: str, sizes: str, filling: str, name: str, room: int) -> Tensor:
    if (type := _ALIASES.get(type, type)) not in _TYPES:
        raise _refusal(f"{name} has no known type. Take one of {', '.join(_TYPES)}.")
    words = re.split(r"\s*[,x×]\s*|\s+", sizes.strip(" ,"))
    if len(words) > _MOST_AXES or not all(re.fullmatch(r"[0-9]{1,12}", word) for word in words):
        raise _refusal(f"Give the sizes of {name} as numbers, as in {type}[64,64].")
    shape = tuple(map(int, words))
    short = _TYPES[type] if type in SHORT_FLOATS.values() else ""
    dtype = np.dtype(("u2" if type == "bf16" else "u1") if short else _TYPES[type])
    if math.prod(size or 1 for size in shape) * dtype.itemsize > room:
        raise _refusal(f"With {name}, the arrays have over {MOST_BYTES:,} bytes, the limit.")
    strides = tuple(dtype.itemsize * math.prod(shape[axis + 1 :]) for axis in range(len(shape)))
    contents = None
    if filling != "?":
        numbers = _filled(filling, math.prod(shape), bool(short) or dtype.kind == "f", name)
        if short:
            format = floats.FORMATS[type]
            numbers = floats.encoded(floats.rounded(numbers * 1.0, format, "rn"), format)
        with np.errstate(all="ignore"):
            contents = numbers.astype(dtype).reshape(shape)
    return Tensor(shape, dtype, strides, contents, object(), 0, short)


def _filled(filling: str, size: int, is_real: bool, name: str) -> np.ndarray:
    filling = {"": "0..1" if is_real else "count", "zeros": "0", "ones": "1"}.get(filling, filling)
    if filling == "count":
        return np.arange(size, dtype=np.int64)
    ends = re.fullmatch(rf"({_NUMBER})(?:\s*\.\.\s*({_NUMBER}))?", filling)
    if ends is None or not all(abs(float(end)) < 2**62 for end in ends.groups("0")):
        raise _refusal(f"After its sizes, {name} may have zeros, count, a number, 0..9 or ?.")
    if ends[2] is None:
        return np.full(size, float(ends[1]))
    least, most = sorted(map(float, ends.groups()))
    seed = zlib.crc32(name.encode())
    if is_real:
        return least + (most - least) * chance.fractions(size, seed)
    return chance.integers(size, seed, int(least), int(most))


def with_files_read(text: str) -> str:
    """The same text, with a tag after each file's name."""
    items = [(name, typed, _TAG.sub("", typed)) for name, typed in _items(text)]
    if not any(file.lower().endswith(".npy") for *_, file in items):
        return text
    written = []
    for name, typed, file in items:
        if file.lower().endswith(".npy"):
            typed = f"{file} #{_hold(tensor_of(_loaded(file)))}"
        written.append(f"{name}={typed}" if name else typed)
    return ", ".join(written)


def _loaded(file: str) -> np.ndarray:
    try:
        array: np.ndarray = np.load(Path(file).expanduser(), mmap_mode="r")
    except (OSError, ValueError, EOFError) as error:
        raise _refusal(f"Cannot read {file}: {getattr(error, 'strerror', None) or error}") from None
    if array.nbytes > MOST_BYTES:
        raise _refusal(f"{file} has over {MOST_BYTES:,} bytes, the limit.")
    return np.array(array)


def _hold(value: Any) -> str:
    tag = secrets.token_hex(6)
    _held[tag] = value
    for old in list(_held)[:-_MOST_HELD]:
        del _held[old]
    return tag


def as_recipes(given: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}={_recipe(value)}" for name, value in given.items())


def _recipe(value: Any) -> str:
    if isinstance(value, int | float | np.integer | np.floating) or value is None:
        return repr(value.item() if isinstance(value, np.generic) else value or 0).lower()
    is_plain = isinstance(value, Tensor) and value.type_name in _ALIASES and value.shape
    if is_plain and not value.offset and value.is_row_major:
        sizes = ",".join(map(str, value.shape))
        return f"{_ALIASES[value.type_name]}[{sizes}] #{_hold(value)}"
    return f"#{_hold(value)}"
