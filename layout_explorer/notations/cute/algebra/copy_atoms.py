"""One copy instruction: which lane gives and gets which values."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from layout_explorer.core.finding import LayoutError
from layout_explorer.core.layouts.spaces import CopyInstruction
from layout_explorer.core.wording import brief
from layout_explorer.notations.cute.algebra import operations
from layout_explorer.notations.cute.algebra.calls import element_of, number_of
from layout_explorer.notations.cute.algebra.terms import text_of
from layout_explorer.notations.cute.algebra.values import Element, RejectedError
from layout_explorer.notations.cute.model import Strided

_MATRIX = re.compile(
    r"SM75_U(?:32x([124])_LDSM_N|16x([248])_LDSM_T)|SM90_U(?:32x([124])_STSM_N|16x([248])_STSM_T)"
)
_ROW_BITS, _REGISTER_BITS = 128, 32


@dataclass(frozen=True)
class CopyOperation:
    """`kind` is as in CopyInstruction. Each lane moves `bits`, which are 0 until the DSL says."""

    name: str
    kind: str
    bits: int

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class CopyAtom:
    operation: CopyOperation
    element: Element

    def __str__(self) -> str:
        return f"Copy_Atom<{self.operation}, {self.element}>"

    @property
    def instruction(self) -> CopyInstruction:
        return CopyInstruction(
            self.operation.kind, max(self.operation.bits // self.element.bits, 1)
        )

    @property
    def has_matrices(self) -> bool:
        return "matrix" in self.operation.kind

    @property
    def register_side(self) -> str:
        """A tiled copy's own layout is that of this side."""
        return "D" if self.operation.kind.startswith("ldmatrix") else "S"

    def layout(self, side: str) -> Strided:
        """From a lane and its value, on the side "S" or "D", to one of the atom's elements."""
        if not self.has_matrices:
            return Strided((1, self.adjacent(side)), (0, int(self.adjacent(side) > 1)))
        matrices = self.operation.bits // _REGISTER_BITS
        if side != self.register_side:
            lanes = Strided((8 * matrices, 4 // matrices), (_ROW_BITS, 0))
            in_bits = Strided((lanes.shape, _ROW_BITS), (lanes.stride, 1))
        elif self.operation.kind.endswith(".trans"):
            in_bits = Strided(((4, 8), (16, 2, matrices)), ((256, 16), (1, 128, 1024)))
        else:
            in_bits = Strided((32, (32, matrices)), (32, (1, 1024)))
        return operations.upcast(in_bits, self.element.bits)

    def adjacent(self, side: str) -> int:
        """How many of a lane's values must lie side by side in memory."""
        bits = 0 if self.operation.kind == "automatic" else self.operation.bits
        if self.has_matrices:
            bits = _REGISTER_BITS if side == self.register_side else _ROW_BITS
        return max(bits // self.element.bits, 1)


def operation_named(name: str) -> CopyOperation | None:
    if name in ("DefaultCopy", "AutoVectorizingCopy"):
        return CopyOperation(name, "automatic", 8 if name == "DefaultCopy" else 128)
    if (found := _MATRIX.fullmatch(name)) is None:
        return None
    number = int(next(filter(None, found.groups())))
    is_turned = name.endswith("_T")
    return _matrices("ld" if "LDSM" in name else "st", is_turned, number // (1 + is_turned), name)


def _matrices(way: str, transpose: Any = 0, num_matrices: Any = 1, name: str = "") -> CopyOperation:
    if num_matrices not in (1, 2, 4):
        raise LayoutError(f"{way}matrix moves 1, 2 or 4 matrices, not {text_of(num_matrices)}.")
    kind = f"{way}matrix{'.trans' * bool(number_of(transpose))}"
    return CopyOperation(name or f"{kind}.x{num_matrices}", kind, _REGISTER_BITS * num_matrices)


def _of_vectors(name: str, kind: str, source: Any, destination: Any = None) -> CopyOperation:
    bits = element_of(source).bits
    if destination is not None and element_of(destination).bits != bits:
        raise LayoutError(f"{name} needs a source and a destination of one size.")
    return CopyOperation(f"{name}<{source}>", kind, bits)


def copy_atom(op: Any, copy_internal_type: Any, num_bits_per_copy: Any = 0) -> CopyAtom:
    if not isinstance(op, CopyOperation):
        raise LayoutError(f"Expected a copy's operation, but got {brief(text_of(op))}.")
    element = element_of(copy_internal_type)
    if not op.bits:  # the DSL's, which vectorises by itself unless it is given a size
        bits = number_of(num_bits_per_copy)
        kind = "automatic" if op.kind == "vector" and not bits else op.kind
        op = CopyOperation(op.name, kind, bits or (128 if kind == "automatic" else element.bits))
    if op.kind == "cp.async" and op.bits not in (32, 64, 128):
        raise RejectedError(f"{op} moves {op.bits} bits.", "cp.async sizeof(TS) is not supported")
    if "GLOBAL" in op.name and op.bits != 128:
        raise RejectedError(
            f"{op} moves {op.bits} bits, and .cg takes 128.", "cp.async sizeof(TS) is not supported"
        )
    atom = CopyAtom(op, element)
    if atom.has_matrices and atom.layout(atom.register_side).sizes[0] != 32:
        side = "Dst" if atom.register_side == "D" else "Src"
        raise RejectedError(
            f"{op} gives each lane pieces that are smaller than one {element}.",
            f"CopyOperation is not valid for {side} of ValType.",
        )
    return atom


_ASYNCHRONOUS = [f"SM80_CP_ASYNC_CACHE{x}{y}" for x in ("ALWAYS", "GLOBAL") for y in ("", "_ZFILL")]
FUNCTIONS: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(("Copy_Atom", "make_copy_atom"), copy_atom),
    "Copy_Traits": lambda operation: operation,
    "UniversalCopy": partial(_of_vectors, "UniversalCopy", "vector"),
    **{name: partial(_of_vectors, name, "cp.async") for name in _ASYNCHRONOUS},
    "AutoVectorizingCopyWithAssumedAlignment": lambda bits=128: CopyOperation(
        "AutoVectorizingCopy", "automatic", number_of(bits)
    ),
    "CopyUniversalOp": lambda: CopyOperation("CopyUniversalOp", "vector", 0),
    "CopyG2SOp": lambda cache_mode=None: CopyOperation("CopyG2SOp", "cp.async", 0),
    "LdMatrix8x8x16bOp": partial(_matrices, "ld"),
    "StMatrix8x8x16bOp": partial(_matrices, "st"),
}
