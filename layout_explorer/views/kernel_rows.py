"""The rows of a kernel's table, and the marks that they put beside its lines."""

from collections.abc import Iterator

from layout_explorer.analysis.kernel import verdicts
from layout_explorer.analysis.kernel.operation import (
    CONFLICT,
    Operation,
    is_costly,
    is_open,
    place_of,
)
from layout_explorer.analysis.kernel.questions import telling_trial
from layout_explorer.analysis.kernel.report import KernelReport
from layout_explorer.core.wording import count, listing
from layout_explorer.scene.model import Choice

_HEADER = ("where", "what", "instruction", "executions", "cost", "ideal", "verdict")
_CONFLICT_HEADER = ("where", "what", "verdict")
_UNKNOWN = "unknown"


def header_of(report: KernelReport) -> tuple[str, ...]:
    return _CONFLICT_HEADER if report.conflict_lines else _HEADER


def choices_of(report: KernelReport) -> Iterator[Choice]:
    """The operations, and then the layouts that have a line of their own."""
    for row in report.rows:
        yield _of_conflict(row, report) if row.kind == CONFLICT else _of_operation(row, report)
    blanks = [""] * (len(header_of(report)) - 2)
    for name, line in report.layout_lines.items():
        what = "layout of the loop" if name.startswith("loop at") else f"layout of {name}"
        yield Choice((place_of(report.listing.file, line), what, *blanks), (line,), "▦")


def _lines(row: Operation, report: KernelReport) -> tuple[int, ...]:
    if not report.listing.file:
        return row.ir_lines
    return (row.line, *row.callers) if row.file == report.listing.file else ()


def _of_conflict(row: Operation, report: KernelReport) -> Choice:
    return Choice((row.place, row.label, "in the conflict"), _lines(row, report), "×", "error")


def _of_operation(row: Operation, report: KernelReport) -> Choice:
    cells = (
        row.place,
        row.label,
        row.instruction,
        _UNKNOWN if row.executions is None else f"{row.executions:,}",
        "" if row.cost is None else count(row.cost, row.unit),
        "" if row.ideal is None else f"{row.ideal:,}",
        _verdict(row, report.threshold),
    )
    lines = _lines(row, report)
    if is_open(row, report.threshold):
        return Choice(cells, lines, "?", "warning")
    if row.ratio and row.ratio > 1:
        severity = "error" if is_costly(row, report.threshold) else "warning"
        return Choice(cells, lines, verdicts.ratio_text(row.ratio), severity)
    if row.is_unknown:
        return Choice(cells, lines, "?", "warning")
    return Choice(cells, lines, "✓" if row.cost else "·")


def _verdict(row: Operation, threshold: float) -> str:
    if is_open(row, threshold):
        names = [name for name, _ in telling_trial(row, threshold).changes]
        return f"depends on {listing(names, most=3) if names else 'the program'}"
    if row.executions == 0:
        return "not reached"
    if row.verdict == "identical":
        return "no move"
    if row.verdict:
        return f"at least {row.verdict.replace('_', ' ')}"
    if row.ratio and row.ratio > 1:
        scope = " where known" if row.is_unknown else ""
        return f"{verdicts.ratio_text(row.ratio)} the ideal{scope}"
    if row.is_unknown or (row.kind == "convert" and row.reason):
        return _UNKNOWN
    return {None: "", 0: "masked off"}.get(row.cost, "ideal")
