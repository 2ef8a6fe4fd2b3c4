"""An atom repeated over threads and over a tile, and the share of a tensor that one thread gets."""

import math
from dataclasses import dataclass
from typing import Any

from layout_explorer.core.finding import LayoutError
from layout_explorer.core.wording import count
from layout_explorer.notations.cute.algebra import library, operations
from layout_explorer.notations.cute.algebra.copy_atoms import CopyAtom
from layout_explorer.notations.cute.algebra.library import joined, modes_of, size_of
from layout_explorer.notations.cute.algebra.mma_atoms import MmaAtom
from layout_explorer.notations.cute.algebra.terms import Term, text_of
from layout_explorer.notations.cute.algebra.values import RejectedError
from layout_explorer.notations.cute.model import Strided, ordered

AXES = {"A": (0, 2), "B": (1, 2), "C": (0, 1)}  # of M, N and K


def _zipped(layout: Strided, tiler: Any) -> Strided:
    return operations.zipped(operations.logical_divide(layout, tiler), tiler)


def _dense(*sizes: int) -> Strided:
    return ordered(sizes, tuple(range(len(sizes))))


def _check_rank(layout: Strided, least: int, assertion: str) -> None:
    if len(layout.sizes) < least:
        message = f"The tile has {least} modes, but {text_of(layout)} has {len(layout.sizes)}."
        raise RejectedError(message, assertion)


@dataclass(frozen=True)
class TiledCopy:
    """`term` takes a thread and its value to an element of the tile, which `tiler` cuts out.

    Its atom is None if the text only names one.
    """

    atom: CopyAtom | None
    term: Term
    tiler: tuple[Any, ...]

    def __post_init__(self) -> None:
        if len(self.term.strided.sizes) != 2:
            raise LayoutError(f"{text_of(self.term)} needs a mode for threads, and one for values.")
        nouns = {"thread": "thrs", "value": "vals"}
        sizes = zip(nouns, self.term.strided.sizes, self._atom_layout().sizes, strict=True)
        for noun, has, needs in sizes:
            if has % needs:
                raise RejectedError(
                    f"{self.atom} takes {count(needs, noun)} at a time, but the copy has {has:,}"
                    f"{' for each thread' * (noun == 'value')}. Make that a multiple of {needs}.",
                    f"TiledCopy uses too few {nouns[noun]} for selected CopyAtom",
                )

    def __str__(self) -> str:
        return text_of(self.term)

    @property
    def threads(self) -> int:
        return self.term.strided.sizes[0]

    def _atom_layout(self, side: str = "") -> Strided:
        if self.atom is None:
            return Strided((1, 1), (0, 0))
        return self.atom.layout(side or self.atom.register_side)

    def thread_value(self, side: str) -> Strided:
        """As the atom deals out its source, "S", or its destination. Values are (atom's, rest)."""
        reference = self._atom_layout()
        one_atom, atoms = modes_of(_zipped(self.term.strided, reference.sizes))
        turned = library.compose(library.right_inverse(reference), self._atom_layout(side))
        lanes, values = modes_of(library.compose(one_atom, turned))
        other_threads, other_values = modes_of(atoms)
        both = joined([joined([lanes, other_threads]), joined([values, other_values])])
        return operations.coalesce(both, (1, (1, 1)))

    def shares(self, layout: Strided, side: str) -> tuple[Strided, Strided]:
        """Where each thread's share starts, and the share."""
        _check_rank(layout, len(self.tiler), "Rank of tensor to be partitioned too small.")
        tile, tiles = modes_of(_zipped(layout, self.tiler))
        threads, values = modes_of(
            library.compose(tile, self.thread_value(side), ("the tile", "the copy"))
        )
        return threads, joined([values, *modes_of(tiles)])

    def retiled(self, layout: Strided) -> Strided:
        """A thread's registers, regrouped into what this copy moves at a time."""
        run = layout.sizes[0]
        tile = self.term.tile or ()
        numbered = library.compose(library.right_inverse(self.term.strided), _dense(*tile))
        runs = operations.upcast(numbered, self.threads * run)
        in_order = operations.logical_product(_dense(run), library.right_inverse(runs))
        by_atom = _zipped(in_order, self._atom_layout().sizes[1])
        own, others = modes_of(_zipped(layout, (run, *runs.sizes)))
        return joined([library.compose(own, by_atom), *modes_of(others)[1:]])


@dataclass(frozen=True)
class TiledMma:
    """`layout` takes a lane of the atom, and the atom's place along M, N and K, to a thread."""

    atom: MmaAtom
    layout: Strided
    permutation: tuple[Any, ...]

    def __str__(self) -> str:
        return f"{self.atom} over {text_of(self.layout)}"

    @property
    def threads(self) -> int:
        return size_of(self.layout)

    def _order(self, axis: int) -> Any:
        return self.permutation[axis] or self.atom.shape[axis] * self.layout.sizes[axis + 1]

    def side(self, axis: int) -> int:
        order = self._order(axis)
        return size_of(order) if isinstance(order, Strided) else math.prod(Strided(order, 0).sizes)

    def shares(self, layout: Strided, operand: str) -> tuple[Strided, Strided]:
        """Where each thread's share starts, and the share."""
        _check_rank(layout, 2, f"rank({operand.lower()}tensor) >= Int<2>{{}}")
        axes = AXES[operand]
        permuted = operations.logical_divide(layout, tuple(map(self._order, axes)))
        one_atom, atoms = modes_of(_zipped(permuted, tuple(self.atom.shape[n] for n in axes)))
        lanes, values = modes_of(library.compose(one_atom, self.atom.layouts[operand]))
        counts = self.layout.sizes[1:]
        places, repeats = modes_of(_zipped(atoms, tuple(counts[axis] for axis in axes)))
        by_axis = dict(zip(axes, modes_of(places), strict=True))
        by_place = joined([lanes, *(by_axis.get(n, Strided(counts[n], 0)) for n in range(3))])
        place_of_thread = library.right_inverse(self.layout)
        if size_of(place_of_thread) != self.threads:
            raise LayoutError(
                f"{self} leaves gaps between its threads. Repeat the atom until they are filled."
            )
        return library.compose(by_place, place_of_thread), joined([values, *modes_of(repeats)])

    def thread_value(self, operand: str) -> Term:
        tile = tuple(map(self.side, AXES[operand]))
        for axis, side in zip(AXES[operand], tile, strict=True):
            if side % (covered := self.atom.shape[axis] * self.layout.sizes[axis + 1]):
                raise LayoutError(
                    f"The tile is {side} along {'MNK'[axis]}, which is not a multiple of the "
                    f"{covered} that its atoms cover."
                )
        threads, share = self.shares(_dense(*tile), operand)
        values, *repeats = modes_of(share)
        return Term.of(*joined([threads, joined([values, joined(repeats)])]))._replace(tile=tile)


@dataclass(frozen=True)
class Slice:
    """One thread's view of a tiled copy or MMA."""

    whole: TiledCopy | TiledMma
    thread: int

    def __str__(self) -> str:
        return f"thread {self.thread}"

    def share(self, tensor: Term, side: str) -> Term:
        threads, share = self.whole.shares(tensor.strided, side)
        return tensor.with_layout(share).moved(library.offset_of(threads, self.thread))
