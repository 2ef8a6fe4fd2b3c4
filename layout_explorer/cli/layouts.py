"""The verbs that take one layout: `show` and `check`."""

from dataclasses import dataclass
from typing import Any

import click

from layout_explorer.analysis.compare.sources import compare_within
from layout_explorer.cli.compare import comparison_report
from layout_explorer.cli.reporting import Report, options, verb
from layout_explorer.cli.sources import PICK, READING, hints_of, layout_in, text_of
from layout_explorer.core.arguments import checked_sizes
from layout_explorer.core.finding import Finding, LayoutError
from layout_explorer.core.layouts.distribute import ORDERS, distribute
from layout_explorer.core.layouts.fragment import Fragment
from layout_explorer.core.layouts.kinds import Layout
from layout_explorer.core.target import NVIDIA
from layout_explorer.core.wording import count, listing
from layout_explorer.notations.found import Hints
from layout_explorer.notations.layouts import Layouts
from layout_explorer.notations.reading import layouts_of, read, with_lanes
from layout_explorer.notations.tilelang.errors import complaint_in, conflicts_in
from layout_explorer.views.legends import COLOURINGS

_LAYOUT = options(
    click.argument("source", required=False),
    PICK,
    READING,
    click.option("--thread", metavar="FORMULA", help="The thread, from i, j, k, ... and rep."),
    click.option("--slot", metavar="FORMULA", help="The slot. Inferred if left out."),
    click.option("--threads", type=int, help="The threads in the block."),
    click.option("--replicate", type=int, help="Copies of each element (default 1)."),
    click.option("--vector", type=int, help="Without formulas: elements in a run (default 1)."),
    click.option("--order", type=click.Choice(ORDERS), help="Without formulas (default row)."),
    click.option("--warp-size", type=int, help=f"Lanes in a warp (default {NVIDIA.warp_size})."),
    click.option("--name", help="What messages call the tile."),
)
_BUILDING = ("thread", "slot", "threads", "replicate", "vector", "order")
_VIEW = options(
    click.option("--colour-by", "--color-by", type=click.Choice(COLOURINGS), help="For figures."),
    click.option("--isolate-thread", type=int, help="Fade every other thread."),
    click.option("--isolate-warp", type=int, help="Fade every other warp."),
    click.option("--highlight", multiple=True, metavar="I,J", help="Outline an element."),
    click.option("--flip", is_flag=True, help="Put threads across, as TileLang does."),
)
_LAYOUTS_ONLY = Finding(
    "layouts_only",
    "note",
    "This judges the kernel's layouts only, and not its bank conflicts or its coalescing.",
    "For those, run `layout-explorer kernel` on the same file.",
)


@dataclass(frozen=True)
class _Flags:
    """The options of `_LAYOUT`. One that was left out is None."""

    source: str | None
    pick: str | None
    shape: str | None
    element_bytes: int | None
    swizzle_unit: str | None
    dynamic: str | None
    thread: str | None
    slot: str | None
    threads: int | None
    replicate: int | None
    vector: int | None
    order: str | None
    warp_size: int | None
    name: str | None

    def layout(self) -> Layout:
        if self.source is None:
            return self.applied_to(self._built())
        hints = self.hints()
        return self.applied_to(layout_in(text_of(self.source), self.pick, hints))

    def hints(self) -> Hints:
        """For reading a source."""
        for option in _BUILDING:
            if getattr(self, option) is not None:
                raise LayoutError(f"--{option} builds a layout, so it cannot join a SOURCE.")
        return hints_of(
            self.shape,
            element_bytes=self.element_bytes,
            swizzle_unit=self.swizzle_unit,
            dynamic=self.dynamic,
        )

    def applied_to(self, layout: Layout) -> Layout:
        layout = with_lanes(layout, self.warp_size)
        return layout if self.name is None else layout.with_name(self.name)

    def _built(self) -> Fragment:
        if self.shape is not None and self.thread is not None:
            return self._from_formulas(checked_sizes(self.shape, "shape"))
        if self.shape is not None and self.threads is not None and self.slot is None:
            sliders = _given(replicate=self.replicate, vector=self.vector, order=self.order)
            return distribute(checked_sizes(self.shape, "shape"), self.threads, **sliders)
        raise LayoutError(
            "Give a SOURCE; or --shape, and either a --thread formula or a count of --threads."
        )

    def _from_formulas(self, shape: tuple[int, ...]) -> Fragment:
        if self.vector is not None or self.order is not None:
            raise LayoutError(
                "--vector and --order write the formulas, so they cannot join --thread."
            )
        return Fragment(
            shape,
            forward_thread_fn=self.thread,
            forward_index_fn=self.slot,
            replicate=1 if self.replicate is None else self.replicate,
            threads=self.threads,
        )


