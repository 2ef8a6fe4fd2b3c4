"""Tables over several reports: of launches, of configurations, and of an edit's gains."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from layout_explorer.core.target import SECTOR_BYTES
from layout_explorer.core.wording import count
from layout_explorer.kernels.capturing.launches import Launches
from layout_explorer.kernels.changes import Changes
from layout_explorer.kernels.findings import HAZARDS, ratio_text
from layout_explorer.kernels.report import Configurations, KernelReport
from layout_explorer.scene.model import Note, Scene, TextTable
from layout_explorer.scene.table import Table
from layout_explorer.views.legends import notes

_CAPTION = "These are counts for whole grids, and not times."
_LONGEST_TEXT = 60


def _scene(summary: str, table: TextTable, told: Sequence[Note], caption: str = _CAPTION) -> Scene:
    words = {name: [row[place] for row in table.rows] for place, name in enumerate(table.header)}
    data = Table(dict.fromkeys(table.header, np.arange(len(table.rows))), words)
    return Scene(summary, caption, (), data, notes=tuple(told), tables=(table,) * bool(table.rows))


def size_text(size: int) -> str:
    """
    >>> size_text(900), size_text(1536), size_text(3 * 2**30)
    ('900 B', '1.5 KB', '3 GB')
    """
    power = min(max(size.bit_length() - 1, 0) // 10, 4)
    return f"{size / 1024**power:.4g} {('B', 'KB', 'MB', 'GB', 'TB')[power]}"


def _verdict(report: KernelReport) -> str:
    if report.hazards:
        return HAZARDS[report.hazards[0].code]
    costly = [row for row in report.rows if row.standing == "costly"]
    words = [f"costly at line {costly[0].line}"] if costly else []
    if report.results.scale != 1:
        words.append("an estimate")
    elif not report.complete:
        words.append("a partial count" if report.grid else "one program")
    return ", ".join(words) or "fine"


def _launch_row(place: int, report: KernelReport) -> tuple[str, ...]:
    moved = SECTOR_BYTES * sum(x.sectors or 0 for x in report.rows if x.kind.startswith("global"))
    held = report.tensor_bytes
    return (
        str(place),
        report.name,
        f"{math.prod(report.grid):,}" if report.grid else "",
        size_text(moved),
        size_text(held) if held else "",
        ratio_text(moved / held) if held else "",
        f"{report.wavefronts:,}",
        _verdict(report),
    )


def launches_scene(launches: Launches) -> Scene:
    ranked = sorted(enumerate(launches), key=lambda each: -each[1].sectors)
    header = (
        "launch",
        "kernel",
        "blocks",
        "sectors move",
        "tensors hold",
        "ratio",
        "wavefronts",
        "verdict",
    )
    faulty = tuple(row for row, (_, report) in enumerate(ranked) if not report.ok)
    table = TextTable("The heaviest first", header, tuple(_launch_row(*x) for x in ranked), faulty)
    summary = f"{count(len(launches), 'launch', 'launches')}, {len(faulty) or 'none'} with an error"
    if not launches.complete:
        summary = (
            f"{summary}; a partial count" if launches or launches.remarks else "No launch was made"
        )
    return _scene(summary, table, [*notes(launches.remarks), *_first_findings(ranked)])


def _first_findings(ranked: Sequence[tuple[int, KernelReport]]) -> Iterator[Note]:
    """One for each kernel. Its own report has the rest."""
    seen = set()
    for place, report in ranked:
        first = next((each for each in report.findings if each.severity != "note"), None)
        if first and (report.name, first.code) not in seen:
            seen.add((report.name, first.code))
            more = f"Show item {place} of the capture for its lines, causes and fixes."
            yield Note(first.severity, f"{report.name}: {first.summary}", more)


def configurations_scene(result: Configurations) -> Scene:
    def row(name: str, report: KernelReport | str) -> tuple[str, ...]:
        if isinstance(report, str):
            return name, *[""] * 6, report
        figures = (f"{each:,}" for each in report.resources) if report.resources else [""] * 4
        return name, f"{report.sectors:,}", f"{report.wavefronts:,}", *figures, _verdict(report)

    resources = ("registers", "spilled bytes", "shared bytes", "blocks per SM")
    header = ("configuration", "sectors", "wavefronts", *resources, "verdict")
    table = TextTable(
        "In the tuner's order", header, tuple(row(*x) for x in result.reports.items())
    )
    number = count(len(table.rows), "configuration") if table.rows else "it is not autotuned"
    return _scene(f"{result.name}: {number}", table, ())


def _from_to(pair: tuple[int | None, int | None]) -> str:
    before, after = ("none" if each is None else f"{each:,}" for each in pair)
    return f"{before} → {after}" if before != after else before * any(pair)


def changes_scene(changes: Changes) -> Scene:
    header = ("kernel", "line", "sectors", "wavefronts", "requests", "source")
    rows = tuple(
        (
            x.kernel,
            *map(_from_to, (x.lines, x.sectors, x.wavefronts, x.requests)),
            x.text[:_LONGEST_TEXT],
        )
        for x in changes.rows
    )
    losers = tuple(place for place, row in enumerate(changes.rows) if row.gain < 0)
    totals = (f"{_from_to(getattr(changes, x)) or 0} {x}" for x in ("sectors", "wavefronts"))
    table = TextTable("The largest change first", header, rows, losers)
    return _scene(
        ", ".join(totals), table, notes(changes.findings), "These are counts, and not times."
    )
