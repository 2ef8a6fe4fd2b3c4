"""The layouts that the sliders build: deal the elements out to the threads, a vector at a time."""

import math
from collections.abc import Sequence

from layout_explorer.core.arguments import checked_shape, one_of, whole_number
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.formulas.digits import Digit
from layout_explorer.core.formulas.formula import REPLICA, coordinate_names
from layout_explorer.core.formulas.recover import Term, fused, sum_of_terms
from layout_explorer.core.layouts.fragment import Fragment
from layout_explorer.core.target import NVIDIA

ORDERS = ("row", "column")


def distribute(
    shape: Sequence[int] | int,
    threads: int,
    replicate: int = 1,
    vector: int = 1,
    order: str = "row",
    *,
    warp_size: int = NVIDIA.warp_size,
) -> Fragment:
    """Deal runs of `vector` elements, in `order`, to each of `replicate` groups of threads.

    >>> distribute((16, 8), 32, vector=2).formulas
    Formulas(thread=i % 8 * 4 + j // 2, slot=i // 8 * 2 + j % 2)
    """
    thread, slot = distribution_formulas(shape, threads, replicate, vector, order)
    return Fragment(shape, None, thread, replicate, slot, threads=threads, warp_size=warp_size)


def distribution_formulas(
    shape: Sequence[int] | int, threads: int, replicate: int, vector: int, order: str
) -> tuple[str, str]:
    """The thread and slot formulas, written in digits of the coordinates where they divide."""
    threads = whole_number(threads, "threads")
    replicate = whole_number(replicate, "replicate")
    vector = whole_number(vector, "vector")
    shape = checked_shape(shape, replicate)
    if replicate > threads:
        raise LayoutError(
            f"{replicate} replicas need at least {replicate} threads, but there are {threads}. "
            "Add threads, or lower the replication.",
            argument="replicate",
        )
    names = coordinate_names(len(shape))
    sizes = shape
    if one_of(order, ORDERS, "order") == "column":
        names = names[::-1]
        sizes = sizes[::-1]
    group = threads // replicate
    thread = _terms(names, sizes, Digit(vector, group, 1))
    if replicate > 1:
        thread.insert(0, Term(REPLICA, replicate, Digit(1, replicate, group)))
    slot = _terms(names, sizes, Digit(vector * group, math.prod(shape), vector))
    slot += _terms(names, sizes, Digit(1, vector, 1))
    return sum_of_terms(thread), sum_of_terms(slot)


def _terms(names: Sequence[str], sizes: Sequence[int], digit: Digit) -> list[Term]:
    """One digit of the element's number, split among the coordinates if its ends fall cleanly."""
    total = math.prod(sizes)
    low = digit.divisor
    high = min(digit.divisor * digit.radix, total)
    terms = []
    for axis, (name, size) in enumerate(zip(names, sizes, strict=True)):
        unit = math.prod(sizes[axis + 1 :])
        start = max(low, unit)
        stop = min(high, unit * size)
        if start >= stop:
            continue
        outermost = unit * size == total
        if (
            start % unit
            or start % low
            or (stop < total and stop % start)
            or (not outermost and unit * size % stop)
        ):
            return [Term(f"({fused(names, sizes)})", total, digit)]
        part = Digit(start // unit, -(-stop // start), start // low * digit.stride)
        terms.append(Term(name, size, part))
    return terms
