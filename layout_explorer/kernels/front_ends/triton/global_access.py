"""A load, store or copy through a tensor of pointers: its width, and its addresses on each trip."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from layout_explorer.analysis.access.ops import COPY, INACTIVE, WIDEST
from layout_explorer.core.arrays import Flags, Ints
from layout_explorer.core.layouts.fragment import Fragment
from layout_explorer.core.layouts.memory import MemoryLayout
from layout_explorer.core.limits import MAX_ID
from layout_explorer.core.target import LINE_BYTES, NVIDIA
from layout_explorer.core.wording import count
from layout_explorer.kernels.front_ends.triton.arithmetic import Array, Datum, Unknown
from layout_explorer.kernels.front_ends.triton.holders import first_run, moving, without_repeats
from layout_explorer.kernels.front_ends.triton.proofs import Proof
from layout_explorer.kernels.front_ends.triton.releases import Release
from layout_explorer.kernels.front_ends.triton.running import ELEMENTS_IN_A_STEP, Turn
from layout_explorer.kernels.trace import Doubt, Emit, Requests, Site, Tile
from layout_explorer.notations.triton.ir.model import Op, integers

ASYNC_COPY = "ttg.async_copy_global_to_local"
FAMILIES = {
    "tt.load": "ld",
    "tt.store": "st",
    "tt.atomic_rmw": "atom",
    "tt.atomic_cas": "atom",
    ASYNC_COPY: COPY,
}
_MASK_POSITIONS = {"tt.load": 1, "tt.store": 2, "tt.atomic_rmw": 2}
_STEPS_TO_COUNT = 8


class GlobalAccess:
    """Call `plan` once the proofs are known, and before the run."""

    def __init__(self, op: Op) -> None:
        self.op = op
        self.family = FAMILIES[op.name]
        self.type = op.types[0]
        self.size = self.type.pointee.bytes
        position = _MASK_POSITIONS.get(op.name, len(op.operands))
        masks = [op.keyed["mask"]] if "mask" in op.keyed else op.operands[position : position + 1]
        self.watched = [op.operands[0], *masks]
        for value in self.watched:
            if value.type and value.type.shape != self.type.shape:
                raise op.malformed("has operands whose shapes do not fit its type")
        self.tv = moving(self.type.pointee, self.family)
        self.vector = 1
        self._proofs: list[Proof] = []
        self._leading = self.tv
        self._unknown = ""

    @property
    def width(self) -> int:
        return self.vector * self.size

    @property
    def instruction(self) -> str:
        return f"{self.family}.b{8 * self.width}"

    def plan(self, releases: Sequence[Release], most: int) -> None:
        """`most` is the longest vector that the other end of a copy allows."""
        newest, *older = releases
        self._proofs = self._proofs_in(newest)
        is_plain_load = self.family == "ld" and len(self.watched) == 1
        if is_plain_load and "isVolatile" not in self.op.attributes:
            constancies = [
                self._proofs[0].along(axis).constancy for axis in range(len(self.type.shape))
            ]
            self.tv = without_repeats(self.tv, self.type.shape, constancies)
        self.vector = self._vector_in(newest, most)
        for release in older:
            if (other := self._vector_in(release, most) * self.size) != self.width:
                self._unknown = (
                    f"Triton {newest.name} moves {self.width} bytes at a time here, and "
                    f"{release.name} moves {other}. Their dumps look the same."
                )
        lanes = self.tv[:, :: self.vector].reshape(
            -1, NVIDIA.warp_size, self.tv.shape[1] // self.vector
        )
        self._leading = lanes.transpose(0, 2, 1).reshape(-1, NVIDIA.warp_size)

    def _proofs_in(self, release: Release) -> list[Proof]:
        return [release.proofs.get(value, Proof()) for value in self.watched]

    def _vector_in(self, release: Release, most: int) -> int:
        axis, run = first_run(self.tv[0], self.type.shape)
        promised = integers(self.op.attributes.get("contiguity", ""))
        provable = max([self._provable(self._proofs_in(release), axis), *promised])
        return max(min(run, provable, most, self._widest(release) // self.size), 1)

    def _widest(self, release: Release) -> int:
        if self.family != "atom":
            return WIDEST if self.family == COPY else release.widest
        is_float_add = "fadd" in self.op.words and self.size <= 4
        return release.widest_float_add if is_float_add else self.size

    def _provable(self, proofs: Sequence[Proof], axis: int) -> int:
        pointers, *masks = (proof.along(axis) for proof in proofs)
        aligned = max(pointers.divisibility // self.size, 1)
        return min(pointers.contiguity, aligned, *(mask.constancy for mask in masks))

    def emit_requests(self, site: Site, data: list[Datum], turn: Turn, emit: Emit) -> int:
        """Gives the steps that it took."""
        addresses, mask = (*data, np.array(True))[:2]
        if self._unknown:
            emit(Doubt(site, self._unknown))
        if not isinstance(mask, Unknown) and not mask.any():
            return 0
        if isinstance(addresses, Unknown):
            emit(Doubt(site, f"Its address depends on {addresses.source}."))
            return 0
        if isinstance(mask, Unknown):
            emit(Doubt(site, f"Its mask depends on {mask.source}."))
            return 0
        # An address before its tensor stays apart from INACTIVE.
        wanted = self._by_lane(addresses) & (2**62 - 1)
        wanted[self._leading < 0] = INACTIVE
        if not mask.all():
            wanted = np.where(self._by_lane(mask), wanted, INACTIVE)
        is_read_by_all = not self.type.shape and self.family == "ld"
        repeats = turn.times * (turn.warps if is_read_by_all else 1)
        emit(Requests(site, wanted[None], repeats, 0, tile=partial(self._tile, addresses, mask)))
        return _STEPS_TO_COUNT + 2 * self.tv.size // ELEMENTS_IN_A_STEP

    def _by_element(self, array: Array) -> Array:
        return np.broadcast_to(array, self.type.shape or (1,)).ravel()

    def _by_lane(self, array: Array) -> Array:
        return np.asarray(self._by_element(array)[self._leading])

    def _tile(self, addresses: Array, mask: Array) -> Tile:
        wanted = self._by_element(mask).astype(bool)
        shape = self.type.shape or (1,)
        memory = _memory(self._by_element(addresses), wanted, shape, self.size)
        tv = np.where((self.tv >= 0) & wanted[self.tv], self.tv, -1)
        moved = Fragment.from_table(shape, tv, name=memory.name).with_element_bits(8 * self.size)
        along_memory = self._provable(self._proofs, memory.table.order[0]) * self.size
        widest = max(min(along_memory, WIDEST), self.width)
        op = self.instruction.replace("atom", "st")
        return Tile(moved, memory, self.size, op, widest, self._obstacle(memory.table.order[0]))

    def _obstacle(self, along_memory: int) -> str:
        """What Triton would have to know, to move more at a time."""
        axis, run = first_run(self.tv[0], self.type.shape)
        if self.vector >= min(run, WIDEST // self.size):  # the layout may follow from the proof
            axis = along_memory
            if self._provable(self._proofs, axis) > self.vector or self.width >= WIDEST:
                return ""
        pointers, *masks = (proof.along(axis) for proof in self._proofs)
        if any(mask.constancy == self.vector for mask in masks):
            lacking = f"that the mask is the same for {2 * self.vector} elements in a row"
        elif pointers.contiguity == self.vector:
            lacking = f"that {count(2 * self.vector, 'element')} in a row are neighbours"
        else:
            lacking = f"that a run starts at a multiple of {2 * self.width} bytes"
        return f"Triton cannot prove {lacking}."


def _memory(addresses: Ints, wanted: Flags, shape: tuple[int, ...], size: int) -> MemoryLayout:
    """Counted from the line that the lowest address is in."""
    relative = addresses - addresses[wanted].min() // LINE_BYTES * LINE_BYTES
    if abs(relative).max() > MAX_ID // 2:  # only which bytes share a line bears on the count
        line, within = np.divmod(relative, LINE_BYTES)
        relative = np.unique(line, return_inverse=True)[1] * LINE_BYTES + within
    return MemoryLayout.from_offsets(
        (relative // size).reshape(shape), name="tile", element_bytes=size
    )
