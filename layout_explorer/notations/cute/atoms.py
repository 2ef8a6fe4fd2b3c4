"""The layouts of a printed MMA atom, TiledMMA or TiledCopy.

A TiledMMA prints only its atom's layouts, so the tiled ones are derived here.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from layout_explorer.core import limits
from layout_explorer.core.arguments import checked_shape
from layout_explorer.core.arrays import Ints, unravelled
from layout_explorer.core.finding import Finding, LayoutError
from layout_explorer.core.layouts.fragment import Fragment
from layout_explorer.core.layouts.spaces import CopyInstruction
from layout_explorer.core.target import NVIDIA
from layout_explorer.core.wording import times
from layout_explorer.notations.cute import hardware
from layout_explorer.notations.cute.build import prepare, thread_value_fragment
from layout_explorer.notations.cute.model import (
    Printed,
    Strided,
    leaves,
)
from layout_explorer.notations.cute.reader.fields import plain_layout, read_term, read_tiler
from layout_explorer.notations.found import Build, Hints, with_remarks

_AXES = {"a": (0, 2), "b": (1, 2), "c": (0, 1)}  # of M, N and K; CuTe keeps B as N x K
_SIDES = {"src": "source", "dst": "destination"}
_OTHER_SIDE = {"src": "dst", "dst": "src"}
_WIDEST_TILER = 2**14
Fields = Mapping[str, str]


def layouts_in(fields: Fields) -> Iterator[tuple[str, str, Callable[[Hints], Build]]]:
    """For each layout of one printout: its name, what messages call it, and its `prepare`."""
    title = "TiledMMA" if "thrlayoutvmnk" in fields else "MMA atom"
    for operand in [x for x in _AXES if x in fields]:
        name = f"{title} {operand.upper()}"
        if operand == "b":
            name += " (N x K)"
        yield name, operand.upper(), partial(_operand, fields, operand)
    sides = {side: name for side, name in _SIDES.items() if side in fields}
    if "tiled" in fields:
        yield "TiledCopy", "", partial(_copy, fields, None)
        for side in _distinct_sides(fields):
            yield f"TiledCopy {_SIDES[side]}", "", partial(_copy, fields, side)
    elif len(sides) == 2 and fields["src"] == fields["dst"]:
        yield "Copy atom", "", partial(_copy_atom, fields, "src")
    else:
        for side, name in sides.items():
            yield f"Copy atom {name}", "", partial(_copy_atom, fields, side)


def _distinct_sides(fields: Fields) -> list[str]:
    """Those that threads deal with, if the source and the destination differ."""
    with suppress(LayoutError):  # which the copy itself reports
        atom = _with_reference(_sides(fields))
        differ = {"src", "dst", "ref"} <= atom.keys() and atom["src"] != atom["dst"]
        if differ and not any(map(hardware.is_bulk, atom.values())):
            return [side for side in _SIDES if side != hardware.tensor_side(atom)]
    return []


def _with_reference(atom: dict[str, Strided]) -> dict[str, Strided]:
    """The DSL leaves out which side its tiled layout follows. For these atoms it is known."""
    if "ref" in atom or atom.keys() != _SIDES.keys():
        return atom
    rows = [side for side in _SIDES if _gives_matrix_rows(atom[side])]
    # The registers of one matrix also run lane after lane, but in shorter pieces.
    longest = max((atom[side].sizes[1] for side in rows), default=0)
    rows = [side for side in rows if atom[side].sizes[1] == longest]
    side = hardware.tensor_side(atom) or (_OTHER_SIDE[rows[0]] if len(rows) == 1 else "")
    return atom | {"ref": atom[side]} if side else atom


def _gives_matrix_rows(side: Strided) -> bool:
    """As the shared side of ldmatrix and stmatrix: lane after lane, each with a whole row."""
    threads, length = side.sizes
    is_warp = threads == NVIDIA.warp_size and length > 1
    return is_warp and np.array_equal(side.values()[:8].ravel(), np.arange(8 * length))


def _copy_atom(fields: Fields, side: str, hints: Hints) -> Build:
    """An atom has no tile of its own: it moves a row of values, numbered in the order of memory."""
    layout = _modes(fields[side], 2)
    _check_thread_count(fields, layout)
    reach = 1 + sum(
        (size - 1) * abs(stride)
        for size, stride in zip(leaves(layout.shape), leaves(layout.stride), strict=True)
    )
    tile = Hints(shape=hints.shape or checked_shape([reach]))
    atom = _sides(fields)
    if in_tensor_memory := hardware.tensor_side(atom):
        registers = atom[_OTHER_SIDE[in_tensor_memory]]
        return with_remarks(prepare(Printed(registers), tile), hardware.TENSOR_COPY)
    build = prepare(Printed(layout), tile)
    if hardware.is_bulk(layout):
        return lambda: hardware.copy_by_cta(
            thread_value_fragment(layout.values(), tile.shape or ())
        )
    return build


def _sides(fields: Fields) -> dict[str, Strided]:
    return {name: _modes(fields[name], 2) for name in ("src", "dst", "ref") if name in fields}


def _check_thread_count(fields: Fields, atom: Strided) -> None:
    if "thrid" in fields:
        threads = math.prod(plain_layout(fields["thrid"]).sizes)
        if threads != atom.sizes[0]:
            raise LayoutError(f"The atom has {threads} threads, but its layout {atom.sizes[0]}.")


def _required(fields: Fields, name: str, label: str) -> str:
    if name not in fields:
        raise LayoutError(f"The printout lacks its {label} line. Paste all of it.")
    return fields[name]


def _modes(text: str, count: int) -> Strided:
    layout = plain_layout(text)
    if len(layout.sizes) != count:
        raise LayoutError(f"Expected {count} modes, but {text[:80]} has {len(layout.sizes)}.")
    return layout


def _per_dimension(text: str) -> list[Strided | None]:
    if len(modes := read_tiler(text)) != 3:
        raise LayoutError(f"Expected an entry for each of M, N and K, but got {text[:80]}.")
    return modes


def _size(mode: Strided | None, otherwise: int = 1) -> int:
    return math.prod(mode.sizes) if mode else otherwise


class _Side(NamedTuple):
    """One dimension of an operand's tile: atoms over threads, and that again over `repeats`.

    With an atom 16 high, 2 atoms down and 3 repeats, row 5 of the second atom's third repeat is
    row 5 + 16 * (1 + 2 * 2) = 85 of 96, before the permutation.
    """

    atom: int
    atoms: int
    permutation: Strided | None

    @property
    def covered(self) -> int:
        return self.atom * self.atoms

    @property
    def size(self) -> int:
        return _size(self.permutation, otherwise=self.covered)

    @property
    def repeats(self) -> int:
        return self.size // self.covered

    def coordinate(self, within_atom: Ints, atom: Ints, repeat: Ints) -> Ints:
        plain = within_atom + self.atom * (atom + self.atoms * repeat)
        return _permuted(self.permutation, plain)


def _operand(fields: Fields, operand: str, hints: Hints) -> Build:
    if "shapemnk" not in fields and hints.shape:  # a line cut from a printout
        return prepare(read_term(fields[operand]).printed, hints)
    atom = _modes(fields[operand], 2)
    _check_thread_count(fields, atom)
    atom_shape = _per_dimension(_required(fields, "shapemnk", "Shape_MNK"))
    threads = _thread_layout(fields, atom)
    _, *atom_counts = threads.sizes
    permutations = _per_dimension(fields.get("permutationmnk", "(_,_,_)"))
    rows, columns = (
        _Side(_size(atom_shape[axis]), atom_counts[axis], permutations[axis])
        for axis in _AXES[operand]
    )
    shape = checked_shape([rows.size, columns.size])
    if rows.size % rows.covered or columns.size % columns.covered:
        covered = times([rows.covered, columns.covered])
        raise LayoutError(f"A {times(shape)} tile is not a multiple of its atoms' {covered}.")
    slots = atom.sizes[1] * rows.repeats * columns.repeats
    limits.check_placements(math.prod(threads.sizes) * slots, f"Operand {operand.upper()}")
    build = partial(_tiled_operand, operand, atom, threads, rows, columns)
    if hardware.is_tcgen05(atom, _size(atom_shape[0])):
        return lambda: hardware.operand_by_cta(build(), operand)
    return build


def _thread_layout(fields: Fields, atom: Strided) -> Strided:
    """From (thread of the atom, atom along M, along N, along K) to the thread's number."""
    if "thrlayoutvmnk" in fields:
        threads = _modes(fields["thrlayoutvmnk"], 4)
    else:
        ids = plain_layout(fields.get("thrid", f"{atom.sizes[0]}:1"))
        threads = Strided((ids.shape, 1, 1, 1), (ids.stride, 0, 0, 0))
    if threads.sizes[0] != atom.sizes[0]:
        raise LayoutError(
            f"The atom has {threads.sizes[0]} threads, but its layout {atom.sizes[0]}."
        )
    return threads


