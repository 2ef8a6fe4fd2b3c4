"""The functions that make tiled copies and MMAs, and that partition tensors by them."""

from collections.abc import Callable
from functools import partial
from typing import Any

from layout_explorer.core.finding import LayoutError
from layout_explorer.notations.cute.algebra import operations, vectors
from layout_explorer.notations.cute.algebra.calls import (
    FUNCTIONS,
    number_of,
    plain,
    refusal,
    shape_of,
    term_of,
    tiler_of,
)
from layout_explorer.notations.cute.algebra.copy_atoms import CopyAtom
from layout_explorer.notations.cute.algebra.library import joined, modes_of, size_of
from layout_explorer.notations.cute.algebra.mma_atoms import MmaAtom, atom_of
from layout_explorer.notations.cute.algebra.terms import Term, text_of
from layout_explorer.notations.cute.algebra.tiled import AXES, Slice, TiledCopy, TiledMma
from layout_explorer.notations.cute.algebra.values import RejectedError, is_tuple, static
from layout_explorer.notations.cute.model import Strided, leaves, ordered, shaped_like
from layout_explorer.notations.found import UnderstoodError, unsupported

PARTITIONS = {f"partition_{side}": side for side in "SDABC"}


def _atom(value: Any) -> CopyAtom | None:
    if isinstance(value, TiledCopy):
        return value.atom
    if value is not None and not isinstance(value, CopyAtom):
        raise refusal("a copy atom", value)
    return value


def _whole(value: Any, kind: type) -> Any:
    whole = value.whole if isinstance(value, Slice) else value
    if not isinstance(whole, kind):
        raise refusal("a tiled copy" if kind is TiledCopy else "a tiled MMA", value)
    return whole


def _copy_by_threads(atom: Any, thr_layout: Any, val_layout: Any = None) -> TiledCopy:
    term = FUNCTIONS["make_layout_tv"].evaluate(thr_layout, val_layout)
    return TiledCopy(_atom(atom), term, term.tile or ())


def _copy_by_layout(atom: Any, layout_tv: Any, tiler_mn: Any) -> TiledCopy:
    tiler = tiler_of(static(tiler_mn))
    modes = tiler if is_tuple(tiler) else (tiler,)
    tile = tuple(size_of(x if isinstance(x, Strided) else Strided(shape_of(x), 0)) for x in modes)
    return TiledCopy(_atom(atom), Term.of(*plain(layout_tv))._replace(tile=tile), modes)


def _copy_like(side: str, atom: Any, tiled: Any = None, tiled_mma: Any = None) -> TiledCopy:
    if side in AXES:
        term = _whole(tiled or tiled_mma, TiledMma).thread_value(side)
        return TiledCopy(_atom(atom), term, term.tile)
    copy = _whole(tiled, TiledCopy)
    return TiledCopy(_atom(atom), thread_value_of(copy, side), copy.tiler)


def thread_value_of(whole: Any, side: str) -> Term:
    if side in AXES:
        return term_of(_whole(whole, TiledMma).thread_value(side))
    copy = _whole(whole, TiledCopy)
    return Term.of(*copy.thread_value(side))._replace(tile=copy.term.tile)


def _tiled_mma(
    op_or_atom: Any, atom_layout_mnk: Any = (1,), permutation_mnk: Any = None
) -> TiledMma:
    atom = atom_of(op_or_atom)
    if isinstance(atom_layout_mnk, Term):
        places = modes_of(plain(atom_layout_mnk))
    else:
        sizes = Strided(shape_of(atom_layout_mnk), 0).sizes
        places = modes_of(ordered(sizes, tuple(range(len(sizes)))))
    given = () if permutation_mnk is None else tiler_of(static(permutation_mnk))
    orders = given if is_tuple(given) else (given,)
    if max(len(places), len(orders)) > 3:
        raise RejectedError(
            "It has more modes than M, N and K.", "TiledMMA requires rank-3 AtomLayoutMNK"
        )
    places += [Strided(1, 0)] * (3 - len(places))
    lanes, atoms = modes_of(operations.logical_product(atom.threads, joined(places)))
    return TiledMma(atom, joined([lanes, *modes_of(atoms)]), (*orders, None, None, None)[:3])


def _slice(tiled: Any, thr_idx: Any) -> Slice:
    whole = tiled if isinstance(tiled, TiledMma) else _whole(tiled, TiledCopy)
    if not 0 <= number_of(thr_idx) < whole.threads:
        raise LayoutError(f"There is no thread {thr_idx} among its {whole.threads:,}.")
    return Slice(whole, int(thr_idx))


def partition(side: str, thread: Any, tensor: Any) -> Term:
    _whole(thread, TiledMma if side in AXES else TiledCopy)
    if not isinstance(thread, Slice):
        raise LayoutError("Choose a thread first, with get_slice.")
    return thread.share(term_of(tensor), side)


def _registers_like(tensor: Any, _element: Any = None) -> Term:
    """Its first mode is dense. The others follow in the order that they have in memory."""
    first, *others = modes_of(term_of(tensor).strided)
    if not others:
        return _registers(first.shape)
    steps = [stride for mode in others for stride in leaves(mode.stride)]
    by_step = sorted(range(len(steps)), key=steps.__getitem__)
    ranks = iter(1 + by_step.index(place) for place in range(len(steps)))
    whole = term_of(tensor).strided.shape
    return Term.of(*ordered(whole, (0, *(shaped_like(x.shape, ranks) for x in others))))


