from contextlib import suppress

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
    mended = lx.check_loop(source, check.suggestion, 128)
    assert codes(mended) == (["error_unexplained"] if source == PRINTED else [])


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
    assert [
        code for code in codes(check) if code not in ("tilelang_rejects", "unchecked")
    ] == expected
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


KERNEL = """\
import tilelang.language as T

def scaled(rows=16, depth=4, causal=False):
    cols = depth * 2
    @T.prim_func
    def main(G: T.Tensor((rows, cols), "float32")):
        with T.Kernel(1, threads=32) as bx:
            A = T.alloc_fragment((rows, cols), "float32")
            v = T.alloc_fragment([rows], "float32")
            stage = T.alloc_shared((rows, cols), "float32")
            print("a\\nb")
            for i, j in T.Parallel(rows, cols):
                A[i, j] = T.Cast(A.dtype, stage[i, j]) * v[i]
            for k in T.serial(start=0, stop=A.shape[1], step=2):
                for i in T.Parallel(rows):
                    G[i, 0] += A[i, k] + A[i, k + 1]
    return main
"""
SCALES = {"A": mma(), "v": lx.Fragment(16, "i % 8 * 4 + rep", replicate=4)}


def test_a_whole_kernel_gives_names_kinds_and_threads():
    check = lx.check_loop(KERNEL, SCALES, line=12)
    assert (check.verdict, codes(check)) == ("no faults in v and A", ["unchecked"])
    assert check.findings[0].message == "Owners were not checked for stage (in shared memory)."
    assert check.iteration_threads[9 * 8 + 5] == [6]
    with pytest.raises(lx.LayoutError, match="at lines 12 and 15"):
        lx.check_loop(KERNEL, SCALES)


def test_a_default_is_said_and_gives_way_to_a_layout_or_a_constant():
    without = lx.check_loop(KERNEL, {}, line=12)
    assert finding(without, "assumed").message.endswith("rows = 16 and depth = 4.")
    assert len(lx.check_loop(KERNEL, {}, constants="depth=1", line=12).iteration_threads) == 32
    taller = {"A": lx.Fragment((32, 8), "i, j"), "v": lx.Fragment(32, "i")}
    assert len(lx.check_loop(KERNEL, taller, line=12).iteration_threads) == 256
    with pytest.raises(lx.LayoutError, match="declared as 16x8, but its layout is 32x8"):
        lx.check_loop(KERNEL, taller, constants={"rows": 16}, line=12)


def test_an_enclosing_loop_that_indexes_a_fragment_is_checked_too():
    check = lx.check_loop(KERNEL, SCALES, line=15)
    assert (check.ok, "order_dependent" in codes(check)) == (True, False)
    assert check.iteration_threads[::16] == [[0], [1], [2], [3]]
    odd = lx.check_loop(KERNEL.replace("start=0", "start=1"), SCALES, line=15)
    assert "At k = 7, i = 0, A[0, 8] is outside" in finding(odd, "out_of_range").message


def test_a_declared_fragment_without_a_layout_is_never_passed():
    check = lx.check_loop(KERNEL, {"A": mma()}, line=12)
    assert (check.ok, check.verdict) == (False, "no verdict without a layout for v")
    piped = lx.check_loop(PRINTED, {})
    assert "A (16x16)" in finding(piped, "layout_missing").message
    assert piped.findings[0].snippet == piped.masked_loop
    assert piped.masked_loop.startswith(
        "for i, j in T.Parallel(16, 16):\n    A[i, j] = T.if_then_else(i == j, "
    )


def test_the_headline_says_how_much_was_checked():
    assert (
        lx.check_loop(ROW_SCALE, {}, 32).verdict
        == "no fragment was checked; A and v taken as global"
    )
    assert lx.check_loop(ROW_SCALE, {"A": mma()}, 32).verdict == "no faults in A; v taken as global"


def test_one_message_asks_for_every_missing_name():
    source = (
        "n = m // 2\nfor i, j in T.Parallel(rows, n):\n  for k in range(K):\n    A[i, j + at] = 0"
    )
    with pytest.raises(lx.LayoutError, match=r"rows, m, K and at are symbolic.*rows=16, m=…"):
        lx.check_loop(source, {"A": mma()}, 32)
    values = {"rows": 16, "m": 8, "K": 2, "at": 4}
    assert lx.check_loop(source, {"A": mma()}, 32, values).iteration_threads[0] == [2]


