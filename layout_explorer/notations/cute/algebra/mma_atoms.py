"""One product instruction: its operands as CuTe has them, with B as N rows of K."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from layout_explorer.core.finding import LayoutError
from layout_explorer.core.wording import brief
from layout_explorer.notations.cute.algebra.calls import element_of, shape_of
from layout_explorer.notations.cute.algebra.library import joined
from layout_explorer.notations.cute.algebra.terms import text_of
from layout_explorer.notations.cute.model import Strided

_TYPE = r"F16|BF16|TF32|F32|F64|E4M3|E5M2|[SU](?:32|8|4)"
_NAME = re.compile(
    rf"(?:SM(70|75|80|89|90)|MMA)_(\d{{1,2}})x(\d{{1,3}})x(\d{{1,3}})_(?:{_TYPE})({_TYPE})(?:{_TYPE}){{1,2}}"
    r"_(TN|NT|NN|TT|SS|RS)(?:_TN)?(?:_SATURATE)?"
)
_WARP_GROUP_WIDTHS = (256, 192, 128, 96, 64, 32, 16, 8)  # unless CUTLASS is built with them all
_VOLTA = {
    True: Strided((8, 4), (1, 8)),
    False: Strided(((4, 2), 4), ((8, 4), 1)),
    "F16": Strided((8, 8), (1, 8)),
    "F32": Strided(((2, 2, 2), (2, 2, 2)), ((1, 16, 4), (8, 2, 32))),
}


@dataclass(frozen=True)
class MmaAtom:
    """`layouts` take a thread and its value to an element of "A", "B" or "C", column-major."""

    name: str
    shape: tuple[int, int, int]
    threads: Strided
    layouts: Mapping[str, Strided] = field(compare=False)

    def __str__(self) -> str:
        return self.name


def atom_named(name: str) -> MmaAtom | None:
    if (found := _NAME.fullmatch(name)) is None:
        return None
    generation, *sizes, element, order = found.groups()
    m, n, k = map(int, sizes)
    bits = 8 if element[0] == "E" else int(element.lstrip("BTFSU"))
    if order in ("SS", "RS"):
        return _of_warp_group(name, (m, n, k), bits, order == "RS")
    if generation == "70" and (m, n, k, bits) == (8, 8, 4, 16):
        layouts = {"A": _VOLTA[order[0] == "T"], "B": _VOLTA[order[1] == "N"]}
        layouts["C"] = _VOLTA[name.split("_")[2][:3]]
        return MmaAtom(name, (8, 8, 4), Strided((4, 2), (1, 16)), layouts)
    return _of_warp(name, (m, n, k), bits) if order == "TN" else None


def _mode(*steps: tuple[int, int]) -> Strided:
    moving = [Strided(*step) for step in steps if step[0] > 1] or [Strided(1, 0)]
    return joined(moving) if moving[1:] else moving[0]


def _of_warp(name: str, shape: tuple[int, int, int], bits: int) -> MmaAtom:
    """Four lanes share a row, and each has one register's worth of neighbours along K."""
    m, n, k = shape
    packed = max(32 // bits, 1)
    depths = {64: (1, 2, 4)}.get(bits, (1, 2)) if m == 16 else (1,)
    if m not in (8, 16) or n != 8 or k not in [4 * packed * each for each in depths]:
        raise LayoutError(f"No warp's instruction is {name}.")

    def operand(rows: int, run: int, columns: int) -> Strided:
        lanes = Strided((4, 8), (rows * run, 1))
        return joined(
            [lanes, _mode((run, rows), (rows // 8, 8), (columns // (4 * run), 4 * run * rows))]
        )

    layouts = {"A": operand(m, packed, k), "B": operand(n, packed, k), "C": operand(m, 2, n)}
    return MmaAtom(name, shape, Strided(32, 1), layouts)


def _of_warp_group(name: str, shape: tuple[int, int, int], bits: int, holds_a: bool) -> MmaAtom:
    """Every thread sees the whole of an operand in shared memory."""
    m, n, k = shape
    if m != 64 or n % 8 or not 8 <= n <= 256 or k * bits != 256:
        raise LayoutError(f"No warp group's instruction is {name}.")
    packed = 32 // bits
    layouts = {x: Strided((128, (rows, k)), (0, (1, rows))) for x, rows in (("A", m), ("B", n))}
    layouts["C"] = Strided(((4, 8, 4), (2, 2, n // 8)), ((128, 1, 16), (64, 8, 512)))
    if holds_a:
        values = _mode((packed, 64), (2, 8), (2, 256 * packed))
        layouts["A"] = joined([Strided((4, 8, 4), (64 * packed, 1, 16)), values])
    return MmaAtom(name, shape, Strided(128, 1), layouts)


def atom_of(op: Any) -> MmaAtom:
    if not isinstance(op, MmaAtom):
        raise LayoutError(f"Expected an MMA's operation, but got {brief(text_of(op))}.")
    return op


def _of_one_thread(*_: Any) -> MmaAtom:
    one = Strided((1, 1), (0, 0))
    return MmaAtom("UniversalFMA", (1, 1, 1), Strided(1, 0), dict.fromkeys("ABC", one))


def _three(sizes: Any) -> tuple[int, int, int]:
    sides = Strided(sizes, 0).sizes if isinstance(sizes, tuple) else ()
    if len(sides) != 3:
        raise LayoutError(f"Expected sizes for M, N and K, but got {brief(text_of(sizes))}.")
    return sides[0], sides[1], sides[2]


def _selected(holds_a: bool, a: Any, _b: Any, _c: Any, tile: Any, *_: Any) -> MmaAtom:
    """The widest instruction that divides the tile."""
    bits = element_of(a).bits
    width = next((n for n in _WARP_GROUP_WIDTHS if _three(tile)[1] % n == 0), 0)
    shape = (64, width, 256 // bits)
    return _of_warp_group("wgmma.m{}n{}k{}".format(*shape), shape, bits, holds_a)


def _of_dsl(
    ab_dtype: Any,
    acc_dtype: Any,
    shape_mnk: Any = None,
    a_src: Any = None,
    a_major_mode: Any = None,
    b_major_mode: Any = None,
    instruction_shape: Any = None,
) -> MmaAtom:
    """A warp group's says where A comes from, and a warp's does not."""
    shape, bits = _three(shape_of(shape_mnk or instruction_shape)), element_of(ab_dtype).bits
    name = "m{}n{}k{}".format(*shape)
    if a_src is None:
        return _of_warp(f"mma.{name}", shape, bits)
    return _of_warp_group(f"wgmma.{name}", shape, bits, a_src == "RMEM")


FUNCTIONS: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(("MMA_Atom", "MMA_Traits", "make_mma_atom"), atom_of),
    **dict.fromkeys(("UniversalFMA", "MmaUniversalOp"), _of_one_thread),
    "ss_op_selector": partial(_selected, False),
    "rs_op_selector": partial(_selected, True),
    "MmaF16BF16Op": _of_dsl,
}