def _dense_like(tensor: Any, _element: Any = None) -> Term:
    """Its modes keep their order in memory, and one that repeats an element still does."""
    shape, stride = term_of(tensor).strided
    pairs = zip(leaves(shape), leaves(stride), strict=True)
    distinct = shaped_like(shape, (size if step else 1 for size, step in pairs))
    steps = list(leaves(stride))
    by_step = sorted(range(len(steps)), key=steps.__getitem__)
    order = shaped_like(shape, map(by_step.index, range(len(steps))))
    return Term.of(shape, ordered(distinct, order).stride)


def _registers(shape: Any, _element: Any = None) -> Term:
    return Term.of(*(plain(shape) if isinstance(shape, Term) else ordered(shape_of(shape), 0)))


def _made_fragment(side: str, mma: Any, input: Any) -> Term:
    lanes = modes_of(_whole(mma, TiledMma).atom.layouts[side])[0]
    if size_of(lanes) > 1 and not any(leaves(lanes.stride)):
        raise unsupported(f"the descriptors by which wgmma reads {side} from shared memory.")
    if side == "C" or not isinstance(input, Term):
        return _registers(shape_of(input))
    return _registers_like(input)


def _share_shape(side: str, mma: Any, shape: Any) -> Any:
    return _whole(mma, TiledMma).shares(ordered(shape_of(shape), 0), side)[1].shape


def _fragment(side: str, mma: Any, tensor: Any) -> Term:
    """It is the same for every thread, and C's may be made from a shape."""
    whole = tensor if isinstance(tensor, Term) else _registers(tensor)
    share = _whole(mma, TiledMma).shares(whole.strided, side)[1]
    return _made_fragment(side, mma, Term.of(*share))


def _retile(copy: Any, tensor: Any) -> Term:
    return term_of(tensor).with_layout(_whole(copy, TiledCopy).retiled(tensor.strided))


def _copy(*arguments: Any, pred: Any = None) -> Term:
    *tiled, source, destination = arguments if arguments[1:] else (None, None)
    vectors.check_copy(_atom(tiled[0]) if tiled else None, term_of(source), term_of(destination))
    return term_of(destination)


def _tile_size(mma: Any, mode: Any) -> int:
    if mode not in (0, 1, 2):
        raise refusal("0, 1 or 2", mode)
    return int(_whole(mma, TiledMma).side(mode))


def member_of(owner: Any, name: str) -> Any:
    """A member that is no function of the algebra."""
    is_tiled = isinstance(owner, TiledCopy | TiledMma | Slice)
    whole = owner.whole if isinstance(owner, Slice) else owner
    atom = whole.atom if is_tiled else whole
    if name in ("type", "value") or (isinstance(owner, Term) and name in ("data", "iterator")):
        return owner
    if isinstance(atom, MmaAtom) and name in ("Shape_MNK", "shape_mnk", "AtomShape_MNK"):
        return atom.shape
    if isinstance(whole, TiledCopy) and name.lower() in ("tiler_mn", "tilednumthr"):
        return whole.tiler if name.lower() == "tiler_mn" else whole.threads
    if isinstance(whole, TiledCopy) and name in ("TiledLayout_TV", "layout_tv_tiled"):
        return whole.term
    raise UnderstoodError(f"Cannot evaluate the method {name!r} of {text_of(owner)[:60]}.")


def _for_each(
    pattern: str, sides: str, function: Callable[..., Any]
) -> dict[str, Callable[..., Any]]:
    return {pattern.format(side): partial(function, side) for side in sides}


TILED: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(("make_tiled_copy", "make_tiled_copy_tv"), _copy_by_threads),
    **dict.fromkeys(("make_tiled_copy_impl", "TiledCopy"), _copy_by_layout),
    **_for_each("make_tiled_copy_{}", "SDABC", _copy_like),
    **dict.fromkeys(("make_tiled_mma", "TiledMMA"), _tiled_mma),
    "get_slice": _slice,
    **_for_each("partition_{}", "SDABC", partition),
    **_for_each("partition_fragment_{}", "ABC", _fragment),
    **_for_each("partition_shape_{}", "ABC", _share_shape),
    **_for_each("make_fragment_{}", "ABC", _made_fragment),
    **_for_each("get_layout{}_TV", "SDABC", lambda side, whole: thread_value_of(whole, side)),
    **_for_each("tv_layout_{}_tiled", "ABC", lambda side, whole: thread_value_of(whole, side)),
    **dict.fromkeys(("retile", "retile_S", "retile_D"), _retile),
    **dict.fromkeys(("make_fragment_like", "make_rmem_tensor_like"), _registers_like),
    **dict.fromkeys(("make_tensor_like", "make_layout_like"), _dense_like),
    **dict.fromkeys(("make_fragment", "make_rmem_tensor"), _registers),
    **dict.fromkeys(("tile_size", "tile_size_mnk", "get_tile_size"), _tile_size),
    "tile_shape": lambda mma: tuple(_tile_size(mma, mode) for mode in range(3)),
    "copy": _copy,
}
