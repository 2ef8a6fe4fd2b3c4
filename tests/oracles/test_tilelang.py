"""The engine against an installed TileLang, on seeded random layouts."""

import itertools
import math
import random

import numpy as np
import pytest
import tensor_layouts
import tilelang.language as T
from tilelang import tvm
from tilelang.layout import make_swizzled_layout

import layout_explorer as lx


def placements_in_tilelang(fragment):
    shape = [int(size) for size in fragment.get_input_shape()]
    copies = int(fragment.replicate_size)
    found = set()
    for element, point in enumerate(itertools.product(*map(range, shape))):
        for rep in range(copies):
            arguments = [rep, *point] if copies > 1 else list(point)
            thread, slot = (
                fragment.map_forward_thread(arguments),
                fragment.map_forward_index(arguments),
            )
            found.add((element, int(thread[0]), int(slot[0])))
    return found


def placements(fragment):
    return set(zip(*(column.tolist() for column in fragment.placements), strict=True))


def random_thread_function(rng, extents, tidy):
    """A sum of digits of the coordinates. An untidy one may overlap, fuse or shift them."""
    digits = []
    for axis, size in enumerate(extents):
        divisor = 1
        while divisor < size:
            radix = rng.choice([r for r in range(2, size + 1) if size // divisor % r == 0])
            digits.append((axis, divisor, radix))
            divisor *= radix
    terms, stride = [], 1
    for axis, divisor, radix in rng.sample(digits, rng.randint(0, len(digits))):
        weights, offset = [int(other == axis) for other in range(len(extents))], 0
        if not tidy:
            weights[rng.randrange(len(extents))] += rng.choice([0, 0, 1, 2, 4, extents[axis]])
            offset, radix = rng.choice([0, 0, 0, 1, 4]), rng.choice([radix, radix, 2, 4])
        terms.append((weights, offset, divisor, radix, stride))
        stride *= radix if tidy else rng.choice([radix, radix, 1, 2 * radix])

    def thread(*point):
        return sum(
            (sum(w * x for w, x in zip(weights, point, strict=True) if w) + offset) // d % r * s
            for weights, offset, d, r, s in terms
        )

    return thread


def random_pair(rng, tidy=True):
    shape = [rng.choice([1, 2, 3, 4, 6, 8]) for _ in range(rng.randint(1, 3))]
    copies = rng.choice([1, 1, 2, 4])
    thread = random_thread_function(rng, shape + [copies] * (copies > 1), tidy)
    ours = lx.Fragment(shape, forward_thread_fn=thread, replicate=copies)
    return ours, lambda: T.Fragment(shape, forward_thread_fn=thread, replicate=copies)


def test_digit_layouts_and_their_operations():
    rng = random.Random(1)
    for _ in range(1000):
        ours, build = random_pair(rng)
        theirs = build()
        repeats = [rng.randint(1, 2) for _ in ours.shape]
        steps = [
            ("repeat", (repeats, rng.random() < 0.5, rng.random() < 0.5)),
            ("replicate", (rng.randint(1, 2),)),
        ]
        for name, arguments in rng.sample(steps, rng.randint(0, 2) * (math.prod(ours.shape) < 64)):
            ours, theirs = getattr(ours, name)(*arguments), getattr(theirs, name)(*arguments)
        assert placements(ours) == placements_in_tilelang(theirs), repr(theirs)


def test_inferred_slots_agree_unless_a_note_says_that_they_may_not():
    rng, compared = random.Random(2), 0
    for _ in range(2000):
        ours, build = random_pair(rng, tidy=False)
        if "inferred_slots" not in [finding.code for finding in ours.findings]:
            compared += 1
            assert placements(ours) == placements_in_tilelang(build()), ours.formulas
    assert compared > 500


def test_printed_layouts_live_objects_and_written_code():
    rng = random.Random(3)
    for _ in range(1000):
        theirs = random_pair(rng)[1]()
        expected = placements_in_tilelang(theirs)
        assert placements(lx.parse(theirs)) == expected, repr(theirs)
        assert placements(lx.parse(str(tvm.runtime.convert([theirs])))) == expected
        code = lx.write(theirs, "tilelang")
        assert placements_in_tilelang(eval(code, {"T": T})) == expected, code  # noqa: S307 - our own


@pytest.mark.parametrize("shape", [(8, 64), (32, 32), (64, 128), (32, 16)])
def test_swizzled_and_padded_layouts(shape):
    theirs = make_swizzled_layout(tvm.tirx.decl_buffer(shape, "float16"))
    ours, sizes = lx.parse(theirs), [int(size) for size in theirs.get_output_shape()]
    written = eval(lx.write(ours, "tilelang"), {"T": T})  # noqa: S307 - our own
    for point in np.ndindex(shape):
        offset = np.ravel_multi_index([int(x) for x in theirs.map_forward_index(point)], sizes)
        assert ours.offsets[point] == offset == int(written.map_forward_index(point)[0])


def test_tensor_layouts_objects():
    layout = tensor_layouts.compose(
        tensor_layouts.Swizzle(3, 3, 3), tensor_layouts.Layout((8, 64), (64, 1))
    )
    assert lx.parse(layout).offsets.tolist() == [
        [layout(i, j) for j in range(64)] for i in range(8)
    ]
