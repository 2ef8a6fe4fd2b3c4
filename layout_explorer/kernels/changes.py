"""What an edit gained and lost, line by line."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import Any, NamedTuple

from layout_explorer.analysis.compare import sources
from layout_explorer.analysis.compare.layouts import Comparison
from layout_explorer.core.finding import Finding, LayoutError
from layout_explorer.core.result import Result
from layout_explorer.kernels.capturing.launches import Launches
from layout_explorer.kernels.report import KernelReport

Pair = tuple[int, int]
_ALIKE = 0.4


class LineChange(NamedTuple):
    """Each pair is before and after. A line that one side lacks is None."""

    kernel: str
    lines: tuple[int | None, int | None]
    text: str
    sectors: Pair
    wavefronts: Pair
    requests: Pair

    @property
    def gain(self) -> int:
        return self.sectors[0] - self.sectors[1] + self.wavefronts[0] - self.wavefronts[1]


@dataclass(frozen=True, eq=False, repr=False)
class Changes(Result):
    """What each line gained and lost between two reports, or two captures."""

    rows: tuple[LineChange, ...]
    """Each has `.kernel`, `.text` and `.gain`; and pairs of `.lines`, `.sectors`, `.wavefronts`
    and `.requests`.
    """
    findings: tuple[Finding, ...]

    @property
    def sectors(self) -> Pair:
        """The totals, before and after."""
        return sum(row.sectors[0] for row in self.rows), sum(row.sectors[1] for row in self.rows)

    @property
    def wavefronts(self) -> Pair:
        """The totals, before and after."""
        return sum(x.wavefronts[0] for x in self.rows), sum(x.wavefronts[1] for x in self.rows)


def compare(a: Any, b: Any = None, *, warp_size: int | None = None) -> Comparison | Changes:
    """What it takes to move data from layout `a` to layout `b`: texts or objects of one shape.

    Given one text alone, it compares the two layouts in it. If that is TileLang's error about a
    conflict, they are compared in the direction that the data must travel.
    TileLang and CuTe text does not give its warp size, so for AMD pass `warp_size=64`.

    Given two kernels' reports, or two captures, it gives what each line gained and lost.

    >>> compare("T.Fragment((4,), 'i')", "T.Fragment((4,), lambda i: (3 - i, 0))").verdict
    'shuffle'
    """
    sides = [
        [x] if isinstance(x, KernelReport) else x
        for x in (a, b)
        if isinstance(x, KernelReport | Launches)
    ]
    if not sides:
        return sources.compare(a, b, warp_size=warp_size)
    if len(sides) == 1:
        raise LayoutError("A report or a capture can only be compared with another.")
    rows = [row for pair in _kernels(*sides) for row in _rows(*pair)]
    rows.sort(key=lambda row: -abs(row.gain))
    return Changes(tuple(rows), tuple(_findings(*sides)))


def _kernels(
    before: Sequence[KernelReport], after: Sequence[KernelReport]
) -> Iterator[tuple[list[KernelReport], list[KernelReport]]]:
    """All the launches of one kernel count together. Those that were renamed pair off in order."""
    old: dict[str, list[KernelReport]] = defaultdict(list)
    new: dict[str, list[KernelReport]] = defaultdict(list)
    for side, reports in ((old, before), (new, after)):
        for report in reports:
            side[report.name].append(report)
    for name in [name for name in old if name in new]:
        yield old.pop(name), new.pop(name)
    yield from zip_longest(old.values(), new.values(), fillvalue=[])


def _rows(before: list[KernelReport], after: list[KernelReport]) -> Iterator[LineChange]:
    (old_texts, old), (new_texts, new) = _by_line(before), _by_line(after)
    for was, now in _matched(old_texts, new_texts, set(old), set(new)):
        first, second = old.get(was or 0, Counter()), new.get(now or 0, Counter())
        if first or second:
            pairs = ((first[unit], second[unit]) for unit in ("sectors", "wavefronts", "requests"))
            text = new_texts[now] if now else old_texts[was or 0]
            yield LineChange((after or before)[0].name, (was, now), text, *pairs)


def _by_line(reports: list[KernelReport]) -> tuple[dict[int, str], dict[int, Counter[str]]]:
    """A line whose text is not known stands for itself by what it does."""
    texts: dict[int, str] = {}
    counts: dict[int, Counter[str]] = defaultdict(Counter)
    for report in reports:
        listed: Mapping[int, str] = (
            report.trace.sources[report.listed_file] if report.listed_file else {}
        )
        texts |= {number: text.strip() for number, text in listed.items()}
        for row in (row for row in report.rows if row.cost):
            texts.setdefault(row.line, row.label)
            counts[row.line][f"{row.unit}s"] += row.cost or 0
            counts[row.line]["requests"] += row.requests or 0
    return dict(sorted(texts.items())), counts


def _matched(
    old: dict[int, str], new: dict[int, str], costly_old: set[int], costly_new: set[int]
) -> Iterator[tuple[int | None, int | None]]:
    """Equal lines in order, and then the most alike of the rest, wherever they have moved."""
    was, now = list(old), list(new)
    matcher = SequenceMatcher(None, list(old.values()), list(new.values()), autojunk=False)
    pairs = {
        was[a + n]: now[b + n] for a, b, size in matcher.get_matching_blocks() for n in range(size)
    }
    left, right = costly_old - pairs.keys(), costly_new - set(pairs.values())
    likeness = [(SequenceMatcher(None, old[a], new[b]).ratio(), a, b) for a in left for b in right]
    for ratio, a, b in sorted(likeness, key=lambda each: (-each[0], each[1:])):
        if ratio > _ALIKE and a in left and b in right:
            pairs[a] = b
            left, right = left - {a}, right - {b}
    yield from pairs.items()
    yield from ((line, None) for line in sorted(left))
    yield from ((None, line) for line in sorted(right))


def _findings(before: Sequence[KernelReport], after: Sequence[KernelReport]) -> Iterator[Finding]:
    had = {(report.name, hazard.code) for report in before for hazard in report.hazards}
    for report in after:
        yield from (hazard for hazard in report.hazards if (report.name, hazard.code) not in had)
    for side, reports in (("first", before), ("second", after)):
        if not all(report.complete for report in reports):
            message = (
                f"The {side} count is partial, or an estimate, so a gain may be only apparent."
            )
            yield Finding("partial_comparison", "warning", message)
    if len({report.grid is None for report in (*before, *after)}) > 1:
        message = "One side counts a whole grid, and the other one program."
        yield Finding("partial_comparison", "warning", message, "Give both the same `program`.")
