"""A tile's store and load together, and the search for a better layout.

The command and the panel both come through here, so they cannot disagree.
"""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from layout_explorer.analysis.access.ops import FAMILIES, OPS, spelling
from layout_explorer.analysis.access.pairs import checked_pair, checked_size, with_size
from layout_explorer.analysis.access.patterns import PATTERNS, pattern
from layout_explorer.analysis.banks.conflicts import BankConflicts, bank_conflicts
from layout_explorer.analysis.banks.storage import Storage
from layout_explorer.analysis.banks.suggest import Option, Suggestion, suggest_layout
from layout_explorer.core.finding import Finding, LayoutError
from layout_explorer.core.layouts.memory import MemoryLayout

ROLES = {"store": "st", "load": "ld"}


class Access(NamedTuple):
    """`source` is a pattern's name, or a fragment. Without `op`, the widest legal one is used."""

    source: Any
    op: str | None = None


class Study(NamedTuple):
    """By role. An access is `narrowed` if the layout denies it the width that it could have."""

    results: dict[str, BankConflicts]
    narrowed: dict[str, Finding]
    suggestion: Suggestion | None

    @property
    def gains(self) -> list[Option]:
        """The suggested layouts that are cheaper, or that give an access its width back."""
        if self.suggestion is None:
            return []
        now = sum(result.wavefronts for result in self.results.values())
        ops = [result.op for result in self.results.values()]
        return [
            option
            for option in self.suggestion.options
            if option.wavefronts < now
            or (option.wavefronts == now and [access.op for access in option.accesses] != ops)
        ]


def study(
    memory: MemoryLayout,
    size: float,
    accesses: Mapping[str, Access],
    most_searched: int | None = None,
) -> Study:
    """No search is made if a fragment has over `most_searched` placements."""
    results: dict[str, BankConflicts] = {}
    narrowed: dict[str, Finding] = {}
    moves = []
    wider = False
    memory, size = with_size(memory, checked_size(size), None)
    memory = _as_moved(memory, size, accesses)
    for role, (source, op) in accesses.items():
        usual = ROLES[role]
        if isinstance(source, str) and source in PATTERNS:
            name = source
            source, usual = pattern(name, memory.shape, size, loads=role == "load")
        else:
            name = ""
        result = results[role] = bank_conflicts(source, memory, size, op or usual)
        by_triton = result.fragment.table.compiler == "triton"  # which picks its own width
        order = result.memory.table.order
        reachable = result.op if by_triton else _on_plain_rows(result, op or usual, order)
        promised = _on_plain_rows(result, usual, None) if name == "rows" and not op else reachable
        if OPS[promised].width > OPS[result.op].width:
            narrowed[role] = _narrowed(role, result, promised)
        widest = max(result.op, reachable, key=lambda op: OPS[op].width)
        wider = wider or widest != result.op
        moves.append((result.fragment, op or usual if by_triton else widest))
    placements = max(len(fragment.placements.element) for fragment, _ in moves)
    worth_it = wider or any(result.ways > 1 for result in results.values())
    if not worth_it or placements > (most_searched or placements):
        return Study(results, narrowed, None)
    return Study(results, narrowed, suggest_layout(moves, memory, size))


def _as_moved(memory: MemoryLayout, size: float, accesses: Mapping[str, Access]) -> MemoryLayout:
    """One stage of it, if a fragment shows that it has stages. A pattern then moves that too."""
    for source, _ in accesses.values():
        if not (isinstance(source, str) and source in PATTERNS):
            _, fitted, _ = checked_pair(source, memory, size)
            if fitted.shape != memory.shape:
                return fitted
    return memory


def _on_plain_rows(result: BankConflicts, op: str, order: tuple[int, ...] | None) -> str:
    """The instruction that `op` would be with no padding or swizzle, in `order` or row-major."""
    if spelling(op) in FAMILIES:
        shape = result.memory.shape
        size = result.element_bytes
        plain = Storage(shape, order) if order else Storage.row_major(shape)
        with suppress(LayoutError):
            return bank_conflicts(result.fragment, plain.layout(size), size, op).op
    return result.op


def _narrowed(role: str, result: BankConflicts, wanted: str) -> Finding:
    reason = ""
    try:
        bank_conflicts(result.fragment, result.memory, result.element_bytes, wanted)
    except LayoutError as error:
        reason = str(error).partition(": ")[2]
    message = (
        f"The {role} cannot use {OPS[wanted].width}-byte vectors on this layout, so it is counted "
        f"as {result.op}. {reason}"
    )
    return Finding("narrowed", "warning", message)
