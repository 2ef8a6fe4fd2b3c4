"""The verbs that take one layout: `show` and `check`."""

from typing import Any

import click

from layout_explorer.analysis.compare.sources import compare_within
from layout_explorer.cli.compare import comparison_report
from layout_explorer.cli.reporting import Report, options, verb
from layout_explorer.cli.sources import PICK, READING, hints_of, layout_in, text_of
from layout_explorer.core.arguments import checked_sizes
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.layouts.distribute import ORDERS, distribute
from layout_explorer.core.layouts.fragment import Fragment
from layout_explorer.core.layouts.kinds import Layout
from layout_explorer.core.target import NVIDIA
from layout_explorer.core.wording import count, listing
from layout_explorer.notations.found import Hints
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
_VIEW = options(
    click.option("--colour-by", "--color-by", type=click.Choice(COLOURINGS), help="For figures."),
    click.option("--isolate-thread", type=int, help="Fade every other thread."),
    click.option("--isolate-warp", type=int, help="Fade every other warp."),
    click.option("--highlight", multiple=True, metavar="I,J", help="Outline an element."),
    click.option("--flip", is_flag=True, help="Put threads across, as TileLang does."),
)


def _given(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def _from_flags(
    shape: str | None, thread: str | None, slot: str | None, threads: int | None, **sliders: Any
) -> Fragment:
    if shape is None or (thread is None and (threads is None or slot is not None)):
        raise LayoutError(
            "Give a SOURCE; or --shape, and either a --thread formula or a count of --threads."
        )
    sizes, sliders = checked_sizes(shape, "shape"), _given(**sliders)
    if thread is None:
        assert threads is not None
        return distribute(sizes, threads, **sliders)
    if sliders.keys() & {"vector", "order"}:
        raise LayoutError("--vector and --order write the formulas, so they cannot join --thread.")
    return Fragment(sizes, None, thread, forward_index_fn=slot, threads=threads, **sliders)


def _source_hints(flags: dict[str, Any]) -> Hints:
    reading = {key: flags[key] for key in ("shape", "element_bytes", "swizzle_unit")}
    if unused := [key for key in _given(**flags) if key not in reading]:
        raise LayoutError(f"--{unused[0]} builds a layout, so it cannot join a SOURCE.")
    return hints_of(**reading)


def _layout(source: str | None, pick: str | None, **flags: Any) -> Layout:
    if source is not None:
        hints = _source_hints(flags)
        return layout_in(text_of(source), pick, hints)
    del flags["element_bytes"], flags["swizzle_unit"]
    return _from_flags(**flags)


def _as_asked(layout: Layout, name: str | None, warp_size: int | None) -> Layout:
    layout = with_lanes(layout, warp_size)
    return layout if name is None else layout.with_name(name)


def _check_all(text: str, hints: Hints, name: str | None, warp_size: int | None) -> Report:
    """Every layout of a source. The report is on the first that has a fault."""
    reading = read(text, hints)
    if any(conflicts_in(reading)):  # each of its layouts is sound, and that is not the question
        return comparison_report(compare_within(text, hints, warp_size))
    if complaint := complaint_in(text):
        raise complaint
    layouts = layouts_of(reading)
    unread = dict(layouts.unsupported)
    checked, faulty = [], []
    shown: dict[bool, Layout] = {}  # the first sound one, and the first faulty one
    several = len(layouts) + len(unread) > 1
    for title in list(layouts):
        try:
            layout = layouts.pop(title)  # and let go of its table
        except LayoutError as error:
            unread[title] = str(error)
            continue
        shown.setdefault(layout.ok, layout.with_name(title) if several else layout)
        checked.append(title)
        if not layout.ok:
            faulty.append(title)
    if not checked:
        raise LayoutError(next(iter(unread.values())))
    for title, reason in unread.items():
        click.echo(f"Not checked: {title}. {reason}", err=True)
    if several:
        tally = f"Checked {count(len(checked), 'layout')}; with faults: {listing(faulty, 20)}."
        click.echo(tally, err=True)
    if layouts.commented:
        click.echo(f"Passed over {count(layouts.commented, 'comment')} with a layout.", err=True)
    worst = _as_asked(shown[not faulty], name, warp_size)
    data = {"checked": checked, "faulty": faulty, "unread": unread, "commented": layouts.commented}
    missed = f"{count(len(unread), 'layout')} could not be read. Of the rest:" if unread else ""
    return Report(worst, lambda: _facts(worst) | data, grids=0, unread=missed)


def _facts(layout: Layout) -> dict[str, Any]:
    if not isinstance(layout, Fragment):
        return {"shape": layout.shape, "span": layout.span}
    threads = [layout.threads.start, layout.threads.stop]
    return {"shape": layout.shape, "thread_range": threads, "num_values": layout.num_values}


def _table(layout: Layout) -> dict[str, Any]:
    return {"tv": layout.tv} if isinstance(layout, Fragment) else {"offsets": layout.offsets}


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
    name: str | None,
    warp_size: int | None,
    **flags: Any,
) -> Report:
    """Draw a layout, from formulas, slider values or a SOURCE.

    A SOURCE is TileLang, CuTe or Triton text, a file of it, or - for standard input.

    \b
    layout-explorer show --shape 16x8 --threads 32 --vector 2
    layout-explorer show --shape 16x8 --thread "i % 8 * 4 + j // 2" -o mma.svg
    """
    layout = _as_asked(_layout(**flags), name, warp_size)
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
def check(
    source: str | None, pick: str | None, name: str | None, warp_size: int | None, **flags: Any
) -> Report:
    """Report a layout's faults, to guard a kernel's CI.

    Of a SOURCE with several layouts, the first with a fault is reported. If one cannot be
    read, the exit status is not 0.

    \b
    layout-explorer check --shape 16x8 --thread "i % 8 * 4 + j // 2" --slot "j % 2"
    """
    if source is not None and pick is None:
        hints = _source_hints(flags)
        return _check_all(text_of(source), hints, name, warp_size)
    layout = _as_asked(_layout(source, pick, **flags), name, warp_size)
    return Report(layout, lambda: _facts(layout), grids=0)
