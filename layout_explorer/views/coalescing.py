"""One request to global memory: the tile, the 128-byte lines that it touches, and the lanes."""

from dataclasses import replace

import numpy as np

from layout_explorer.analysis.access.ops import bytes_at
from layout_explorer.analysis.coalescing.access import Coalescing
from layout_explorer.analysis.coalescing.model import EVIDENCE
from layout_explorer.core.arguments import whole_number
from layout_explorer.core.arrays import Ints
from layout_explorer.core.finding import Finding
from layout_explorer.core.target import LINE_BYTES, NVIDIA, SECTOR_BYTES
from layout_explorer.core.wording import count
from layout_explorer.scene import palette
from layout_explorer.scene.model import (
    Axis,
    Cell,
    Fill,
    Grid,
    Label,
    LegendItem,
    Link,
    Scene,
    TextTable,
    Tooltip,
)
from layout_explorer.scene.table import Table
from layout_explorer.views.legends import notes
from layout_explorer.views.tile import Tile

_HUES = palette.HUES[[0, 1, 2, 5, 6]]  # with none that is near the colour of waste
_WASTE = palette.colours("#fbdcdc")
_COLOURS = np.vstack([_HUES, _WASTE, palette.FADED])
_UNUSED = len(_HUES)
_ELSEWHERE = _UNUSED + 1
_FILL = Fill("colour", _COLOURS)
# What follows the lanes' own numbers in a cell's `who`.
_NO_LANE = NVIDIA.warp_size
_WORDS = {
    "who": [*map(str, range(_NO_LANE)), "×", ""],
    "use": [
        *(f"wanted by lane {lane}" for lane in range(_NO_LANE)),
        "fetched, and not used",
        "not in this request",
    ],
}
_ADDRESS = "line {line} · sector {sector} · byte {byte} of the line"


