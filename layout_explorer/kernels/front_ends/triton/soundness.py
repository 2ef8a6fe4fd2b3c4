"""Refuse a dump that is too large, or that Triton itself would reject."""

import math
import re
from collections.abc import Iterator

from layout_explorer.core.finding import LayoutError
from layout_explorer.core.target import NVIDIA
from layout_explorer.core.wording import count
from layout_explorer.notations.triton.ir.model import Module, Op, integers, symbol_of
from layout_explorer.notations.triton.ir.types import Type

MAX_PLACEMENTS = 2**25  # in the distinct tables of all the listed operations
_WITH_TABLES = ("load", "store", "atomic", "copy", "convert", "alloc", "reduce", "scan")
_SIZES = r"\b{} *= *\[([0-9, ]*)\]"
_BASES = r"\b{} *= *\[((?:\[[0-9, ]*\],? *)*)\]"


def check_sizes(module: Module) -> None:
    tabled = (op for op in module.walk() if any(word in op.name for word in _WITH_TABLES))
    types = {type for op in tabled for type in (*op.types[:1], *op.types_after[:1])}
    if (size := sum(math.prod(type.shape) for type in types)) > MAX_PLACEMENTS:
        raise LayoutError(
            f"The kernel's distinct tiles have {size:,} elements in all; the limit is "
            f"{MAX_PLACEMENTS:,}."
        )


def check_warps(module: Module) -> None:
    """Every tensor is spread over all the lanes of all the warps that run its operation."""
    lanes = module.number("threads-per-warp", NVIDIA.warp_size)
    seen: set[tuple[Type, int]] = set()
    for op, warps in _with_warps(module):
        for type in (*op.types, *op.types_after):
            if type.is_buffer or (type, warps) in seen:
                continue
            seen.add((type, warps))
            _check(op, _number_of(type, "warpsPerCTA", "warp"), warps, "warp", "the kernel has")
            _check(op, _number_of(type, "threadsPerWarp", "lane"), lanes, "lane", "a warp has")


def _check(op: Op, found: int, expected: int, noun: str, owner: str) -> None:
    if found not in (0, expected):
        how = f"has a layout for {count(found, noun)}, but {owner} {expected}"
        raise op.malformed(f"{how}. Triton would reject it")


def _number_of(type: Type, sizes: str, bases: str) -> int:
    """0 if its layout does not say."""
    if found := re.search(_SIZES.format(sizes), type.rest):
        return math.prod(integers(found[1]))
    if found := re.search(_BASES.format(bases), type.rest):
        return 1 << min(found[1].count("["), 62)
    return 0


def _with_warps(module: Module) -> Iterator[tuple[Op, int]]:
    """A partition has warps of its own, and so has a function that it calls."""
    waiting = [(module.kernel, module.number("num-warps", 1))]
    called = set()
    while waiting:
        op, warps = waiting.pop()
        yield op, warps
        if op.name == "tt.call" and (symbol_of(op), warps) not in called:
            called.add((symbol_of(op), warps))
            waiting.append((module.functions[symbol_of(op)], warps))
        for region in op.regions:
            own = (region[0].warps if region else 0) or warps
            waiting += [(inner, own) for block in region for inner in reversed(block.ops)]
