"""The verdict on TileLang's error about two layouts, in the direction that the data must travel.

In "Layout infer conflict", the data lies in the fragment and the loop needs it: a read moves from
the fragment to the loop, and a write the other way. The error leaves out the loop's index, so we
take the plain one, and say so wherever that is a choice.
"""

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from layout_explorer.analysis.compare.layouts import (
    Comparison,
    IncomparableError,
    compare_layouts,
    distances,
    summed_up,
)
from layout_explorer.analysis.compare.levels import LEVELS, OTHER_SLOT, SAME, rank_of
from layout_explorer.core import limits
from layout_explorer.core.finding import Finding, errors
from layout_explorer.core.formulas.formula import Formulas, coordinate_names
from layout_explorer.core.layouts.fragment import Fragment
from layout_explorer.core.layouts.kinds import Layout
from layout_explorer.core.layouts.placements import Placements
from layout_explorer.core.wording import count, listing, times
from layout_explorer.notations.entries import Reading
from layout_explorer.notations.reading import builder, named_entries, with_lanes
from layout_explorer.notations.tilelang.errors import Conflict, conflicts_in

Index = tuple[int | None, ...]  # for each dimension of the fragment: the loop's, or None for 0
_LOOP = "the loop"
_MOST_INDICES = 24
_ROWS_OF_A_WARP = 16  # the least that an NVIDIA tensor-core instruction gives one warp
_LOOP_CHECK = (
    "Give the loop itself to the loop check, which follows its real index: the Loops panel, "
    "`layout-explorer loop` or check_loop."
)
_THROUGH_SHARED = "copy it to a T.alloc_shared buffer, and use that in the loop"


def judge_conflict(reading: Reading, warp_size: int | None) -> Comparison | None:
    """None if the text is no such error. Of several, the last is the one that was raised."""
    conflicts = list(conflicts_in(reading))
    if not conflicts:
        return None
    conflict = conflicts[-1]
    first, second = (with_lanes(builder(side)(), warp_size) for side in conflict[:2])
    if conflict.in_loop and isinstance(first, Fragment) and isinstance(second, Fragment):
        comparison = _in_loop(conflict, first, second)
    elif conflict.operation:
        comparison = _of_two_buffers(conflict, first, second)
    else:
        comparison = _of_one_buffer(conflict, first, second)
    compared = {side.found.key for side in conflict[:2]}
    others = [entry for entry in reading.entries if entry.found.key not in compared]
    others = [entry for entry in others if entry.found.label != "src_layout"]  # what is reduced
    if others:
        names = [name for name, entry in named_entries(reading.entries).items() if entry in others]
        message = f"Only the last conflict in the text was judged, and not {listing(names)}."
        comparison = _noting(comparison, Finding("unchecked", "warning", message))
    return comparison


def _noting(comparison: Comparison, *findings: Finding) -> Comparison:
    return replace(comparison, findings=(*comparison.findings, *findings))


def _led_by(cause: Finding, comparison: Comparison) -> Comparison:
    """The cause says the way out, so the first difference does not say another."""
    rest = [
        replace(finding, severity="note", hint="") if finding.code == "layouts_differ" else finding
        for finding in comparison.findings
    ]
    return replace(comparison, findings=(cause, *rest))


def _worst(comparisons: list[Comparison]) -> Comparison:
    """Of equals, the first."""
    return max(comparisons, key=lambda comparison: rank_of(comparison.verdict))


def _of_two_buffers(conflict: Conflict, made: Layout, wanted: Layout) -> Comparison:
    source, target = conflict.source or "the source", conflict.buffer or "the destination"
    if conflict.operation == "reduction":
        origin = "the reduction"
        message = (
            f"Reducing {source} leaves each result on the threads that held its part of {source}, "
            f"but another use of {target} has fixed a layout that needs it on others."
        )
        hint = (
            f"Reduce into a fragment of its own, and copy that to {target} through shared memory."
        )
    else:
        origin = source
        message = f"An atomic from {source} into {target} needs the two to have one layout."
        hint = f"Give them the same layout, or copy {source} through shared memory first."
    comparison = compare_layouts(
        made.with_name(conflict.buffer or "A"), wanted.with_name(conflict.buffer or "A")
    )
    cause = Finding("layout_conflict", "error", message, hint)
    return _led_by(cause, replace(comparison, sides=(origin, target)))


