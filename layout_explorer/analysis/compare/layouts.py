"""Class each placement of one layout by its nearest copy in another."""

import math
from dataclasses import dataclass

import numpy as np

from layout_explorer.analysis.compare.k_order import on_k_order
from layout_explorer.analysis.compare.levels import LEVELS, OTHER_CTA, OTHER_WARP, SAME, Level
from layout_explorer.core.arrays import Flags, Ints, coordinates_of, read_only
from layout_explorer.core.finding import Coordinates, FaultError, Finding, errors
from layout_explorer.core.layouts.faults import place_in
from layout_explorer.core.layouts.fragment import Fragment
from layout_explorer.core.layouts.kinds import Layout
from layout_explorer.core.layouts.memory import MemoryLayout
from layout_explorer.core.layouts.spaces import TENSOR, Cluster
from layout_explorer.core.result import Result
from layout_explorer.core.wording import cell, count, listing, span, times


class IncomparableError(FaultError):
    """Two sound layouts whose elements do not pair up. They can still be drawn side by side."""

    def __init__(self, message: str, *layouts: Layout) -> None:
        super().__init__(message)
        self.layouts = layouts


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Result):
    """`counts` classes each placement of `b` by the nearest copy in `a`.

    So the data moves from `a` to `b`, which `sides` names and `direction` puts into words.
    Between memory layouts, an element at another offset counts as `other_slot`. `other_cta` is
    counted only if a side spans several CTAs.
    """

    a: Layout
    """The layout that has the data."""
    b: Layout
    """The layout that wants it."""
    counts: dict[str, int]
    """How many of `b`'s placements are at each distance from their nearest copy in `a`."""
    verdict: str
    """How far the data must move, such as "identical", "shuffle" or "shared_memory"."""
    sentence: str
    """The verdict in words."""
    first_difference: Coordinates | None
    """The coordinates of the first element that must move, or None."""
    findings: tuple[Finding, ...]
    distance: Ints  # an index into LEVELS, for each placement or element of b
    sides: tuple[str, str] = ("the first", "the second")
    broadcast: bool = False  # one side is a smaller fragment, seen through a loop's index
    error: str = ""  # the compiler's error that both layouts came from

    @property
    def direction(self) -> str:
        """Which way the data moves, in words."""
        return "from {} to {}".format(*self.sides)


def compare_layouts(a: Layout, b: Layout) -> Comparison:
    if reason := why_incomparable(a, b):
        raise IncomparableError(reason, a, b)
    if isinstance(a, Fragment) and isinstance(b, Fragment):
        distance = distances(a, b)
    else:
        assert isinstance(a, MemoryLayout) and isinstance(b, MemoryLayout)
        distance = (a.offsets != b.offsets).ravel().astype(np.int8)
        distance[_in_other_ctas(a, b)] = LEVELS.index(OTHER_CTA)
    faults = [fault for layout in (a, b) for fault in errors(layout.findings)]
    return summed_up(a, b, distance, faults)


def _in_other_ctas(a: MemoryLayout, b: MemoryLayout) -> Flags:
    """By element: whether `b` has it in a CTA where `a` does not."""
    ours, theirs = (side.table.cluster or Cluster(1, np.zeros(1, int)) for side in (a, b))
    apart = np.broadcast_to(ours.homes.ravel() ^ theirs.homes.ravel(), a.size)
    return np.asarray(~np.isin(np.bitwise_xor.outer(apart, theirs.mirrors), ours.mirrors).all(1))


def summed_up(a: Layout, b: Layout, distance: Ints, faults: list[Finding]) -> Comparison:
    element = b.placements.element if isinstance(b, Fragment) else np.arange(b.size)
    tally = np.bincount(distance, minlength=len(LEVELS)).tolist()
    counts = {level.distance: total for level, total in zip(LEVELS, tally, strict=True)}
    if a.ctas == b.ctas == 1:
        del counts[OTHER_CTA.distance]
    furthest = LEVELS[distance.max(initial=0)]
    verdict = furthest.verdict
    hint = furthest.way_out
    if isinstance(a, MemoryLayout) and furthest not in (SAME, OTHER_CTA):
        verdict = OTHER_WARP.verdict
        hint = "Copy the tile, or give both the same layout."
    findings = [*faults, *_thread_findings(a, b, furthest)]
    if furthest != SAME:
        findings += on_k_order(a, b)
    first = None
    if furthest != SAME:
        number = element[np.argmax(distance > 0)]
        first = coordinates_of(number, b.shape)
        if number < b.size:
            places = f"{_place(a, first)} against {_place(b, first)}"
            message = f"First difference at {cell('', first)}: {places}."
            findings.append(Finding("layouts_differ", "warning", message, hint, cells=(first,)))
    return Comparison(
        a=a,
        b=b,
        counts=counts,
        verdict=verdict,
        sentence=_sentence(a, b, counts, furthest),
        first_difference=first,
        findings=tuple(findings),
        distance=read_only(distance),
        sides=_side_names(a, b),
    )


def _side_names(a: Layout, b: Layout) -> tuple[str, str]:
    """A layout that was given no name is called A."""
    if a.name == b.name or "A" in (a.name, b.name):
        return Comparison.sides
    return a.name, b.name


