"""`atom` and `red`. Threads that meet at one address take turns, in the order of their numbers."""

from collections.abc import Callable

import numpy as np

from layout_explorer.core.arrays import Ints
from layout_explorer.kernels.front_ends.ptx import races
from layout_explorer.kernels.front_ends.ptx.arithmetic.forms import (
    DTYPES,
    Form,
    NotModelledError,
    Values,
)
from layout_explorer.kernels.front_ends.ptx.arithmetic.table import rule_for
from layout_explorer.kernels.front_ends.ptx.machine import (
    Doubts,
    Machine,
    Step,
    doubts_or_zero,
    either,
)
from layout_explorer.kernels.front_ends.ptx.places import Place
from layout_explorer.kernels.front_ends.ptx.steps.access import Access
from layout_explorer.kernels.front_ends.ptx.steps.operands import Decoder, read_all
from layout_explorer.notations.ptx.model import Operand, items_of, names_in

Update = Callable[..., Values]
_OWN: dict[str, Update] = {
    "exch": lambda _, new: new,
    "inc": lambda old, limit: np.where(old >= limit, 0, old + 1),
    "dec": lambda old, limit: np.where((old == 0) | (old > limit), limit, old - 1),
}
_UFUNCS: dict[str, np.ufunc] = {
    **{"add": np.add, "min": np.minimum, "max": np.maximum},
    **{"and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor},
}


def _update_of(form: Form, name: str) -> Update:
    if name in (*_OWN, "cas"):
        return _OWN.get(name, _OWN["exch"])
    if form.type in ("f32", "f64") or not form.is_real:
        return _UFUNCS[name]
    function = rule_for(f"{name}.{form.type}", 3).function
    return lambda old, new: function(old[None], new[None])[0]


def _in_shared(form: Form, name: str, adds_one: bool) -> str:
    """The card has no shared atomic on floats, nor arithmetic on 64 bits."""
    if name == "cas":
        return "atom.cas"
    if form.is_real or (form.bits == 64 and name != "exch"):
        return "atom.loop"
    return "atom.inc" if adds_one else "atom"


def atomic(decoder: Decoder) -> Step:
    form, operands = decoder.form, decoder.operands
    name = form.pick(("cas", *_OWN, *_UFUNCS))
    if not name or form.has("async"):
        raise NotModelledError
    results: tuple[Operand, ...] = items_of(operands[0]) if form.stem == "atom" else ()
    address, *given = operands[bool(results) :]
    given = given[: 1 + (name == "cas")]
    type, size = form.type, DTYPES[form.type].itemsize
    by_element = list(zip(*(decoder.sources(each, type) for each in given), strict=True))
    access = Access(decoder, address, "atomic", size, size * len(by_element), decoder.space)
    writers = [decoder.writer(result, type) for result in results]
    is_used = any(x.text in decoder.instance.flow.ever_read for x in names_in(*results))
    update, bits = _update_of(form, name), 8 * access.reach.width
    in_shared = _in_shared(form, name, name == "add" and given == [1] and not is_used)

    def step(machine: Machine) -> None:
        inputs = [read_all(machine, sources) for sources in by_element]
        places, faults = access.places(machine, machine.mask)
        for place in places:
            stem = in_shared if place.region.space == "shared" else "atom"
            access.count(machine, place, f"{stem}.b{bits}")
            if name == "cas":  # the plain read before such a loop is no race
                races.note_handover(machine, place)
            else:
                races.note_write(
                    machine, place, access.reach, lambda: machine.running, is_strong=True
                )
        for number, (values, doubts) in enumerate(inputs):
            olds, unknown = np.zeros(machine.shape, DTYPES[type]), faults
            for place in places:
                own = _doubts_after(place, size, number, doubts)
                _apply(machine, place, number, update, values, olds if is_used else None)
                unknown = either(unknown, own)
            if writers:
                writers[number](machine, olds, unknown)

    return step


def _doubts_after(place: Place, size: int, number: int, doubts: Doubts) -> Doubts:
    """One unknown operand spoils its address, for every thread that goes there."""
    if doubts is not None:
        mask = doubts != 0 if place.span.mask is None else (doubts != 0) & place.span.mask
        indices, mask, doubts = np.broadcast_arrays(
            place.span.indices(place.storage, size), mask, doubts
        )
        by_element = place.storage.doubts_to_change().reshape(-1, size)
        place.part(by_element, size, number)[indices[mask]] = doubts_or_zero(doubts)[mask][:, None]
    return place.doubts(size, number)


def _apply(
    machine: Machine,
    place: Place,
    number: int,
    update: Update,
    operands: list[Values],
    olds: Values | None,
) -> None:
    size = operands[0].itemsize
    active = machine.full(machine.running if place.span.mask is None else place.span.mask)
    cells = place.part(place.storage.data_to_change().view(operands[0].dtype), size, number)
    indices = machine.full(place.span.indices(place.storage, size))[active]
    given = [machine.full(each)[active] for each in operands]
    before = cells[indices]
    if olds is None and isinstance(update, np.ufunc):
        update.at(cells, indices, *given)
    else:
        seen = (
            _compared(cells, indices, *given)
            if len(given) == 2
            else _in_turns(cells, indices, update, given[0])
        )
        if olds is not None:
            olds[active] = seen
    machine.changes += bool((before != cells[indices]).any())


def _in_turns(cells: Values, indices: Ints, update: Update, given: Values) -> Values:
    order = np.argsort(indices, kind="stable")
    turns = np.arange(len(order)) - np.searchsorted(indices[order], indices[order])
    by_turn = order[np.argsort(turns, kind="stable")]
    seen = np.empty_like(given)
    for threads in np.split(by_turn, np.cumsum(np.bincount(turns))[:-1]):
        seen[threads] = cells[indices[threads]]
        cells[indices[threads]] = update(seen[threads], given[threads])
    return seen


def _compared(cells: Values, indices: Ints, expected: Values, new: Values) -> Values:
    """One by one, since a loop of these brings every thread back to one address many times."""
    now = dict(zip(indices.tolist(), cells[indices].tolist(), strict=True))
    seen = []
    for index, wanted, value in zip(indices.tolist(), expected.tolist(), new.tolist(), strict=True):
        seen.append(now[index])
        if now[index] == wanted:
            now[index] = value
    cells[list(now)] = np.array(list(now.values()), cells.dtype)
    return np.array(seen, cells.dtype)
