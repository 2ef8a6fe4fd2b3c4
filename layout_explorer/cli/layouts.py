"""The verbs that take one layout: `show` and `check`."""

from typing import Any

import click

from layout_explorer.cli.reporting import Report, options, verb
from layout_explorer.cli.sources import PICK, READING, layout_in, layouts_in, text_of
from layout_explorer.core import limits
from layout_explorer.core.distribute import ORDERS, distribute
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.fragment import Fragment
from layout_explorer.core.target import NVIDIA
from layout_explorer.core.wording import count, listing
from layout_explorer.notations.found import Layout
from layout_explorer.views.shared import COLOURINGS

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
    sizes, sliders = limits.sizes(shape, "shape"), _given(**sliders)
    if thread is None:
        assert threads is not None
        return distribute(sizes, threads, **sliders)
    if sliders.keys() & {"vector", "order"}:
        raise LayoutError("--vector and --order write the formulas, so they cannot join --thread.")
    return Fragment(sizes, None, thread, forward_index_fn=slot, threads=threads, **sliders)


def _layout(
    source: str | None, name: str | None, warp_size: int | None, worst: bool = False, **flags: Any
) -> Layout:
    pick, reading = (
        flags.pop("pick"),
        {key: flags.pop(key) for key in ("element_bytes", "swizzle_unit")},
    )
    layout: Layout
    if source is None:
        layout = _from_flags(**flags)
    else:
        reading["shape"] = flags.pop("shape")
        if unused := list(_given(**flags)):
            raise LayoutError(f"--{unused[0]} builds a layout, so it cannot join a SOURCE.")
        text = text_of(source)
        layout = (
            _worst(text, reading) if worst and pick is None else layout_in(text, pick, **reading)
        )
    lanes = warp_size if isinstance(layout, Fragment) else None
    return layout._replace(**_given(name=name, warp_size=lanes))


def _worst(text: str, reading: dict[str, Any]) -> Layout:
    layouts = layouts_in(text, **reading)
    if len(layouts) + len(layouts.unsupported) == 1:
        return layouts[next(iter(layouts))]
    for name, reason in layouts.unsupported.items():
        click.echo(f"Not checked: {name}. {reason}", err=True)
    faulty = [name for name, layout in layouts.items() if not layout.ok]
    click.echo(
        f"Checked {count(len(layouts), 'layout')}; with faults: {listing(faulty, 20)}.", err=True
    )
    name = (faulty or list(layouts))[0]
    return layouts[name]._replace(name=name)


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
    **flags: Any,
) -> Report:
    """Draw a layout, from formulas, slider values or a SOURCE.

    A SOURCE is TileLang, CuTe or Triton text, a file of it, or - for standard input.

    \b
    layout-explorer show --shape 16x8 --threads 32 --vector 2
    layout-explorer show --shape 16x8 --thread "i % 8 * 4 + j // 2" -o mma.svg
    """
    layout = _layout(**flags)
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
def check(**flags: Any) -> Report:
    """Report a layout's faults, to guard a kernel's CI.

    Of a SOURCE with several layouts, the first with a fault is reported.

    \b
    layout-explorer check --shape 16x8 --thread "i % 8 * 4 + j // 2" --slot "j % 2"
    """
    layout = _layout(worst=True, **flags)
    return Report(layout, lambda: _facts(layout), grids=0)
