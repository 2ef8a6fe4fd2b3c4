"""What the pictures of a cluster share, and the picture of a tile that is dealt to whole CTAs."""

from collections.abc import Sequence

from layout_explorer.core.arrays import coordinates_of
from layout_explorer.core.finding import Coordinates
from layout_explorer.core.layouts.fragment import Fragment
from layout_explorer.core.layouts.memory import MemoryLayout
from layout_explorer.core.wording import cell, count, named, times
from layout_explorer.scene import palette
from layout_explorer.scene.cells import highlighted
from layout_explorer.scene.marks import Mark
from layout_explorer.scene.model import Axis, Fill, Grid, Label, Link, Scene, Tooltip
from layout_explorer.scene.table import Table
from layout_explorer.views.legends import fault_count, mark_legend, notes, swatches
from layout_explorer.views.tile import Tile


def stacked_axis(title: str, ticks: range, ctas: Sequence[int], heavy_every: int = 0) -> Axis:
    """For the column `line`, which runs through each CTA's memory in turn."""
    if list(ctas) == [0]:
        return Axis("line", len(ticks), title, step=ticks.step, heavy_every=heavy_every)
    names = tuple(f"{cta}: {tick}" for cta in ctas for tick in ticks)
    every = heavy_every or len(ticks)
    return Axis("line", len(names), f"CTA: {title}", names=names, heavy_every=every)


def copies_sentence(layout: MemoryLayout) -> str:
    holders = layout.holders(*[0] * len(layout.shape))
    if len(holders) == 1:
        return ""
    return f" {named('CTA', holders)} hold the same elements, and only the first is drawn."


def share_grid(fragment: Fragment) -> Grid:
    tile = Tile(fragment.shape)
    element, cta, slot = fragment.placements
    return Grid(
        "Which CTA has this element?",
        Table({"element": element, "cta": cta, "slot": slot, **tile.columns}),
        *tile.axes,
        fill=Fill("cta", palette.HUES),
        label=Label("CTA{cta}"),
        tooltip=Tooltip(tile.template(fragment.name), "CTA {cta} · its value {slot}", "", "no CTA"),
        links=(Link("element", "element"),),
        marks=tile.marks(
            {Mark.REPLICA: fragment.table.copies > 1, Mark.FAULT: fragment.table.copies == 0}
        ),
        boundary="cta",
    )


def shares_scene(fragment: Fragment, highlight: Sequence[Coordinates]) -> Scene:
    tile = Tile(fragment.shape)
    grid = share_grid(fragment)
    last = coordinates_of(fragment.size - 1, fragment.shape)
    holders = named("CTA", [cta for cta, _ in fragment.owners(*last)])
    scene = Scene(
        summary=f"{fragment.name} ({times(fragment.shape)}): {count(fragment.size, 'element')} "
        f"over {count(fragment.ctas, 'CTA')}, in no thread's registers, "
        f"{fault_count(fragment.findings)}",
        caption=f"{cell(fragment.name, last)} is in the share of {holders}.",
        grids=(grid,),
        data=Table({name: grid.table.columns[name] for name in ("element", *tile.names, "cta")}),
        legend=(
            *swatches("CTA", range(fragment.ctas), palette.HUES),
            *mark_legend([grid], {Mark.REPLICA: "in several CTAs", Mark.FAULT: "fault"}),
        ),
        notes=notes(fragment.findings, lambda finding: tile.cells(0, tile.numbers(finding.cells))),
    )
    return highlighted(scene, tile.cells(0, tile.chosen(fragment.name, highlight)))
