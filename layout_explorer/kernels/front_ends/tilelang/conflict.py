"""Say what each line of a conflict demands, and find two layouts that show the disagreement."""

import itertools
import re
import textwrap
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache

import numpy as np

from layout_explorer.analysis.compare.layouts import (
    Comparison,
    compare_layouts,
    distances,
    summed_up,
)
from layout_explorer.analysis.compare.levels import LEVELS, OTHER_SLOT
from layout_explorer.core import limits
from layout_explorer.core.arguments import checked_shape
from layout_explorer.core.finding import Finding, LayoutError
from layout_explorer.core.formulas.formula import Formulas
from layout_explorer.core.layouts.fragment import Fragment
from layout_explorer.core.layouts.kinds import Layout
from layout_explorer.core.layouts.placements import Placements
from layout_explorer.core.wording import cell, count, named
from layout_explorer.kernels.fixes import Fix
from layout_explorer.kernels.front_ends.tilelang.capture import Capture, Failure, Party, Touch
from layout_explorer.kernels.front_ends.tilelang.demands import demand_of
from layout_explorer.kernels.front_ends.tilelang.layouts import layouts_of
from layout_explorer.kernels.front_ends.tilelang.points import index_of
from layout_explorer.kernels.operation import line_in
from layout_explorer.kernels.trace import CONFLICT, Exhibit, Position, Site

_UNFINISHED = {
    "lines": "Time ran out before the lines were narrowed down, so some may have no part in it.",
    "fixes": "Time ran out before every usual fix was tried.",
}


class Conflict:
    def __init__(self, capture: Capture, failure: Failure, recovered: Mapping[str, Layout]) -> None:
        self._capture = capture
        self._failure = failure
        self._recovered = recovered
        self._exhibit = cache(self._uncached_exhibit)
        self._demands = [
            demand_of(party, layouts_of(capture, party.alone), len(failure.parties) == 1)
            for party in failure.parties
        ]

    def sites(self) -> Iterator[Site]:
        for party, demand in zip(self._failure.parties, self._demands, strict=True):
            positions = (Position(party.file, party.line),)
            yield Site(CONFLICT, positions, name=party.name, reason=demand, exhibit=self._exhibit)

    def _line_of(self, party: Party) -> str:
        return line_in(party.file, party.line, self._capture.file)

    def findings(self) -> Iterator[Finding]:
        failure = self._failure
        lines = named("line", [*map(self._line_of, failure.parties)], most=20).replace("l", "L", 1)
        verdict = "cannot agree" if len(failure.parties) > 1 else "cannot be laid out"
        demands = [
            f"Line {self._line_of(party)}, {party.name}: {demand}"
            for party, demand in zip(failure.parties, self._demands, strict=True)
        ]
        message = "\n".join([f"{lines} {verdict}.", *demands, self._exhibit().account]).strip()
        if failure.fixes:
            hint = f"\nTileLang lowered the kernel with this fix. {_written_out(failure.fixes[0])}"
        else:
            hint = f"Of {count(failure.tried, 'usual fix', 'usual fixes')} tried, none passed."
        numbers = tuple(sorted({party.line for party in failure.parties}))
        yield Finding("layout_conflict", "error", message, hint, lines=numbers)
        for fix in failure.fixes[1:]:
            yield Finding("fix", "note", f"This fix passed too. {_written_out(fix)}")
        if failure.unfinished:
            yield Finding(
                "out_of_time", "warning", _UNFINISHED[failure.unfinished], "Allow more seconds."
            )
        if failure.left_out:
            message = f"The layouts are those inferred without {named('line', failure.left_out)}."
            yield Finding("recovered", "note", f"{message} No access was counted.")
        yield Finding("compiler_error", "note", f"TileLang said: {failure.error}")

    def _uncached_exhibit(self) -> Exhibit:
        for find in (self._within_a_line, self._between_lines, self._one_fragment):
            with suppress(LayoutError):
                if exhibit := next(find(), None):
                    return exhibit
        return Exhibit()

    def _views(self, party: Party) -> Iterator[tuple[Touch, Fragment]]:
        """The fragments as the other lines lay them out, seen from this line's iterations."""
        layouts = layouts_of(self._capture, party.without)
        for touch in party.touches:
            source = layouts if len(self._failure.parties) > 1 else self._recovered
            fragment = source.get(touch.buffer)
            if isinstance(fragment, Fragment) and touch.index and party.iterations:
                yield touch, _seen_through(fragment, party.iterations, touch)

    def _within_a_line(self) -> Iterator[Exhibit]:
        """An iteration runs where it writes, and must find there what it reads."""
        for party in sorted(self._failure.parties, key=lambda x: (x.role == "reduce", -x.line)):
            views = sorted(self._views(party), key=lambda view: not view[0].writes)
            pairs = list(itertools.combinations(views, 2))
            pairs.sort(key=lambda pair: pair[0][0].buffer != pair[1][0].buffer)
            for (written, needs), (read, has) in pairs:
                if party.role == "reduce":
                    needs, has = has, needs
                comparison = _by_thread(has, needs)
                if (point := comparison.first_difference) is not None:
                    account = (
                        f"In iteration {cell('', point)} of line {party.line}, "
                        f"{_held(written, views, point)}, but {_held(read, views, point)}."
                    )
                    yield Exhibit(comparison, account=account)

    def _between_lines(self) -> Iterator[Exhibit]:
        """Two layouts of one buffer: each line's own, or those left when a line is taken out."""
        parties = self._failure.parties
        blamed = re.findall(r"\w+", self._failure.error.partition("\n")[0])
        own = [(f"as line {party.line} has it", party.alone) for party in parties]
        left = [(f"without line {party.line}", party.without) for party in parties]
        for (one, first), (other, second) in itertools.chain(
            itertools.combinations(own, 2), itertools.combinations(left, 2)
        ):
            ones, others = (layouts_of(self._capture, side) for side in (first, second))
            common = {x.name for x in first} & {x.name for x in second}
            for name in sorted(common, key=lambda name: (name not in blamed, name)):
                if name in ones and ones[name] != others[name]:
                    a = ones[name].with_name(f"{name} {one}")
                    b = others[name].with_name(f"{name} {other}")
                    pair = [compare_layouts(a, b), compare_layouts(b, a)]
                    comparison = max(pair, key=lambda each: each.distance.max())
                    differences = [f for f in comparison.findings if f.code == "layouts_differ"]
                    sides = f"The picture has {comparison.a.name}, and {comparison.b.name}."
                    account = " ".join([sides, *(each.message for each in differences)])
                    yield Exhibit(comparison, account=account)

    def _one_fragment(self) -> Iterator[Exhibit]:
        for party in reversed(self._failure.parties):
            for touch, view in self._views(party):
                account = f"The picture has {touch.text} for each iteration of line {party.line}."
                yield Exhibit(view, account=account)


