"""Whether a copy's atom can move what a tensor's layout gives it, and what CuTe says if not."""

from collections.abc import Iterator

import numpy as np

from layout_explorer.core.arrays import Ints
from layout_explorer.core.finding import Finding
from layout_explorer.core.layouts.spaces import NOT_VECTORISED, RUN_TIME_UNIT
from layout_explorer.core.wording import cell
from layout_explorer.notations.cute.algebra.copy_atoms import CopyAtom
from layout_explorer.notations.cute.algebra.library import joined
from layout_explorer.notations.cute.algebra.terms import Term, identity_of, text_of
from layout_explorer.notations.cute.algebra.tiled import TiledCopy
from layout_explorer.notations.cute.algebra.values import RejectedError

_SIDES = {"S": "src", "D": "dst"}
_WAY_OUT = "Let each thread's values run along the mode whose stride is 1, or take a narrower atom."


def findings_on(copy: TiledCopy, tensor: Term, side: str, name: str) -> Iterator[Finding]:
    """For every thread. The first fault stands for the others."""
    if copy.atom is None or tensor.axes or (length := copy.atom.adjacent(side)) == 1:
        return

    def runs(layout: Term) -> Term:
        threads, share = copy.shares(layout.strided, side)
        return layout.with_layout(joined([share, threads]))

    offsets = runs(tensor).flat_values().reshape(-1, length)
    unswizzled = Term.of(*runs(tensor).strided).flat_values().reshape(-1, length)
    points = runs(identity_of(tensor.strided.sizes)).coordinates()

    def fault(run: int, place: int, says: str, hint: str) -> Finding:
        cells = [
            tuple(int(np.ravel(x, "F")[run * length + n]) for x in points)
            for n in (place, place + 1)
        ]
        thread = run // (len(offsets) // copy.threads)
        message = (
            f"{copy.atom} moves {length} adjacent values at a time. Thread {thread}'s include "
            f"{cell(name, cells[0])} and {cell(name, cells[1])}, at offsets {offsets[run, place]} "
            f"and {offsets[run, place + 1]}. {says}"
        )
        return Finding("copy_rejected", "error", message, hint)

    trips = str(RejectedError("", NOT_VECTORISED.format(_SIDES[side]))).strip()
    if gap := _first_gap(unswizzled):
        yield fault(*gap, trips, _WAY_OUT)
    elif tensor.has_run_time_unit:
        yield fault(0, 0, f"{RUN_TIME_UNIT.message} {trips}", RUN_TIME_UNIT.hint)
    elif gap := _first_gap(offsets):
        yield fault(
            *gap,
            "The swizzle has parted them.",
            f"Give it a base of {length.bit_length() - 1} or more.",
        )
    elif (astray := offsets[:, 0] % length != 0).any():
        says = (
            f"That compiles, but faults when it runs, since the first is no multiple of {length}."
        )
        yield fault(
            int(np.argmax(astray)), 0, says, f"Make the other strides multiples of {length}."
        )


def _first_gap(runs: Ints) -> tuple[int, int] | None:
    gaps = np.argwhere(np.diff(runs, axis=1) != 1)
    return (int(gaps[0, 0]), int(gaps[0, 1])) if len(gaps) else None


def check_copy(atom: CopyAtom | None, source: Term, destination: Term) -> None:
    """Of one thread's shares."""
    shapes = f"The source is {text_of(source.strided.shape)}, and the destination {text_of(destination.strided.shape)}."
    if atom and len(source.strided.sizes) != len(destination.strided.sizes):
        raise RejectedError(shapes, "CopyAtom rank-mismatch.")
    if source.size != destination.size:
        raise RejectedError(
            f"{shapes} Their sizes must be equal.", "size<1>(src_c) == size<1>(dst_c)"
        )
    for side, share in (("S", source), ("D", destination)) if atom else ():
        assert atom is not None
        length = atom.adjacent(side)
        if length == 1 or share.axes:
            continue
        offsets = Term.of(*share.strided).flat_values()
        assertion = NOT_VECTORISED.format(_SIDES[side])
        if share.strided.sizes[0] % length or _first_gap(offsets.reshape(-1, length)):
            raise RejectedError(
                f"{atom} moves {length} adjacent values at a time, but those of {text_of(share.strided)} "
                f"start at offsets {text_of(tuple(offsets[:length].tolist()))}. {_WAY_OUT}",
                assertion,
            )
        if share.has_run_time_unit:
            raise RejectedError(f"{RUN_TIME_UNIT.message} {RUN_TIME_UNIT.hint}", assertion)
