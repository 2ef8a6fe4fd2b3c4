import pytest
from hypothesis import given
from hypothesis import strategies as st

import layout_explorer as lx
from tests.helpers import broken, codes, finding, mma

ROW_SCALE = "for i, j in T.Parallel(16, 8):\n    A[i, j] *= v[i]"
PAIRS = {"A": lx.Fragment((16, 16), "i * 8 + j // 2")}
PRINTED = """\
[12:00:01] : Fatal: Layout inference for buffer `A` failed inside `T.parallel` loop.
Problematic loop AST:
 for i in T.parallel(16):
    A = T.Buffer((16, 16), "bfloat16", scope="local.fragment")
    A[i, i] = T.Cast("bfloat16", T.Cast("float32", A[i, i]) + T.float32(1.0))
Hint: check the extent.
"""


@pytest.mark.parametrize(
    "source",
    ["for i in T.Parallel(16): A[i, i] = A[i, i] + 1.0", PRINTED],
    ids=["typed", "printed"],
)
def test_the_diagonal_is_valid_but_tilelang_rejects_it(source):
    check = lx.check_loop(source, PAIRS, 128)
    assert (check.ok, codes(check)) == (True, ["tilelang_rejects"])
    assert check.iteration_threads[:4] == [[0], [8], [17], [25]]
    assert "i * 8 and i // 2 use overlapping digits of i" in check.findings[0].message
    assert check.suggestion == {"A": "T.Fragment((16, 16), forward_fn=lambda i, j: (i, j))"}
    assert codes(lx.check_loop(source, check.suggestion, 128)) == []


def test_a_fault_quotes_the_access_and_gives_a_witness():
    check = lx.check_loop(ROW_SCALE, {"A": mma(), "v": lx.Fragment(16, "i % 8 * 4")}, 32)
    fault = finding(check, "read_not_local")
    assert fault.message.splitlines() == [
        "v: the iteration i = 0, j = 2 runs on thread 1, for what it writes, but reads v[0], held "
        "by thread 0 (96 iterations).",
        "  A[i, j] *= v[i]",
        "             ^^^^",
    ]
    assert (fault.cells, check.iteration_threads[1:3]) == (((0, 2),), [[0], []])


CYCLIC, BLOCKED = lx.Fragment(8, "i % 4"), lx.Fragment(8, "i // 2")


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("A[i] = G[bx * 8 + i]", ["unused_fragment"]),
        ("A[i] = 0; B[i] = 1", ["writes_disagree"]),
        ("G[i] = A[i] + B[i]", ["read_not_local"]),
        ("A[i + 1] = B[0] * 0", ["out_of_range", "read_not_local"]),
        ("if i < 1:\n        A[i] = B[i]", []),
        ("if i >= 1:\n        pass\n    else:\n        A[i] = B[i]", []),
        ("if G[i] > 0:\n        A[i] = B[i]", ["read_not_local"]),
        ("k = i % 4 * 2\n    A[i] = B[k]", []),
        ("for k in T.serial(2):\n        A[i] += B[i % 4 * 2 + k]", []),
        ("for k in range(3):\n        A[i] += B[(i % 4 * 2 + k) % 8]", ["read_not_local"]),
        ("A[i] = T.if_then_else(i == 7, B[49 // i], 0)", []),
        ("if i < 1 and G[i] > 0:\n        A[i] = B[i]", []),
        ("if T.likely(T.And(i < 1, B[i * 9] > 0)):\n        A[i] = 0", []),
        ("x = T.atomic_add(A[i], 1); B[i] = x", ["writes_disagree"]),
        ("G[bx * n + i // 2] = A[i] + B[i % 4 * 2]", ["order_dependent"]),
        ("A[i % 4] += B[i % 4 * 2]", ["order_dependent"]),
        ("G[i // 2] = A[i] + B[i % 4 * 2]", ["order_dependent"]),
    ],
)
def test_the_exact_rule(body, expected):
    check = lx.check_loop(f"for i in T.Parallel(8):\n    {body}", {"A": CYCLIC, "B": BLOCKED}, 4)
    assert [code for code in codes(check) if code not in ("tilelang_rejects", "unchecked")] == expected
    assert ("unchecked" in codes(check)) == ("G[" in body)
    assert "iteration" in repr(check)


def test_faults_of_the_layouts_themselves():
    nested = "for i in T.parallel(16):\n\tfor j in T.parallel(8):\n\t\tA[i, j] = 0"
    assert codes(lx.check_loop(nested, {"A": broken()}, 16)) == ["collision", "too_few_threads"]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("x = 1", "No loop"),
        (
            "for i in T.Parallel(4): A[i, 0] = 0\nf()\nfor i in T.Parallel(4): A[0, i] = 0",
            "several",
        ),
        ("for i in T.Parallel(4, loop_layout=B): A[i, 0] = 0", "not modelled"),
        ("for i in T.Parallel(n): A[i, i] = 0", "symbolic"),
        ("for i in T.Parallel(4, 4): A[i, i] = 0", "one variable for each extent"),
        ("for i in T.Parallel(4): A[i] = 0", "rank 2"),
        ("for i in T.Parallel(4): A[G[i], i] = 0", "must follow from the loop"),
        ("for i in T.Parallel(4): import os", "Only assignments"),
        ("for i in T.Parallel(4): A[i, i] = = 0", "Cannot read"),
        ("for i, j in T.Parallel(99999, 99999): A[i, j] = 0", "limit"),
        ("for i in T.Parallel(4):\n k = 0\n if i > 1:\n  k = 1\n A[i, k] = 0", "must follow"),
    ],
)
def test_refusals(source, message):
    with pytest.raises(lx.LayoutError, match=message):
        lx.check_loop(source, PAIRS, 128)


owner_sets = st.lists(st.sets(st.integers(0, 3), min_size=1), min_size=3, max_size=3)


@given(owner_sets, owner_sets, owner_sets, st.booleans())
def test_the_rule_agrees_with_plain_sets(a, b, c, writes):
    def fragment(sets):
        return lx.Fragment.from_table(
            [3], [[e if t in sets[e] else -1 for e in range(3)] for t in range(4)]
        )

    source = f"for i in T.Parallel(3): {'A[i] =' if writes else 'G[i] = A[i] +'} B[i] + C[2 - i]"
    check = lx.check_loop(source, dict(zip("ABC", map(fragment, (a, b, c)), strict=True)), 4)
    common = [a[i] & b[i] & c[2 - i] for i in range(3)]
    expected = [
        sorted(a[i]) * (common[i] == a[i]) if writes else sorted(common[i])[:1] for i in range(3)
    ]
    assert (check.iteration_threads, check.ok) == (expected, all(expected))
