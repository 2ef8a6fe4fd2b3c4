"""TMA and the other bulk copies. They happen at once, and are neither counted nor watched."""

from collections.abc import Callable
from typing import Any

import numpy as np

from layout_explorer.analysis.tma.modes import MODES
from layout_explorer.core.arrays import Ints
from layout_explorer.core.finding import Finding
from layout_explorer.kernels import remarks
from layout_explorer.kernels.front_ends.ptx.arithmetic.forms import DTYPES, NotModelledError, Values
from layout_explorer.kernels.front_ends.ptx.arithmetic.table import rule_for
from layout_explorer.kernels.front_ends.ptx.machine import Machine, Step
from layout_explorer.kernels.front_ends.ptx.memory import MOST_SHARED_BYTES, WINDOWS
from layout_explorer.kernels.front_ends.ptx.steps.bytewise import (
    OutsideError,
    bytes_at,
    put_bytes,
    run_from,
)
from layout_explorer.kernels.front_ends.ptx.steps.computing import not_modelled
from layout_explorer.kernels.front_ends.ptx.steps.mbarriers import mbarrier_at
from layout_explorer.kernels.front_ends.ptx.steps.operands import Decoder, Source, read_all
from layout_explorer.kernels.front_ends.ptx.tensor_maps import ELEMENT_TYPES, FIELDS, SWIZZLES
from layout_explorer.kernels.trace import Visits
from layout_explorer.notations.ptx.model import Address, items_of

_REDUCTIONS = ("add", "min", "max", "and", "or", "xor")


def _by_each_thread(decoder: Decoder, sources: list[Source], act: Callable[..., None]) -> Step:
    """`act` takes the machine, the block, the thread, and its value of each source."""
    give_up, spot = not_modelled(decoder, f"{decoder.form.stem} with these operands"), decoder.spot

    def step(machine: Machine) -> None:
        values, doubts = read_all(machine, sources)
        for block, thread, *own in machine.each_thread(*values):
            try:
                if doubts is not None:
                    raise NotModelledError
                act(machine, block, thread, *own)
            except NotModelledError:
                give_up(machine)
                machine.notes["has_lost_bytes"] = True
            except OutsideError:
                machine.notes["has_lost_bytes"] = True
                if machine.launch.is_new("out_of_bounds", spot.line):
                    who = machine.name_of(block, thread)
                    message = f"{spot.where}: the bulk copy of {who} reaches outside its array."
                    witnesses: dict[str, Any] = {"threads": (thread,), "lines": (spot.line,)}
                    machine.launch.emit(Finding("out_of_bounds", "error", message, **witnesses))

    return step


def _generic(decoder: Decoder, operand: object, space: str) -> Source:
    if not isinstance(operand, Address):
        raise NotModelledError
    base, offset = decoder.address(operand)
    shift = offset + WINDOWS.get(space, 0)
    return Source(lambda machine: base.read(machine).astype(np.int64) + shift, base.slot)


def _box(fields: Values, corner: list[int], shared: int) -> tuple[Ints, Ints, Values]:
    """For each byte of a box: its address in global and in shared memory, and whether it exists."""
    rank = len(corner)
    box = fields["box_dim"][:rank]
    is_plain = not (
        fields["interleave_layout"] or fields["fill_mode"] or fields["swizzle_mode"] > 3
    )
    is_plain = (
        is_plain and (fields["element_stride"][:rank] == 1).all() and fields["rank"] == rank - 1
    )
    if not (is_plain and 0 <= fields["elemtype"] < len(ELEMENT_TYPES) and box.min() > 0):
        raise NotModelledError
    size = DTYPES[ELEMENT_TYPES[fields["elemtype"]]].itemsize
    if size * np.prod(box, dtype=float) > MOST_SHARED_BYTES:
        raise OutsideError
    within = np.indices(box[::-1].tolist(), np.int64).reshape(rank, -1)[::-1]
    points = within + np.array(corner)[:, None]
    exists = ((points >= 0) & (points < fields["global_dim"][:rank, None])).all(axis=0)
    far = fields["global_address"] + np.array([size, *fields["global_stride"][: rank - 1]]) @ points
    mode = MODES[SWIZZLES[fields["swizzle_mode"]]]
    rows = np.arange(len(far), dtype=np.int64) // box[0]
    near = mode.swizzle(shared + rows * max(mode.width, box[0] * size) + within[0] * size)
    each_byte = np.arange(size)
    return (
        (far[:, None] + each_byte).ravel(),
        (near[:, None] + each_byte).ravel(),
        exists.repeat(size),
    )


