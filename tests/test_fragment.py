import itertools
import math
import pickle
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import layout_explorer as lx
from layout_explorer.notations.python_line import python_line
from layout_explorer.views.arithmetic import arithmetic
from tests.helpers import broken, codes, finding, mma, replicated

shapes = st.lists(st.sampled_from([1, 2, 3, 4, 6, 8]), min_size=1, max_size=4).map(tuple)


def points(shape):
    return list(itertools.product(*map(range, shape)))


def test_the_mma_accumulator():
    fragment = mma()
    assert (fragment.shape, fragment.threads, fragment.num_values) == ((16, 8), range(32), 4)
    assert fragment.owners(9, 5) == fragment.owners(-7, -3) == [(6, 3)]
    assert fragment.elements(11) == [(2, 6), (2, 7), (10, 6), (10, 7)]
    assert fragment.tv[1].tolist() == [2, 3, 66, 67]
    assert fragment.findings == ()


def test_replicas_are_not_faults():
    assert replicated().owners(3) == [(thread, 0) for thread in range(3, 128, 8)]
    assert replicated().findings == ()


def test_a_collision_has_a_witness_and_a_way_out():
    fragment = broken()
    collision = finding(fragment, "collision")
    assert (
        collision.message
        == "A: thread 0, slot 0 holds both A[0, 0] and A[8, 0] (64 slots collide)."
    )
    assert "j % 2 does not tell these rows apart" in collision.hint
    assert (collision.cells, collision.slots) == (((0, 0), (8, 0)), ((0, 0),))
    assert fragment.tv[0].tolist() == [0, 1]
    with pytest.raises(lx.LayoutError, match="64 slots collide"):
        fragment.assert_ok()


@pytest.mark.parametrize(
    ("fragment", "expected", "ok"),
    [
        (lx.Fragment(4, "i - 2, 0"), ["thread_out_of_range"], False),
        (lx.Fragment(4, "i, 0", threads=2), ["thread_out_of_range"], False),
        (lx.Fragment(4, "0, i - 1"), ["slot_out_of_range"], False),
        (
            lx.Fragment(2, "-1, -1"),
            ["thread_out_of_range", "slot_out_of_range", "idle_threads"],
            False,
        ),
        (lx.Fragment.from_table([3], [[0], [1]]), ["unowned"], False),
        (lx.Fragment.from_table([2], [[0], [1], [2]]), ["element_out_of_range"], False),
        (lx.Fragment.from_table([1], [[-1]]), ["unowned", "idle_threads"], False),
        (lx.Fragment(4, "i * 2, 0"), ["idle_threads"], True),
        (lx.Fragment(5, "i % 4, i // 4"), ["holes"], True),
        (lx.Fragment(4, "i, 0", replicate=2), ["duplicate_replicas"], True),
        (lx.Fragment.from_table([1], [[0, 0]]), ["duplicate_replicas"], True),
        (lx.Fragment((8, 8), "i ^ j"), ["inferred_slots"], True),
        (lx.Fragment(16, "i >> 2"), ["inferred_slots"], True),
        (lx.Fragment((16, 16), "i % 8 * 4 + j % 8 // 2"), [], True),
    ],
    ids=lambda value: "" if isinstance(value, lx.Fragment) else str(value),
)
def test_findings(fragment, expected, ok):
    assert (codes(fragment), fragment.ok) == (expected, ok)
    assert all(found.message in repr(fragment) for found in fragment.findings)


def in_place(i):
    t = i
    t *= 4
    return t % 7, i


def catches_everything(i):
    try:
        return [3, 1, 2, 0][i % 4], i
    except BaseException:
        return 0, i


