"""What a kernel's source declares, and its PTX forgets: names, types and shapes."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from layout_explorer.kernels.front_ends.cuda.outline import Part, bare, end_of_brackets
from layout_explorer.kernels.front_ends.ptx.records import Declared, Signature

_TYPES = {
    **{"float": "f32", "double": "f64", "half": "f16", "nv_bfloat16": "bf16", "bool": "u8"},
    **{"char": "s8", "short": "s16", "int": "s32", "long": "s64", "size_t": "u64", "uint": "u32"},
    **{f"int{bits}_t": f"s{bits}" for bits in (8, 16, 32, 64)},
    **{f"uint{bits}_t": f"u{bits}" for bits in (8, 16, 32, 64)},
}
_QUALIFIERS = re.compile(r"\b(?:const|volatile|__restrict(?:__)?|__grid_constant__|std::)")
_PROBE = re.compile(r"// shape of (\w+)((?: [0-9]+)+)")
_WIDEST_ELEMENT, _WORD = 16, 4


def signature_of(kernel: Part) -> Iterator[Signature]:
    for place, written in enumerate(kernel.parameters):
        plain = _QUALIFIERS.sub(" ", written.partition("=")[0])
        *words, name = re.findall(r"[A-Za-z_]\w*", plain.partition("[")[0]) or [""]
        if not words or name in _TYPES:
            words, name = [*words, name], f"arg{place}"
        is_plain = "<" not in plain
        type = _type_of(words) if is_plain else ""
        is_pointer = is_plain and bool(re.search(r"[*\[]", plain))
        yield Signature(name, "pointer", type) if is_pointer else Signature(name, type)


def _type_of(words: list[str]) -> str:
    named = [word.lstrip("_") for word in words if word not in ("signed", "unsigned")] or ["int"]
    type = _TYPES.get(named[0], "")
    return type.replace("s", "u") if "unsigned" in words else type


class SharedArray(NamedTuple):
    """`sizes` are the places of what stands in each pair of brackets. `end` is its statement's."""

    name: str
    start: int
    sizes: tuple[range, ...]
    end: int
    is_dynamic: bool


def subscripts_at(code: str, place: int) -> tuple[range, ...]:
    found = []
    while bracket := re.compile(r"\s*\[").match(code, place):
        place = end_of_brackets(code, bracket.end() - 1)
        found.append(range(bracket.end(), place - 1))
    return tuple(found)


def shared_arrays(source: str) -> Iterator[SharedArray]:
    code = bare(source)
    for statement in re.finditer(r"\b__shared__\b[^;{}#\\]{1,2000};", code):
        place = statement.start()
        while name := re.compile(r"\b([A-Za-z_]\w*)\s*\[").search(code, place, statement.end()):
            sizes = subscripts_at(code, name.end(1))
            is_dynamic = not code[sizes[0].start : sizes[0].stop].strip()
            yield SharedArray(name[1], name.start(), sizes, statement.end(), is_dynamic)
            place = sizes[-1].stop


def with_probes(source: str, functions: list[Part]) -> str:
    """Sizes may be macros or a template's parameters. So the compiler is made to write them out."""
    arrays = list(shared_arrays(source))
    inside = [x for x in arrays if any(f.start < x.start < f.stop for f in functions)]
    for array in reversed(inside):
        depths = range(len(array.sizes) if array.is_dynamic else 0, len(array.sizes) + 1)
        fields = " ".join(f"%{number}" for number in range(len(depths)))
        sizes = ", ".join(f'"n"((int)sizeof({array.name}{"[0]" * depth}))' for depth in depths)
        probe = f' asm volatile("// shape of {array.name} {fields}" :: {sizes});'
        source = source[: array.end] + probe + source[array.end :]
    return source


def probed_in(ptx: str) -> Iterator[Declared]:
    """A struct that no one instruction could move counts as a row of words."""
    for name, numbers in dict.fromkeys(_PROBE.findall(ptx)):
        sizes = list(map(int, numbers.split()))
        if sizes[-1] > _WIDEST_ELEMENT or sizes[-1] & sizes[-1] - 1:
            sizes.append(min(sizes[-1] & -sizes[-1], _WORD))
        shape = tuple(outer // inner for outer, inner in pairwise(sizes))
        yield Declared(name, sizes[-1], shape)