def _of_one_buffer(conflict: Conflict, current: Layout, previous: Layout) -> Comparison:
    name = conflict.buffer or "the buffer"
    if current.shape != previous.shape or type(current) is not type(previous):
        raise IncomparableError(
            f"Two operations give {name} layouts of different shapes or kinds, "
            f"{times(previous.shape)} and {times(current.shape)}. Give each its own buffer.",
            current,
            previous,
        )
    worst = _worst([compare_layouts(previous, current), compare_layouts(current, previous)])
    message = f"Two operations each fix the layout of {name}, and they disagree."
    if current == previous:
        message += " The elements lie in the same places, but TileLang compares the formulas."
    hint = "Give each its own buffer, and copy between them through shared memory"
    if isinstance(current, Fragment):
        hint += "; or, if both are T.gemm, give them the same policy"
    both = Finding("assumed", "note", "Either may come first, so this is the worse direction.")
    return _noting(_led_by(Finding("layout_conflict", "error", message, hint + "."), worst), both)


def _in_loop(conflict: Conflict, loop: Fragment, fragment: Fragment) -> Comparison:
    name = conflict.buffer or "the fragment"
    loop = loop.with_name("loop")
    fragment = fragment.with_name(conflict.buffer or "A")
    indices = _plain_indices(loop.shape, fragment.shape)
    if not indices:
        raise IncomparableError(
            f"The loop runs over {times(loop.shape)} and {name} is {times(fragment.shape)}, so the "
            f"error does not show which element each iteration uses. {_LOOP_CHECK}",
            loop,
            fragment,
        )
    trials = {}
    for index in indices:
        read, write = _both_ways(loop, fragment, index, name)
        trials[read] = index
        if not conflict.reads:
            trials[write] = index
    worst = _worst(list(trials))
    access = _spelt(name, trials[worst])
    reads = worst.sides[1] == _LOOP
    if worst.verdict in (SAME.verdict, OTHER_SLOT.verdict):  # TileLang ignores a loop's own slots
        return _blaming_the_index(worst, loop, fragment, name, access)
    cause = Finding("layout_conflict", "error", *_cause(conflict, loop, fragment, name, reads))
    comparison = _led_by(cause, worst)
    if loop.shape != fragment.shape:
        message = f"The error does not show the index. It is taken to be {access}"
        if len(indices) > 1:
            message += f", the worst of {listing([_spelt(name, index) for index in indices])}"
        comparison = _noting(comparison, Finding("assumed", "note", message + ".", _LOOP_CHECK))
    if not conflict.reads:
        message = (
            f"The error does not say whether the loop reads or writes {name}. Both were judged, "
            f"and this is {'a read' if reads else 'a write'}, which is at least as bad."
        )
        comparison = _noting(comparison, Finding("assumed", "note", message))
    return comparison


def _plain_indices(loop: tuple[int, ...], fragment: tuple[int, ...]) -> list[Index]:
    """The ways to index the fragment by the loop's variables as they are.

    >>> _plain_indices((4, 32), (4,)), _plain_indices((8, 8), (8,))
    ([(0,)], [(0,), (1,)])
    """
    if loop == fragment:
        return [tuple(range(len(loop)))]
    choices = [
        [axis for axis, extent in enumerate(loop) if extent == size] if size > 1 else [None]
        for size in fragment
    ]
    matches: list[Index] = []
    for index in itertools.islice(itertools.product(*choices), _MOST_INDICES):
        used = [axis for axis in index if axis is not None]
        if len(set(used)) == len(used):
            matches.append(index)
    covers_a_corner = len(loop) == len(fragment) and all(map(int.__le__, loop, fragment))
    return matches or ([tuple(range(len(loop)))] if covers_a_corner else [])


def _spelt(name: str, index: Index) -> str:
    variables = coordinate_names(limits.MAX_RANK)
    parts = ["0" if axis is None else variables[axis] for axis in index]
    return f"{name.removeprefix('the ')}[{', '.join(parts)}]"