@pytest.mark.parametrize(
    "function",
    [
        in_place,
        catches_everything,
        lambda i: (5 if i == 77 else i % 4, i),
        lambda i: (min(i, 3), i),
        lambda i: (int(i / 3), i),
        lambda i: (np.array([2, 0, 1])[i % 3], i),
        lambda i: ({0: 1}.get(i, 2), i),
        lambda i: (bin(i).count("1"), i),
        lambda i: (len(str(i)), i),
        lambda i: (i % 2 if isinstance(i, int) else 0, i),
        lambda i: (i % 2 if type(i) is int else 0, i),
        lambda i: (i * 2**40 * 2**40 % 11, i),
        lambda i: (i**40 % 5, i),
        lambda i: ((i > 3) + (i > 5), i),
        lambda i: (i in (1, 150), i),
        lambda i: divmod(i, 4),
    ],
)
def test_any_pure_function_gives_its_true_table(function):
    fragment = lx.Fragment((200,), function)
    assert [fragment.owners(i) for i in range(200)] == [[function(i)] for i in range(200)]


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: lx.Fragment((4,)), "needs forward_fn"),
        (lambda: lx.Fragment((4, 0), "i"), "at least 1"),
        (lambda: lx.Fragment((4.0,), "i"), "whole number"),
        (lambda: lx.Fragment(4, lambda i: (i / 2, 0)), "Use //"),
        (lambda: lx.Fragment(4, lambda i: i), "not a pair"),
        (lambda: lx.Fragment(4, lambda i: (i, [0])), "not a whole number"),
        (lambda: lx.Fragment(4, lambda i: (4 // (i - 2), 0)), "At i = 2.*ZeroDivisionError"),
        (lambda: lx.Fragment(4, lambda i, rep: (i, 0)), r"called with \(i\)"),
        (lambda: lx.Fragment(4, lambda i, rep: (i, rep), replicate=2), "depends on rep"),
        (lambda: lx.Fragment((10**6, 10**6), lambda i, j: 1 / 0), "limit is 4,194,304"),
        (lambda: lx.Fragment(4, "i * 10**8"), "stride that is too large"),
        (lambda: lx.Fragment.from_table([2], [[0], [1, 2]]), "differ in length"),
        (lambda: mma().repeat(2), "one count for each dimension"),
        (lambda: mma().repeat([10**5, 10**5]), "limit"),
        (lambda: mma().replicate(0), "at least 1"),
        (lambda: mma().replicate(10**9), "limit"),
        (lambda: mma().owners(16, 0), "not in the 16x8 tile"),
        (lambda: mma().owners(3), "not in the 16x8 tile"),
        (lambda: mma().elements(32), "threads 0 to 31"),
        (lambda: lx.distribute((4,), 2, replicate=3), "at least 3 threads"),
        (lambda: lx.distribute((4,), 2, order="rows"), "'row' or 'column'"),
    ],
)
def test_refusals(build, message):
    with pytest.raises(lx.LayoutError, match=message):
        build()


def test_the_limit_itself_is_allowed():
    assert lx.distribute((2048, 2048), 1024).owners(2047, 2047) == [(1023, 4095)]


def test_equality_is_by_placements():
    same = lx.Fragment.from_table((16, 8), mma().tv, name="other")
    assert same == mma() == lx.distribute((16, 8), 32, vector=2) == pickle.loads(pickle.dumps(same))
    assert hash(same) == hash(mma())
    assert mma() != lx.Fragment.from_table((16, 8), mma().tv, first_thread=32)
    assert mma() != lx.Fragment.from_table((8, 16), mma().tv)


def test_immutable():
    with pytest.raises(AttributeError):
        mma().shape = (1,)
    with pytest.raises(ValueError, match="read-only"):
        mma().tv[0, 0] = 1


@given(shapes, st.integers(1, 40), st.integers(1, 3), st.integers(1, 8), st.sampled_from("CF"))
def test_distribute_follows_its_definition(shape, group, copies, vector, order):
    name = {"C": "row", "F": "column"}[order]
    fragment = lx.distribute(shape, group * copies, copies, vector, name)
    for point in points(shape):
        f = np.ravel_multi_index(point, shape, order=order)
        slot = f // (vector * group) * vector + f % vector
        expected = [(f // vector % group + rep * group, slot) for rep in range(copies)]
        assert fragment.owners(*point) == expected
    assert fragment.ok
    assert fragment.threads == range(group * copies)


@given(st.lists(st.integers(1, 3), min_size=2, max_size=2), st.booleans(), st.booleans())
def test_repeat_follows_its_definition(repeats, on_thread, row_major):
    base = lx.Fragment((2, 3), "(i + j) % 3 + 3 * rep, i", replicate=2)
    tiled = base.repeat(repeats, on_thread, row_major).replicate(2)
    rebuilt = lx.Fragment(tiled.shape, "{}, {}".format(*tiled.formulas), replicate=4)
    for i, j in points(tiled.shape):
        tile = i // 2 * repeats[1] + j // 3 if row_major else j // 3 * repeats[0] + i // 2
        block = 6 * (math.prod(repeats) if on_thread else 1)
        owners = [
            (t + 6 * tile, v) if on_thread else (t, v + 2 * tile)
            for t, v in base.owners(i % 2, j % 3)
        ]
        assert tiled.owners(i, j) == owners + [(t + block, v) for t, v in owners]
    assert rebuilt == tiled


def test_condensing_drops_only_duplicates():
    wasteful = lx.Fragment((4, 2), "i * 2 + rep // 4, j", replicate=8)
    condensed = wasteful.condense_rep_var()
    assert (condensed.replicate_size, codes(condensed)) == (2, [])
    assert condensed == wasteful
    assert str(condensed.formulas.thread) == "i * 2 + rep"


def test_the_arithmetic_of_a_cell():
    assert arithmetic(mma(), 77) == (
        "A[9, 5]:  thread = 9 % 8 * 4 + 5 // 2 = 6;  slot = 9 // 8 * 2 + 5 % 2 = 3"
    )
    assert "thread = 2 * 8 + 3 = 19" in arithmetic(replicated(), 3, thread=19)


@pytest.mark.parametrize(
    ("fragment", "line"),
    [
        pytest.param(broken(), 'lx.Fragment((16, 8), "i % 8 * 4 + j // 2, j % 2")', id="broken"),
        pytest.param(
            replicated(), 'lx.Fragment((8,), "rep * 8 + i, 0", replicate=16)', id="replicated"
        ),
        pytest.param(
            lx.Fragment(2, "i", threads=range(4, 8)),
            'lx.Fragment((2,), "i, 0", threads=range(4, 8))',
            id="thread range",
        ),
        pytest.param(
            lx.Fragment.from_table([1], [[0, 0]]),
            "lx.Fragment.from_table((1,), [[0, 0]])",
            id="no formula",
        ),
    ],
)
def test_the_line_that_rebuilds_a_layout(fragment, line):
    assert python_line(fragment) == line


def test_the_text_grid():
    assert repr(lx.Fragment((2, 3), "j // 2, i")).splitlines()[:6] == [
        "A (2x3): 6 elements, 2 threads × 2 values, 1 fault",
        "",
        "Who holds this element?   i ↓   j →",
        "   0       1       2",
        "0  T0 V0!  T0 V0!  T1 V0",
        "1  T0 V1!  T0 V1!  T1 V1",
    ]
    assert "T3, T11 … ×16" in repr(replicated())
    assert "of 1024 x 1024" in repr(lx.distribute((1024, 1024), 256))


@pytest.mark.native
def test_the_engine_loads_no_plotting_library():
    code = (
        "import sys, layout_explorer as lx; repr(lx.distribute(8, 4));"
        "print(sorted({'bokeh', 'matplotlib', 'ipywidgets'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def test_over_8192_tiles_or_threads_of_one_slot_are_all_placed():
    tiled = lx.Fragment((2, 4), "i, j").repeat([1, 10_000])
    assert (tiled.ok, tiled.owners(1, 39_999)) == (True, [(1, 39_999)])
    one_each = lx.Fragment((100, 100), "i * 100 + j, 0")
    assert lx.parse("((100,100),1):((100,1),0)", (100, 100)) == one_each
    assert lx.write(one_each, "cute") == "((100,100),1):((100,1),0)"