def _written_out(fix: Fix) -> str:
    parts = [fix.description]
    for edit in fix.edits:
        lines = (
            f"line {edit.first}"
            if edit.first == edit.last
            else f"lines {edit.first} to {edit.last}"
        )
        code = textwrap.indent(textwrap.dedent(edit.text), "    ")
        parts.append(f"In place of {lines}, write:\n{code}" if code else f"Delete {lines}.")
    return "\n".join(parts)


def _seen_through(fragment: Fragment, iterations: tuple[int, ...], touch: Touch) -> Fragment:
    """Each iteration is held by the threads that hold its element."""
    shape = checked_shape(iterations)
    if len(touch.index) != len(fragment.shape):
        raise LayoutError(f"{touch.text} does not fit its layout.")
    index = index_of(touch, shape)
    is_inside = np.all(
        [(x >= 0) & (x < n) for x, n in zip(index, fragment.shape, strict=True)], axis=0
    )
    elements = np.ravel_multi_index(index, fragment.shape, mode="clip")
    rows = fragment.placements
    first, last = (np.searchsorted(rows.element, elements, side) for side in ("left", "right"))
    copies = (last - first) * is_inside
    limits.check_placements(int(copies.sum(dtype=np.int64)), "The picture")
    iteration = np.repeat(np.arange(len(elements)), copies)
    taken = first[iteration] + np.arange(len(iteration)) - np.searchsorted(iteration, iteration)
    placements = Placements.of(iteration, rows.thread[taken], rows.slot[taken])
    table = replace(fragment.table, shape=shape, rows=placements, given=Formulas())
    return Fragment.of(table, touch.text)


def _by_thread(has: Fragment, needs: Fragment) -> Comparison:
    """Within a thread, any register will do."""
    distance = distances(has, needs)
    distance[distance <= LEVELS.index(OTHER_SLOT)] = 0
    return replace(summed_up(has, needs, distance, []), broadcast=True)


def _held(touch: Touch, views: list[tuple[Touch, Fragment]], point: tuple[int, ...]) -> str:
    threads = [thread for thread, _ in dict(views)[touch].owners(*point)]
    return f"{touch.text} is on {named('thread', threads, 4) if threads else 'no thread'}"
