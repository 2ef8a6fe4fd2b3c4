"""One request of one warp: its lanes against the banks, pass by pass, or against its sectors."""

from dataclasses import replace

import numpy as np

from layout_explorer.analysis.banks.conflicts import BankConflicts
from layout_explorer.analysis.coalescing.access import Coalescing
from layout_explorer.core.arrays import Ints
from layout_explorer.core.target import SECTOR_BYTES
from layout_explorer.core.wording import count
from layout_explorer.scene import palette
from layout_explorer.scene.model import Axis, Fill, Grid, Label, LegendItem, Link, Scene, Tooltip
from layout_explorer.scene.table import Table
from layout_explorer.views.tile import Tile

Access = BankConflicts | Coalescing
_COLOURS = np.vstack([palette.MINT, palette.FAULT, palette.FADED])
_FINE, _WAITING, _UNUSED = range(3)
_FILL = Fill("colour", _COLOURS)
_LINKS = (Link("holder", "holder"),)


def worst_request(result: Access) -> int:
    return result.worst()[0] if isinstance(result, BankConflicts) else result.worst()


def is_ideal(result: Access) -> bool:
    return result.ways == 1 if isinstance(result, BankConflicts) else result.sectors == result.ideal


def lanes_scene(
    result: Access, fixed: Access | None, request: int, title: str = "With the fix"
) -> Scene:
    """With the same request, as near as can be, after a fix."""
    grids = [_grid(result, request, "")]
    if fixed:
        after = _grid(fixed, min(request, len(fixed.addresses) - 1), f"{title}: ")
        grids.append(replace(after, advises=True))
    is_shared = isinstance(result, BankConflicts)
    words = {_FINE: "served at once", _WAITING: "shares its bank with another word"}
    words = words if is_shared else {_FINE: "wanted", _WAITING: "fetched, and not wanted"}
    legend = tuple(LegendItem(x, (palette.code_of(_COLOURS[n]),)) for n, x in words.items())
    rows = tuple((number,) for number in range(len(grids)))
    return Scene("", "", tuple(grids), Table({}), legend, arrangement=rows)


def _grid(result: Access, request: int, prefix: str) -> Grid:
    if isinstance(result, BankConflicts):
        return _passes(result, request, prefix)
    return _sectors(result, request, prefix)


def _pieces(result: Access, request: int, size: int) -> tuple[Ints, Ints]:
    """Each piece of that many bytes that a lane wants: the lane, and the piece's number."""
    addresses = result.addresses[request]
    lanes = np.flatnonzero(addresses >= 0)
    each = max(result.plan.op.width // size, 1)
    return lanes.repeat(each), (addresses[lanes, None] // size + np.arange(each)).ravel()


def _element_columns(result: Access, request: int, lanes: Ints) -> dict[str, Ints]:
    """The coordinates of the element at each lane's address."""
    elements = np.maximum(result.plan.leading[request][lanes], 0)
    coordinates = np.unravel_index(elements, result.memory.shape)
    return dict(zip(Tile(result.memory.shape).names, coordinates, strict=True))


def _passes(result: BankConflicts, request: int, prefix: str) -> Grid:
    model = result.model
    lanes, words = _pieces(result, request, model.bank_bytes)
    groups, banks = result.groups(request)[lanes], words % model.banks
    passes, rivals = np.zeros((2, len(lanes)), np.int64)
    total = 0
    for group in np.unique(groups):
        for bank in np.unique(banks[groups == group]):
            own = (groups == group) & (banks == bank)
            distinct, turns = np.unique(words[own], return_inverse=True)
            passes[own], rivals[own] = total + turns, len(distinct)
        total += int(rivals[groups == group].max())
    columns = {"lane": lanes, "holder": lanes, "bank": banks, "pass": passes + 1}
    columns |= {"byte": words * model.bank_bytes, "colour": (rivals > 1) * _WAITING}
    element = Tile(result.memory.shape).template(result.memory.name)
    return Grid(
        prefix + count(total, "pass", "passes"),
        Table(columns | _element_columns(result, request, lanes)),
        Axis("pass", max(total, 1), "pass", start=1),
        Axis("bank", model.banks, "bank"),
        _FILL,
        Label("{lane}", crowds=False),
        Tooltip(
            "Bank {bank}, pass {pass}",
            f"lane {{lane}} wants byte {{byte}}, from {element} on",
            empty="This bank is idle in this pass.",
        ),
        _LINKS,
        marks_empty=False,
    )


def _sectors(result: Coalescing, request: int, prefix: str) -> Grid:
    size = min(max(int(result.element_bytes), 1), result.plan.op.width, SECTOR_BYTES)
    in_a_sector = SECTOR_BYTES // size
    lanes, pieces = _pieces(result, request, size)
    sectors = np.unique(pieces // in_a_sector)
    fetched = (sectors[:, None] * in_a_sector + np.arange(in_a_sector)).ravel()
    unwanted = np.setdiff1d(fetched, pieces)
    pieces = np.concatenate([pieces, unwanted])
    holders = np.concatenate([lanes, -1 - np.arange(len(unwanted))])
    columns = {
        "lane": np.maximum(holders, -1) + 1,
        "who": np.maximum(holders, -1) + 1,
        "holder": holders,
        "sector": np.searchsorted(sectors, pieces // in_a_sector),
        "place": pieces % in_a_sector,
        "byte": pieces * size,
        "colour": (holders < 0) * _WAITING,
    }
    numbers = [str(lane) for lane in range(result.addresses.shape[1])]
    words = {
        "lane": ["", *numbers],
        "who": ["No lane wants it.", *(f"Lane {lane} wants it." for lane in numbers)],
    }
    starts = tuple(f"{sector * SECTOR_BYTES:,}" for sector in sectors.tolist()) or ("",)
    return Grid(
        prefix + count(len(sectors), "sector"),
        Table(columns, words),
        Axis("sector", len(starts), "sector at byte", names=starts),
        Axis("place", in_a_sector, "byte", step=size, prefix="+"),
        _FILL,
        Label("{lane}", crowds=False),
        Tooltip("Byte {byte}", "{who}", empty="No lane is active."),
        _LINKS,
    )
