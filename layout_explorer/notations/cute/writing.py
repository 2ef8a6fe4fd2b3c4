"""Write a layout as CuTe's `shape:stride`, behind a swizzle if it needs one."""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from layout_explorer.core.arrays import Ints, coordinates_of, unravelled
from layout_explorer.core.finding import LayoutError
from layout_explorer.core.formulas.digits import Digit, axis_line, digits_by_axis, digits_of
from layout_explorer.core.layouts.fragment import Fragment
from layout_explorer.core.layouts.kinds import Layout
from layout_explorer.core.layouts.memory import MemoryLayout
from layout_explorer.core.layouts.spaces import CELL_BITS, TENSOR
from layout_explorer.core.layouts.swizzle import Swizzle
from layout_explorer.notations.full_table import full_table

_ENDS = 256


def write(layout: Layout) -> str:
    values: Ints
    if isinstance(layout, Fragment):
        point = unravelled(full_table(layout, "CuTe"), layout.shape)
        values = np.asarray(np.ravel_multi_index(point, layout.shape, order="F"))
        axes = ["thread", "slot"]
    else:
        values = layout.offsets
        axes = [f"dimension {n}" for n in range(len(layout.shape))]
    if (fit := swizzled_strides(values)) is None:
        raise _not_strided(values, axes)
    swizzle, offset, text = fit
    if isinstance(layout, MemoryLayout) and layout.table.space == TENSOR:
        cells = layout.table.cells
        assert cells is not None
        text = f"{offset} o {text}" if offset else text
        return f"tmem_[{CELL_BITS // cells.per_cell}b](0x0000.0000) o {text}"
    return f"{swizzle} o {offset} o {text}" if swizzle.bits or offset else text


def swizzled_strides(values: Ints) -> tuple[Swizzle, int, str] | None:
    """The simplest swizzle, offset and `shape:stride` that give `values`."""
    width = int(values.max()).bit_length()
    swizzles = [Swizzle(0, 0, 0)] + [
        Swizzle(bits, base, sign * shift)
        for sign, bits in itertools.product((1, -1), range(1, 8))
        for base in range(width)
        for shift in range(bits, width - base - bits + 1)
    ]
    # A wrong swizzle almost always shows at a few points, which spares a pass over the table.
    sample = np.unravel_index(_scattered(128, values.size), values.shape)
    lines = [axis_line(values, axis) for axis in range(values.ndim)]
    probes = np.array([values[sample], *(line[x] for line, x in zip(lines, sample, strict=True))])
    for swizzle in swizzles:
        origin = int(swizzle(values.ravel()[:1])[0])
        whole, *parts = swizzle(probes) - origin
        if not np.array_equal(whole, np.sum(parts, axis=0)):
            continue
        if not all(_may_be_digits(line, swizzle) for line in lines):
            continue
        if not all(_whole_digits(swizzle(line)) for line in lines):
            continue
        if (by_axis := digits_by_axis(swizzle(values))) is not None:  # a swizzle undoes itself
            return swizzle, origin, _strides_text(by_axis)
    return None


def _scattered(count: int, size: int) -> Ints:
    """Positions below `size`, with no pattern that a layout would share."""
    return (np.arange(1, count + 1, dtype=np.int64) * 2654435761 % size).astype(np.intp)


def _may_be_digits(line: Ints, swizzle: Swizzle) -> bool:
    """A quick test on a long line's two ends. Whole digits rise at the start as at the end."""
    start = swizzle(line[:_ENDS])
    end = swizzle(line[::-1][:_ENDS])
    if not np.array_equal(start - start[0], end[0] - end) or digits_of(start) is None:
        return False
    # And they are symmetric about the middle everywhere else.
    spots = _scattered(_ENDS, len(line))
    return bool((swizzle(line[spots]) + swizzle(line[-1 - spots]) == start[0] + end[0]).all())


def _whole_digits(line: Ints) -> bool:
    digits = digits_of(line)
    return digits is not None and math.prod(digit.radix for digit in digits) == len(line)


def _strides_text(by_axis: Sequence[Sequence[Digit]]) -> str:
    def nested(items: Sequence[object]) -> str:
        return f"({','.join(map(str, items))})"

    def side(field: str, otherwise: int) -> str:
        modes = [[getattr(digit, field) for digit in digits] or [otherwise] for digits in by_axis]
        return nested([mode[0] if len(mode) == 1 else nested(mode) for mode in modes])

    return f"{side('radix', 1)}:{side('stride', 0)}"


def _not_strided(values: Ints, axes: Sequence[str]) -> LayoutError:
    reason = ""
    total = np.zeros((), np.int64)
    for axis, name in enumerate(axes):
        line = axis_line(values, axis)
        if not reason and not _whole_digits(line):
            reason = f"along {name} the index runs {', '.join(map(str, line[:12]))}, …"
        total = np.add.outer(total, line - line[0])
    if not reason:
        point = coordinates_of(np.argmax(total + values.flat[0] != values), values.shape)
        reason = (
            f"at {point} the index is {values[point]}, but adding the steps along each axis gives "
            f"{total[point] + values.flat[0]}."
        )
    return LayoutError(f"It is not a sum of strides, with or without one swizzle: {reason}")
