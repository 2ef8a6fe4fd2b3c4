"""The rows of a kernel's table, and the marks that they put beside its lines."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence

from layout_explorer.core.wording import count, listing
from layout_explorer.kernels.findings import HAZARDS, ratio_text
from layout_explorer.kernels.operation import Operation, base_name, place_of
from layout_explorer.kernels.report import KernelReport
from layout_explorer.kernels.trace import CONFLICT
from layout_explorer.scene.model import Choice, ListedLine

_HEADER = (
    "where",
    "what",
    "instruction",
    "times reached",
    "cost",
    "ideal",
    "of all waste",
    "verdict",
)
_CONFLICT_HEADER = ("where", "what", "verdict")
_UNKNOWN = "unknown"
_MOST_LINES = 3000
_LONGEST_LINE = 240


def header_of(report: KernelReport) -> tuple[str, ...]:
    return _CONFLICT_HEADER if report.conflict_lines else _HEADER


def choices_of(report: KernelReport) -> Iterator[Choice]:
    """The operations, and then the layouts that have a line of their own."""
    most = max((row.cost or 1 for row in report.rows), default=1)
    for row in report.rows:
        if row.kind == CONFLICT:
            cells = (row.place, row.label, "in the conflict")
            yield Choice(cells, _lines(row, report), "×", "error")
        else:
            yield Choice(_cells(row), _lines(row, report), *_mark(row), (row.cost or 0) / most)
    blanks = [""] * (len(header_of(report)) - 2)
    file = report.listed_file
    for name, line in report.layout_lines.items():
        what = "layout of the loop" if name.startswith("loop at") else f"layout of {name}"
        yield Choice((place_of(file, line), what, *blanks), (_key(report, file, line),), "▦")


def gap_in(report: KernelReport) -> str:
    """The line of the later access of a race that a barrier would cure."""
    for row in report.rows:
        for race in (each for each in row.hazards if each.code == "race" and len(each.lines) > 1):
            if race.message.startswith(f"{row.place}:") and "__sync" in race.hint:
                texts = report.trace.sources.get(row.file, {})
                other = next(line for line in race.lines if line != row.line)
                return _key(report, row.file, _before_its_loops(texts, row.line, other))
    return ""


def _before_its_loops(texts: Mapping[int, str], line: int, other: int) -> int:
    """Up to the head of each loop and branch round it that is not round the `other` line too."""
    depths = {n: len(x) - len(x.lstrip()) for n, x in texts.items() if x.strip()}
    for head in sorted((n for n in depths if n < line), reverse=True):
        if depths[head] < depths.get(line, 0):
            end = min(
                (n for n in depths if n > line and depths[n] <= depths[head]), default=math.inf
            )
            if head <= other < end or not re.match(r"\s*(?:for|while|if)\b", texts[head]):
                break
            line = head
    return line


def listed_lines(report: KernelReport, choices: Sequence[Choice]) -> tuple[ListedLine, ...]:
    """File after file. Of a long source, only the lines that have a mark."""
    lines = []
    for place, (file, texts) in enumerate(report.trace.sources.items()):
        lines += [ListedLine(_key(report, file, 0), "", base_name(file))] if place else []
        lines += [ListedLine(_key(report, file, n), str(n), _shortened(texts[n])) for n in texts]
    if len(lines) > _MOST_LINES:
        marked = {key for choice in choices for key in choice.lines}
        lines = [line for line in lines if line.key in marked or not line.number]
    return tuple(lines[:_MOST_LINES])


def _shortened(line: str) -> str:
    return line if len(line) <= _LONGEST_LINE else line[:_LONGEST_LINE] + "…"


def _key(report: KernelReport, file: str, line: int) -> str:
    return f"{[*report.trace.sources, file].index(file)}:{line}"


def _lines(row: Operation, report: KernelReport) -> tuple[str, ...]:
    if not report.listed_file:
        return tuple(_key(report, "", line) for line in row.ir_lines)
    listed = (each for each in row.positions if each.file in report.trace.sources)
    return tuple(dict.fromkeys(_key(report, each.file, each.line) for each in listed))


def _cells(row: Operation) -> tuple[str, ...]:
    is_counted_elsewhere = row.kind == "convert" and not row.reason
    return (
        row.place,
        row.label,
        row.instruction,
        _UNKNOWN * (not is_counted_elsewhere) if row.executions is None else f"{row.executions:,}",
        "" if row.cost is None else count(row.cost, row.unit),
        "" if row.ideal is None else f"{row.ideal:,}",
        f"{row.share:.0%}" if row.share else "",
        _verdict(row),
    )


def _mark(row: Operation) -> tuple[str, str]:
    severity = "error" if row.standing == "costly" else "warning"
    if row.hazards:
        return "!", "error"
    if row.standing == "open":
        return "?", severity
    if row.is_narrow:
        return f"{row.width} B", severity
    if row.ratio and row.ratio > 1:
        return ratio_text(row.ratio), severity
    if row.is_unknown:
        return "?", severity
    return "✓" if row.cost else "·", "note"


def _verdict(row: Operation) -> str:
    if row.hazards:
        return HAZARDS[row.hazards[0].code]
    if row.standing == "open":
        return f"depends on {listing(row.depends_on, most=3) if row.depends_on else 'the program'}"
    if row.executions == 0:
        return "not reached"
    if row.verdict == "identical":
        return "no move"
    if row.verdict:
        return f"at least {row.verdict.replace('_', ' ')}"
    if row.is_narrow:
        return "narrow"
    if row.ratio and row.ratio > 1:
        scope = " where known" if row.is_unknown else ""
        return f"{ratio_text(row.ratio)} the ideal{scope}"
    if row.is_unknown or (row.kind == "convert" and row.reason):
        return _UNKNOWN
    return {None: "", 0: "masked off"}.get(row.cost, "ideal")