def _tiled_operand(
    operand: str, atom: Strided, threads: Strided, rows: _Side, columns: _Side
) -> Fragment:
    in_atom = atom.values()  # by thread and value: an element of the atom's tile, column-major
    if in_atom.min() < 0 or in_atom.max() >= rows.atom * columns.atom:
        raise LayoutError(f"The atom's layout of {operand.upper()} does not fit its Shape_MNK.")
    # A thread's slots run through the atom's values, then the repeats down, then those across.
    slot_sizes = (columns.repeats, rows.repeats, atom.sizes[1])
    grid = np.indices((*threads.sizes, *slot_sizes), sparse=True)
    lane, *atom_position, repeat_across, repeat_down, value = grid
    row_axis, column_axis = _AXES[operand]
    atom_column, atom_row = np.divmod(in_atom[lane, value], rows.atom)
    row = rows.coordinate(atom_row, atom_position[row_axis], repeat_down)
    column = columns.coordinate(atom_column, atom_position[column_axis], repeat_across)
    element = np.broadcast_to(row + rows.size * column, (*threads.sizes, *slot_sizes))

    ids = threads.values().ravel()
    if ids.min() < 0 or len(np.unique(ids)) < len(ids):
        raise LayoutError("The thread layout must give each position a thread of its own.")
    slots = math.prod(slot_sizes)
    limits.check_table(int(ids.max()) + 1, slots)
    table = np.full((ids.max() + 1, slots), -1)
    table[ids] = element.reshape(-1, slots)
    return thread_value_fragment(table, (rows.size, columns.size))


