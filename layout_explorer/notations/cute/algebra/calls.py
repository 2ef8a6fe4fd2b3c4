"""The algebra's functions as a user calls them: their arguments checked, and their terms made."""

from collections.abc import Callable
from typing import Any, NamedTuple

from layout_explorer.core.finding import LayoutError
from layout_explorer.core.layouts.swizzle import Swizzle
from layout_explorer.core.wording import brief
from layout_explorer.notations.cute.algebra import library, operations
from layout_explorer.notations.cute.algebra.operations import Tiler, is_by_mode
from layout_explorer.notations.cute.algebra.terms import Term, axes_in, text_of
from layout_explorer.notations.cute.algebra.values import Element
from layout_explorer.notations.cute.model import ROW_MAJOR, Nest, Strided, leaves, strided
from layout_explorer.notations.found import unsupported


class Function(NamedTuple):
    """`parameters` are the DSL's, and the last `optional` of them may be left out."""

    parameters: tuple[str, ...]
    evaluate: Callable[..., Term]
    optional: int = 0


class Part(NamedTuple):
    """A `local_` function is a zipped divide, and then a slice of that."""

    tiler: Any
    divided: Term
    coordinate: Any


def refusal(wanted: str, value: Any) -> LayoutError:
    return LayoutError(f"Expected {wanted}, but got {brief(text_of(value))}.")


def term_of(value: Any) -> Term:
    if not isinstance(value, Term):
        raise refusal("a layout, such as (4,8):(8,1)", value)
    return value


def plain(value: Any) -> Strided:
    if not term_of(value).is_plain:
        raise unsupported(f"a swizzle, an offset or coordinates here, in {brief(text_of(value))}.")
    return term_of(value).strided


def nest_of(value: Any) -> Nest:
    """A layout stands for its shape."""
    if isinstance(value, Term):
        return value.strided.shape
    if is_by_mode(value) and value:
        return tuple(map(nest_of, value))
    if not isinstance(value, int):
        raise refusal("whole numbers", value)
    return int(value)


def number_of(value: Any) -> int:
    if not isinstance(value, int) or axes_in(value):
        raise refusal("a whole number", value)
    return int(value)


def element_of(value: Any) -> Element:
    if not isinstance(value, Element) or value.bits < 1:
        raise refusal("an element's type, such as half_t", value)
    return value


def shape_of(value: Any) -> Nest:
    return strided(nest_of(value), nest_of(value)).shape


def tiler_of(value: Any) -> Tiler:
    if is_by_mode(value) and value:
        return tuple(map(tiler_of, value))
    if isinstance(value, Term):
        if min(leaves(plain(value).stride)) < 0:
            raise unsupported(f"a negative stride in the tiler {brief(text_of(value))}.")
        return plain(value)
    return None if value is None else shape_of(value)


def _coalesce(layout: Any, profile: Any = 1) -> Term:
    return term_of(layout).with_layout(operations.coalesce(layout.strided, tiler_of(profile)))


def _composition(left: Any, right: Any) -> Term:
    if isinstance(left, Swizzle):
        plain(right)
        return term_of(right).swizzled(left)
    return term_of(left).with_layout(operations.composition(left.strided, tiler_of(right)))


def _complement(layout: Any, bound: Any = None) -> Term:
    reach = library.cosize_of(plain(layout)) if bound is None else shape_of(bound)
    return Term.of(*library.complement(plain(layout), reach))


def _inverse(invert: Callable[[Strided], Strided]) -> Function:
    return Function(("input",), lambda layout: Term.of(*invert(plain(layout))))


def _arranged(
    first: str, operation: Callable[..., Strided], arrange: Callable[..., Strided]
) -> Function:
    def evaluate(layout: Any, given: Any) -> Term:
        tiler = tiler_of(given)
        if tiler is None:
            raise refusal("a tiler", given)
        if first == "block" and term_of(layout).axes:
            plain(layout)
        return term_of(layout).with_layout(arrange(operation(layout.strided, tiler), tiler))

    return Function((first, "tiler"), evaluate)


def _interleaved(operation: Callable[[Strided, Strided], Strided]) -> Function:
    def evaluate(block: Any, copies: Any) -> Term:
        if term_of(block).axes:
            plain(block)
        return term_of(block).with_layout(operation(block.strided, plain(copies)))

    return Function(("block", "tiler"), evaluate)


