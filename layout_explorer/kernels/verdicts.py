"""Decide which operations fail a kernel, and rank them all."""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace
from numbers import Real

from layout_explorer.analysis.compare.levels import LEVELS
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.target import NVIDIA, REGISTER_BYTES, SECTOR_BYTES
from layout_explorer.core.wording import brief
from layout_explorer.kernels.operation import Operation, Trial
from layout_explorer.kernels.timing import WORTH_MENDING, Load
from layout_explorer.kernels.trace import ACCESSES

NOTABLE = 1.5  # times the ideal: worth a warning, where no threshold is given
_ABOUT_AS_MUCH = 1.3
_A_GOOD_PART = 0.25
_VERDICTS = [level.verdict for level in LEVELS]
_STANDINGS = ("fine", "wasteful", "open", "costly")


def checked_threshold(threshold: float | None) -> float | None:
    if threshold is None:
        return None
    if not (isinstance(threshold, Real) and 1 <= float(threshold) < math.inf):
        message = f"threshold must be finite and at least 1, but it is {brief(threshold)}."
        raise LayoutError(f"{message} It is a cost over its ideal.", argument="threshold")
    return float(threshold)


def is_surely_above(operation: Operation, limit: float) -> bool:
    """Whatever the arguments that we guessed, and by about as much, so for the same reason."""
    least = max(limit, (operation.ratio or 0) / _ABOUT_AS_MUCH)
    by_guess = (trial.sample for trial in operation.trials if not trial.is_elsewhere)
    return all(sample.exceeds(least) for sample in (operation.sample, *by_guess))


def is_ever_above(operation: Operation, limit: float) -> bool:
    samples = (operation.sample, *(trial.sample for trial in operation.trials))
    return any(sample.exceeds(limit) for sample in samples)


def judged(
    operations: Sequence[Operation], threshold: float | None, guessed: Collection[str]
) -> tuple[Operation, ...]:
    """With their standings and shares, the worst first. `guessed` names our own arguments."""
    limit = threshold or NOTABLE
    whole = sum(max(each.load.waste) for each in operations) or 1
    slow = _slow_ones(operations) if threshold is None else set(operations)
    narrow = _narrow_ones(operations)
    feeds_a_product = threshold is None and any(each.kind == "dot" for each in operations)
    done = []
    for each in operations:
        new = replace(each, share=max(each.load.waste) / whole, is_narrow=each in narrow)
        if is_surely_above(each, limit):
            new = replace(new, standing="costly" if each in slow else "wasteful")
            if threshold is None and (names := _may_outweigh(each, operations, guessed)):
                new = replace(new, standing="open", depends_on=names)
        elif is_ever_above(each, limit):
            trial = _telling_trial(each, limit)
            names = tuple(name for name, _ in trial.changes)
            new = replace(new, standing="open", depends_on=names, telling=trial)
        elif new.is_narrow:
            is_slow = feeds_a_product and each.kind == "global_load"
            new = replace(new, standing="costly" if is_slow else "wasteful")
        done.append(new)
    return tuple(sorted(done, key=_badness, reverse=True))


def _slow_ones(operations: Sequence[Operation]) -> set[Operation]:
    """Those whose own waste slows the kernel; and the chief of the others, if they do together."""
    kernel = Load.total(each.load for each in operations)
    slow = {each for each in operations if kernel.slowdown([each.load.waste]) >= WORTH_MENDING}
    others = [each for each in operations if each not in slow and each.sample.exceeds(NOTABLE)]
    # A stencil's taps come back to each other's sectors. The cache is there for that.
    others = [each for each in others if each.kind != "global_load" or _uses_memory(each)]
    if kernel.slowdown(each.load.waste for each in others) >= WORTH_MENDING:
        most = max(max(each.load.waste) for each in others)
        slow |= {each for each in others if max(each.load.waste) >= _A_GOOD_PART * most}
    return slow


def _uses_memory(operation: Operation) -> bool:
    return operation.load.waste.memory > _A_GOOD_PART * operation.load.waste.cache


def _may_outweigh(
    operation: Operation, operations: Sequence[Operation], guessed: Collection[str]
) -> tuple[str, ...]:
    """The guesses that set the length of a loop elsewhere, if that decides whether it matters."""
    unsure = [name for name in guessed if name not in operation.inputs.reach]
    if not unsure or operation.executions is None:
        return ()
    looping = {
        each
        for each in operations
        if each.sample.cost
        and (each.executions is None or each.executions > operation.executions)
        and not each.inputs.reach.isdisjoint(unsure)
    }
    rest = Load.total(each.load for each in operations if each not in looping)
    if rest.slowdown([operation.load.waste]) < WORTH_MENDING:
        return ()
    return tuple(name for name in unsure if any(name in each.inputs.reach for each in looping))


def _narrow_ones(operations: Sequence[Operation]) -> set[Operation]:
    """Those that move a good part of the data side by side, but less than a register at a time."""
    in_global = [each for each in operations if each.kind in ("global_load", "global_store")]

    def is_narrow(each: Operation) -> bool:
        if not (each.width and each.requests and each.width < REGISTER_BYTES):
            return False
        of_half_a_warp = each.requests * each.width * NVIDIA.warp_size / 2
        is_dense = each.sample.ideal * SECTOR_BYTES > of_half_a_warp
        return is_dense and not each.sample.exceeds(NOTABLE)

    narrow = set(filter(is_narrow, in_global))
    moved = sum(each.sample.ideal for each in in_global)
    return narrow if sum(each.sample.ideal for each in narrow) >= _A_GOOD_PART * moved else set()


def _telling_trial(operation: Operation, limit: float) -> Trial:
    here = [each for each in operation.trials if not each.is_elsewhere]
    if operation.sample.exceeds(limit):
        return min(here, key=lambda each: each.sample.cost / max(each.sample.ideal, 1))
    costly = [each for each in operation.trials if each.sample.exceeds(limit)]
    return min(costly, key=lambda each: (each.is_elsewhere, bool(each.changes)))


def _badness(operation: Operation) -> tuple[float, ...]:
    return (
        bool(operation.hazards),
        _STANDINGS.index(operation.standing),
        operation.share,
        operation.is_unknown,
        operation.executions != 0,
        operation.verdict in _VERDICTS[2:] and _VERDICTS.index(operation.verdict or ""),
        operation.kind in ACCESSES,
        -operation.line,
    )