def _permuted(permutation: Strided | None, coordinate: Ints) -> Ints:
    if permutation is None:
        return coordinate
    order = permutation.values().ravel("F")
    if not np.array_equal(np.sort(order), np.arange(len(order))):
        raise LayoutError("Unsupported: a PermutationMNK entry that is not a permutation.")
    return order[coordinate]


def _copy(fields: Fields, side: str | None, hints: Hints) -> Build:
    """The copy's reference layout, or that of a side whose atom is arranged otherwise."""
    if "tilermn" not in fields and hints.shape and side is None:  # a line cut from a printout
        return prepare(read_term(fields["tiled"]).printed, hints)
    atom = _with_reference(_sides(fields))
    for layout in atom.values():
        _check_thread_count(fields, layout)
    tiled = _modes(fields["tiled"], 2)
    modes = [mode or Strided(1, 1) for mode in read_tiler(_required(fields, "tilermn", "Tiler_MN"))]
    tile_size = math.prod(checked_shape([*map(_size, modes)]))
    if any(map(hardware.is_bulk, atom.values())) if atom else hardware.seems_bulk(tiled, tile_size):
        return partial(_bulk_copy, tiled, atom.get("ref") or atom.get("src"), modes)
    if in_tensor_memory := hardware.tensor_side(atom):
        side = side or _OTHER_SIDE[in_tensor_memory]

    def build() -> Fragment:
        index = tiled.values()
        if index.min() < 0:
            raise LayoutError("A thread/value layout cannot give a negative index.")
        if side is not None:
            index = _rearranged(index, atom["ref"].values(), atom[side].values())
        fragment = _over_tiler(index, modes)
        lanes, values = atom["src"].sizes if "src" in atom else (0, 0)
        if lanes != 1 or values == 1:  # one value at a time is also how an automatic one prints
            return fragment
        return fragment.with_table(replace(fragment.table, copy=CopyInstruction("vector", values)))

    if in_tensor_memory:
        return with_remarks(build, hardware.TENSOR_COPY)
    if "ref" in atom or atom.get("src") == atom.get("dst"):
        return build
    message = (
        "The atom's source and destination differ, and the DSL's printout does not say which of "
        "them this tiled layout follows."
    )
    hint = "Print layout_src_tv_tiled or layout_dst_tv_tiled to see one side."
    return with_remarks(build, Finding("one_side", "note", message, hint))