def _both_ways(loop: Fragment, fragment: Fragment, index: Index, name: str) -> Iterator[Comparison]:
    """A read, and then a write."""
    broadcast = loop.shape != fragment.shape or index != tuple(range(len(index)))
    held = _seen_through(fragment, index, loop.shape) if broadcast else fragment
    faults = errors([*fragment.findings, *loop.findings])
    for a, b, sides in ((held, loop, (name, _LOOP)), (loop, held, (_LOOP, name))):
        distance = distances(a, b)
        if broadcast:  # the slots of different shapes have nothing to do with each other
            distance = np.where(distance == LEVELS.index(OTHER_SLOT), 0, distance)
        yield replace(summed_up(a, b, distance, faults), sides=sides, broadcast=broadcast)


def _seen_through(fragment: Fragment, index: Index, shape: tuple[int, ...]) -> Fragment:
    """For each iteration of a loop of `shape`, the placements of the element that it uses."""
    grid = np.indices(shape, sparse=True)
    point = [np.zeros((), int) if axis is None else grid[axis] for axis in index]
    used = np.broadcast_to(np.ravel_multi_index(point, fragment.shape), shape).ravel()
    rows = fragment.placements
    starts = np.searchsorted(rows.element, used)
    copies = np.searchsorted(rows.element, used, side="right") - starts
    limits.check_placements(
        int(copies.sum(dtype=np.int64)), f"{fragment.name}, over the whole loop,"
    )
    iteration = np.repeat(np.arange(math.prod(shape)), copies)
    copy = np.arange(len(iteration)) - np.repeat(np.cumsum(copies) - copies, copies)
    chosen = rows.where(starts[iteration] + copy)
    seen = Placements.of(iteration, chosen.thread, chosen.slot)
    return fragment.with_table(replace(fragment.table, shape=shape, rows=seen, given=Formulas()))


def _blaming_the_index(
    plain: Comparison, loop: Fragment, fragment: Fragment, name: str, access: str
) -> Comparison:
    message = (
        f"With {access}, every thread would find its elements in its own registers. So the loop "
        "must use another index, such as a transposed or shifted one."
    )
    if len(loop.shape) == 2 and loop.shape[::-1] == fragment.shape:
        transposed = next(_both_ways(loop, fragment, (1, 0), name))
        message += f" For {_spelt(name, (1, 0))}: {transposed.sentence}"
    hint = f"To use {name} in another order, {_THROUGH_SHARED}. {_LOOP_CHECK}"
    agree = "are the same" if loop == fragment else "agree on the threads"
    return replace(
        _led_by(Finding("index_at_fault", "error", message, hint), plain),
        sentence=f"The two layouts {agree}, so the loop's index is at fault.",
    )


def _cause(
    conflict: Conflict, loop: Fragment, fragment: Fragment, name: str, reads: bool
) -> tuple[str, str]:
    """What goes wrong, and the way out."""
    origin = f"takes its threads from {conflict.source}, and " if conflict.source else ""
    verb = "reads" if reads else "writes"
    message = f"The loop {origin}{verb} elements of {name} that other threads hold."
    if not (reads and _rows_are_split(loop, fragment)):
        return (
            message,
            f"Registers are private. Give {name} the loop's layout, or {_THROUGH_SHARED}.",
        )
    message += f" Each row of {name} is split among warps, but the loop needs whole rows in a warp."
    warps = len(fragment.threads) // fragment.warp_size
    rows = fragment.shape[0]
    hint = f"If {name} comes from T.gemm, pass policy=T.GemmWarpPolicy.FullRow to each T.gemm"
    if rows < _ROWS_OF_A_WARP * warps:
        hint += (
            f", with at most {max(rows // _ROWS_OF_A_WARP, 1) * fragment.warp_size} threads or at "
            f"least {_ROWS_OF_A_WARP * warps} rows: {count(warps, 'warp')} cannot share {rows} rows"
        )
    return message, f"{hint}. Otherwise, {_THROUGH_SHARED}."


def _rows_are_split(loop: Fragment, fragment: Fragment) -> bool:
    """As when one product's output, split by columns, is the next one's A operand."""
    if len(loop.shape) != 2 or loop.shape != fragment.shape:
        return False

    def row_0_by_warp(layout: Fragment) -> list[int]:
        rows = layout.placements.where(layout.placements.element < layout.shape[1])
        pairs = np.unique([rows.thread // layout.warp_size, rows.element], axis=1)
        return list(np.unique(pairs[0], return_counts=True)[1].tolist())

    width = loop.shape[1]
    return min(row_0_by_warp(loop), default=0) == width > max(row_0_by_warp(fragment), default=0)
