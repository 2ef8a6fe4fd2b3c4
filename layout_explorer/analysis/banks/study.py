"""A tile's store and load together, and the search for a better layout.

The command and the panel both come through here, so they cannot disagree.
"""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from layout_explorer.analysis.access.clusters import first_share
from layout_explorer.analysis.access.ops import FAMILIES, OPS, spelling
from layout_explorer.analysis.access.pairs import checked_pair, checked_size, with_size
from layout_explorer.analysis.access.patterns import PATTERNS, pattern
from layout_explorer.analysis.banks.conflicts import BankConflicts, bank_conflicts
from layout_explorer.analysis.banks.rules import NoRuleError, common_arch, judged_as
from layout_explorer.analysis.banks.storage import Storage
from layout_explorer.analysis.banks.suggest import Move, Option, Suggestion, search
from layout_explorer.core.arch import checked_arch, warp_size_of
from layout_explorer.core.finding import Finding, LayoutError
from layout_explorer.core.layouts.fragment import Fragment
from layout_explorer.core.layouts.memory import MemoryLayout

ROLES = {"store": "st", "load": "ld"}


class Access(NamedTuple):
    """`source` is a pattern's name, or a fragment. Without `op`, the widest legal one is used."""

    source: Any
    op: str | None = None


class Study(NamedTuple):
    """By role. An access is `narrowed` if the layout denies it the width that it could have.

    One that is `unjudged` has no known rule, and so no result.
    """

    results: dict[str, BankConflicts]
    narrowed: dict[str, Finding]
    unjudged: dict[str, NoRuleError]
    suggestion: Suggestion | None

    @property
    def gaps(self) -> list[Finding]:
        hint = "A suggestion keeps its vectors whole, but may change its cost."
        return [
            Finding("not_counted", "warning", f"The {role} is not counted. {error}", hint)
            for role, error in self.unjudged.items()
        ]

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
    arch: str | None = None,
    most_searched: int | None = None,
) -> Study:
    """No search is made if a fragment has over `most_searched` placements."""
    memory, size = with_size(memory, checked_size(size), None)
    memory, given = _as_moved(memory, size, accesses)
    arch = arch or common_arch(given.values())
    judged = (judged_as(each, memory, arch).table.arch for each in given.values())
    arch = next(judged, checked_arch(arch))
    lanes = warp_size_of(arch or memory.table.arch)
    found = Study({}, {}, {}, None)
    moves = []
    wider = False
    for role, (source, op) in accesses.items():
        usual = ROLES[role]
        name = source if _is_pattern(source) else ""
        if not name:
            source = given[role]
        else:
            source, usual = pattern(name, memory.shape, size, role == "load", lanes)
            source = source.with_warp_size(lanes)
        try:
            result = bank_conflicts(source, memory, size, op or usual, arch or None)
        except NoRuleError as error:
            found.unjudged[role] = error
            continue
        found.results[role] = result
        by_triton = result.fragment.table.compiler == "triton"  # which picks its own width
        order = result.memory.table.order
        reachable = result.op if by_triton else _on_plain_rows(result, op or usual, order)
        promised = _on_plain_rows(result, usual, None) if name == "rows" and not op else reachable
        if OPS[promised].width > OPS[result.op].width:
            found.narrowed[role] = _narrowed(role, result, promised)
        widest = max(result.op, reachable, key=lambda op: OPS[op].width)
        wider = wider or widest != result.op
        moves.append(Move.of(result.fragment, memory, size, op or usual if by_triton else widest))
    if not moves:
        raise next(reversed(found.unjudged.values()))
    placements = max(len(move.fragment.placements.element) for move in moves)
    worth_it = wider or any(result.ways > 1 for result in found.results.values())
    if not worth_it or placements > (most_searched or placements):
        return found
    kept_whole = max((error.op.width for error in found.unjudged.values()), default=0)
    return found._replace(suggestion=search(moves, memory, size, kept_whole))


def _is_pattern(source: Any) -> bool:
    return isinstance(source, str) and source in PATTERNS


def _as_moved(
    memory: MemoryLayout, size: float, accesses: Mapping[str, Access]
) -> tuple[MemoryLayout, dict[str, Fragment]]:
    """One stage of it, or one CTA's share, if a fragment shows that. A pattern moves that too."""
    sources = {role: source for role, (source, _) in accesses.items() if not _is_pattern(source)}
    pairs = {role: checked_pair(source, memory, size) for role, source in sources.items()}
    remarked = (fitted for _, fitted, _ in pairs.values() if fitted.remarks != memory.remarks)
    fragments = {role: fragment for role, (fragment, _, _) in pairs.items()}
    return next(remarked, first_share(memory)), fragments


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
