"""Say what is wrong with a kernel's worst operations, and what is unknown of the others."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from layout_explorer.core.finding import Finding, Severity
from layout_explorer.core.wording import count, named
from layout_explorer.kernels.operation import Detail, Operation, places_of
from layout_explorer.kernels.trace import CONFLICT
from layout_explorer.kernels.verdicts import NOTABLE

# Findings that leave the verdict short of the whole.
GAPS = (
    *("not_counted", "other_kernels", "assumed_away", "none_reached", "layout_conflict"),
    *("depends_on_guess", "other_program", "argument_order", "other_specialisation", "other_arch"),
    *("estimated", "unfinished", "unknown_instruction", "hazards_unchecked", "not_run"),
)
# Errors of a launch that are no matter of cost, each with its name in a headline.
HAZARDS = {
    "race": "a race",
    "out_of_bounds": "an access out of bounds",
    "misaligned_address": "a misaligned address",
    "barrier_skipped": "a skipped barrier",
    "split_warp": "a split warp",
    "deadlock": "a deadlock",
    "assertion_failed": "a failed assertion",
}
_MOST_EXPLAINED = 10  # each takes a search for a fix
_MINOR = "Beside the kernel's other traffic, that is unlikely to cost much time."


def ratio_text(ratio: float) -> str:
    return f"{ratio:.2f}".rstrip("0").rstrip(".") + "×"


def lines_of(rows: Iterable[Operation]) -> tuple[int, ...]:
    return tuple(sorted({line for row in rows for line in row.lines}))


def cost_sentence(operation: Operation) -> str:
    cost, ideal = operation.sample
    scope = ", in the executions that could be followed" if operation.cost is None else ""
    scope += f", with {operation.assumed} as assumed" if operation.assumed else ""
    return (
        f"{operation.place}: the {operation.label} ({operation.instruction}) takes "
        f"{count(cost, operation.unit)} against an ideal of {ideal:,}{scope}."
    )


def _kind_of_waste(row: Operation) -> str:
    if row.unused is None or row.repeated is None:
        return ""
    if row.unused >= row.repeated:
        return f"Of those, {row.unused:,} hold bytes that the block never uses."
    if row.kind.endswith("load"):
        return f"Of those, {row.repeated:,} are fetched again, which the cache can serve."
    return f"Of those, {row.repeated:,} are written again, a part at a time."


def finding_on(row: Operation, detail: Detail) -> Finding:
    """For a row that is narrow, or above its ideal."""
    severity: Severity = "error" if row.standing == "costly" else "warning"
    if row.is_narrow:
        return _on_narrow(row, detail, severity)
    is_minor = row.standing == "wasteful"
    cause = (_kind_of_waste(row), _MINOR if is_minor else "", detail.account)
    return Finding.in_parts(
        "uncoalesced" if row.unit == "sector" else "bank_conflict",
        severity,
        cost_sentence(row),
        " ".join(filter(None, cause)),
        detail.advice,
        detail.snippet,
        lines=row.lines,
    )


def _on_narrow(row: Operation, detail: Detail, severity: Severity) -> Finding:
    assert row.width
    assert row.requests
    summary = (
        f"{row.place}: the {row.label} ({row.instruction}) moves only {count(row.width, 'byte')} "
        f"for each lane, so it takes {count(row.requests, 'request')}."
    )
    cause = "Each lane could move up to 16 bytes at a time."
    if severity == "error":
        cause += " A load this narrow cannot be asynchronous, so the product waits for it."
    return Finding.in_parts(
        "narrow_access", severity, summary, cause, detail.advice, lines=row.lines
    )


def _on_local_memory(rows: Sequence[Operation]) -> Finding:
    sectors = count(sum(row.cost or 0 for row in rows), "sector")
    return Finding.in_parts(
        "local_memory",
        "warning",
        f"Local memory takes {sectors}, at {named('line', lines_of(rows))}.",
        "A thread's own array goes there if an index is known only at run time, and so do the "
        "arguments of printf.",
        "Unroll the loops that index it, or move it to shared memory.",
        lines=lines_of(rows),
    )


def findings(rows: Sequence[Operation], threshold: float | None) -> Iterator[Finding]:
    """`rows` come worst first."""
    notable = [row for row in rows if row.standing in ("costly", "wasteful")]
    for rank, row in enumerate(notable):
        yield finding_on(row, row.detail() if rank < _MOST_EXPLAINED else Detail())
    if local := [row for row in rows if row.kind.startswith("local") and row.cost]:
        yield _on_local_memory(local)
    if slight := [row for row in rows if row.standing == "fine" and (row.ratio or 0) > 1]:
        limit = ratio_text(threshold or NOTABLE)
        message = f"Above the ideal, but within {limit} of it: {places_of(slight)}."
        yield Finding("within_threshold", "note", message, lines=lines_of(slight))
    by_reason = defaultdict(list)
    for row in rows:
        if row.reason and row.executions != 0 and row.kind != CONFLICT:
            by_reason[row.is_unknown, row.reason].append(row)
    for (is_unknown, reason), group in by_reason.items():
        places, lines = places_of(group), lines_of(group)
        if is_unknown:
            summary = f"Not counted: {places}."
            yield Finding.in_parts("not_counted", "warning", summary, reason, lines=lines)
        else:
            summary = f"No cost is given for {places}."
            yield Finding.in_parts("no_cost", "note", summary, reason, lines=lines)
