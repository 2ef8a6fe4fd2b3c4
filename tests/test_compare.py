from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

import layout_explorer as lx
from tests import texts
from tests.helpers import finding, mma, replicated


def test_the_attention_conflict():
    result = lx.compare(*lx.parse_all(texts.ATTENTION_CONFLICT).values())
    assert result.counts == {"same": 128, "other_slot": 128, "other_lane": 1792, "other_warp": 6144}
    assert (result.verdict, result.first_difference, result.ok) == ("shared_memory", (0, 1), True)
    assert "thread 4, slot 0 against thread 0, slot 1" in finding(result, "layouts_differ").message


def test_the_same_formulas_in_two_thread_ranges():
    a, b = (
        texts.MMA_TILELANG[:-1] + f", thread_range: I.Range({start}, 256))" for start in (128, 0)
    )
    assert lx.parse(a) != lx.parse(b)
    assert "thread range" in lx.compare(a, b).sentence
    assert "128 to 255 against 0 to 255" in finding(lx.compare(a, b), "thread_range").message


@pytest.mark.parametrize(
    ("a", "b", "verdict"),
    [
        pytest.param(mma(), texts.MMA_TRITON, "identical", id="another notation"),
        pytest.param(texts.MMA_ENCODING, mma(), "identical", id="shapeless encoding"),
        pytest.param(
            mma(),
            lx.Fragment((16, 8), "i % 8 * 4 + j // 2, j % 2 * 2 + i // 8"),
            "registers",
            id="slots exchanged",
        ),
        pytest.param(mma(), lx.distribute((16, 8), 32), "shuffle", id="lanes differ"),
        pytest.param(replicated(), lx.distribute(8, 8), "identical", id="dropping copies"),
        pytest.param(lx.distribute(8, 8), replicated(), "shared_memory", id="making copies"),
        pytest.param(
            "(8,8):(8,1)", "Sw<3,0,3> o (8,8):(8,1)", "shared_memory", id="memory layouts"
        ),
    ],
)
def test_verdicts(a, b, verdict, tmp_path):
    result = lx.compare(a, b)
    assert result.verdict == verdict
    assert result.sentence in lx.save(result, tmp_path / "a.txt").read_text()


@pytest.mark.parametrize(
    ("other", "reason"),
    [
        pytest.param(lx.distribute((8, 16), 32), "transpose", id="transpose"),
        pytest.param(lx.distribute(128, 32), "reshape", id="reshape"),
        pytest.param(lx.distribute(16, 32), "broadcast", id="broadcast"),
        pytest.param("(16,8):(8,1)", "memory layout", id="memory layout"),
    ],
)
def test_what_cannot_be_compared_is_explained(other, reason):
    with pytest.raises(lx.LayoutError, match=reason):
        lx.compare(mma(), other)


tables = st.lists(st.lists(st.integers(-1, 3), min_size=2, max_size=2), min_size=1, max_size=6)


@given(tables, tables)
def test_each_placement_is_classed_by_its_nearest_copy(first, second):
    a, b = (lx.Fragment.from_table([4], table, warp_size=2) for table in (first, second))
    expected = Counter(
        min(
            [
                0 if (t, v) == (u, w) else 1 if t == u else 2
                for u, w in a.owners(e)
                if t // 2 == u // 2
            ]
            + [3]
        )
        for e in range(4)
        for t, v in b.owners(e)
    )
    assert list(lx.compare(a, b).counts.values()) == [expected[n] for n in range(4)]


def test_the_warp_size_can_be_given():
    sides = "T.Fragment((64,), lambda i: (i, 0))", "T.Fragment((64,), lambda i: (63 - i, 0))"
    assert [lx.compare(*sides, warp_size=n).verdict for n in (32, 64)] == [
        "shared_memory",
        "shuffle",
    ]
