"""An instruction as PTX, SASS or AMD's assembly spells it, in our own short spelling."""

import re
from typing import NamedTuple

from layout_explorer.core.layouts.spaces import GLOBAL, SHARED

_PREDICATE = re.compile(r"^(?:/\*\w+\*/\s*)?(?:@!?%?\w+\s+)?")
_PTX_TYPE = re.compile(r"(?:[bsuf]|bf)(8|16|32|64|128)(x2)?")
_PTX_VECTORS = {"v2": 2, "v4": 4, "v8": 8}
# These order or cache an access, and do not change its addresses.
_PTX_QUALIFIER = re.compile(
    r"weak|volatile|relaxed|acquire|release|cta|cluster|gpu|sys|nc|c[agsv]|lu|w[bt]|l[12]::\w+"
    r"|sync|aligned|m8n8"
)
_SASS_QUALIFIER = re.compile(
    r"e|u|constant|strong|sys|gpu|sm|cta|e[flnu]|lu|na|ci|bypass|zfill|private|ltc\d+b"
)
_SASS_BITS = {"u8": 8, "s8": 8, "u16": 16, "s16": 16, "32": 32, "64": 64, "128": 128, "256": 256}
_SASS_STEMS = {
    "lds": ("ld", SHARED),
    "sts": ("st", SHARED),
    "ldg": ("ld", GLOBAL),
    "stg": ("st", GLOBAL),
    "ldgsts": ("cp.async", ""),
}
_SASS_MATRIX = re.compile(r"(ld|st)sm\.16\.m(t?)88(?:\.([24]))?")
_LDS = re.compile(r"ds_(read|load|write|store)_[biu](8|16|32|64|128)")
_COPIED_BYTES = re.compile(r"\]\s*,\s*\[[^\]]*\]\s*,\s*(0x[0-9a-f]{1,2}|[1-9][0-9]?)\b")


class Mnemonic(NamedTuple):
    """`space` is the memory that the spelling names, if it names one."""

    name: str
    space: str = ""


def shortened(text: str) -> Mnemonic | None:
    """`text` is a mnemonic, or a whole line of assembly. None if a part of it is not known.

    >>> shortened("@%p1 ld.shared.v4.f32 {%r1, %r2, %r3, %r4}, [%r5];"), shortened("LDSM.16.MT88.2")
    (Mnemonic(name='ld.b128', space='shared'), Mnemonic(name='ldmatrix.x2.trans', space='shared'))
    """
    line = _PREDICATE.sub("", text.strip().lower())
    mnemonic, _, operands = " ".join(line.split()).rstrip(";").partition(" ")
    if lds := _LDS.fullmatch(mnemonic):
        return Mnemonic(f"{'ld' if lds[1] in ('read', 'load') else 'st'}.b{lds[2]}", SHARED)
    if operands and "[" not in operands:
        return None
    stem, *parts = mnemonic.split(".")
    if matrix := _SASS_MATRIX.fullmatch(mnemonic):
        transposed = ".trans" if matrix[2] else ""
        return Mnemonic(f"{matrix[1]}matrix.x{matrix[3] or 1}{transposed}", SHARED)
    if stem in _SASS_STEMS:
        return _sass(stem, parts)
    if mnemonic.startswith("cp.async."):
        return _ptx_copy(parts[1:], operands)
    spaces = {part.partition("::")[0] for part in parts} & {SHARED, GLOBAL}
    if len(spaces) > 1:
        return None
    space = next(iter(spaces), "")
    parts = [part for part in _meaningful(parts) if part not in (space, "shared::cta")]
    if stem in ("ldmatrix", "stmatrix") and space != GLOBAL:
        return _ptx_matrix(stem, parts)
    return _ptx_vector(stem, parts, space) if stem in ("ld", "st") else None


def _meaningful(parts: list[str]) -> list[str]:
    return [part for part in parts if not _PTX_QUALIFIER.fullmatch(part)]


def _sass(stem: str, parts: list[str]) -> Mnemonic | None:
    sizes = [part for part in parts if not _SASS_QUALIFIER.fullmatch(part)] or ["32"]
    if len(sizes) > 1 or sizes[0] not in _SASS_BITS:
        return None
    family, space = _SASS_STEMS[stem]
    return Mnemonic(f"{family}.b{_SASS_BITS[sizes[0]]}", space)


def _ptx_copy(parts: list[str], operands: str) -> Mnemonic | None:
    """The size is the third operand, though `.cg` allows only 16 bytes."""
    if set(_meaningful(parts)) - {SHARED, "shared::cta", GLOBAL}:
        return None
    if size := _COPIED_BYTES.search(operands):
        return Mnemonic(f"cp.async.b{8 * int(size[1], 0)}")
    return Mnemonic("cp.async.b128" if "cg" in parts else "cp.async")


def _ptx_matrix(stem: str, parts: list[str]) -> Mnemonic | None:
    counts = [part for part in parts if part not in ("b16", "trans")]
    if len(counts) != 1:
        return None
    transposed = ".trans" if "trans" in parts else ""
    return Mnemonic(f"{stem}.{counts[0]}{transposed}", SHARED)


def _ptx_vector(stem: str, parts: list[str], space: str) -> Mnemonic | None:
    if not parts:
        return Mnemonic(stem, space)
    *vector, element = parts
    typed = _PTX_TYPE.fullmatch(element)
    if typed is None or vector not in ([], *([name] for name in _PTX_VECTORS)):
        return None
    length = _PTX_VECTORS[vector[0]] if vector else 1
    bits = int(typed[1]) * (2 if typed[2] else 1) * length
    return Mnemonic(f"{stem}.b{bits}", space)