def _map_at(machine: Machine, block: int, thread: int, address: int) -> Values:
    content, doubts = bytes_at(machine, block, thread, run_from(address, FIELDS.itemsize))
    if doubts.any():
        raise NotModelledError
    return content.view(FIELDS).reshape(())


def bulk_copy(decoder: Decoder) -> Step:
    form, operands, spaces = decoder.form, decoder.operands, decoder.spaces
    if len(spaces) != 2 or any(
        word.startswith(("im2col", "multicast", "tile::")) for word in form.words
    ):
        raise NotModelledError
    loads, by_map, reduction = spaces[0] == "shared", form.has("tensor"), form.pick(_REDUCTIONS)
    sources = [_generic(decoder, *each) for each in zip(operands, spaces, strict=False)]
    mapped = operands[loads]
    assert isinstance(mapped, Address)
    numbers = (
        [x for group in mapped.coordinates for x in items_of(group)] if by_map else [operands[2]]
    )
    sources.append(
        _generic(decoder, operands[3 - by_map], "shared") if loads else decoder.source(0, "s32")
    )
    sources += [decoder.source(number, "s32") for number in numbers]
    spot, type = decoder.spot, next(iter(form.types), "")

    def act(
        machine: Machine, block: int, thread: int, to: int, origin: int, barrier: int, *given: int
    ) -> None:
        place, own_type = (machine, block, thread), type
        if by_map:
            fields = _map_at(*place, origin if loads else to)
            far, near, exists = _box(fields, list(given), to if loads else origin)
            own_type = ELEMENT_TYPES[fields["elemtype"]]
            origins, targets = (far, near) if loads else (near, far)
        elif 0 < given[0] <= MOST_SHARED_BYTES:
            origins, targets = run_from(origin, given[0]), run_from(to, given[0])
            exists = np.ones(given[0], bool)
        else:
            raise OutsideError
        content, doubts = np.zeros((2, len(exists)), np.uint8)
        if exists.any():
            content[exists], doubts[exists] = bytes_at(*place, origins[exists])
        if not loads:
            targets, content, doubts = targets[exists], content[exists], doubts[exists]
        if reduction and len(targets):
            old, old_doubts = bytes_at(*place, targets)
            function = rule_for(f"{reduction}.{own_type}", 3).function
            total = function(*(x.view(DTYPES[own_type])[None] for x in (old, content)))
            content, doubts = total.view(np.uint8)[0], np.maximum(doubts, old_doubts)
        if len(targets):
            put_bytes(*place, targets, content, doubts)
        if loads:
            waited = mbarrier_at(machine, block, barrier)
            waited.bytes_due -= len(exists)
            waited.settle(machine)
        kind = "tma_load" if loads else "tma_store"
        machine.launch.emit(Visits(machine.launch.uncounted(spot, kind, remarks.NOT_BY_LANES)))

    return _by_each_thread(decoder, sources, act)


def changed_map(decoder: Decoder) -> Step:
    """`tensormap.replace` sets a field of one, and `tensormap.cp_fenceproxy` copies one."""
    form, operands = decoder.form, decoder.operands
    addresses = [
        _generic(decoder, *each) for each in zip(operands, decoder.spaces or [""], strict=False)
    ]
    known = np.zeros(FIELDS.itemsize, np.uint8)

    def copied(machine: Machine, block: int, thread: int, to: int, origin: int) -> None:
        content = _map_at(machine, block, thread, origin).reshape(1).view(np.uint8)
        put_bytes(machine, block, thread, run_from(to, len(known)), content, known)

    if form.has("cp_fenceproxy"):
        return _by_each_thread(decoder, addresses, copied)
    name = form.pick(FIELDS.names or ())
    if not name:
        raise NotModelledError

    def replaced(machine: Machine, block: int, thread: int, address: int, *given: int) -> None:
        fields = _map_at(machine, block, thread, address)
        fields[name][given[:-1]] = given[-1]
        content = fields.reshape(1).view(np.uint8)
        put_bytes(machine, block, thread, run_from(address, len(known)), content, known)

    values = [decoder.source(each, f"s{form.bits}") for each in operands[1:]]
    return _by_each_thread(decoder, [addresses[0], *values], replaced)
