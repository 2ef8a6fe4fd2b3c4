"""A kernel's operations as a table beside its source, and the picture of the chosen one."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np

from layout_explorer.analysis.banks.conflicts import BankConflicts
from layout_explorer.analysis.coalescing.access import Coalescing
from layout_explorer.core.arguments import whole_number
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.layouts.fragment import Fragment
from layout_explorer.core.wording import count
from layout_explorer.kernels.findings import finding_on
from layout_explorer.kernels.fixes import Edit, Fix
from layout_explorer.kernels.operation import Detail, Operation, base_name
from layout_explorer.kernels.questions import question_about
from layout_explorer.kernels.report import KernelReport
from layout_explorer.kernels.trace import CONFLICT
from layout_explorer.scene.model import Chooser, Note, Scene, TextTable
from layout_explorer.scene.table import Table
from layout_explorer.views import banks, coalescing
from layout_explorer.views.compare import comparison_scene
from layout_explorer.views.fragment import fragment_scene
from layout_explorer.views.kernel_headline import headline
from layout_explorer.views.kernel_rows import choices_of, header_of, listed_lines
from layout_explorer.views.legends import notes
from layout_explorer.views.memory import memory_scene

_MOST_PRINTED = 200  # lines
_MOST_CHOICES = 500
_OF_WASTE = ("uncoalesced", "bank_conflict", "narrow_access")


def kernel_scene(report: KernelReport, *, operation: int | None = None) -> Scene:
    """With the picture of one row of its table, and of the errors only its own.

    By default it is the worst one's picture, with every finding.
    """
    chosen = whole_number(operation or 0, "operation", 0, max(rows_in(report) - 1, 0))
    told = notes(report.findings)
    row = report.rows[chosen] if chosen < len(report.rows) else None
    if name := layout_at(report, chosen):
        picture = _layout_picture(report, name)
        heading = f"{name}: {picture.summary}"
    else:
        picture = _picture(row.detail() if row else Detail())
        heading = _heading(row, picture, bool(report.block)) if row else ""
    if row and row.kind == CONFLICT:  # point to the first cell that differs
        picture = replace(picture, focus=next((n.cells for n in picture.notes if n.cells), ()))
    if operation is not None and not report.conflict_lines:
        own = (*notes(report.hazards), *(_about(row) if row else ()))
        others = (note for note in told if note.severity != "error" and note not in own)
        told = (*own, *others)
    if report.block or report.trace.workshop:
        told = _with_fixes(told, report)
        written_out = () if report.fixes else picture.tables  # an edit that was run says more
        picture = replace(picture, tables=(*written_out, *_printed(report)))
    return replace(
        picture,
        summary=headline(report),
        caption="" if report.conflict_lines else _caption(report),
        data=_data(report),
        notes=told,
        chooser=_chooser(report, chosen, heading),
    )


def _caption(report: KernelReport) -> str:
    scope = (
        f"These are counts for {'the whole grid' if report.grid else 'one program'}, and not times."
    )
    if report.resources is None:
        return scope
    registers, spilled, shared, blocks = report.resources
    spills = f", and {spilled:,} bytes in memory" if spilled else ""
    return (
        f"{scope} A thread has {registers} registers{spills}, and a block {shared:,} bytes of "
        f"shared memory, so {count(blocks, 'block fits', 'blocks fit')} on an SM."
    )


def _printed(report: KernelReport) -> Iterator[TextTable]:
    if lines := report.printed.splitlines():
        title = f"The first {_MOST_PRINTED} lines" if len(lines) > _MOST_PRINTED else "What it"
        yield TextTable(f"{title} printed", ("text",), tuple((x,) for x in lines[:_MOST_PRINTED]))


def _with_fixes(told: tuple[Note, ...], report: KernelReport) -> tuple[Note, ...]:
    """After the errors, which they mend. An edit that was run replaces advice that was not."""
    mended = {x.message for x in report.findings if report.fixes and x.code in _OF_WASTE}
    told = tuple(note._replace(hint="") if note.message in mended else note for note in told)
    errors = sum(note.severity == "error" for note in told)
    return (*told[:errors], *map(_about_a_fix, report.fixes), *told[errors:])


def _about_a_fix(fix: Fix) -> Note:
    first, *others = (edit.text.strip() for edit in fix.edits or [Edit()])
    more = f" And {count(len(others), 'more edit')}." if others else ""
    hint = f"Line {fix.edits[0].first} becomes: {' '.join(first.split())}{more}" if first else ""
    return Note("note", f"A fix that was tried: {fix.description}", hint)


def rows_in(report: KernelReport) -> int:
    return len(report.rows) + len(report.layout_lines)


def layout_at(report: KernelReport, row: int) -> str:
    """The name of the layout in that row of the table. It is empty for an operation's row."""
    return dict(enumerate(report.layout_lines, len(report.rows))).get(row, "")