def _given(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


@dataclass
class _Survey:
    """The layouts of a source, by name. Only the one to report on is kept."""

    checked: list[str]
    faulty: list[str]
    unread: dict[str, str]  # with the reason
    commented: int
    reported: Layout | None = None  # the first with a fault, or else the first

    @property
    def has_several(self) -> bool:
        return len(self.checked) + len(self.unread) > 1


def _surveyed(layouts: Layouts) -> _Survey:
    survey = _Survey([], [], dict(layouts.unsupported), layouts.commented)
    for title in list(layouts):
        try:
            layout = layouts.pop(title)  # and let go of its table
        except LayoutError as error:
            survey.unread[title] = str(error)
            continue
        is_first_fault = not layout.ok and not survey.faulty
        if survey.reported is None or is_first_fault:
            survey.reported = layout
        survey.checked.append(title)
        if not layout.ok:
            survey.faulty.append(title)
    return survey


def _say_what_was_covered(survey: _Survey) -> None:
    for title, reason in survey.unread.items():
        click.echo(f"Not checked: {title}. {reason}", err=True)
    if survey.has_several:
        checked = count(len(survey.checked), "layout")
        click.echo(f"Checked {checked}; with faults: {listing(survey.faulty, 20)}.", err=True)
    if survey.commented:
        click.echo(f"Passed over {count(survey.commented, 'comment')} with a layout.", err=True)


def _check_all(source: str, flags: _Flags) -> Report:
    hints = flags.hints()
    text = text_of(source)
    reading = read(text, hints)
    if any(conflicts_in(reading)):  # each of its layouts is sound, and that is not the question
        return comparison_report(compare_within(text, hints, flags.warp_size))
    if complaint := complaint_in(text):
        raise complaint
    survey = _surveyed(layouts_of(reading))
    if survey.reported is None:
        raise LayoutError(next(iter(survey.unread.values())))
    _say_what_was_covered(survey)
    layout = survey.reported
    if survey.has_several:
        layout = layout.with_name((survey.faulty or survey.checked)[0])
    layout = flags.applied_to(layout)
    if "tt.func" in text:
        layout = layout.with_remarks(_LAYOUTS_ONLY)
    data = {
        **_facts(layout),
        "checked": survey.checked,
        "faulty": survey.faulty,
        "unread": survey.unread,
        "commented": survey.commented,
    }
    missed = ""
    if survey.unread:
        missed = f"{count(len(survey.unread), 'layout')} could not be read. Of the rest:"
    return Report(layout, lambda: data, grids=0, unread=missed)


def _facts(layout: Layout) -> dict[str, Any]:
    ctas = {"ctas": layout.ctas} if layout.ctas > 1 else {}
    if not isinstance(layout, Fragment):
        return {"shape": layout.shape, "span": layout.span, **ctas}
    threads = [layout.threads.start, layout.threads.stop]
    return {"shape": layout.shape, "thread_range": threads, "num_values": layout.num_values, **ctas}


def _table(layout: Layout) -> dict[str, Any]:
    if isinstance(layout, Fragment):
        return {"tv": layout.tv}
    table: dict[str, Any] = {"offsets": layout.offsets}
    if layout.table.cluster:
        table["cta"] = layout.table.cluster.homes
    if layout.table.cells:
        table |= {"lanes": layout.lanes, "columns": layout.columns}
    return table | ({"points": layout.points} if layout.table.extents else {})


def _coordinates(text: str) -> tuple[int, ...]:
    try:
        return tuple(map(int, text.split(",")))
    except ValueError:
        raise LayoutError(f"--highlight takes coordinates such as 9,5, not {text!r}.") from None


@verb
@_LAYOUT
@_VIEW
def show(
    colour_by: str | None,
    isolate_thread: int | None,
    isolate_warp: int | None,
    highlight: tuple[str, ...],
    flip: bool,
    **flags: Any,
) -> Report:
    """Draw a layout, from formulas, slider values or a SOURCE.

    A SOURCE is TileLang, CuTe or Triton text, a file of it, or - for standard input.

    \b
    layout-explorer show --shape 16x8 --threads 32 --vector 2
    layout-explorer show --shape 16x8 --thread "i % 8 * 4 + j // 2" -o mma.svg
    """
    layout = _Flags(**flags).layout()
    view = _given(
        colour_by=colour_by,
        thread=isolate_thread,
        warp=isolate_warp,
        highlight=[_coordinates(text) for text in highlight] or None,
        flip=flip or None,
    )
    return Report(layout, lambda: _facts(layout) | _table(layout), view)


@verb
@_LAYOUT
def check(**given: Any) -> Report:
    """Report a layout's faults, to guard a kernel's CI.

    Of a SOURCE with several layouts, the first with a fault is reported. If one cannot be
    read, the exit status is not 0.

    \b
    layout-explorer check --shape 16x8 --thread "i % 8 * 4 + j // 2" --slot "j % 2"
    """
    flags = _Flags(**given)
    if flags.source is not None and flags.pick is None:
        return _check_all(flags.source, flags)
    layout = flags.layout()
    return Report(layout, lambda: _facts(layout), grids=0)
