"""`ld`, `st` and the asynchronous copy."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from layout_explorer.kernels import remarks
from layout_explorer.kernels.front_ends.ptx import races
from layout_explorer.kernels.front_ends.ptx.arithmetic.forms import DTYPES, NotModelledError, Values
from layout_explorer.kernels.front_ends.ptx.flow import may_poll
from layout_explorer.kernels.front_ends.ptx.machine import Machine, Step, doubts_or_zero, either
from layout_explorer.kernels.front_ends.ptx.memory import WIDEST
from layout_explorer.kernels.front_ends.ptx.places import Place, Span
from layout_explorer.kernels.front_ends.ptx.steps.access import Access
from layout_explorer.kernels.front_ends.ptx.steps.operands import Decoder
from layout_explorer.notations.ptx.model import Name, Operand, items_of

_WORD = 4


def _plain_access(decoder: Decoder, address: Operand, registers: Operand, way: str) -> Access:
    size = DTYPES[decoder.form.type].itemsize
    width = size * len(items_of(registers))
    if width > WIDEST or width & width - 1 or decoder.form.has("async"):
        raise NotModelledError
    return Access(decoder, address, way, size, width, decoder.space)


def _counter(decoder: Decoder, access: Access) -> Callable[[Machine, Place], None]:
    stem, issue = "st" if decoder.form.stem == "st" else "ld", decoder.issue

    def count(machine: Machine, place: Place) -> None:
        width = issue.width(access.offset, access.reach.width, place.lowest, place.span.spread)
        if width:
            access.count(machine, place, f"{stem}.b{8 * width}")

    return count


def load(decoder: Decoder) -> Step:
    registers, address, *_ = decoder.operands
    access = _plain_access(decoder, address, registers, "load")
    writers = decoder.writers(registers, decoder.form.type)
    count, polls = _counter(decoder, access), may_poll(decoder.instruction)

    def step(machine: Machine) -> None:
        places, doubts = access.places(machine, machine.mask)
        for place in places:
            count(machine, place)
            if (
                polls and machine.notes.get(access) != place.lowest
            ):  # a loop that moves on is no wait
                machine.notes[access] = place.lowest
                machine.changes += 1
        for write, element in zip(writers, access.loaded(machine, places, doubts), strict=True):
            write(machine, *element)

    return step


def store(decoder: Decoder) -> Step:
    address, registers, *_ = decoder.operands
    access = _plain_access(decoder, address, registers, "store")
    sources = decoder.sources(registers, decoder.form.type)
    count, dtype = _counter(decoder, access), f"u{access.size}"

    def step(machine: Machine) -> None:
        elements = [(x.read(machine).view(dtype), machine.doubts_of((x.slot,))) for x in sources]
        for place in access.places(machine, machine.mask)[0]:
            count(machine, place)
            access.store(machine, place, elements)

    return step


@dataclass
class _Flight:
    """A copy that some threads have not waited for. `groups` numbers it for each."""

    place: Place
    width: int
    groups: Values
    threads: Values


def copy(decoder: Decoder) -> Step:
    """The bytes move at once, and a read before the wait is a race. What is not read becomes 0."""
    target, origin, width, *rest = decoder.operands
    if width not in (4, 8, 16):
        raise NotModelledError
    assert isinstance(width, int)
    reader = Access(decoder, origin, "load", _WORD, width, "global")
    writer = Access(decoder, target, "store", _WORD, width, "shared")
    given = rest[:-1] if decoder.form.has("L2::cache_hint") else rest
    is_flag = bool(given) and isinstance(given[0], Name) and given[0].bits == 1
    limit = decoder.source(given[0] if given else width, "pred" if is_flag else "s32")
    instruction = f"cp.async.b{8 * width}"

    def step(machine: Machine) -> None:
        sizes = np.where(limit.read(machine), 0, width) if is_flag else limit.read(machine)
        is_whole = (sizes >= width).all()
        mask = machine.mask if is_whole else machine.running & (sizes > 0)
        # A copy that is cut short may end with its array, though a whole one would not.
        needed = (
            width if mask is None else int(np.where(mask, np.minimum(sizes, width), width).min())
        )
        places, doubts = reader.places(machine, mask, needed=needed)
        words = reader.loaded(machine, places, either(doubts, machine.doubts_of((limit.slot,))))
        for number, (values, own) in enumerate(() if is_whole else words):
            kept = np.clip(sizes - _WORD * number, 0, _WORD).astype(np.uint32)
            words[number] = (
                values & (np.uint32(1) << 8 * kept) - 1,
                doubts_or_zero(own) * (kept > 0),
            )
        for place in places:
            reader.count(machine, place, instruction)
        for place in writer.places(machine, machine.mask)[0]:
            writer.count(machine, place, instruction)
            writer.store(machine, place, words)
            _take_off(machine, place, width)
        if machine.launch.is_new(remarks.COPY_LOWER_BOUND.code, None):
            machine.launch.emit(remarks.COPY_LOWER_BOUND)

    return step


def _committed(machine: Machine) -> Values:
    groups: Values = machine.notes.get("groups", np.zeros((1, 1), np.int32))
    return groups


def _take_off(machine: Machine, place: Place, width: int) -> None:
    if watch := place.storage.watch:
        threads = machine.running if place.span.mask is None else place.span.mask
        flight = _Flight(place, width, _committed(machine), threads)
        machine.notes.setdefault("flights", []).append(flight)
        races.set_in_flight(machine, place, width, machine.time)
        watch.copies_in_flight += 1


def commit(_: Decoder) -> Step:
    def step(machine: Machine) -> None:
        machine.notes["groups"] = _committed(machine) + machine.running

    return step


def wait(decoder: Decoder) -> Step:
    """For all but the newest groups; or with no number, for every copy."""
    newest = decoder.operands[0] if decoder.operands else -1
    if not isinstance(newest, int):
        raise NotModelledError
    return lambda machine: land(machine, newest)


def land(machine: Machine, newest: int) -> None:
    for flight in machine.notes.get("flights", []):
        landing = flight.threads & machine.running & (flight.groups < _committed(machine) - newest)
        if not landing.any():
            continue
        place = flight.place
        flight.threads = flight.threads & ~landing
        if flight.threads.any() or not np.array_equal(landing, place.span.mask):
            span = Span(place.span.relative, None if landing.all() else landing)
            place = place._replace(span=span, lowest=place.lowest + span.low)
        races.set_in_flight(machine, place, flight.width, 0)
        place.storage.watch.copies_in_flight -= not flight.threads.any()
    machine.notes["flights"] = [x for x in machine.notes.get("flights", []) if x.threads.any()]
