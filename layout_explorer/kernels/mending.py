"""Try a front end's edits, and keep those that compile, give the same outputs and cost less."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import reduce

import numpy as np

from layout_explorer.core.finding import LayoutError
from layout_explorer.core.wording import listing
from layout_explorer.kernels.fixes import Fix, edits_between
from layout_explorer.kernels.report import KernelReport
from layout_explorer.kernels.timing import Cycles, Load
from layout_explorer.kernels.trace import Draft, Masked, Proposal, Suspect, Trace, Workshop
from layout_explorer.notations.assignments import as_typed

SECONDS = 60
_LEAST_GAIN = 0.02
_FAR_FEWER = 0.7
_ROUNDINGS = 64  # by which a sum in another order may differ
Cost = tuple[int, int, int]  # modelled cycles, then sectors and wavefronts, and then requests
Outputs = Mapping[int | str, Masked]
Run = Callable[[Trace], KernelReport]


@dataclass(frozen=True, kw_only=True)
class TriedFix(Fix):
    """`source` is the whole edited text, and `after` its report."""

    source: str = field(repr=False)
    after: KernelReport = field(repr=False)


def fixes_of(report: KernelReport, run: Run, seconds: float) -> tuple[Fix, ...]:
    """The best first. A kernel with a hazard has no outputs to keep, so it gets none."""
    workshop, suspects = report.trace.workshop, list(_suspects(report))
    if not (workshop and suspects) or report.hazards:
        return report.trace.fixes
    search = _Search(report, workshop, run, time.monotonic() + seconds)
    found = [each for group in workshop.propose(suspects) if (each := search.best_of(group))]
    found.sort(key=lambda each: _cost(each[1].after))
    by_target = {proposal.target: proposal for proposal, _ in reversed(found)}
    fixes = [fix for _, fix in found]
    if len(by_target) > 1 and (both := search.best_of([_together(list(by_target.values()))])):
        fixes = [both[1], *fixes] if _cost(both[1].after) < _cost(fixes[0].after) else fixes
    return tuple(fixes)


def _suspects(report: KernelReport) -> Iterator[Suspect]:
    for row in report.rows:
        if row.standing in ("costly", "wasteful"):
            widest = max(each.width or 0 for each in report.rows if each.buffer == row.buffer)
            yield Suspect(row.kind.partition("_")[0], row.buffer, row.line, widest)


def _together(proposals: Sequence[Proposal]) -> Proposal:
    def change(draft: Draft) -> Draft:
        return reduce(lambda done, each: each.change(done), proposals, draft)

    description = " ".join(each.description for each in proposals)
    return Proposal(description, "", change, all(each.is_exact for each in proposals))


class _Search:
    def __init__(self, report: KernelReport, workshop: Workshop, run: Run, deadline: float) -> None:
        self._report = report
        self._workshop = workshop
        self._run = run
        self._deadline = deadline
        self._draft = Draft(workshop.source)
        self._trial = run(workshop.trial(self._draft))

    def best_of(self, proposals: Sequence[Proposal]) -> tuple[Proposal, TriedFix] | None:
        """Each runs one block. Only the best runs the whole launch."""
        for _, proposal, draft in sorted(self._promising(proposals), key=lambda each: each[0]):
            with suppress(LayoutError):
                after = self._run(self._workshop.launch(draft))
                is_same = _are_same(after.outputs, self._report.outputs, proposal.is_exact)
                spills_more = draft.settings and _spilled(after) > _spilled(self._report)
                if is_same and _is_better(after, self._report) and not spills_more:
                    return proposal, self._fix(proposal, draft, after)
        return None

    def _promising(self, proposals: Sequence[Proposal]) -> Iterator[tuple[Cost, Proposal, Draft]]:
        for proposal in proposals:
            draft = proposal.change(self._draft)
            if draft == self._draft or time.monotonic() > self._deadline:
                continue
            with suppress(LayoutError):  # it does not compile
                trial = self._run(self._workshop.trial(draft))
                known = self._trial.results.so_far
                is_sure = not any(np.ma.is_masked(each) for each in known.values())
                is_same = _are_same(trial.results.so_far, known, proposal.is_exact)
                if is_sure and is_same and _is_better(trial, self._trial):
                    yield _cost(trial), proposal, draft
                    is_cured = all(x.standing == "fine" and not x.is_narrow for x in trial.rows)
                    if is_cured and not draft.settings:  # a later one would only be less plain
                        return

    def _fix(self, proposal: Proposal, draft: Draft, after: KernelReport) -> TriedFix:
        gains = [
            f"{unit} go from {old:,} to {new:,}"
            for unit, old, new in (
                ("sectors", self._report.sectors, after.sectors),
                ("wavefronts", self._report.wavefronts, after.wavefronts),
                *[("requests", _requests(self._report), _requests(after))]
                * _is_widened(after, self._report),
            )
            if old != new
        ]
        proof = "With the same outputs" if after.block else "When it is compiled again"
        return TriedFix(
            f"{proposal.description} {proof}, {listing(gains)}.",
            edits_between(self._draft.source, draft.source),
            as_typed(draft.settings),
            source=draft.source,
            after=after,
        )


def _cost(report: KernelReport) -> Cost:
    cycles = Cycles.total(Load.total(each.load for each in report.operations))
    return round(max(cycles)), report.sectors + report.wavefronts, _requests(report)


def _spilled(report: KernelReport) -> int:
    return report.resources.spilled_bytes if report.resources else 0


def _requests(report: KernelReport) -> int:
    return sum(each.requests or 0 for each in report.operations if each.sectors)


def _is_widened(after: KernelReport, before: KernelReport) -> bool:
    was_narrow = any(row.is_narrow for row in before.rows)
    return was_narrow and _requests(after) < _FAR_FEWER * _requests(before)


def _is_better(after: KernelReport, before: KernelReport) -> bool:
    (time_after, counts_after, _), (time_before, counts_before, _) = _cost(after), _cost(before)
    # A compiler may buy far fewer sectors with a trip through shared memory.
    is_bought = counts_after < _FAR_FEWER * counts_before
    return (
        (counts_after < (1 - _LEAST_GAIN) * counts_before or _is_widened(after, before))
        and after.sectors <= (1 + _LEAST_GAIN) * before.sectors
        and (is_bought or after.wavefronts <= (1 + _LEAST_GAIN) * before.wavefronts)
        and time_after <= (1 + _LEAST_GAIN) * time_before
        and len(after.hazards) <= len(before.hazards)
        and (after.complete or not before.complete)
        and sorted(after.printed.splitlines()) == sorted(before.printed.splitlines())
    )


def _are_same(outputs: Outputs, wanted: Outputs, is_exact: bool) -> bool:
    return all(key in outputs and _is_same(outputs[key], wanted[key], is_exact) for key in wanted)


def _is_same(first: Masked, second: Masked, is_exact: bool) -> bool:
    if not np.array_equal(np.ma.getmaskarray(first), np.ma.getmaskarray(second)):
        return False
    if is_exact or first.dtype.kind != "f":
        return first.compressed().tobytes() == second.compressed().tobytes()
    one, other = first.compressed().astype(np.float64), second.compressed().astype(np.float64)
    share = min(_ROUNDINGS * float(np.finfo(first.dtype).eps), 2**-8)
    typical = np.abs(other[np.isfinite(other)]).sum() / max(len(other), 1)
    return bool(np.allclose(one, other, share, share * typical, equal_nan=True))
