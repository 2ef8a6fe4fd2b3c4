"""Rank a kernel's operations, and say what is wrong with the worst and unknown of the others."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from numbers import Real

from layout_explorer.analysis.kernel.operation import (
    ACCESSES,
    CONFLICT,
    VERDICTS,
    Operation,
    is_costly,
    is_open,
    places_of,
)
from layout_explorer.core.finding import Finding, LayoutError
from layout_explorer.core.wording import brief, count

# Findings that leave the verdict short of the whole.
GAPS = (
    *("not_counted", "other_kernels", "assumed_away", "none_reached", "layout_conflict"),
    *("depends_on_guess", "other_program", "argument_order", "other_specialisation", "other_arch"),
)
_MOST_EXPLAINED = 10  # each takes a search for a fix


def checked_threshold(threshold: float) -> float:
    if not (isinstance(threshold, Real) and 1 <= float(threshold) < math.inf):
        message = f"threshold must be finite and at least 1, but it is {brief(threshold)}."
        raise LayoutError(f"{message} It is a cost over its ideal.", argument="threshold")
    return float(threshold)


def worst_first(operations: Iterable[Operation], threshold: float) -> tuple[Operation, ...]:
    def badness(operation: Operation) -> tuple[int, ...]:
        return (
            is_costly(operation, threshold),
            is_open(operation, threshold),
            operation.sample.cost - operation.sample.ideal,
            operation.is_unknown,
            operation.executions != 0,
            operation.verdict in VERDICTS[2:] and VERDICTS.index(operation.verdict or ""),
            operation.kind in ACCESSES,
            -operation.line,
        )

    return tuple(sorted(operations, key=badness, reverse=True))


def ratio_text(ratio: float) -> str:
    return f"{ratio:.2f}".rstrip("0").rstrip(".") + "×"


def cost_sentence(operation: Operation) -> str:
    cost, ideal = operation.sample
    scope = ", in the executions that could be followed" if operation.cost is None else ""
    scope += f", with {operation.assumed} as assumed" if operation.assumed else ""
    return (
        f"{operation.place}: the {operation.label} ({operation.instruction}) takes "
        f"{count(cost, operation.unit)} against an ideal of {ideal:,}{scope}."
    )


def findings(rows: Sequence[Operation], threshold: float) -> Iterator[Finding]:
    """`rows` come worst first."""
    costly = [row for row in rows if is_costly(row, threshold)]
    for rank, row in enumerate(costly):
        code = "uncoalesced" if row.unit == "sector" else "bank_conflict"
        if rank < _MOST_EXPLAINED:
            detail = row.detail()
            yield Finding(
                code, "error", f"{cost_sentence(row)} {detail.account}".strip(), detail.advice
            )
        else:
            yield Finding(code, "error", cost_sentence(row))
    settled = [row for row in rows if not is_open(row, threshold)]
    if wasteful := [row for row in settled if 1 < (row.ratio or 0) <= threshold]:
        limit = ratio_text(threshold)
        message = f"Above the ideal, but within {limit} of it: {places_of(wasteful)}."
        yield Finding("within_threshold", "note", message)
    by_reason = defaultdict(list)
    for row in rows:
        if row.reason and row.executions != 0 and row.kind != CONFLICT:
            by_reason[row.is_unknown, row.reason].append(row)
    for (is_unknown, reason), group in by_reason.items():
        if is_unknown:
            yield Finding("not_counted", "warning", f"Not counted: {places_of(group)}. {reason}")
        else:
            yield Finding("no_cost", "note", f"No cost is given for {places_of(group)}. {reason}")