def _layout_picture(report: KernelReport, name: str) -> Scene:
    try:
        layout = report.layouts[name]
    except LayoutError as error:
        return Scene(str(error), "", (), Table({}))
    return fragment_scene(layout) if isinstance(layout, Fragment) else memory_scene(layout)


def _picture(detail: Detail) -> Scene:
    result, fixed = detail.result, detail.fixed
    if result is None:
        return Scene("", "", (), Table({}))
    if isinstance(result, Fragment):
        return fragment_scene(result)
    if isinstance(result, Coalescing) and isinstance(fixed, Coalescing):
        scene = coalescing.before_and_after_scene(result, fixed)
    elif isinstance(result, Coalescing):
        scene = coalescing.coalescing_scene(result)
    elif isinstance(result, BankConflicts) and isinstance(fixed, BankConflicts):
        scene = banks.before_and_after_scene(result, fixed)
    elif isinstance(result, BankConflicts):
        scene = banks.banks_scene(result)
    else:
        return comparison_scene(result)
    fix = TextTable("The fix, written out", ("in", "text"), tuple(detail.spellings.items()))
    return replace(scene, tables=(fix,) if fix.rows else ())


def _heading(row: Operation, picture: Scene, is_launched: bool) -> str:
    if not picture.grids:
        return f"{row.place}, {row.label}: there is no picture of this one."
    if row.kind == CONFLICT:
        return "Where they disagree" if len(picture.grids) > 2 else "Who holds what"
    if row.verdict:
        return f"{row.place}, conversion, at the least. {row.detail().account}"
    assumed = f", with {row.assumed} as assumed" if row.assumed else ""
    is_whole = is_launched and row.unit == "wavefront"
    what = f"one block's {row.label}" if is_whole else f"one execution of the {row.label}"
    return f"{row.place}, {what}{assumed}. {picture.summary}"


def _about(row: Operation) -> tuple[Note, ...]:
    if row.standing == "open":
        return notes([question_about(row)])
    return notes([finding_on(row, row.detail())]) if row.is_narrow or (row.ratio or 0) > 1 else ()


def _chooser(report: KernelReport, chosen: int, heading: str) -> Chooser:
    choices = tuple(islice(choices_of(report), _MOST_CHOICES))
    title = "The conflict" if report.conflict_lines else "Operations, the worst first"
    if len(choices) < len(report.rows):
        title = f"The worst {len(choices):,} of {len(report.rows):,} operations"
    elif report.layout_lines:
        title += ", and then the layouts"
    shown = listed_lines(report, choices)
    name = base_name(report.listed_file) or "The IR"
    return Chooser(
        title, header_of(report), choices, chosen, heading, name, shown, partial(_chosen, report)
    )


def _chosen(report: KernelReport, operation: int) -> Scene:
    return kernel_scene(report, operation=operation)


def _data(report: KernelReport) -> Table:
    """As words, since a count may be unknown, or too large for an integer column."""
    names = (
        *("file", "line", "kind", "instruction", "width", "executions", "requests"),
        *("sectors", "wavefronts", "ideal", "verdict", "reason", "unused", "repeated"),
    )
    values = {name: [getattr(row, name) for row in report.rows] for name in names}
    values["file"] = [base_name(file) for file in values["file"]]
    words = {name: ["" if x is None else str(x) for x in own] for name, own in values.items()}
    return Table(dict.fromkeys(names, np.arange(len(report.rows))), words)
