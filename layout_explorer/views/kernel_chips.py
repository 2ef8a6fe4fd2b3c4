"""What stands beside a kernel's headline: what was counted, assumed and sought."""

from collections.abc import Iterator

from layout_explorer.core.wording import count, listing
from layout_explorer.kernels.report import KernelReport


def chips_of(report: KernelReport) -> Iterator[tuple[str, str]]:
    codes = {finding.code for finding in report.remarks}
    accesses = [row for row in report.rows if row.moves_data]
    counted = sum(not row.is_unknown for row in accesses)
    if accesses:
        tone = "good" if counted == len(accesses) else "warning"
        yield tone, f"{counted:,} of {count(len(accesses), 'access', 'accesses')} counted"
    if wasteful := sum(row.standing == "wasteful" for row in accesses):
        yield "warning", f"{wasteful:,} wasteful"
    if guessed := [x.name for x in report.arguments if x.assumed and not x.is_pointer]:
        yield "warning", f"{listing(guessed, most=3)} assumed"
    is_searched = report.grid and report.complete and "hazards_unchecked" not in codes
    if is_searched and not report.hazards:
        yield "good", "no races"


def chips_of_change(report: KernelReport, before: tuple[int, ...]) -> Iterator[tuple[str, str]]:
    """`before` has the sectors and the wavefronts of the last run, if there was one."""
    totals = {"sectors": report.sectors, "wavefronts": report.wavefronts}
    for (unit, new), old in zip(totals.items(), before, strict=False):
        if new != old:
            yield "good" if new < old else "error", f"{old:,} → {new:,} {unit}"
    if before == tuple(totals.values()):
        yield "note", "the same counts as the last run"