class _Request:
    """The grids for one instruction. `side` keeps the keys of two of them apart."""

    def __init__(self, result: Coalescing, instruction: int, side: str = "") -> None:
        self.result = result
        self.side = side
        self.width = result.plan.op.width
        self.lanes = np.flatnonzero(result.addresses[instruction] >= 0)
        self.addresses = result.addresses[instruction, self.lanes]
        self.sectors = np.unique(self.addresses // SECTOR_BYTES)
        self.piece = f"piece{side}"
        self.sector = f"sector_key{side}"
        self.links = (Link(self.piece, self.piece), Link(self.sector, self.sector, faint=True))

    def _table(self, address: Ints, lane: Ints, /, **others: Ints) -> Table:
        """`lane` is -1 where none wants the address."""
        sector = address // SECTOR_BYTES
        is_fetched = np.isin(sector, self.sectors)
        rank = np.searchsorted(self.sectors, sector)
        who = np.where(lane >= 0, lane, np.where(is_fetched, _NO_LANE, _NO_LANE + 1))
        colour = np.where(lane >= 0, rank % len(_HUES), np.where(is_fetched, _UNUSED, _ELSEWHERE))
        within = rank * SECTOR_BYTES + address % SECTOR_BYTES
        columns = {
            "line": address // LINE_BYTES,
            "sector": sector,
            "byte": address % LINE_BYTES,
            "who": who,
            "use": who,
            "colour": colour,
            self.sector: sector,
            # What this request does not touch has no partner.
            self.piece: np.where(is_fetched, within // self.width, -1 - np.arange(len(address))),
        }
        return Table(columns | others, _WORDS)

    def _first_lane_at(self, address: Ints) -> Ints:
        pieces, first = np.unique(self.addresses, return_index=True)
        start = address - address % self.width
        lanes = np.append(self.lanes[first], -1)
        return lanes[np.where(np.isin(start, pieces), np.searchsorted(pieces, start), -1)]

    def tile(self) -> Grid:
        result = self.result
        tile = Tile(result.memory.shape)
        address = result.start + bytes_at(result.memory.offsets.ravel(), result.element_bytes)
        table = self._table(address, self._first_lane_at(address), element=np.arange(len(address)))
        return Grid(
            f"{self.side}The tile, by lane",
            table.extended(**tile.columns),
            *tile.axes,
            fill=_FILL,
            label=Label("{who}"),
            tooltip=Tooltip(tile.template(result.fragment.name), "{use}", _ADDRESS),
            links=(Link("element", "element"), *self.links),
            marks=tile.marks(),
        )

    def lines(self) -> Grid:
        """A cell for each place that one lane's access can take."""
        places = (
            self.sectors[:, None] * SECTOR_BYTES + np.arange(0, SECTOR_BYTES, self.width)
        ).ravel()
        unused = np.setdiff1d(places, self.addresses)
        address = np.concatenate([self.addresses, unused])
        lane = np.concatenate([self.lanes, np.full(len(unused), -1)])
        lines = np.unique(address // LINE_BYTES)
        row = np.searchsorted(lines, address // LINE_BYTES)
        table = self._table(address, lane, row=row, place=address % LINE_BYTES // self.width)
        starts = tuple(f"{line * LINE_BYTES:,}" for line in lines.tolist()) or ("",)
        return Grid(
            f"{self.side}The lines touched",
            table,
            Axis("row", len(starts), "line at byte", names=starts),
            Axis(
                "place",
                LINE_BYTES // self.width,
                "byte",
                step=self.width,
                heavy_every=SECTOR_BYTES // self.width,
            ),
            fill=_FILL,
            label=Label("{who}", crowds=False),
            tooltip=Tooltip(_ADDRESS, "{use}", empty="not fetched"),
            links=self.links,
        )

    def by_lane(self) -> Grid:
        number = np.searchsorted(self.sectors, self.addresses // SECTOR_BYTES) + 1
        row = np.zeros_like(self.lanes)
        return Grid(
            f"{self.side}Each lane's sector, of the {len(self.sectors)} touched",
            self._table(self.addresses, self.lanes, lane=self.lanes, row=row, number=number),
            Axis("row", 1, names=("",)),
            Axis("lane", NVIDIA.warp_size, "lane"),
            fill=_FILL,
            label=Label("{number}"),
            tooltip=Tooltip("lane {lane}", _ADDRESS, empty="inactive"),
            links=self.links,
        )


_LEGEND = (
    LegendItem("wanted (a colour for each sector)", tuple(map(palette.code_of, _HUES))),
    LegendItem("× fetched, and not used", (palette.code_of(_WASTE[0]),)),
    LegendItem("(heavy lines part the 32-byte sectors)"),
)


def _cost(result: Coalescing) -> str:
    return f"{count(result.sectors, 'sector')} in {count(result.requests, 'request')}"


def coalescing_scene(result: Coalescing, *, instruction: int | None = None) -> Scene:
    """By default, the request that wastes most."""
    if instruction is None:
        instruction = result.worst()
    whole_number(instruction, "instruction", 0, len(result.addresses) - 1)
    request = _Request(result, instruction)
    tile = Tile(result.memory.shape)

    def locate(finding: Finding) -> list[Cell]:
        return tile.cells(0, tile.numbers(finding.cells))

    number, lane = np.nonzero(result.addresses >= 0)
    address = result.addresses[number, lane]
    data = {"instruction": number, "lane": lane, "address": address}
    caption = f"This is {EVIDENCE}"
    if instruction != result.worst() or result.sectors == result.ideal:  # else a finding tells it
        caption = f"{result.account(instruction)} {caption}"
    verdict = "coalesced"
    if result.sectors > result.ideal:
        share = result.unused_bytes / (result.sectors * SECTOR_BYTES)
        verdict = f"{share:.0%} of the bytes are not used"
    return Scene(
        summary=f"{result.op}: {_cost(result)} (ideal {result.ideal:,}), {verdict}",
        caption=caption,
        grids=(request.tile(), request.lines(), request.by_lane()),
        data=Table({**data, "sector": address // SECTOR_BYTES}),
        legend=_LEGEND,
        notes=notes(result.findings, locate),
        tables=_suggested(result),
        arrangement=((0, 1), (2,)),
    )


def _suggested(result: Coalescing) -> tuple[TextTable, ...]:
    if (better := result.suggestion) is None:
        return ()
    title = f"The suggested thread layout: {better.op}, {_cost(better)}"
    return (TextTable(title, ("in", "text"), tuple(better.spellings.items()), advises=True),)


def before_and_after_scene(before: Coalescing, after: Coalescing) -> Scene:
    """The worst request of each of two thread layouts."""
    old = _Request(before, before.worst(), "Before: ")
    new = _Request(after, after.worst(), "After: ")
    return replace(
        coalescing_scene(before),
        summary=f"From {_cost(before)} to {_cost(after)}",
        grids=(old.tile(), old.lines(), new.tile(), new.lines()),
        arrangement=((0, 1), (2, 3)),
    )
