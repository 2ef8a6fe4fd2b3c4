"""What every access does: find its bytes, tell the trace, and be watched for races."""

from collections.abc import Sequence

import numpy as np

from layout_explorer.core.target import REGISTER_BYTES
from layout_explorer.kernels.front_ends.ptx import races
from layout_explorer.kernels.front_ends.ptx.arithmetic.forms import Values
from layout_explorer.kernels.front_ends.ptx.following import note_hop
from layout_explorer.kernels.front_ends.ptx.launch import LANES
from layout_explorer.kernels.front_ends.ptx.machine import Doubts, Machine, doubts_or_zero, either
from layout_explorer.kernels.front_ends.ptx.places import Place, Reach, found
from layout_explorer.kernels.front_ends.ptx.steps.operands import Decoder
from layout_explorer.kernels.front_ends.ptx.steps.spoiling import spoiler
from layout_explorer.kernels.trace import Doubt, Requests
from layout_explorer.notations.ptx.model import Operand

_COUNTED = ("global", "shared", "local")
_VERBS = {"load": "reads", "store": "writes", "atomic": "updates"}
_STRONG = ("relaxed", "acquire", "release")


class Access:
    """Through one address. `way` is "load", "store" or "atomic", and `size` an element's."""

    def __init__(
        self, decoder: Decoder, operand: Operand, way: str, size: int, width: int, space: str
    ) -> None:
        self.reach = Reach(decoder.spot, _VERBS[way], space, width)
        self.base, self.offset = decoder.address(operand)
        self.size = self.element_bytes = size
        self._way = way
        self._spoil = spoiler(decoder.instance, [] if way == "load" else [decoder.instruction])
        self._is_volatile = decoder.form.has("volatile")
        self._is_strong = way == "atomic" or bool(decoder.form.pick(_STRONG))

    def is_strong(self, machine: Machine, place: Place) -> bool:
        """In shared memory, `volatile` alone is the old way of counting on a warp's lockstep."""
        is_flag = place.region.space == "global" or machine.launch.has_fences
        return self._is_strong or (self._is_volatile and is_flag)

    def places(
        self, machine: Machine, mask: Values | None, shift: Values | None = None, **changes: int
    ) -> tuple[list[Place], Doubts]:
        """For the threads of `mask`, with the doubts of those that reach no place.

        `shift` is added to their addresses, and `changes` are to the access's `Reach`.
        """
        base = self.base.read(machine)
        if shift is not None:
            base = base.view(f"i{base.itemsize}") + shift
        doubts = machine.doubts_of((self.base.slot,))
        if doubts is not None and (doubts := doubts if mask is None else doubts * mask).any():
            self._give_up(machine, int(doubts.max()))
            mask = (doubts == 0) & (True if mask is None else mask)
        else:
            doubts = None
        if mask is not None and mask is not machine.mask and not mask.any():
            return [], doubts
        reach = self.reach._replace(**changes) if changes else self.reach  # type: ignore[arg-type]
        places, faults = found(machine, reach, base, self.offset, mask)
        if faults is not None and not places:
            self._give_up(machine, int(faults.max()), spoils=False)
        return places, either(doubts, faults)

    def _give_up(self, machine: Machine, reason: int, spoils: bool = True) -> None:
        launch = machine.launch
        if (space := self.reach.space or "global") in _COUNTED:
            site = launch.site(self.reach.spot, f"{space}_{self._way}", "", None, 0)
            launch.emit(Doubt(site, f"It depends on {launch.reasons[reason]}.", hides_visits=True))
        if spoils:
            self._spoil(machine, reason)

    def count(self, machine: Machine, place: Place, instruction: str) -> None:
        region, span = place.region, place.span
        if region.space not in _COUNTED:
            return
        blocks, threads = machine.shape
        addresses = span.marked + (place.lowest - region.window)
        is_alike = region.space == "shared" and len(addresses) == 1
        addresses = np.broadcast_to(addresses, (1 if is_alike else blocks, threads))[:, None]
        if region.space == "local":
            instruction, addresses = _interleaved(machine, instruction, addresses)
        kind = f"{region.space}_{self._way}"
        site = machine.launch.site(self.reach.spot, kind, instruction, region, self.element_bytes)
        executions = blocks
        if span.mask is not None and len(span.mask) > 1:
            executions = int(np.count_nonzero(span.mask.any(axis=1)))
        repeats, serials = (blocks, machine.serials[:1]) if is_alike else (1, machine.serials)
        machine.launch.emit(Requests(site, addresses, repeats, executions, serials))

    def loaded(
        self, machine: Machine, places: Sequence[Place], doubts: Doubts
    ) -> list[tuple[Values, Doubts]]:
        """Each element of the vector."""
        for place in places:
            races.note_read(machine, place, self.reach, self.is_strong(machine, place))
        elements = []
        for number in range(self.reach.width // self.size):
            values, own = np.zeros((1, 1), f"u{self.size}"), doubts
            for place in places:
                part, mask = place.read(self.size, number), place.span.mask
                is_whole = mask is None or len(places) == 1
                values = part if is_whole else np.where(mask, part, values)  # type: ignore[arg-type]
                in_memory = place.doubts(self.size, number)
                note_hop(machine, place, self.reach, in_memory, number * self.size)
                own = either(own, in_memory)
            elements.append((values, own))
        return elements

    def store(
        self, machine: Machine, place: Place, elements: Sequence[tuple[Values, Doubts]]
    ) -> None:
        def differs(number: int) -> Values:
            values, doubts = elements[number]
            unknown = either(doubts, place.doubts(self.size, number))
            is_other: Values = place.read(self.size, number) != values
            return is_other if unknown is None else is_other & (unknown == 0)

        def changes() -> Values:
            return np.asarray(np.any([machine.full(differs(n)) for n in range(len(elements))], 0))

        launch, is_strong = machine.launch, self.is_strong(machine, place)
        races.note_write(machine, place, self.reach, changes, is_strong)
        is_watched = place.storage.watch and launch.checks_hazards and not is_strong
        for number, (values, doubts) in enumerate(elements):
            place.write(values, doubts, number)
            note_hop(machine, place, self.reach, doubts, number * self.size)
            if is_watched:
                races.check_one_writer(machine, place, differs(number), number * self.size)
            if launch.faults_if_stored and place.region.space == "global":
                _tell_faults(machine, doubts_or_zero(doubts))
        machine.changes += 1


def _tell_faults(machine: Machine, doubts: Values) -> None:
    launch = machine.launch
    for reason in launch.faults_if_stored.keys() & np.unique(doubts).tolist():
        fault = launch.faults_if_stored.pop(reason)
        if launch.is_new(fault.code, fault.lines[0]):
            launch.emit(fault)


def _interleaved(machine: Machine, instruction: str, addresses: Values) -> tuple[str, Values]:
    """The card lays a warp's local memory out word by word, each lane's beside the next's."""
    stem, _, bits = instruction.rpartition(".b")
    words = max(int(bits) // 8 // REGISTER_BYTES, 1)
    word, within = np.divmod(addresses, REGISTER_BYTES)
    rows = word + np.arange(words)[:, None]
    warps = np.arange(machine.shape[1], dtype=np.int64) // LANES << 36
    spread = warps + (rows * LANES + machine.lanes) * REGISTER_BYTES + within
    return f"{stem}.b{int(bits) // words}", np.where(addresses < 0, -1, spread)
