"""One instruction's way through the banks: the tile, the banks row by row, and the lanes."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from layout_explorer.analysis.access.ops import bytes_at
from layout_explorer.analysis.banks.conflicts import BankConflicts
from layout_explorer.analysis.banks.model import BankModel
from layout_explorer.analysis.banks.suggest import Suggestion
from layout_explorer.core.arguments import whole_number
from layout_explorer.core.arrays import Ints
from layout_explorer.core.finding import Finding
from layout_explorer.core.wording import count
from layout_explorer.scene import palette
from layout_explorer.scene.cells import cell_numbers
from layout_explorer.scene.marks import Mark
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
from layout_explorer.scene.table import Derived, Table
from layout_explorer.views.legends import mark_legend, notes
from layout_explorer.views.tile import Tile

_MOST_LINES = 32
# A hue for each four banks, which is one 16-byte access. What is not being moved is faint.
_BY_BANK = palette.lightened(palette.HUES, [0, 0.08, 0.16, 0.24])
_FILL = Fill(
    "colour", np.vstack([palette.thinned(palette.HUES, [0.38, 0.34, 0.3, 0.26]), _BY_BANK])
)


class _Step:
    """The grids for one group of one instruction. `side` keeps the keys of two steps apart."""

    def __init__(self, result: BankConflicts, instruction: int, group: int, side: str = "") -> None:
        self.result = result
        self.model = result.model
        self.side = side
        self.addresses = result.addresses[instruction]
        self.piece = self.model.piece(result.plan.op)
        self.groups = result.groups(instruction)
        self.chosen = (self.groups == group) & (self.addresses >= 0)
        self.clashing = result.rivalry(instruction) > 1
        self.word = f"unit{side}"
        self.bank = f"bank_key{side}"
        self.lane = f"piece{side}"

    def _table(
        self, address: Ints, chosen: Ints | None = None, /, **others: Ints | Derived
    ) -> Table:
        if chosen is None:
            chosen = np.isin(
                address // self.piece, self.addresses[self.chosen] // self.piece
            ).astype(int)
        bank = Derived.digit("address", self.model.bank_bytes, self.model.banks)
        columns: dict[str, Ints | Derived] = {
            "address": address,
            "chosen": chosen,
            "colour": self.model.bank_of(address) % len(_BY_BANK) + len(_BY_BANK) * chosen,
            "bank": bank,
            "word": Derived.digit("address", self.model.bank_bytes),
        }
        return Table(columns | others)

    def _keys(self) -> dict[str, Derived]:
        return {
            self.word: Derived.digit(
                "address", max(int(self.result.element_bytes), self.model.bank_bytes)
            ),
            self.bank: Derived.digit("address", self.model.bank_bytes, self.model.banks),
            self.lane: Derived.digit("address", self.piece),
        }

    def _links(self) -> tuple[Link, ...]:
        lanes = Link(self.lane, f"lane_{self.lane}")
        return Link(self.word, self.word), lanes, Link(self.bank, self.bank, faint=True)

    def tile(self) -> Grid:
        memory = self.result.memory
        tile = Tile(self.result.memory.shape)
        address = self.result.start + bytes_at(memory.offsets.ravel(), self.result.element_bytes)
        return Grid(
            f"{self.side}The tile, by bank",
            self._table(address, element=np.arange(memory.size), **tile.columns, **self._keys()),
            *tile.axes,
            fill=_FILL,
            label=Label("{bank}"),
            tooltip=Tooltip(
                tile.template(self.result.fragment.name),
                "byte {address} · word {word} · bank {bank}",
            ),
            links=(Link("element", "element"), *self._links()),
            marks=tile.marks(),
            boundary="chosen",
        )

    def banks(self) -> Grid:
        """Every row of the banks if there are few; otherwise those that the instruction uses."""
        memory = self.result.memory
        size = self.result.element_bytes
        tile = Tile(self.result.memory.shape)
        spanned = math.ceil((self.result.start + memory.span * size) / self.model.row_bytes)
        lines: Ints = np.arange(min(spanned, _MOST_LINES))
        if spanned > _MOST_LINES:
            lines = np.unique(self.addresses[self.addresses >= 0] // self.model.row_bytes)
        lines = lines if len(lines) else np.zeros(1, int)
        starts = self.result.start + bytes_at(memory.offsets.ravel(), size)
        near = np.flatnonzero(np.isin(starts // self.model.row_bytes, lines))
        words = starts[near, None] // self.model.bank_bytes + np.arange(
            math.ceil(size / self.model.bank_bytes)
        )
        word, first = np.unique(words, return_index=True)
        table = self._table(
            word * self.model.bank_bytes,
            line=np.searchsorted(lines, word // self.model.banks),
            first=near[first // words.shape[1]],
            **replace(tile, key="first").columns,
            **self._keys(),
        )
        marks = np.zeros((len(lines), self.model.banks), np.uint8)
        grid = Grid(
            f"{self.side}The banks",
            table,
            Axis(
                "line",
                len(lines),
                "byte",
                names=tuple(str(line * self.model.row_bytes) for line in lines),
            ),
            Axis("bank", self.model.banks, "bank"),
            fill=_FILL,
            label=None,
            tooltip=Tooltip(
                "word {word} · bank {bank}",
                "from " + tile.template(self.result.fragment.name),
                empty="unused",
            ),
            links=self._links(),
            marks=marks,
            boundary="chosen",
        )
        contested = np.isin(
            table[self.lane], self.addresses[self.chosen & self.clashing] // self.piece
        )
        marks.flat[cell_numbers(grid, table.take(np.flatnonzero(contested)))] = Mark.FAULT
        return grid

    def _lanes_in_a_row(self) -> int:
        """How many neighbouring lanes share a group."""
        others = np.flatnonzero(self.groups != self.groups[0])
        return int(others[0]) if len(others) else self.model.lanes

    def lanes(self) -> Grid:
        lane = np.flatnonzero(self.addresses >= 0)
        key = f"lane_{self.lane}"
        table = self._table(
            self.addresses[lane],
            self.chosen[lane].astype(int),
            lane=lane,
            row=np.zeros_like(lane),
            **{key: Derived.digit("address", self.piece)},
        )
        return Grid(
            f"{self.side}First bank of each lane",
            table,
            Axis("row", 1, names=("",)),
            Axis("lane", self.model.lanes, "lane", heavy_every=self._lanes_in_a_row()),
            fill=_FILL,
            label=Label("{bank}"),
            tooltip=Tooltip(
                "lane {lane}",
                "byte {address} · word {word} · bank {bank}",
                empty="gives no address",
            ),
            links=(Link(key, self.lane), Link(key, key)),
            marks=self.clashing[None].astype(np.uint8) * np.uint8(Mark.FAULT),
        )


def _cost(result: BankConflicts) -> str:
    verdict = f"{result.ways}-way conflict" if result.ways > 1 else "no conflict"
    return f"{verdict}, {count(result.wavefronts, 'wavefront')}"


def _on_card(result: BankConflicts) -> str:
    return f" on {result.model.card}" if result.model.card else ""


def banks_scene(
    result: BankConflicts, *, instruction: int | None = None, group: int | None = None
) -> Scene:
    """By default, the worst group of the worst instruction."""
    if instruction is None:
        instruction = result.worst()[0]
    whole_number(instruction, "instruction", 0, len(result.addresses) - 1)
    if group is None:
        group = int(np.argmax(result.costs[instruction]))
    whole_number(group, "group", 0, result.group_count(instruction) - 1)
    step = _Step(result, instruction, group)
    grids = (step.tile(), step.banks(), step.lanes())
    tile = Tile(result.memory.shape)

    def locate(finding: Finding) -> list[Cell]:
        return tile.cells(0, tile.numbers(finding.cells))

    number, lane = np.nonzero(result.addresses >= 0)
    address = result.addresses[number, lane]
    data = {"instruction": number, "lane": lane, "address": address}
    caption = f"This is {result.model.evidence}"
    if (instruction, group) != result.worst() or result.ways <= 1:  # else a finding tells it
        account, _ = result.account(instruction, group)
        caption = f"{account} {caption}"
    return Scene(
        summary=f"{result.op}{_on_card(result)}: {_cost(result)} (ideal {result.ideal:,})",
        caption=caption,
        grids=grids,
        data=Table({**data, "bank": result.model.bank_of(address)}),
        legend=_legend(grids, result.model),
        notes=notes(result.findings, locate),
        arrangement=((0, 1), (2,)),
    )


def _legend(grids: tuple[Grid, ...], model: BankModel) -> tuple[LegendItem, ...]:
    again = f", repeating every {len(_BY_BANK)}" if model.banks > len(_BY_BANK) else ""
    return (
        LegendItem(f"banks 0 to {model.banks - 1}{again}", tuple(map(palette.code_of, _BY_BANK))),
        LegendItem("(strong: the lanes served together)"),
        *mark_legend(grids, {Mark.FAULT: "wants a bank that another lane wants"}),
    )


def before_and_after_scene(
    before: BankConflicts,
    after: BankConflicts,
    instruction: int | None = None,
    group: int | None = None,
) -> Scene:
    """The same lanes of the same instruction, on two layouts."""
    if instruction is None:
        instruction, group = before.worst()
    group = min(group or 0, *(result.group_count(instruction) - 1 for result in (before, after)))
    scene = banks_scene(after, instruction=instruction, group=group)
    old = _Step(before, instruction, group, "Before: ")
    new = _Step(after, instruction, group, "After: ")
    grids = (old.tile(), old.banks(), new.tile(), new.banks(), new.lanes())
    op = after.op if after.op == before.op else f"{before.op}, then {after.op}"
    return replace(
        scene,
        summary=f"{op}{_on_card(after)}: from {_cost(before)} to {_cost(after)}",
        caption=f"After: {scene.caption}",
        grids=grids,
        legend=_legend(grids, after.model),
        notes=notes(after.findings),
        arrangement=((0, 1), (2, 3), (4,)),
    )


def suggestion_scene(suggestion: Suggestion) -> Scene:
    """Before and after for the access that gains most, with every option and its spellings."""
    best = suggestion.best
    before, after = suggestion.by_gain()[0]
    scene = before_and_after_scene(before, after) if before else banks_scene(after)
    spellings = TextTable(
        "The best, written out", ("in", "text"), tuple(best.spellings.items()), advises=True
    )
    return replace(
        scene,
        summary=f"Best: {best.description}. {scene.summary}",
        notes=notes(suggestion.findings),
        tables=(options_table(suggestion), spellings),
    )


def options_table(suggestion: Suggestion) -> TextTable:
    best = suggestion.best.accesses

    def costs(accesses: Sequence[BankConflicts | None]) -> Iterator[str]:
        """Triton may choose another instruction than the one that heads the column."""
        for access, heading in zip(accesses, best, strict=True):
            if access is None:
                yield "impossible"
            else:
                yield _cost(access) + ("" if access.op == heading.op else f" as {access.op}")

    rows = [("as given", *costs(suggestion.before), "")]
    rows += [
        (option.description, *costs(option.accesses), f"{option.wasted_bytes:,}")
        for option in suggestion.options
    ]
    header = ("layout", *(access.op for access in best), "bytes wasted")
    return TextTable("Every access", header, tuple(rows), advises=True)
