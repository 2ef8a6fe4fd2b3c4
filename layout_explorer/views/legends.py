"""Colourings, legends and notes that several views use."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from layout_explorer.core.finding import Finding, errors
from layout_explorer.core.wording import count, named, span
from layout_explorer.scene import palette
from layout_explorer.scene.marks import Mark
from layout_explorer.scene.model import Cell, Fill, Grid, LegendItem, Note
from layout_explorer.scene.table import Derived

COLOURINGS = ("thread", "warp", "lane", "slot")
OWNER = "thread {thread} · warp {warp} · lane {lane}"


def warp_columns(warp_size: int) -> dict[str, Derived]:
    return {
        "warp": Derived.digit("thread", warp_size),
        "lane": Derived.digit("thread", 1, warp_size),
    }


def colouring(
    colour_by: str, threads: range, warp_size: int, slots: int = 1, ctas: int = 1
) -> tuple[Fill, list[LegendItem]]:
    """The fill for a table with the `COLOURINGS` columns, and its legend."""
    warps = range(threads[0] // warp_size, threads[-1] // warp_size + 1)
    if colour_by == "warp":
        return Fill("warp", palette.HUES), swatches("warp", warps, palette.HUES)
    if colour_by == "thread" and ctas > 1:
        legend = [*swatches("CTA", range(ctas), palette.HUES), LegendItem("(shade: warp)")]
        by_warp = len(threads) % (ctas * warp_size) == 0
        key, members = ("warp", len(warps)) if by_warp else ("thread", len(threads))
        return Fill(key, palette.grouped(members // ctas)), legend
    if colour_by == "thread" and len(warps) > 1:
        legend = [*swatches("warp", warps, palette.HUES), LegendItem("(shade: lane)")]
        return Fill("thread", palette.grouped(warp_size)), legend
    numbers = {"thread": threads, "lane": range(min(warp_size, threads.stop)), "slot": range(slots)}
    colours = palette.distinct()
    return Fill(colour_by, colours), swatches(colour_by, numbers[colour_by], colours)


def swatches(
    noun: str, numbers: range, colours: palette.Colours, plural: str = "s"
) -> list[LegendItem]:
    """A swatch for each of a few numbers, or one strip for many."""
    codes = [palette.code_of(colours[n % len(colours)]) for n in numbers[: len(colours)]]
    if len(numbers) <= len(palette.HUES):
        texts = [f"{noun} {numbers[0]}", *map(str, numbers[1:])]
        return [LegendItem(text, (code,)) for text, code in zip(texts, codes, strict=True)]
    repeating = f", repeating every {len(colours)}" if len(numbers) > len(colours) else ""
    return [LegendItem(f"{noun}{plural} {span(numbers[0], numbers[-1])}{repeating}", tuple(codes))]


def mark_legend(grids: Sequence[Grid], meanings: dict[Mark, str]) -> list[LegendItem]:
    """An item for each mark that some grid uses."""
    used = 0
    for grid in grids:
        if grid.marks is not None:
            used |= int(np.bitwise_or.reduce(grid.marks, axis=None))
    return [LegendItem(text, mark=mark) for mark, text in meanings.items() if used & mark]


def notes(
    findings: Iterable[Finding],
    locate: Callable[[Finding], Iterable[Cell]] = lambda _: (),
    linked: bool = False,
) -> tuple[Note, ...]:
    def note_of(finding: Finding) -> Note:
        has_lead = finding.cause and finding.message.startswith(finding.summary)
        lead = finding.summary if has_lead else ""
        words = (finding.severity, finding.message, finding.hint)
        return Note(*words, tuple(locate(finding)), linked, lead, finding.snippet)

    return tuple(map(note_of, findings))


def owner_words(sets: Sequence[list[int]], letter: str, noun: str) -> tuple[list[str], list[str]]:
    """For each set of owners, a label and a phrase."""
    short = [
        f"{letter}{ids[0]} ×{len(ids)}" if len(ids) > 2 else ",".join(f"{letter}{n}" for n in ids)
        for ids in sets
    ]
    return short, [named(noun, ids, 8) if ids else f"no {noun}" for ids in sets]


def fault_count(findings: Iterable[Finding]) -> str:
    faults = len(errors(findings))
    return count(faults, "fault") if faults else "no faults"
