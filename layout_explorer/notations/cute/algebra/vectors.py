"""Whether a copy's atom can move what a tensor's layout gives it, and what CuTe says if not."""

import math
from collections.abc import Iterator

import numpy as np

from layout_explorer.core.arrays import Ints
from layout_explorer.core.finding import Finding
from layout_explorer.core.layouts.spaces import NOT_VECTORISED, RUN_TIME_UNIT
from layout_explorer.core.wording import cell
from layout_explorer.notations.cute.algebra.copy_atoms import CopyAtom
from layout_explorer.notations.cute.algebra.library import joined, steps_of
from layout_explorer.notations.cute.algebra.terms import Term, identity_of, text_of
from layout_explorer.notations.cute.algebra.tiled import TiledCopy, TiledMma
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
        hint = f"Give it a base of {length.bit_length() - 1} or more."
        yield fault(*gap, "The swizzle has parted them.", hint)
    elif (astray := offsets[:, 0] % length != 0).any():
        says = f"That compiles, but faults when it runs: the first is no multiple of {length}."
        hint = f"Make the other strides multiples of {length}."
        yield fault(int(np.argmax(astray)), 0, says, hint)


def _first_gap(runs: Ints) -> tuple[int, int] | None:
    gaps = np.argwhere(np.diff(runs, axis=1) != 1)
    return (int(gaps[0, 0]), int(gaps[0, 1])) if len(gaps) else None


def on_slicing(tiled: TiledCopy | TiledMma, tensor: Term, side: str) -> Iterator[Finding]:
    """C++ follows a swizzle's bits through each mode, which it can only do in powers of two."""
    swizzle = tensor.printed.swizzle
    if not (swizzle and swizzle.bits) or tensor.printed.on_pointer:
        return
    bits, base, shift = swizzle.bits, swizzle.base, abs(swizzle.shift)
    fields = [(1 << base, 0), (1 << bits, 1 << base), (1 << (shift - bits), 0)]
    fields.append((1 << bits, 1 << (base + shift)))
    threads, share = tiled.shares(tensor.strided, side)
    trips = (
        _tripped(fields, size, abs(step), is_of_threads=part is threads)
        for part in (threads, share)
        for size, step in steps_of(part)
    )
    if not (assertion := next(filter(None, trips), "")):
        return
    cause = (
        f"The threads step through the tile as {text_of(threads)}, and their values as "
        f"{text_of(share)}. These cut across the bits of the swizzle."
    )
    hint = "Use powers of two in the swizzled modes, or pad the tile in place of the swizzle."
    yield Finding("copy_rejected", "error", str(RejectedError(cause, assertion)), hint)


def _tripped(fields: list[tuple[int, int]], size: int, step: int, is_of_threads: bool) -> str:
    """By composing the swizzle's bit fields with `size:step`, under C++'s weak conditions."""
    for width, weight in fields if step else ():
        if step % width and step > width:
            return "Stride Divisibility Condition"
        taken = min(-(-width // step), size)
        if size % taken:
            return "Shape Divisibility Condition"
        if is_of_threads and taken > 1 and (taken * step * weight).bit_count() > 1:
            return "Requires pow2 shape*stride."
        size //= taken
        step = -(-step // width)
    return ""


def check_copy(atom: CopyAtom | None, source: Term, destination: Term) -> None:
    """Of one thread's shares. The first mode is the atom's, whose two sides may differ in size."""
    shares = {"S": source.strided, "D": destination.strided}
    first, second = (text_of(share.shape) for share in shares.values())
    shapes = f"The source is {first}, and the destination {second}."
    if atom and len(shares["S"].sizes) != len(shares["D"].sizes):
        raise RejectedError(shapes, "CopyAtom rank-mismatch.")
    if len({math.prod(share.sizes[1 if atom else 0 :]) for share in shares.values()}) > 1:
        raise RejectedError(f"{shapes} They must match.", "size<1>(src_v) == size<1>(dst_v)")
    if atom:
        _check_side(atom, "S", source)
        _check_side(atom, "D", destination)


def _check_side(atom: CopyAtom, side: str, share: Term) -> None:
    length = atom.adjacent(side)
    if length == 1 or share.axes:
        return
    offsets = Term.of(*share.strided).flat_values()
    assertion = NOT_VECTORISED.format(_SIDES[side])
    if share.strided.sizes[0] % length or _first_gap(offsets.reshape(-1, length)):
        start = text_of(tuple(offsets[:length].tolist()))
        cause = (
            f"{atom} moves {length} adjacent values at a time, but those of "
            f"{text_of(share.strided)} start at offsets {start}."
        )
        raise RejectedError(f"{cause} {_WAY_OUT}", assertion)
    if share.has_run_time_unit:
        raise RejectedError(f"{RUN_TIME_UNIT.message} {RUN_TIME_UNIT.hint}", assertion)
