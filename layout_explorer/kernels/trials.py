"""Find out whether a verdict rests on what the user did not say.

One program is followed, with a guess for each argument that is missing. Take `x[lane * stride]`:
with our stride of 1000 it is costly, and with a stride of 1 it is not. That is a question for the
user, and no fault. So each access is counted again with other values, and in other programs.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from layout_explorer.core.finding import LayoutError
from layout_explorer.kernels.operation import Operation, Sample, Trial
from layout_explorer.kernels.trace import PROGRAM_AXES, Number, Program, Variations

Recount = Callable[[Mapping[str, Number], Program], Sequence[Sample]]
_FAR = 37  # a program well inside most grids, and a multiple of no tile


def tried(
    operations: Sequence[Operation], variations: Variations, program: Program, recount: Recount
) -> list[Operation]:
    """With their trials. `recount` gives their costs for other arguments and programs."""
    trials: list[list[Trial]] = [[] for _ in operations]

    def attempt(values: Mapping[str, Number], place: Program, needs: list[frozenset[str]]) -> None:
        if not any(needs):
            return
        samples = [Sample()] * len(operations)
        with suppress(LayoutError):  # no launch has these values, so they reach nothing
            samples = list(recount(values, place))
        for own, names, sample in zip(trials, needs, samples, strict=True):
            if names:
                changes = tuple((name, value) for name, value in values.items() if name in names)
                own.append(Trial(changes, place, place != program, sample))

    axes = [each.inputs.all.intersection(PROGRAM_AXES) for each in operations]
    places = dict.fromkeys(_other_programs(frozenset().union(*axes), variations.grid))
    others = [place for place in places if place != program]
    for values, is_smallest in variations.alternatives:
        inputs = (each.inputs.address if is_smallest else each.inputs.all for each in operations)
        needs = [names.intersection(values) for names in inputs]
        attempt(values, program, needs)
        if others and not is_smallest:  # in program 0, `program * stride` hides any stride
            attempt(
                values, others[-1], [own and names for own, names in zip(axes, needs, strict=True)]
            )
    for other in others:
        attempt({}, other, axes)
    return [replace(each, trials=tuple(own)) for each, own in zip(operations, trials, strict=True)]


def _other_programs(used: frozenset[str], grid: Program | None) -> Iterator[Program]:
    """The first, its neighbours, and the last."""
    ends = [size - 1 for size in grid] if grid else [_FAR] * len(PROGRAM_AXES)
    last = tuple(end if name in used else 0 for name, end in zip(PROGRAM_AXES, ends, strict=True))
    yield (0,) * len(last)
    for axis in range(len(last)):
        yield tuple(min(end, 1) if other == axis else 0 for other, end in enumerate(last))
    yield last
