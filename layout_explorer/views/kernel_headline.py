"""The one line that sums up a kernel's report. It claims no more than was counted."""

import math
from collections.abc import Iterator, Sequence

from layout_explorer.core.wording import count, listing, named
from layout_explorer.kernels.findings import HAZARDS
from layout_explorer.kernels.operation import (
    Operation,
    line_in,
    program_text,
)
from layout_explorer.kernels.report import KernelReport
from layout_explorer.kernels.trace import CONFLICT


def headline(report: KernelReport) -> str:
    if places := sorted({(x.line, x.file) for x in report.operations if x.kind == CONFLICT}):
        lines = [line_in(file, line, report.listed_file) for line, file in places]
        verdict = "cannot agree on a layout" if len(lines) > 1 else "cannot be laid out"
        return f"{report.name} does not compile for {report.arch}: {named('line', lines)} {verdict}"
    scope = f"{report.name} on {report.arch}, {_extent(report)}"
    if any(finding.code == "estimated" for finding in report.remarks):
        scope += ", an estimate"
    elif not report.complete:
        scope += ", a partial count"
    accesses = [row for row in report.rows if row.moves_data]
    return f"{scope}: {'; '.join([*_hazards(report), *_clauses(accesses)])}"


def _extent(report: KernelReport) -> str:
    if report.grid is None or report.block is None:
        return f"program {program_text(report.program)}"
    threads = count(math.prod(report.block), "thread")
    return f"{count(math.prod(report.grid), 'block')} of {threads}"


def _hazards(report: KernelReport) -> Iterator[str]:
    for code, noun in HAZARDS.items():
        if lines := sorted({line for x in report.hazards if x.code == code for line in x.lines}):
            yield f"{noun} at {named('line', lines)}"


def _clauses(accesses: Sequence[Operation]) -> Iterator[str]:
    undecided = [row for row in accesses if row.standing == "open"]
    settled = [row for row in accesses if row not in undecided]
    costly = sum(row.standing == "costly" for row in settled)
    unknown = sum(row.is_unknown for row in settled)
    idle = sum(row.is_idle for row in settled)
    of = count(len(accesses), "access", "accesses")
    if not accesses:
        yield "no access to global or shared memory"
    elif len(accesses) == 1 and undecided:
        yield f"its one access depends on {_causes(undecided)}"
    elif len(accesses) == 1:
        doubt = "could not be counted" if unknown else "is not reached" if idle else ""
        yield f"its one access {'is costly' if costly else doubt or 'is not costly'}"
    elif unknown == len(accesses) and not costly:
        yield f"none of {of} could be counted"
    elif idle == len(accesses):
        yield f"none of {of} is reached"
    else:
        judged = sum(row.ratio is not None or not row.is_unknown for row in settled)
        if judged < len(accesses):
            of = count(judged, "counted access", "counted accesses")
        if judged == 1:
            yield f"{of} is {'costly' if costly else 'not costly'}"
        elif judged:
            yield f"{costly or 'none'} of {of} {'are' if costly > 1 else 'is'} costly"
        if undecided:
            yield f"{count(len(undecided), 'depends', 'depend')} on {_causes(undecided)}"
        if unknown:
            yield f"{unknown:,} could not be counted"
        if idle:
            yield f"{count(idle, 'is', 'are')} not reached"


def _causes(rows: Sequence[Operation]) -> str:
    names = list(dict.fromkeys(name for row in rows for name in row.depends_on))
    if not names:
        return "the program"
    return f"{listing(names, most=4)}, which {'were' if len(names) > 1 else 'was'} not given"
