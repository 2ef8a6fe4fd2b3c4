"""A kernel's operations as a table beside its source, and the picture of the chosen one."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np

from layout_explorer.analysis.banks.conflicts import BankConflicts
from layout_explorer.analysis.coalescing.access import Coalescing
from layout_explorer.analysis.compare.layouts import Comparison
from layout_explorer.core.arguments import whole_number
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.layouts.fragment import Fragment
from layout_explorer.core.wording import count
from layout_explorer.kernels.findings import finding_on
from layout_explorer.kernels.fixes import Edit, Fix
from layout_explorer.kernels.operation import Operation, base_name
from layout_explorer.kernels.questions import question_about
from layout_explorer.kernels.report import KernelReport
from layout_explorer.kernels.trace import CONFLICT
from layout_explorer.scene.marks import Mark
from layout_explorer.scene.model import Chooser, Note, Scene, TextTable
from layout_explorer.scene.table import Table
from layout_explorer.views import lanes
from layout_explorer.views.compare import comparison_scene
from layout_explorer.views.fragment import fragment_scene
from layout_explorer.views.kernel_chips import chips_of
from layout_explorer.views.kernel_headline import headline
from layout_explorer.views.kernel_rows import choices_of, gap_in, header_of, listed_lines
from layout_explorer.views.legends import notes
from layout_explorer.views.memory import memory_scene

_MOST_PRINTED = 200  # lines
_MOST_CHOICES = 500
_OF_WASTE = ("uncoalesced", "bank_conflict", "narrow_access")


def kernel_scene(
    report: KernelReport,
    *,
    operation: int | None = None,
    request: int | None = None,
    picture: str = "lanes",
) -> Scene:
    """With the picture of one row of its table, and of the errors only its own.

    By default it is the worst one's picture, with every finding. Of an access, it draws the
    lanes of one `request`, or with `picture="layout"` which thread touches which element.
    """
    chosen = whole_number(operation or 0, "operation", 0, max(rows_in(report) - 1, 0))
    told = notes(report.findings)
    row = report.rows[chosen] if chosen < len(report.rows) else None
    drawn, heading = _drawn(report, chosen, request, picture)
    if row and row.kind == CONFLICT:  # point to the first cell that differs
        drawn = replace(drawn, focus=next((n.cells for n in drawn.notes if n.cells), ()))
    if operation is not None and not report.conflict_lines:
        own = (*notes(report.hazards), *(_about(row) if row else ()))
        others = (note for note in told if note.severity != "error" and note not in own)
        told = (*own, *others)
    if report.block or report.trace.workshop:
        told = _with_fixes(told, report)
        written_out = () if report.fixes else drawn.tables  # an edit that was run says more
        drawn = replace(drawn, tables=(*written_out, *_printed(report)))
    return replace(
        drawn,
        chips=tuple(chips_of(report)),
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
    told = tuple(
        note._replace(hint="", snippet="") if note.message in mended else note for note in told
    )
    errors = sum(note.severity == "error" for note in told)
    return (*told[:errors], *map(_about_a_fix, report.fixes), *told[errors:])


def _about_a_fix(fix: Fix) -> Note:
    first, *others = (edit.text.strip() for edit in fix.edits or [Edit()])
    more = f" And {count(len(others), 'more edit')}." if others else ""
    hint = f"Line {fix.edits[0].first} becomes: {' '.join(first.split())}{more}" if first else ""
    return Note("note", f"A fix that was tried: {fix.description}", hint, advises=True)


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


def requests_of(report: KernelReport, row: int) -> lanes.Access | None:
    """Those of that row of the table which can be stepped through."""
    own = report.rows[row] if row < len(report.rows) else None
    result = own and ((own.trips and own.trips()) or own.result)
    return result if isinstance(result, BankConflicts | Coalescing) else None


def _drawn(report: KernelReport, chosen: int, request: int | None, kind: str) -> tuple[Scene, str]:
    """With its heading."""
    nothing = Scene("", "", (), Table({}))
    if name := layout_at(report, chosen):
        scene = _layout_picture(report, name)
        return scene, f"{name}: {scene.summary}"
    if chosen >= len(report.rows):
        return nothing, ""
    row = report.rows[chosen]
    if access := requests_of(report, chosen):
        return _of_an_access(report, row, access, request, kind)
    result = row.result
    if not isinstance(result, Fragment | Comparison):
        return nothing, f"{row.place}, {row.label}: there is no picture of this one."
    scene = fragment_scene(result) if isinstance(result, Fragment) else comparison_scene(result)
    if row.kind == CONFLICT:
        return scene, "Where they disagree" if len(scene.grids) > 2 else "Who holds what"
    if row.verdict or row.purpose:
        return scene, f"{row.place}, conversion, at the least. {row.detail().account}"
    return scene, f"{row.place}, {row.label}. {scene.summary}"


def _of_an_access(
    report: KernelReport, row: Operation, access: lanes.Access, request: int | None, kind: str
) -> tuple[Scene, str]:
    assumed = f", with {row.assumed} as assumed" if row.assumed else ""
    heading = f"{row.place}, {row.label}{assumed}"
    if kind == "layout":
        scene = _touched(row.fragment or access.fragment)
    else:
        request = lanes.worst_request(access) if request is None else request
        if report.block:  # its fixes are edits, which may do something else
            is_telling = row.fixed and not report.hazards and lanes.is_ideal(row.fixed)
            scene = lanes.lanes_scene(access, row.fixed if is_telling else None, request, "At best")
        else:
            scene = lanes.lanes_scene(access, row.fixed, request)
        trip = request % access.plan.per_warp
        heading += f": warp {access.plan.warp_of(request)}, trip {trip}"
    spellings = tuple(row.detail().spellings.items())
    fix = TextTable("The fix, written out", ("in", "text"), spellings, advises=True)
    return replace(scene, tables=(fix,) if fix.rows else ()), heading


def _touched(fragment: Fragment) -> Scene:
    """An element that an access leaves alone is no fault."""
    scene = fragment_scene(fragment)
    tile = scene.grids[0]
    marks = None if tile.marks is None else tile.marks & ~np.uint8(Mark.FAULT)
    legend = tuple(item for item in scene.legend if item.mark != Mark.FAULT)
    grids = (replace(tile, marks=marks),)
    return replace(scene, grids=grids, legend=legend, focus=(), arrangement=())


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
    parts = (title, header_of(report), choices, chosen, heading, name, shown)
    return Chooser(*parts, partial(_chosen, report), gap_in(report))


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
