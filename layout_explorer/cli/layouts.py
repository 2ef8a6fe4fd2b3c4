"""The verbs that take one layout: `show` and `check`."""

from typing import Any

import click

from layout_explorer.cli.reporting import Report, options, verb
from layout_explorer.core import limits
from layout_explorer.core.distribute import ORDERS, distribute
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.fragment import Fragment
from layout_explorer.core.target import NVIDIA
from layout_explorer.views.shared import COLOURINGS

_LAYOUT = options(
    click.option("--shape", help="The tile, such as 16x8."),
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
        raise LayoutError("Give --shape, and either a --thread formula or a count of --threads.")
    sizes, sliders = limits.sizes(shape, "shape"), _given(**sliders)
    if thread is None:
        assert threads is not None
        return distribute(sizes, threads, **sliders)
    if sliders.keys() & {"vector", "order"}:
        raise LayoutError("--vector and --order write the formulas, so they cannot join --thread.")
    return Fragment(sizes, None, thread, forward_index_fn=slot, threads=threads, **sliders)


def _layout(name: str | None, warp_size: int | None, **flags: Any) -> Fragment:
    return _from_flags(**flags)._replace(**_given(name=name, warp_size=warp_size))


def _facts(layout: Fragment) -> dict[str, Any]:
    threads = [layout.threads.start, layout.threads.stop]
    return {"shape": layout.shape, "thread_range": threads, "num_values": layout.num_values}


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
    """Draw a layout, from formulas or from slider values.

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
    return Report(layout, lambda: _facts(layout) | {"tv": layout.tv}, view)


@verb
@_LAYOUT
def check(**flags: Any) -> Report:
    """Report a layout's faults, to guard a kernel's CI.

    \b
    layout-explorer check --shape 16x8 --thread "i % 8 * 4 + j // 2" --slot "j % 2"
    """
    layout = _layout(**flags)
    return Report(layout, lambda: _facts(layout), grids=0)
