"""A layout as plain data, and back. Nothing that a picture or a finding shows is left out."""

import base64
import binascii
import math
import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from weakref import WeakValueDictionary

import numpy as np

from layout_explorer.core import limits
from layout_explorer.core.arguments import checked_shape
from layout_explorer.core.arrays import Ints
from layout_explorer.core.finding import Finding, LayoutError
from layout_explorer.core.formulas.digits import is_power_of_two
from layout_explorer.core.formulas.formula import Formulas
from layout_explorer.core.layouts.fragment import Fragment
from layout_explorer.core.layouts.kinds import Layout
from layout_explorer.core.layouts.memory import MemoryLayout
from layout_explorer.core.layouts.placements import Placements
from layout_explorer.core.layouts.spaces import (
    MAX_CTAS,
    TENSOR,
    Cluster,
    CopyInstruction,
    TensorCells,
)
from layout_explorer.core.layouts.tables import FragmentTable, MemoryTable
from layout_explorer.core.target import LINE_BYTES
from layout_explorer.panels.states import PackedLayout, Remark, with_value

_STEP = np.dtype("<i4")
_PLACEMENT_COLUMNS = 3  # element, thread and slot
# So that a layout which is still in use is not built again.
_alive: WeakValueDictionary[PackedLayout, Layout] = WeakValueDictionary()


def pack(layout: Layout) -> PackedLayout:
    remarks = tuple(Remark(f.code, f.severity, f.message, f.hint) for f in layout.remarks)
    packed = PackedLayout(shape=layout.shape, name=layout.name, remarks=remarks)
    packed = replace(packed, element_bits=layout.element_bits or 0)
    packed = replace(packed, arch=layout.table.arch, ctas=layout.ctas)
    if isinstance(layout, Fragment):
        packed = replace(
            packed,
            threads=(layout.threads.start, layout.threads.stop),
            slots=layout.num_values,
            replicas=layout.replicate_size,
            warp_size=layout.warp_size,
            by_cta=layout.table.by_cta,
        )
        packed = with_value(packed, "compiler", layout.table.compiler)
        if copy := layout.table.copy:
            packed = replace(packed, copy=copy.kind, copy_values=copy.values)
        formulas = list(layout.formulas)
        columns = list(layout.table.rows)
    else:
        start = layout.table.start % LINE_BYTES
        packed = replace(packed, kind="memory", row_length=layout.table.row_length, start=start)
        packed = with_value(packed, "space", layout.table.space)
        formulas = [layout.formula]
        columns = [layout.offsets.ravel()]
        packed = replace(packed, sharing=layout.table.sharing, extents=layout.table.extents)
        if cells := layout.table.cells:
            packed = replace(packed, per_cell=cells.per_cell, lane_copies=cells.lane_copies)
        if cluster := layout.table.cluster:
            packed = replace(packed, mirrors=cluster.mirrors)
            formulas.append(None)
            columns.append(cluster.homes.ravel())
    short = replace(packed, formulas=tuple(formula.text for formula in formulas if formula))
    packed = (
        short
        if all(formulas) and _gives(short, layout)
        else replace(packed, table=_compressed(columns))
    )
    _alive[packed] = layout
    return packed


def _gives(packed: PackedLayout, layout: Layout) -> bool:
    with suppress(LayoutError):
        return _built(packed) == layout
    return False


def unpack(packed: PackedLayout) -> Layout:
    if (layout := _alive.get(packed)) is None:
        layout = _alive[packed] = _built(packed)
    return layout


def _built(packed: PackedLayout) -> Layout:
    remarks = tuple(Finding(r.code, r.severity, r.message, r.hint) for r in packed.remarks)
    shape = checked_shape(packed.shape)
    if min(packed.slots, packed.element_bits, packed.row_length, packed.replicas - 1) < 0:
        raise _damaged()
    if packed.kind == "fragment":
        return Fragment.of(_fragment_table(packed, shape), packed.name, remarks)
    return MemoryLayout.of(_memory_table(packed, shape), packed.name, remarks)


