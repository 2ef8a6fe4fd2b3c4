"""What CUTLASS has names for: element types, the tensor cores' layouts, and atoms."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

from layout_explorer.core.finding import LayoutError
from layout_explorer.core.layouts.swizzle import Swizzle
from layout_explorer.notations.cute.algebra import copy_atoms, mma_atoms
from layout_explorer.notations.cute.algebra.calls import element_of, number_of
from layout_explorer.notations.cute.algebra.terms import Term
from layout_explorer.notations.cute.algebra.values import (
    Element,
    OwnType,
    Pointer,
    Unknown,
    is_tuple,
)
from layout_explorer.notations.cute.model import ROW_MAJOR, Printed, Strided
from layout_explorer.notations.grammar import integer

_BITS = {
    **dict.fromkeys(("char", "bool"), 8),
    **dict.fromkeys(("half", "half_t", "__half", "bfloat16_t", "nv_bfloat16", "__nv_bfloat16"), 16),
    **dict.fromkeys(("float", "int", "unsigned", "tfloat32_t", "half2", "__half2"), 32),
    **dict.fromkeys(("double", "size_t", "float2", "int2", "uint2"), 64),
    **dict.fromkeys(("float4", "int4", "uint4"), 128),
}
_SIZED = re.compile(r"u?int([0-9]{1,3})b?_t|(?:[BT]?Float|Int|Uint)([0-9]{1,3})(?:E\dM\d\w*)?")
_SMALL_FLOAT = re.compile(r"float_(u?)e(\d)m(\d)_t|__nv_fp8_()e(\d)m(\d)")
_CONSTANTS: dict[str, Any] = {
    **dict.fromkeys(("_", "None", "X", "Underscore")),
    **dict.fromkeys(("true", "True", "true_type"), 1),
    **dict.fromkeys(("false", "False", "false_type"), 0),
    **{name: name for name in ROW_MAJOR},
    "NumThreadsPerWarp": 32,
    "NumThreadsPerWarpGroup": 128,
    "NumWarpsPerWarpGroup": 4,
    "WARP_SIZE": 32,
    "smem_ptr_flag": Pointer(1),
}
ENUMS = (
    "Major",
    "OperandMajorMode",
    "OperandSource",
    "ScaleIn",
    "LoadCacheMode",
    "SmemLayoutAtomKind",
    "LayoutEnum",
)
_SYNONYMS = {
    "int": "int32_t",
    "unsigned": "uint32_t",
    "short": "int16_t",
    "__half": "half",
    "__half2": "half2",
    "__nv_bfloat16": "nv_bfloat16",
}
_TILE = re.compile(r"Layout_(?:(K|MN)_)?(INTER|SW32|SW64|SW128|SW128_32B)_Atom(_Bits)?")
_ROW_BYTES = {"SW128": 128, "SW64": 64, "SW32": 32, "INTER": 16}


def constant(name: str) -> Any:
    """NotImplemented if it is none."""
    if name in _CONSTANTS:
        return _CONSTANTS[name]
    if re.fullmatch("_[0-9]+", name):
        return integer(name)
    if name in _BITS:
        return Element(name, _BITS[name])
    if sized := _SIZED.fullmatch(name):
        return Element(name, int(sized[1] or sized[2]))
    if small := _SMALL_FLOAT.fullmatch(name):
        unsigned, exponent, mantissa = (x for x in small.groups() if x is not None)
        return Element(name, int(exponent) + int(mantissa) + (not unsigned))
    if swizzle := re.fullmatch(r"SW_([0-9]+)_([0-9]+)_([0-9]+)", name):
        return Swizzle(*map(integer, swizzle.groups())).checked()
    tile = _TILE.fullmatch(name)
    if tile and tile[1] and tile[3]:
        return _tile(tile[1], tile[2], Element("bit", 1))
    return copy_atoms.operation_named(name) or mma_atoms.atom_named(name) or NotImplemented


def family(name: str) -> Callable[..., Any] | None:
    """A template whose name has its sizes or its mode in it."""
    if tile := _TILE.fullmatch(name):
        if tile[1]:
            return partial(_tile, tile[1], tile[2])
        return lambda element, major: _tile(major, tile[2], element)
    if atom := mma_atoms.atom_named(name):
        return lambda *_: atom  # its majors and scales change no layout
    return None


def _tile(major: Any, mode: str, element: Any) -> Term:
    """Eight rows, each as long as its swizzle, which acts on bytes."""
    bits = element_of(element).bits
    row_bytes, rows = (128, 4) if mode == "SW128_32B" else (_ROW_BYTES.get(mode, 0), 8)
    if major not in ("K", "MN") or not row_bytes or 8 * row_bytes % bits:
        raise LayoutError(f"There is no {mode} layout of {element} whose major side is {major}.")
    swizzle = Swizzle(2, 5, 2) if rows == 4 else Swizzle((row_bytes // 16).bit_length() - 1, 4, 3)
    length = 8 * row_bytes // bits
    layout = Strided((rows, length), (length, 1))
    if major == "MN":
        layout = Strided((length, rows), (1, length))
    return Term(Printed(layout, swizzle, element_bits=bits, on_pointer=True, space="smem"))


def _widest_tile(major: Any, element: Any, rows: Any, depth: Any) -> Term:
    along = number_of(depth if major == "K" else rows) * element_of(element).bits
    mode = next((mode for mode, width in _ROW_BYTES.items() if along % (8 * width) == 0), None)
    if mode is None:
        raise LayoutError(f"The tile's {major} side must be a multiple of 16 bytes.")
    return _tile(major, mode, element)


def _tile_of_kind(kind: Any, element_type: Any) -> Term:
    """The DSL gives its swizzle on bytes, and apart from any pointer."""
    major, _, mode = str(kind).partition("_")
    return _tile(major, mode, element_type)


def is_same(*types: Any) -> int:
    return int(len({_identity(each) for each in types}) == 1)


def _identity(value: Any) -> Any:
    if isinstance(value, Unknown):
        raise value.error
    if isinstance(value, OwnType):
        return (value.place, _identity(value.arguments))
    if is_tuple(value):
        return tuple(_identity(each) for each in value)
    return _SYNONYMS.get(str(value), str(value))


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "sizeof": lambda element: -(-element_of(element).bits // 8),
    **dict.fromkeys(("sizeof_bits", "sizeof_bits_v", "width"), lambda x: element_of(x).bits),
    **dict.fromkeys(("is_same", "is_same_v"), is_same),
    "uint_bit_t": lambda bits: Element(f"uint{bits}_t", number_of(bits)),
    "uint_byte_t": lambda size: Element(f"uint{8 * number_of(size)}_t", 8 * size),
    "AlignedArray": lambda element, length, *_: Element(
        f"{length} x {element}", number_of(length) * element_of(element).bits
    ),
    **dict.fromkeys(("ss_smem_selector", "sm100_smem_selector"), _widest_tile),
    "make_smem_layout_atom": _tile_of_kind,
    **copy_atoms.FUNCTIONS,
    **mma_atoms.FUNCTIONS,
}
