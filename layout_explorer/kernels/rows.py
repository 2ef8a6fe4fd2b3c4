"""Pipelining and unrolling repeat an operation, but not its source position. A row has them all."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from layout_explorer.kernels.operation import Operation, Sample, Trial
from layout_explorer.kernels.timing import Load
from layout_explorer.kernels.trace import Inputs
from layout_explorer.kernels.verdicts import is_ever_above, is_surely_above

_COUNTS = ("executions", "requests", "sectors", "wavefronts", "ideal", "unused")


def merged(operations: Iterable[Operation], limit: float) -> Iterator[Operation]:
    """Cheap copies are never allowed to hide one that is over `limit` times its ideal."""

    def concern(operation: Operation) -> tuple[bool, bool]:
        return is_surely_above(operation, limit), is_ever_above(operation, limit)

    groups = defaultdict(list)
    for each in operations:
        position = (each.file, each.line, each.column, each.callers)
        groups[position, each.label, each.instruction, each.verdict].append(each)
    for copies in groups.values():
        whole = _sum(copies)
        by_concern = defaultdict(list)
        for each in copies:
            by_concern[concern(each)].append(each)
        if max(by_concern) > concern(whole):
            yield from map(_sum, by_concern.values())
        else:
            yield whole


def _sum(copies: Sequence[Operation]) -> Operation:
    worst = max(copies, key=lambda each: (each.sample.cost - each.sample.ideal, each.sample.ideal))
    by_count = {name: [getattr(each, name) for each in copies] for name in _COUNTS}
    totals: dict[str, Any] = {n: None if None in x else sum(x) for n, x in by_count.items()}
    return replace(
        worst,
        ir_lines=tuple(sorted(line for each in copies for line in each.ir_lines)),
        reason=next((each.reason for each in copies if each.reason), None),
        sample=Sample(*map(sum, zip(*(each.sample for each in copies), strict=True))),
        hazards=tuple(dict.fromkeys(hazard for each in copies for hazard in each.hazards)),
        load=Load.total(each.load for each in copies),
        inputs=Inputs(
            frozenset().union(*(each.inputs.address for each in copies)),
            frozenset().union(*(each.inputs.reach for each in copies)),
        ),
        trials=_summed_trials(copies),
        **totals,
    )


def _summed_trials(copies: Sequence[Operation]) -> tuple[Trial, ...]:
    sums: dict[Any, Sample] = defaultdict(Sample)
    for trial in (trial for each in copies for trial in each.trials):
        setting = trial._replace(sample=Sample())
        sums[setting] = sums[setting].plus(trial.sample)
    return tuple(setting._replace(sample=sample) for setting, sample in sums.items())