def _bulk_copy(tiled: Strided, atom: Strided | None, modes: list[Strided]) -> Fragment:
    index = tiled.values()
    if index.min() < 0:
        raise LayoutError("A thread/value layout cannot give a negative index.")
    box = atom.sizes[1] if atom else index.shape[1]
    own = hardware.own_slices(index, box, math.prod(map(_size, modes)))
    return hardware.copy_by_cta(_over_tiler(own, modes), own.size < index.size)


def _rearranged(tiled: Ints, reference: Ints, wanted: Ints) -> Ints:
    """The tiled layout, with every atom's values dealt out as `wanted` and not as `reference`.

    All three are by thread and value. Here one atom holds elements 10 to 13, and the wanted side
    is the transpose of the reference:

    >>> reference, wanted = np.array([[0, 1], [2, 3]]), np.array([[0, 2], [1, 3]])
    >>> _rearranged(reference + 10, reference, wanted).tolist()
    [[10, 12], [11, 13]]
    """
    threads, values = reference.shape
    in_whole_atoms = len(tiled) % threads == 0 and tiled.shape[1] % values == 0
    if not in_whole_atoms or len(wanted) != threads or not np.isin(wanted, reference).all():
        raise LayoutError("The copy atom's layouts do not fit the tiled layout.")
    limits.check_placements(tiled.size // reference.size * wanted.size, "The copy")
    order = np.argsort(reference, axis=None)
    place_in_reference = order[np.searchsorted(reference.ravel()[order], wanted)]
    thread, value = np.divmod(place_in_reference, values)
    # By atom of threads, atom of values, thread and value.
    atoms = tiled.reshape(len(tiled) // threads, threads, -1, values).transpose(0, 2, 1, 3)
    moved = atoms[:, :, thread, value]
    return moved.transpose(0, 2, 1, 3).reshape(len(tiled), -1)


def _over_tiler(index: Ints, modes: list[Strided]) -> Fragment:
    """A tiler picks one copy's rows and columns. More copies, in later slots, fill its gaps."""
    picks = [_copies_of(mode.values().ravel("F")) for mode in modes]
    copy_counts = [pick.shape[0] for pick in picks]
    tiler_shape = [pick.shape[1] for pick in picks]
    shape = checked_shape([pick.size for pick in picks])
    if index.max() >= math.prod(tiler_shape):
        raise LayoutError(f"The tiled layout points past its {times(tiler_shape)} tiler.")
    copies = math.prod(copy_counts)
    limits.check_placements(index.size * copies, "The copy")
    # These broadcast to (thread, copy, value), and there is one of each for each dimension.
    which_copy = unravelled(np.arange(copies)[:, None], copy_counts, "F")
    within_copy = unravelled(index[:, None, :], tiler_shape, "F")
    coordinates = [
        pick[copy, within]
        for pick, copy, within in zip(picks, which_copy, within_copy, strict=True)
    ]
    element = np.asarray(np.ravel_multi_index(coordinates, shape, order="F"))
    return thread_value_fragment(element.reshape(len(index), -1), shape)


def _copies_of(picked: Ints) -> Ints:
    """`picked`, shifted as often as it takes to cover 0, 1, 2, ... with no gap.

    >>> _copies_of(np.array([0, 1, 4, 5])).tolist()
    [[0, 1, 4, 5], [2, 3, 6, 7]]
    """
    last = int(picked.max())
    if picked.min() < 0 or last > _WIDEST_TILER:
        raise LayoutError(f"Unsupported: a tiler that reaches below 0 or past {_WIDEST_TILER:,}.")
    times_covered = np.zeros(2 * last + 2, int)
    shifts = []
    first_gap = 0
    while first_gap <= last:
        shifts.append(first_gap)
        np.add.at(times_covered, picked + first_gap, 1)
        first_gap = int(np.argmin(times_covered > 0))
    if times_covered.max() > 1 or times_covered[first_gap:].any():
        raise LayoutError("Unsupported: a tiler whose copies overlap or leave gaps.")
    return np.add.outer(shifts, picked)
