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
)
from layout_explorer.core.finding import Finding, LayoutError
from layout_explorer.core.wording import brief, count, listing

# Findings that leave the verdict short of the whole.
GAPS = ("not_counted", "other_kernels", "assumed_away", "none_reached", "layout_conflict")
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
    return (
        f"{operation.place}: the {operation.label} ({operation.instruction}) takes "
        f"{count(cost, operation.unit)} against an ideal of {ideal:,}{scope}."
    )


def findings(rows: Sequence[Operation], threshold: float, has_guesses: bool) -> Iterator[Finding]:
    """`rows` come worst first. `has_guesses` says that a number among the arguments is ours."""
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
    if wasteful := [row for row in rows if 1 < (row.ratio or 0) <= threshold]:
        message = f"Above the ideal, but within {ratio_text(threshold)} of it: {_places(wasteful)}."
        yield Finding("within_threshold", "note", message)
    by_reason = defaultdict(list)
    for row in rows:
        if row.reason and row.executions != 0 and row.kind != CONFLICT:
            by_reason[row.is_unknown, row.reason].append(row)
    for (is_unknown, reason), group in by_reason.items():
        if is_unknown:
            yield Finding("not_counted", "warning", f"Not counted: {_places(group)}. {reason}")
        else:
            yield Finding("no_cost", "note", f"No cost is given for {_places(group)}. {reason}")
    idle = [row for row in rows if row.is_idle]
    if has_guesses and any(row.kind in ACCESSES for row in idle):
        message = f"Not reached, or wholly masked off, with the assumed arguments: {_places(idle)}."
        yield Finding("assumed_away", "warning", message, "Give your own arguments.")
    elif idle and all(row.is_idle for row in rows if row.kind in ACCESSES):
        message = f"Nothing was counted, since no access is reached: {_places(idle)}."
        yield Finding("none_reached", "warning", message, "Try other arguments or programs.")
    elif idle:
        message = f"Not reached, or wholly masked off, with these arguments: {_places(idle)}."
        yield Finding("not_reached", "note", message, "Try other arguments, or another program.")


def _places(rows: Sequence[Operation]) -> str:
    return listing(list(dict.fromkeys(f"the {row.label} at {row.place}" for row in rows)))