def test_a_name_set_in_a_branch_is_asked_for():
    source = "n = 8\nif wide:\n    n = 16\nfor i in T.Parallel(n): A[i, 0] = 0"
    with pytest.raises(lx.LayoutError, match="n is symbolic"):
        lx.check_loop(source, {"A": mma()}, 32)


FLIPPED = "A[i, j] = A[i, j] + A[15 - i, j]"
WRITTEN = {
    "first line without its indent": (
        f"for i, j in T.Parallel(16, 8):\n            {FLIPPED}\n        T.copy(A, G)"
    ),
    "after a line without its indent": (
        f"n = 8\n        for i, j in T.Parallel(16, n):\n            {FLIPPED}"
    ),
    "wrapped before an operator": (
        "for i, j in T.Parallel(16, 8):\n    A[i, j] = A[i, j]\n+ A[15 - i, j]"
    ),
    "wrapped after an operator": (
        "for i, j in T.Parallel(16, 8):\n    A[i, j] = A[i, j] +\nA[15 - i, j]"
    ),
    "wrapped in a number": "for i, j in T.Parallel(16, 8):\n    A[i, j] = A[i, j] + A[1\n5 - i, j]",
    "header in brackets": f"for i, j in T.Parallel(\n    16,\n    8,\n):\n    {FLIPPED}",
    "in a question": (
        "Why's this wrong (on sm80?\n```python\nfor i, j in T.Parallel(16, 8):\n"
        f"    {FLIPPED}\n```\nThanks, I'm stuck."
    ),
    "in an else": (
        "    x = 1\nelse:\n    for i, j in T.Parallel(*A.shape, coalesced_width=2):\n"
        f"        {FLIPPED}"
    ),
    "logged": (
        f"[rank0]: for i, j in T.Parallel(T.ceildiv(31, 2), A.shape[-1]):\n[rank0]:     {FLIPPED}"
    ),
}


@pytest.mark.parametrize("form", WRITTEN)
def test_loops_as_people_paste_them(form):
    check = lx.check_loop(WRITTEN[form], {"A": mma()}, 32)
    assert "reads A[15, 0], held by thread 28 (128 iterations)" in check.findings[0].message


@given(st.data())
def test_a_line_break_anywhere_in_a_body_is_harmless_or_refused(data):
    header, body = (
        "for i, j in T.Parallel(16, 8):\n    ",
        "A[i, j] = A[i, j] * T.exp2(A[15 - i, j])",
    )
    at = data.draw(st.integers(0, len(body)))
    with suppress(lx.LayoutError):
        assert not lx.check_loop(f"{header}{body[:at]}\n{body[at:]}", {"A": mma()}, 32).ok


@pytest.mark.parametrize(
    ("index", "races"),
    [
        ("i * N + j", False),
        ("bx * M + i, j * N", False),
        ("i // N, j", False),
        ("i * N", True),
        ("i + j, N", True),
    ],
)
def test_a_race_must_not_depend_on_a_symbol(index, races):
    check = lx.check_loop(f"for i, j in T.Parallel(2, 8192): G[{index}] = 0", {}, 8)
    assert codes(check) == ["order_dependent"] * races


def test_warp_specialised_layouts_fit_the_kernels_own_thread_count():
    consumers = lx.Fragment(128, "i", threads=range(128, 256))
    check = lx.check_loop("for i in T.Parallel(128): A[i] = 0", {"A": consumers}, 128)
    assert (codes(check), check.iteration_threads[0]) == (["assumed"], [128])


def test_a_suggested_layout_says_that_a_product_may_fix_it():
    assert (
        "cannot work where T.gemm fixes" in lx.check_loop(PRINTED, PAIRS, 128).findings[0].message
    )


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


def test_without_a_layout_no_thread_is_drawn_for_an_iteration(tmp_path):
    check = lx.check_loop("for i in T.Parallel(4): out[i] = 0", {})
    text = lx.save(check, tmp_path / "loop.txt").read_text(encoding="utf-8")
    assert text.split()[-4:] == ["-"] * 4
