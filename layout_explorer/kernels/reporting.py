"""From a trace to its report."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

from layout_explorer.core.layouts.spaces import SHARED
from layout_explorer.kernels import remarks, timing
from layout_explorer.kernels.advice import Adviser
from layout_explorer.kernels.costs import op_of
from layout_explorer.kernels.explaining import explained
from layout_explorer.kernels.mending import SECONDS, fixes_of
from layout_explorer.kernels.operation import Operation, Sample
from layout_explorer.kernels.report import KernelReport
from layout_explorer.kernels.rows import merged
from layout_explorer.kernels.tally import Count, Tally
from layout_explorer.kernels.trace import (
    ACCESSES,
    IR,
    Hazard,
    Number,
    Position,
    Program,
    Site,
    Trace,
)
from layout_explorer.kernels.trials import tried
from layout_explorer.kernels.verdicts import NOTABLE, checked_threshold, judged


def report_of(
    trace: Trace, threshold: float | None = None, seconds: float = SECONDS
) -> KernelReport:
    """`seconds` bounds the search for fixes."""
    threshold = checked_threshold(threshold)
    tally = Tally(trace.arch, trace.sites)
    trace.play(tally.see)
    tally.finish()
    joined = {site.joined for site in tally.counts}
    sites = [site for site in tally.counts if site not in joined]
    issued = [_as_issued(site, tally.counts) for site in sites]
    adviser = Adviser(dict(issued), trace)
    operations = [_operation(*each, trace, adviser) for each in issued]
    operations = [_with_hazards(each, tally.hazards) for each in operations]
    if trace.explained_by:
        operations = list(explained(operations, trace.explained_by, report_of))
    if trace.variations:
        operations = tried(
            operations, trace.variations, trace.program, partial(_again, trace, sites)
        )
    operations = remarks.with_assumptions(operations, trace.arguments)
    guessed = [each.name for each in trace.arguments if each.assumed and not each.is_pointer]
    again = partial(report_of, threshold=threshold, seconds=seconds)
    return KernelReport(
        trace,
        judged(operations, threshold, guessed),
        judged(list(merged(operations, threshold or NOTABLE)), threshold, guessed),
        threshold,
        (*remarks.on_assumptions(trace.arguments), *tally.remarks),
        tally.results,
        partial(fixes_of, run=again, seconds=seconds),
        again,
    )


def _with_hazards(operation: Operation, hazards: Sequence[Hazard]) -> Operation:
    own = (x for x, array in hazards if array == operation.buffer and operation.line in x.lines)
    return replace(operation, hazards=tuple(own)) if hazards else operation


def _again(
    trace: Trace, sites: list[Site], values: Mapping[str, Number], program: Program
) -> list[Sample]:
    assert trace.variations
    tally = Tally(trace.arch, sites, has_footprints=False)
    trace.variations.replay(values, program, tally.see)
    counts = (_as_issued(site, tally.counts)[1] for site in sites)
    return [Sample(count.cost, count.ideal) for count in counts]


def _as_issued(site: Site, counts: Mapping[Site, Count]) -> tuple[Site, Count]:
    """Alone or joined. Either may be what runs, so only what is wrong with both is a fault."""
    own = counts[site]
    wider = counts.get(site.joined) if site.joined else None
    if (
        not (site.joined and wider and wider.ideal)
        or wider.cost * own.ideal > own.cost * wider.ideal
    ):
        return site, own
    cost, ideal = (-(-total // site.parts) for total in (wider.cost, wider.ideal))
    return site.joined, replace(own, cost=cost, ideal=ideal, worst=wider.worst)


def _place(site: Site, trace: Trace) -> Position:
    """The innermost call that is in the user's own source."""
    own = (x for x in site.positions if x.file == trace.file or x.file in trace.sources)
    return next(own, site.positions[0] if site.positions else Position(IR, min(site.ir_lines)))


def _operation(site: Site, count: Count, trace: Trace, adviser: Adviser) -> Operation:
    is_access = site.kind in ACCESSES
    reason = "" if is_access and count.executions == 0 else site.reason or count.doubt
    has_width = is_access and site.instruction and not site.reason
    operation = Operation(
        site.kind,
        site.name,
        *_place(site, trace),
        ir_lines=site.ir_lines,
        executions=count.executions,
        positions=site.positions,
        buffer=site.array.name if site.array else "",
        instruction=site.instruction,
        width=op_of(site.instruction, site.space).width if has_width else None,
        verdict=site.verdict,
        reason=reason or None,
        sample=Sample(count.cost, count.ideal),
        load=timing.load_of(site, count),
        detail=cache(partial(adviser.detail, site)),
        trips=cache(partial(adviser.trips, site)),
        recover=cache(partial(adviser.fragment, site)),
        is_hidden=site.is_hidden,
        inputs=site.inputs,
    )
    if reason or not is_access:
        return operation
    totals: dict[str, Any] = {f"{operation.unit}s": count.cost}
    if site.space != SHARED:
        totals["unused"] = timing.unused_sectors(count)
    return replace(operation, requests=count.requests, ideal=count.ideal, **totals)
