"""A tensor's owners before and after a resharding, and the transfers between devices."""

import itertools
import math
from collections import Counter
from dataclasses import replace

import numpy as np

from layout_explorer.analysis.meshes.resharding import Resharding
from layout_explorer.analysis.meshes.sharding import PARTIAL, Region, Sharding
from layout_explorer.core.arrays import Ints
from layout_explorer.core.wording import count, span, times
from layout_explorer.scene import palette
from layout_explorer.scene.marks import Mark
from layout_explorer.scene.model import (
    Axis,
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
from layout_explorer.views.legends import mark_legend, notes, owner_words
from layout_explorer.views.tile import Tile

_MOST_ELEMENTS = 256  # a larger tensor is drawn as blocks between the cuts
_MOST_ROWS = 64
_ARROW_ROWS = 5
Cuts = list[list[int]]


def _cuts(*sides: Sharding) -> Cuts:
    shape = sides[0].shape
    if math.prod(shape) <= _MOST_ELEMENTS:
        return [list(range(size + 1)) for size in shape]
    regions = [region for side in sides for region in side.regions.values() if all(region)]
    return [
        sorted({end for r in regions for end in (r[axis].start, r[axis].stop)})
        for axis in range(len(shape))
    ]


def _slices(region: Region) -> str:
    return f"[{', '.join(f'{part.start}:{part.stop}' for part in region)}]"


def _owner_grid(sharding: Sharding, cuts: Cuts, devices: list[int], role: str) -> Grid:
    """An entry for each piece and each device that holds it. `role` keys it to a row of devices."""
    tile = Tile(tuple(len(ends) - 1 for ends in cuts))
    held = np.zeros((*tile.shape, len(devices)), bool)
    for device, region in sharding.regions.items():
        pieces = [
            slice(*np.searchsorted(ends, (r.start, r.stop)))
            for ends, r in zip(cuts, region, strict=True)
        ]
        held[..., devices.index(device)][tuple(pieces)] = all(region)
    held = held.reshape(-1, len(devices))
    element, holder = np.nonzero(held)
    packed = np.packbits(held, axis=1)
    _, examples, group = np.unique(packed.view(f"V{packed.shape[1]}").ravel(), True, True)
    sets = held[examples]
    short, long = owner_words(
        [np.array(devices)[members].tolist() for members in sets], "D", "device"
    )
    parts = [[span(a, b - 1) for a, b in itertools.pairwise(ends)] for ends in cuts]
    columns: dict[str, Ints] = {
        "element": element,
        role: holder,
        "short": group[element],
        "long": group[element],
    }
    table = Table(
        {**columns, **tile.columns},
        {"short": short, "long": long, **dict(zip(tile.names, parts, strict=True))},
    )
    axes = list(tile.axes)
    if len(cuts) == 2 and tile.shape != sharding.shape:
        axes = [
            replace(axis, names=tuple(map(str, ends[:-1])))
            for axis, ends in zip(axes, cuts, strict=True)
        ]
    elif tile.shape != sharding.shape:
        axes = [replace(axis, title=axis.title and f"{axis.title} (pieces)") for axis in axes]
    partial = PARTIAL in sharding.placements
    return Grid(
        sharding.described()
        if sharding.mesh.size <= 8
        else f"{', '.join(sharding.placements)} on {times(sharding.mesh.shape)} devices",
        table,
        axes[0],
        axes[1],
        Fill(role, palette.distinct()),
        Label("Σ{short}" if partial else "{short}", crowds=False),
        Tooltip(
            tile.template(sharding.name),
            footer="partial sums on {long}" if partial else "on {long}",
        ),
        links=(Link("element", "element"), Link(role, f"{role}_device", faint=True)),
        marks=tile.marks({Mark.REPLICA: (held.sum(axis=1) > 1) & ("R" in sharding.placements)}),
    )


def _legend(devices: list[int], grids: tuple[Grid, ...]) -> tuple[LegendItem, ...]:
    codes = map(palette.code_of, palette.distinct())
    keys = [
        LegendItem(f"D{device}", (code,)) for device, code in zip(devices[:8], codes, strict=False)
    ]
    return (*keys, *mark_legend(grids, {Mark.REPLICA: "replicated"}))


def _regions_table(regions: list[Region], **ids: list[int]) -> Table:
    columns = {name: np.array(values, int) for name, values in ids.items()}
    return Table(
        {**columns, "region": np.arange(len(regions))}, {"region": [*map(_slices, regions)]}
    )


def sharding_scene(sharding: Sharding) -> Scene:
    devices = sorted(sharding.regions)
    grids = (_owner_grid(sharding, _cuts(sharding), devices, "holder"),)
    return Scene(
        summary=f"{sharding.name} ({times(sharding.shape)}) on {count(len(devices), 'device')}",
        caption="D is the device that holds an element.",
        grids=grids,
        data=_regions_table(list(sharding.regions.values()), device=list(sharding.regions)),
        legend=_legend(devices, grids),
        notes=notes(sharding.findings),
    )


def resharding_scene(change: Resharding) -> Scene:
    a = change.before
    b = change.after
    moves = change.transfers
    devices = sorted({*a.regions, *b.regions})
    cuts = _cuts(a, b)
    before = _owner_grid(a, cuts, devices, "sender")
    after = _owner_grid(b, cuts, devices, "receiver")
    grids = (
        replace(before, title=f"Before: {before.title}"),
        replace(after, title=f"After: {after.title}"),
        _device_grid(change, devices),
    )
    kinds = Counter(collective.kind for collective in change.collectives)
    choice = ", ".join(
        f"{number} × {kind}" if number > 1 else kind for kind, number in kinds.items()
    )
    teams = tuple(
        (
            c.kind,
            "none" if c.root is None else f"device {c.root}, position {c.root_position}",
            str(c.team),
        )
        for c in change.collectives
    )
    listed = tuple(
        (f"D{m.source}", f"D{m.target}", _slices(m.region), f"{m.size:,}")
        for m in moves[:_MOST_ROWS]
    )
    title = "What must move"
    if len(moves) > _MOST_ROWS:
        title += f": the first {_MOST_ROWS} of {len(moves):,}"
    verdict = f"would use {choice or 'no collective'}" if change.ok else "would refuse"
    if change.ok and any(finding.code == "uneven" for finding in change.findings):
        verdict += " if the shards were even"
    tables = (
        TextTable("What nvFuser would emit", ("collective", "root", "team"), teams),
        TextTable(title, ("from", "to", "region", "elements"), listed),
    )
    return Scene(
        summary=f"{a.name} ({times(a.shape)}): {count(change.moved, 'element')} must move; nvFuser "
        f"{verdict}",
        caption=(
            "The transfers follow from ownership. nvFuser's choice is read from its source, and "
            "was not run."
        ),
        grids=grids,
        data=_regions_table(
            [m.region for m in moves],
            source=[m.source for m in moves],
            target=[m.target for m in moves],
        ),
        legend=_legend(devices, grids),
        notes=notes(change.findings),
        tables=tuple(table for table in tables if table.rows),
    )


def _device_grid(change: Resharding, devices: list[int]) -> Grid:
    """Senders above receivers, with an arrow for each pair that exchanges data."""
    senders, receivers = (
        [devices.index(d) for d in side.regions] for side in (change.before, change.after)
    )
    place = np.array([*senders, *receivers])
    last = _ARROW_ROWS - 1
    row = np.repeat([0, last], [len(senders), len(receivers)])

    sent = Counter[int]()
    received = Counter[int]()
    for move in change.transfers:
        sent[move.source] += move.size
        received[move.target] += move.size
    totals = [f"sends {sent[device]:,}" for device in change.before.regions]
    totals += [f"receives {received[device]:,}" for device in change.after.regions]
    table = Table(
        {
            "row": row,
            "place": place,
            "device": Derived.digit("place"),
            "total": np.arange(len(place)),
            "sender_device": np.where(row == 0, place, -1),
            "receiver_device": np.where(row == last, place, -1),
        },
        {"device": list(map(str, devices)), "total": totals},
    )
    marks = np.full((_ARROW_ROWS, len(devices)), Mark.VOID, np.uint8)
    marks[row, place] = Mark.NONE
    pairs = dict.fromkeys((move.source, move.target) for move in change.transfers)
    return Grid(
        "Transfers",
        table,
        Axis("row", _ARROW_ROWS, names=("before", *[""] * (last - 1), "after")),
        Axis("place", len(devices), names=("",) * len(devices)),
        Fill("place", palette.distinct()),
        Label("D{device}"),
        Tooltip("device {device}", footer="{total} elements"),
        links=(Link("sender_device", "sender"), Link("receiver_device", "receiver")),
        marks=marks,
        arrows=tuple((devices.index(s) + 0.5, 1, devices.index(t) + 0.5, last) for s, t in pairs)[
            :4096
        ],
    )
