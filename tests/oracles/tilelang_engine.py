"""The engine against an installed TileLang, on seeded random layouts."""

import itertools
import math
import random

import tilelang.language as T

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
