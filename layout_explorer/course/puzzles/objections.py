"""What is wrong with a run, in words and in a picture. Neither gives the cure."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from layout_explorer.core.finding import Finding
from layout_explorer.core.target import NVIDIA
from layout_explorer.core.wording import cell, count
from layout_explorer.course.judges import Objection
from layout_explorer.course.pictures import PLAIN, side_by_side, sketch
from layout_explorer.course.puzzles.running import in_lines
from layout_explorer.kernels.operation import Operation
from layout_explorer.kernels.report import KernelReport
from layout_explorer.kernels.trace import Masked
from layout_explorer.scene import palette
from layout_explorer.scene.marks import Mark
from layout_explorer.scene.model import Axis, Fill, Grid, Label, LegendItem, Scene, Tooltip
from layout_explorer.scene.table import Table, literal
from layout_explorer.views import lanes
from layout_explorer.views.kernel import requests_of

_TOLERANCE = 1e-4  # of the largest result; sums may be made in any order
_ROW = 32  # elements, where a vector is drawn in rows
_MOST_DRAWN = 128  # rows or columns
_MOST_QUOTED = 3  # lines
_RIGHT, _WRONG, _UNKNOWN = range(3)
_COLOURS = np.vstack([palette.MINT, palette.FAULT, palette.FADED])
_VERDICTS = ("right", "wrong", "never written, or unknown")
_ORANGE = 3  # among the hues


def _quoted(report: KernelReport, lines: Iterable[int]) -> str:
    texts = report.trace.sources.get(report.listed_file, {})
    return "".join(f"\n  {n} | {texts[n].strip()}" for n in lines if n in texts)


def _own_line(row: Operation) -> int:
    """For an access in a helper, the line that calls that."""
    return (row.line, *row.callers)[-1]


def to_a_hazard(report: KernelReport) -> Objection | None:
    if not report.hazards:
        return None
    hazard = report.hazards[0]
    callers = {_own_line(row) for row in report.rows if hazard in row.hazards}
    words = in_lines(hazard.message) + _quoted(report, sorted({*hazard.lines, *callers}))
    return Objection(words, _witnesses(report, hazard))


def _witnesses(report: KernelReport, hazard: Finding) -> Scene | None:
    """The block once for each thread that has a part: for a race, once for each access."""
    deeds = re.findall(r":(\d+), thread .*?(\w+s) (?:to )?it\b", hazard.cause)
    element = re.search(r"race on (.*?\])", hazard.message)
    if element and len(deeds) == len(hazard.threads):
        titles = [f"Line {line}: this thread {verb} {element[1]}" for line, verb in deeds]
    else:
        titles = ["A thread at fault, within its block"] * len(hazard.threads)
    size = math.prod(report.block or ())
    blocks = [_block(size, *each) for each in zip(hazard.threads[:2], titles, strict=False)]
    if not blocks:
        return None
    return replace(side_by_side(*blocks), arrangement=tuple((n,) for n in range(len(blocks))))


def _block(size: int, thread: int, title: str) -> Scene:
    width = NVIDIA.warp_size
    return sketch(
        title,
        (math.ceil(size / width), width),
        ("warp", "lane"),
        lambda n: n if n == thread else None,
        lambda n: _ORANGE if n == thread else PLAIN,
    )


def to_the_values(name: str, got: Masked, wanted: Any, args: Mapping[str, Any]) -> Objection | None:
    wanted = np.reshape(wanted, got.shape)
    allowed = _TOLERANCE * np.abs(wanted).max() if got.dtype.kind == "f" else 0
    is_right = np.abs(got.data.astype(np.float64) - wanted) <= allowed
    verdicts = np.where(np.ma.getmaskarray(got), _UNKNOWN, np.where(is_right, _RIGHT, _WRONG))
    faulty = np.argwhere(verdicts != _RIGHT)
    if not len(faulty):
        return None
    first = tuple(faulty[0].tolist())
    if verdicts[first] == _UNKNOWN:
        fault = "was never written, or else its value comes from something that was not"
    else:
        yours, ours = (_number(array[first], args) for array in (got, wanted))
        fault = f"is {yours}, and should be {ours}"
    tally = f"{len(faulty):,} of the {got.size:,} elements of {name}"
    tally = f"{tally} {'is' if len(faulty) == 1 else 'are'} not right. " * (got.size > 1)
    return Objection(f"{tally}{cell(name, first)} {fault}.", _cells(name, got, verdicts))


def _number(value: Any, args: Mapping[str, Any]) -> str:
    """With the element of an input that it equals, if there is just one."""
    arrays = {name: x for name, x in args.items() if isinstance(x, np.ndarray)}
    homes = [
        cell(name, tuple(place))
        for name, array in arrays.items()
        for place in np.argwhere(np.ma.filled(array == value, False))[:2].tolist()
    ]
    return f"{value:.6g}" + (f" (that is {homes[0]})" if len(homes) == 1 and value else "")


def _cells(name: str, got: Masked, verdicts: Any) -> Scene:
    width = got.shape[-1] if got.ndim > 1 else min(got.size, _ROW)
    rows, columns = np.divmod(np.arange(got.size), width)
    numbers = ["" if x is None else f"{x:.3g}" for x in got.ravel().tolist()]
    table = Table(
        {"row": rows, "column": columns, "verdict": verdicts.ravel(), "value": np.arange(got.size)},
        {"value": numbers, "verdict": _VERDICTS},
    )
    height = min(int(rows[-1]) + 1, _MOST_DRAWN)
    across = min(width, _MOST_DRAWN)
    is_vector = got.ndim == 1
    grid = Grid(
        f"Your {name}",
        table,
        Axis("row", height, "from element" if is_vector else "row", step=width if is_vector else 1),
        Axis("column", across, "" if is_vector else "column", prefix="+" * is_vector),
        Fill("verdict", _COLOURS),
        Label("{value}"),
        Tooltip(literal(name) + ": {value}", "{verdict}"),
        marks=_marks(table, height, across),
    )
    legend = tuple(
        LegendItem(words, (palette.code_of(_COLOURS[n]),))
        for n, words in enumerate(_VERDICTS)
        if n in verdicts
    )
    return Scene("", "", (grid,), table, legend)


def _marks(table: Table, height: int, width: int) -> Any:
    """So that wrong is not told from right by colour alone."""
    marks = np.zeros((height, width), np.uint8)
    rows, columns = table["row"], table["column"]
    is_marked = (table["verdict"] == _WRONG) & (rows < height) & (columns < width)
    marks[rows[is_marked], columns[is_marked]] = Mark.FAULT
    return marks


def to_the_cost(report: KernelReport, unit: str, budget: int | None) -> Objection | None:
    rows = [row for row in report.rows if row.unit == unit and row.cost]
    by_line: Counter[int] = Counter()
    for row in rows:
        by_line[_own_line(row)] += row.cost or 0
    if budget is None or by_line.total() <= budget:
        return None
    spent = count(by_line.total(), unit)
    words = f"The results are right, but they take {spent}, and the budget is {budget:,}."
    for line in sorted(line for line, _ in by_line.most_common(_MOST_QUOTED)):
        words += f"\nLine {line} takes {by_line[line]:,}:{_quoted(report, [line])}"
    worst = max(rows, key=_waste)
    if not _waste(worst):
        return Objection(
            f"{words}\nEach request is as cheap as it can be, but there are too many.", None
        )
    return Objection(words, _lanes_of(report, worst))


def _waste(row: Operation) -> int:
    return (row.cost or 0) - (row.ideal or 0)


def _lanes_of(report: KernelReport, row: Operation) -> Scene | None:
    if (access := requests_of(report, report.rows.index(row))) is None:
        return None
    scene = lanes.lanes_scene(access, None, lanes.worst_request(access))
    taken = re.sub(r"pass(e(?=s))?", "wavefront", scene.grids[0].title)
    title = f"Line {_own_line(row)}, {row.label}: one warp takes {taken}"
    legend = (*scene.legend, LegendItem("(a number in a cell is a lane)"))
    return replace(scene, grids=(replace(scene.grids[0], title=title),), legend=legend)