def _fragment_table(packed: PackedLayout, shape: tuple[int, ...]) -> FragmentTable:
    if len(packed.threads) != 2 or not 0 <= packed.threads[0] < packed.threads[1]:
        raise _damaged()
    block = range(*packed.threads)
    if len(packed.formulas) == 2:
        thread, slot = packed.formulas
        table = Fragment(shape, None, thread, packed.replicas, slot, threads=block).table
        rows = table.rows
        given = table.given
    else:
        rows = Placements.of(*_columns(packed.table, _PLACEMENT_COLUMNS))
        given = Formulas()
        if rows.element.min(initial=0) < 0:
            raise _damaged()
    return FragmentTable(
        shape,
        rows,
        threads=block,
        num_values=packed.slots or rows.slots_used(),
        replicate_size=packed.replicas,
        given=given,
        warp_size=packed.warp_size,
        element_bits=packed.element_bits or None,
        compiler=packed.compiler,
        arch=packed.arch,
        ctas=packed.ctas,
        by_cta=packed.by_cta,
        copy=CopyInstruction(packed.copy, max(packed.copy_values, 1)) if packed.copy else None,
    )


def _memory_table(packed: PackedLayout, shape: tuple[int, ...]) -> MemoryTable:
    if len(packed.formulas) == 1 and packed.ctas == 1:
        table = MemoryLayout(shape, packed.formulas[0]).table
    else:
        offsets, *homes = _columns(packed.table, 1 if packed.ctas == 1 else 2)
        if len(offsets) != math.prod(shape):
            raise _damaged()
        cluster = _cluster(packed, homes[0].reshape(shape)) if homes else None
        table = MemoryTable(offsets.reshape(shape), cluster=cluster)
    if packed.sharing < 1 or (packed.extents and not _are_points(table.offsets, packed.extents)):
        raise _damaged()
    return replace(
        table,
        arch=packed.arch,
        cells=_cells(packed) if packed.per_cell or packed.space == TENSOR else None,
        sharing=packed.sharing,
        extents=packed.extents,
        element_bits=packed.element_bits or None,
        row_length=packed.row_length,
        space=packed.space,
        start=packed.start % LINE_BYTES,
    )


def _cluster(packed: PackedLayout, homes: Ints) -> Cluster:
    numbers = (*packed.mirrors, homes.min(), homes.max())
    is_count = is_power_of_two(packed.ctas) and packed.ctas <= MAX_CTAS
    if not (is_count and packed.mirrors and all(0 <= cta < packed.ctas for cta in numbers)):
        raise _damaged()
    return Cluster(packed.ctas, homes.astype(np.int64), packed.mirrors)


def _cells(packed: PackedLayout) -> TensorCells:
    if packed.per_cell not in (1, 2, 4, 8) or packed.lane_copies[:1] != (0,):
        raise _damaged()
    return TensorCells(packed.per_cell, packed.lane_copies)


def _are_points(offsets: Ints, extents: tuple[int, ...]) -> bool:
    is_shape = len(extents) <= limits.MAX_RANK and min(extents) > 0
    return bool(is_shape and 0 <= offsets.min() <= offsets.max() < math.prod(extents) <= 2**62)


def _compressed(columns: Sequence[Ints]) -> str:
    """As differences, which repeat in any regular table."""
    steps = np.diff(np.array(columns, _STEP), axis=1, prepend=np.zeros((len(columns), 1), _STEP))
    return base64.b64encode(zlib.compress(steps.tobytes())).decode()


def _columns(table: str, count: int) -> Ints:
    stream = zlib.decompressobj()
    most = limits.MAX_PLACEMENTS * count * _STEP.itemsize
    try:
        raw = stream.decompress(base64.b64decode(table), most + 1)
    except (binascii.Error, zlib.error, ValueError):
        raise _damaged() from None
    if not stream.eof or len(raw) > most or len(raw) % (count * _STEP.itemsize):
        raise _damaged()
    return np.cumsum(np.frombuffer(raw, _STEP).reshape(count, -1), axis=1, dtype=_STEP)


def _damaged() -> LayoutError:
    return LayoutError(
        "This state is damaged: a layout in it cannot be unpacked.", argument="state"
    )
