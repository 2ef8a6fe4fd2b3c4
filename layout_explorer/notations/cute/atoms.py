"""The layouts of a printed MMA atom, TiledMMA or TiledCopy.

A TiledMMA prints only its atom's layouts, so the tiled ones are derived here.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from functools import partial

import numpy as np

from layout_explorer.core import limits
from layout_explorer.core.arguments import checked_shape
from layout_explorer.core.arrays import Ints
from layout_explorer.core.finding import Finding, LayoutError
from layout_explorer.core.layouts.fragment import Fragment
from layout_explorer.core.wording import times
from layout_explorer.notations.cute.build import prepare, thread_value_fragment
from layout_explorer.notations.cute.syntax import (
    Printed,
    Strided,
    leaves,
    plain_layout,
    read_layout,
    read_tiler,
)
from layout_explorer.notations.found import Build, Hints, with_remarks

_AXES = {"a": (0, 2), "b": (1, 2), "c": (0, 1)}  # of M, N and K; CuTe keeps B as N x K
_SIDES = {"src": "source", "dst": "destination"}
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
        for side, name in sides.items():
            if "ref" in fields and fields[side] != fields["ref"]:
                yield f"TiledCopy {name}", "", partial(_copy, fields, side)
    elif len(sides) == 2 and fields["src"] == fields["dst"]:
        yield "Copy atom", "", partial(_copy_atom, fields, "src")
    else:
        for side, name in sides.items():
            yield f"Copy atom {name}", "", partial(_copy_atom, fields, side)


def _copy_atom(fields: Fields, side: str, hints: Hints) -> Build:
    """An atom has no tile of its own: it moves a row of values, numbered in the order of memory."""
    layout = _modes(fields[side], 2)
    _check_thread_count(fields, layout)
    reach = 1 + sum(
        (size - 1) * abs(stride)
        for size, stride in zip(leaves(layout.shape), leaves(layout.stride), strict=True)
    )
    tile = hints.shape or checked_shape([reach])
    return prepare(Printed(layout), Hints(shape=tile))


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


def _operand(fields: Fields, operand: str, hints: Hints) -> Build:
    if "shapemnk" not in fields and hints.shape:  # a line cut from a printout
        return prepare(read_layout(fields[operand]), hints)
    atom, axes = _modes(fields[operand], 2), _AXES[operand]
    _check_thread_count(fields, atom)
    sides = [_size(mode) for mode in _per_dimension(_required(fields, "shapemnk", "Shape_MNK"))]
    if "thrlayoutvmnk" in fields:
        threads = _modes(fields["thrlayoutvmnk"], 4)
    else:
        ids = plain_layout(fields.get("thrid", f"{atom.sizes[0]}:1"))
        threads = Strided((ids.shape, 1, 1, 1), (ids.stride, 0, 0, 0))
    if threads.sizes[0] != atom.sizes[0]:
        raise LayoutError(
            f"The atom has {threads.sizes[0]} threads, but its layout {atom.sizes[0]}."
        )
    permutations = _per_dimension(fields.get("permutationmnk", "(_,_,_)"))
    covered = [sides[axis] * threads.sizes[1 + axis] for axis in axes]
    shape = checked_shape([_size(permutations[a], c) for a, c in zip(axes, covered, strict=True)])
    if any(size % part for size, part in zip(shape, covered, strict=True)):
        raise LayoutError(
            f"A {times(shape)} tile is not a multiple of its atoms' {times(covered)}."
        )
    repeats = [size // part for size, part in zip(shape, covered, strict=True)]
    slots = atom.sizes[1] * math.prod(repeats)
    limits.check_placements(math.prod(threads.sizes) * slots, f"Operand {operand.upper()}")

    def build() -> Fragment:
        ids, index = threads.values(), atom.values()
        lane, *position, second, first, value = np.indices(
            (*threads.sizes, *repeats[::-1], atom.sizes[1]), sparse=True
        )
        if not 0 <= index.min() <= index.max() < sides[axes[0]] * sides[axes[1]]:
            raise LayoutError(f"The atom's layout of {operand.upper()} does not fit its Shape_MNK.")
        inner = np.divmod(index[lane, value], sides[axes[0]])[::-1]
        row, column = (
            _permuted(permutations[a], x + sides[a] * (position[a] + threads.sizes[1 + a] * repeat))
            for a, x, repeat in zip(axes, inner, (first, second), strict=True)
        )
        if ids.min() < 0 or len(np.unique(ids)) < ids.size:
            raise LayoutError("The thread layout must give each position a thread of its own.")
        limits.check_table(int(ids.max()) + 1, slots)
        table = np.full((ids.max() + 1, slots), -1)
        whole = np.broadcast_to(
            row + shape[0] * column, (*ids.shape, *repeats[::-1], atom.sizes[1])
        )
        table[ids.ravel()] = whole.reshape(-1, slots)
        return thread_value_fragment(table, shape)

    return build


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
        return prepare(read_layout(fields["tiled"]), hints)
    atom = {name: _modes(fields[name], 2) for name in ("src", "dst", "ref") if name in fields}
    for layout in atom.values():
        _check_thread_count(fields, layout)
    tiled = _modes(fields["tiled"], 2)
    modes = [mode or Strided(1, 1) for mode in read_tiler(_required(fields, "tilermn", "Tiler_MN"))]
    checked_shape([*map(_size, modes)])

    def build() -> Fragment:
        index = tiled.values()
        if index.min() < 0:
            raise LayoutError("A thread/value layout cannot give a negative index.")
        if side is not None:
            reference, wanted = atom["ref"].values(), atom[side].values()
            order = np.argsort(reference, axis=None)
            threads, values = reference.shape
            fits = (
                len(index) % threads == 0
                and index.shape[1] % values == 0
                and len(wanted) == threads
            )
            if not fits or not np.isin(wanted, reference).all():
                raise LayoutError("The copy atom's layouts do not fit the tiled layout.")
            limits.check_placements(index.size // reference.size * wanted.size, "The copy")
            place = order[np.searchsorted(reference.ravel()[order], wanted)]
            atoms = index.reshape(len(index) // threads, threads, -1, values).transpose(0, 2, 1, 3)
            moved = atoms[:, :, place // values, place % values]
            index = moved.transpose(0, 2, 1, 3).reshape(len(index), -1)
        return _over_tiler(index, modes)

    if "ref" in atom or atom.get("src") == atom.get("dst"):
        return build
    message = (
        "The atom's source and destination differ, and the DSL's printout does not say which of "
        "them this tiled layout follows."
    )
    hint = "Print layout_src_tv_tiled or layout_dst_tv_tiled to see one side."
    return with_remarks(build, Finding("one_side", "note", message, hint))


def _over_tiler(index: Ints, modes: list[Strided]) -> Fragment:
    """A tiler picks one copy's rows and columns. More copies, in later slots, fill its gaps."""
    picks = [_copies_of(mode.values().ravel("F")) for mode in modes]
    sizes, shape = [len(pick[0]) for pick in picks], checked_shape([p.size for p in picks])
    if index.max() >= math.prod(sizes):
        raise LayoutError(f"The tiled layout points past its {times(sizes)} tiler.")
    copies = np.unravel_index(np.arange(math.prod(map(len, picks))), [*map(len, picks)], "F")
    limits.check_placements(index.size * len(copies[0]), "The copy")
    inside = np.unravel_index(index[:, None, :], sizes, "F")
    point = [pick[copy[:, None], x] for pick, copy, x in zip(picks, copies, inside, strict=True)]
    whole = np.asarray(np.ravel_multi_index(point, shape, order="F"))
    return thread_value_fragment(whole.reshape(len(index), -1), shape)


def _copies_of(picked: Ints) -> Ints:
    """`picked`, shifted as often as it takes to cover 0, 1, 2, ... with no gap."""
    if picked.min() < 0 or picked.max() > _WIDEST_TILER:
        raise LayoutError(f"Unsupported: a tiler that reaches below 0 or past {_WIDEST_TILER:,}.")
    covered, shifts = np.zeros(2 * int(picked.max()) + 2, int), []
    while (shift := int(np.argmin(covered > 0))) <= picked.max():
        np.add.at(covered, picked + shift, 1)
        shifts.append(shift)
    if covered.max() > 1 or covered[shift:].any():
        raise LayoutError("Unsupported: a tiler whose copies overlap or leave gaps.")
    return np.add.outer(shifts, picked)
