"""The banks panel's settings, and the analyses that they describe."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from layout_explorer.analysis.banks.conflicts import BankConflicts, bank_conflicts
from layout_explorer.analysis.banks.patterns import pattern
from layout_explorer.analysis.banks.suggest import NO_SWIZZLE, Storage, Suggestion, suggest_layout
from layout_explorer.core import limits
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.fragment import Fragment
from layout_explorer.core.memory import MemoryLayout
from layout_explorer.core.swizzle import Swizzle
from layout_explorer.core.wording import brief
from layout_explorer.widgets import controls

TYPES = {"fp8 (1 byte)": 1, "fp16 (2)": 2, "fp32 (4)": 4, "fp64 (8)": 8}
MODES = {"none": "", "32-byte": "1, 4, 3", "64-byte": "2, 4, 3", "128-byte": "3, 4, 3"}
CUSTOM, SENT, WIDEST_LEGAL = "custom", "sent", "widest"
MOST_SEARCHED = 256 * 256  # a search of a larger tile would make the controls lag


@dataclass(frozen=True)
class Tiling:
    """What is stored and how it is moved. `memory` and `fragment` come from other panels."""

    shape: str = "16x64"
    element_type: str = "fp16 (2)"
    padding: str = "0"
    mode: str = "none"
    swizzle: str = ""
    unit: str = "element"
    store: str = "rows"
    load: str = "ldmatrix"
    op: str = WIDEST_LEGAL
    memory: MemoryLayout | None = None
    fragment: Fragment | None = None


@dataclass(frozen=True)
class BankSettings(Tiling):
    showing: str = "load"
    instruction: int | None = None
    group: int | None = None
    before: MemoryLayout | None = None  # the layout that a suggestion replaced


class Analysis(NamedTuple):
    accesses: dict[str, BankConflicts]
    suggestion: Suggestion | None


def _swizzle(tiling: Tiling, size: int) -> Swizzle:
    if not tiling.swizzle.strip():
        return NO_SWIZZLE
    try:
        if len(numbers := re.findall(r"-?[0-9.]+", tiling.swizzle)) != 3:
            raise LayoutError(
                f"A swizzle is B, M and S, such as 3, 3, 3, not {brief(tiling.swizzle)}."
            )
        swizzle = Swizzle(*(controls.number(number, "swizzle") for number in numbers)).checked()
        return swizzle.on_elements(8 * size) if tiling.unit == "byte" else swizzle
    except LayoutError as error:
        raise LayoutError(str(error), argument="swizzle") from None


def _memory(tiling: Tiling, size: int) -> MemoryLayout:
    if tiling.memory is not None:
        return tiling.memory
    shape = limits.checked_shape(tiling.shape)
    padding = limits.whole_number(controls.number(tiling.padding, "padding"), "padding", 0, 1024)
    return Storage.row_major(shape, padding, _swizzle(tiling, size)).layout(size)


@lru_cache(maxsize=1)  # stepping through instructions does not search again
def analyse(tiling: Tiling) -> Analysis:
    size = TYPES[tiling.element_type]
    memory, accesses = _memory(tiling, size), {}
    for role, stem in (("store", "st"), ("load", "ld")):
        if (name := getattr(tiling, role)) == SENT:
            if tiling.fragment is None:
                raise LayoutError("Send a fragment here from another panel first.", argument=role)
            fragment, op = tiling.fragment, stem + tiling.op.replace(WIDEST_LEGAL, "")
        else:
            fragment, op = pattern(name, memory.shape, size, loads=role == "load")
        accesses[role] = bank_conflicts(fragment, memory, size, op)
    moves = [(access.fragment, access.op) for access in accesses.values()]
    placements = max(len(fragment.placements.element) for fragment, _ in moves)
    if placements > MOST_SEARCHED or all(access.ways == 1 for access in accesses.values()):
        return Analysis(accesses, None)
    return Analysis(accesses, suggest_layout(moves, memory, size))