def why_incomparable(a: Layout, b: Layout) -> str:
    """Empty if the two can be compared element by element."""
    if type(a) is not type(b):
        return (
            "One is a fragment, in registers, and the other a memory layout, so neither can stand "
            "for the other. A CuTe thread/value layout needs its tile's shape to be a fragment."
        )
    one, other = _kind_of(a), _kind_of(b)
    if one != other and not all(getattr(side.table, "cells", None) for side in (a, b)):
        return f"One {one} and the other {other}, so neither can stand for the other."
    if a.shape == b.shape:
        return ""
    small, large = sorted((a.shape, b.shape), key=math.prod)
    remaining = iter(large)
    if a.shape == b.shape[::-1]:
        why = "One is the other's transpose; CuTe, for one, keeps B as N x K."
    elif a.size == b.size:
        why = "They have as many elements, so one may be a reshape of the other."
    elif all(size in remaining for size in small if size > 1):
        why = (
            f"If {times(small)} is broadcast over {times(large)}, each of its elements must be "
            "replicated on every thread that uses it."
        )
    else:
        why = "Compare tiles of the same shape."
    return f"The shapes differ: {times(a.shape)} against {times(b.shape)}. {why}"


def _kind_of(layout: Layout) -> str:
    if isinstance(layout, Fragment):
        return "is dealt to whole CTAs" if layout.table.by_cta else "is held by threads"
    if layout.table.extents:
        return f"gives points of a {times(layout.table.extents)} tensor"
    return "is in tensor memory" if layout.table.space == TENSOR else "has offsets"


def distances(a: Fragment, b: Fragment) -> Ints:
    """For each placement of `b`, an index into LEVELS."""
    element, thread, slot = (
        np.concatenate(pair).astype(np.int64)
        for pair in zip(a.placements, b.placements, strict=True)
    )
    split = len(a.placements.element)
    warp_size = max(a.warp_size, b.warp_size)
    cta = np.zeros(1, int)
    if in_cluster := max(a.ctas, b.ctas) > 1:  # the two may differ in a CTA's number of threads
        sizes = np.repeat([a.table.cta_size, b.table.cta_size], [split, len(thread) - split])
        cta, thread = np.divmod(thread, sizes)
        thread += cta * warp_size * -(-sizes.max() // warp_size)

    def paired(major: Ints, minor: Ints) -> Ints:
        lowest = minor.min(initial=0)
        reach = minor.max(initial=0) - lowest + 1
        return np.asarray(major.astype(np.int64, copy=False) * reach + minor - lowest)

    def also_in_a(keys: Ints) -> Flags:
        """a's placements are sorted, and so are its keys."""
        ours = np.append(keys[:split], np.iinfo(np.int64).max)
        theirs = keys[split:]
        return np.asarray(ours[np.searchsorted(ours, theirs)] == theirs)

    on_thread = paired(element, thread)
    numbered = np.unique(on_thread, return_inverse=True)[1]  # small enough to pair again
    levels = [paired(numbered, slot), on_thread, paired(element, thread // warp_size)]
    if in_cluster:
        levels.append(paired(element, cta))
    return np.asarray(np.sum([~also_in_a(keys) for keys in levels], axis=0, dtype=np.int8))


def _place(layout: Layout, point: Coordinates) -> str:
    if isinstance(layout, MemoryLayout):
        return place_in(layout.table, point)
    owners = layout.owners(*point)
    if len(owners) == 1 and layout.ctas > 1:
        cta, thread = divmod(owners[0][0], layout.table.cta_size)
        return f"CTA {cta}" + (
            "" if layout.table.by_cta else f", thread {thread}, slot {owners[0][1]}"
        )
    if len(owners) == 1:
        return "thread {}, slot {}".format(*owners[0])
    return f"(thread, slot) {listing(owners, 4)}" if owners else "no owner"


def _thread_findings(a: Layout, b: Layout, furthest: Level) -> list[Finding]:
    if a.ctas != b.ctas:
        message = f"The clusters differ: {count(a.ctas, 'CTA')} against {b.ctas}."
        return [Finding("cluster_size", "warning", message, "One kernel has one size of cluster.")]
    if not isinstance(a, Fragment) or not isinstance(b, Fragment) or a.threads == b.threads:
        return []
    ranges = " against ".join(span(side.threads[0], side.threads[-1]) for side in (a, b))
    message = f"The thread ranges differ: threads {ranges}."
    if _only_shifted(a, b):
        message += " Counted from the start of its range, every element is in the same place."
    if furthest == SAME:
        return [Finding("thread_range", "note", message)]
    hint = "Use the buffer within one thread range, or hand it over through shared memory."
    return [Finding("thread_range", "warning", message, hint)]


def _only_shifted(a: Layout, b: Layout) -> bool:
    if not isinstance(a, Fragment) or not isinstance(b, Fragment):
        return False
    shift = b.threads.start - a.threads.start
    element, thread, slot = a.placements
    moved = (element, thread + shift, slot)
    return shift != 0 and all(map(np.array_equal, moved, b.placements))


def _sentence(a: Layout, b: Layout, counts: dict[str, int], furthest: Level) -> str:
    if furthest == SAME:
        if a == b:
            return "Identical: every element is in the same place."
        return "Nothing has to move, though the source has copies that go unused."
    total = sum(counts.values())
    noun = "placement" if total > b.size else "element"
    moving = f"{counts[furthest.distance]:,} of {count(total, noun)}"
    if isinstance(a, MemoryLayout) and furthest != OTHER_CTA:
        return f"Different: {moving} have another offset."
    if _only_shifted(a, b):
        return f"Only the thread range differs, but it puts {moving} on other threads."
    lanes = ""
    if isinstance(a, Fragment) and isinstance(b, Fragment) and furthest == OTHER_WARP:
        lanes = f" (of {max(a.warp_size, b.warp_size)} lanes)"
    return f"{furthest.needs}: {moving} {furthest.move}{lanes}."