def _tile_to_shape(block: Any, shape: Any, order: Any = None) -> Term:
    sizes = shape_of(shape)
    ranks = range(len(Strided(sizes, sizes).sizes))
    if isinstance(order, str):  # LayoutLeft or LayoutRight
        order = tuple(reversed(ranks) if ROW_MAJOR[order] else ranks)
    copies = operations.copies_to_fill(term_of(block).strided, sizes, order and nest_of(order))
    return FUNCTIONS["blocked_product"].evaluate(block, Term.of(*copies))


def _slice(layout: Any, coordinate: Any) -> Term:
    if coordinate is None:
        return term_of(layout)
    kept, offset = operations.slice_and_offset(term_of(layout).strided, coordinate)
    if not kept:
        element = layout.with_layout(Strided(1, 0)).moved(offset)
        point = tuple(int(axis[0]) for axis in element.coordinates())
        place = text_of(point or int(element.flat_values()[0]))
        raise LayoutError(
            f"{text_of(coordinate)} is one element, at {place}, and not a layout. "
            "Put `_` for each mode to keep."
        )
    return term_of(layout).with_layout(library.joined(kept)).moved(offset)


def _whole(mode: Strided) -> Any:
    """A coordinate that keeps each of its modes."""
    return (None,) * len(mode.shape) if isinstance(mode.shape, tuple) else None


def _tile_wanted(layout: Any, tiler: Any, coordinate: Any, projection: Any = None) -> Part:
    tiler, coordinate = (operations.projected(x, projection) for x in (tiler, coordinate))
    divided = FUNCTIONS["zipped_divide"].evaluate(layout, tiler)
    tile, rest = library.modes_of(divided.strided)
    if is_by_mode(coordinate):
        coordinate += (None,) * (len(rest.sizes) - len(coordinate))
    return Part(tiler, divided, (_whole(tile), coordinate))


def _share_wanted(layout: Any, threads: Any, index: Any, projection: Any = None) -> Part:
    if type(index) is not int:
        raise refusal("a thread's number", index)
    place = operations.projected(operations.place_of_thread(plain(threads), index), projection)
    sizes = operations.projected(plain(threads), projection).sizes
    divided = FUNCTIONS["zipped_divide"].evaluate(layout, sizes)
    return Part(sizes, divided, (place, _whole(library.modes_of(divided.strided)[1])))


def _local(name: str, parameters: tuple[str, ...]) -> Function:
    def evaluate(*arguments: Any) -> Term:
        part = PARTS[name](*arguments)
        return _slice(part.divided, part.coordinate)

    return Function(parameters, evaluate, optional=1)


def _thread_value(threads: Any, values: Any = None) -> Term:
    layout = Strided(1, 0) if values is None else plain(values)
    tile, by_thread = operations.thread_value(plain(threads), layout)
    return Term.of(*by_thread)._replace(tile=tile)


PARTS: dict[str, Callable[..., Part]] = {
    "local_tile": _tile_wanted,
    "local_partition": _share_wanted,
}
ARRANGEMENTS: dict[str, Callable[..., Strided]] = {
    "logical": lambda logical, _: logical,
    "zipped": operations.zipped,
    "tiled": operations.tiled,
    "flat": operations.flat,
}
FUNCTIONS = {
    "coalesce": Function(("input", "target_profile"), _coalesce, optional=1),
    "composition": Function(("lhs", "rhs"), _composition),
    "complement": Function(("input", "cotarget"), _complement, optional=1),
    "right_inverse": _inverse(library.right_inverse),
    "left_inverse": _inverse(library.left_inverse),
    **{
        f"{name}_divide": _arranged("target", operations.logical_divide, arrange)
        for name, arrange in ARRANGEMENTS.items()
    },
    **{
        f"{name}_product": _arranged("block", operations.logical_product, arrange)
        for name, arrange in ARRANGEMENTS.items()
    },
    "blocked_product": _interleaved(operations.blocked_product),
    "raked_product": _interleaved(operations.raked_product),
    "tile_to_shape": Function(("atom", "trg_shape", "order"), _tile_to_shape, optional=1),
    "slice": Function(("src", "coord"), _slice),
    "local_tile": _local("local_tile", ("input", "tiler", "coord", "proj")),
    "local_partition": _local("local_partition", ("target", "tiler", "index", "proj")),
    "make_layout_tv": Function(("thr_layout", "val_layout"), _thread_value, optional=1),
}
