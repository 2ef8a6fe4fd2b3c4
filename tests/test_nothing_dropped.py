"""Code, tables and loops in which one part is easy to pass over."""

import numpy as np
import pytest

import layout_explorer as lx

CUTE = "a = cute.make_layout((8, 64), stride=(64, 1))\n"
FRAGMENT = "a = T.Fragment((2, 4), lambda i, j: (i, j))\n"
ROWS = lx.Fragment((8, 8), "i, j")
LOOP = "for i, j in T.Parallel(8, 8):\n"
TWO_INDICES = (
    "Check failed: (StructuralEqual()(it->second.indices, indices)) is false: "
    "acc: (i, j + 32) and (i, j)\n"
)


def codes(result):
    return [finding.code for finding in result.findings]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("auto b = widen<2>(Layout<Shape<_4,_8>,Stride<_8,_1>>{});", "evaluate 'widen'"),
        ("It is upcast<2>((4,8):(8,2))", "inside 'upcast'"),
        (
            "using A = Layout<Shape<_8,_64>>;\n"
            "template <int M> using S = decltype(tile_to_shape(A{}, Shape<Int<M>,_64>{}));",
            "M has no value",
        ),
        ("auto a = make_layout(make_shape(4,8));\nauto b = turn<1,0>(a);", "evaluate 'turn'"),
        (CUTE + "a = turned(a, mode=[1, 0])", "evaluate 'turned'"),
        (CUTE + "a = other", "other has no value"),
        (FRAGMENT + "a = other\nb = a.replicate(2)", "new value"),
        (FRAGMENT + "for _ in range(3):\n    a = a.replicate(2)", "loop or a branch"),
        (FRAGMENT + "if wide: a = a.replicate(2)", "loop or a branch"),
        (
            "a = gl.DistributedLinearLayout([[1]], [[0], [0], [0], [0], [0]], [], [], [2])\n"
            "b = widen(a)",
            "what widen",
        ),
        ("x = n // 2; b = cute.make_layout((4, 8))\n" + CUTE, "2 layouts"),
        ("(4,8):(8,1) x (2,2)", "right after"),
        ("(4,8):(8,1) << 1", "right after"),
        ("(4,8):(8,1) | 3", "right after"),
        ("Layout<Shape<Int<kM>,_8>>", "^kM has no value"),
        (TWO_INDICES + "(4,8):(8,1)", "two different indices"),
    ],
)
def test_what_may_change_a_layout_is_refused(text, cause):
    with pytest.raises(lx.LayoutError, match=cause):
        lx.parse(text)


@pytest.mark.parametrize(
    "text",
    [
        "(8,64):(64,1) // tile 8x64",
        "/**\n * old: (4,8):(1,1)\n */\n(8,64):(64,1)",
        "ratio 2:1 in (8,64):(64,1)",
        CUTE + "print(cute.size(a), a)\ntile = cute.make_tensor(pointer, a)",
    ],
)
def test_what_changes_nothing_is_passed(text):
    assert lx.parse(text) == lx.parse("(8,64):(64,1)")


def test_parse_all_lists_what_became_of_a_layout():
    layouts = lx.parse_all(CUTE + "b = transform(a)\nc = cute.make_layout(4)")
    assert list(layouts.unsupported) == ["b"]
    assert [name for name, _ in reversed(layouts.items())] == ["c", "a"]
    assert [layout.shape for layout in reversed(layouts.values())] == [(4,), (8, 64)]


def offsets(text):
    return (
        lx.gather_blocks(np.arange(64, dtype=np.int32), text, (2, 16)).values[:, ::8] * 4
    ).tolist()


@pytest.mark.parametrize(
    "text",
    [
        "offsets: 0 32\n64 96",
        "offsets = 0, 32\n64, 96",
        "row 0: 0 32\nrow 1: 64 96",
        "000 032\n064 096",
        "Offsets (2 x 2):\n0 32\n64 96",
        "np.array([0,32,64,96]).reshape(2,2)",
        "np.array([[0, 32], [64, 96]]).astype(np.uint32)",
        "{{0, 32}, /* row 1 */ {64, 96}};",
        "   a  b\n2  0 32\n3 64 96\n\n[2 rows x 2 columns]",
    ],
)
def test_offsets_are_read_whole(text):
    assert offsets(text) == [[0, 32], [64, 96]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("np.array([[0, 32], [64, 96]]).T", "code is not run"),
        ("np.array([[0, 32], [64, 96]]) + 128", "code is not run"),
        ("4 * np.array([[0, 32], [64, 96]])", "code is not run"),
        ("np.flip(np.array([[0, 32], [64, 96]]))", "code is not run"),
        ("-[[0, 32], [64, 96]]", "code is not run"),
        ("np.arange(0, 96, 32)", "code is not run"),
        ("[[0,32],[a,b],[64,96]]", "'a' is not a whole number"),
        ("[[0,32],None,[64,96]]", "outside the brackets"),
        ("NaN,NaN\n0,32\n64,96", "'nan' is not a whole number"),
        ("first: 0 32\n64 96", "'first:' is not a whole number"),
    ],
)
def test_offsets_that_are_not_all_numbers_are_refused(text, cause):
    with pytest.raises(lx.LayoutError, match=cause):
        offsets(text)


def lines(pattern):
    """A line for each of 64 threads. `moved` is another thread, which `far` is the warp of."""
    return "\n".join(
        pattern.format(t=t, lane=t % 32, warp=t // 32, moved=t ^ 32, far=1 - t // 32)
        for t in range(64)
    )


LANES = [t % 32 for t in range(64)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (lines("lane[{t}] = {lane}, warp = {warp}"), "clean"),
        (lines("lane[{t}] = {lane}, warp = 0"), "wrong"),
        (lines("{moved}: lane={lane} warp={far}"), "clean"),
        (lines("{moved}: lane={lane} warp={warp}"), "wrong"),
        (",lane,warp\n" + lines("{moved},{lane},{far}"), "clean"),
        (",lane,warp\n" + lines("{moved},{lane},{warp}"), "wrong"),
        (f"lane: {LANES}\nwarp: {[0] * 64}", "wrong"),
        (f"lane: {LANES}\nwarp: [0, 1]", "noted"),
        (f"lane: {LANES} 5 6 7", "noted"),
        (lines("tid={t} lane={lane}") + "\nwarp: [0, 0, 0]", "noted"),
        ("warp: [0, 0, 0]\ntid,lane\n" + lines("{t},{lane}"), "noted"),
        (lines("tid={t} lane={lane} warp=(0)"), "noted"),
        ("tid,lane,\n" + lines("{t},{lane},0"), "noted"),
        (lines("T{t}: lane={lane} warp={warp}"), "clean"),
        (lines("GPU[0]: tid={t} lane={lane}"), "clean"),
        (lines('{{"tid": {t}, "lane": {lane}}}'), "clean"),
        ("│ tid │ lane │\n│ int64 │ int64 │\n" + lines("│ {t} │ {lane} │"), "clean"),
        ("Compiling kernel 1...\ntid,lane\n" + lines("{t},{lane}") + "\nDone", "clean"),
        ("Thread ID  Lane ID\n" + lines("{t} {lane}") + "\n[64 rows x 2 columns]", "clean"),
        ("lane: " + " ".join(map(str, LANES)), "clean"),
    ],
    ids=lambda value: value[:30],
)
def test_every_part_of_a_table_is_checked_or_named(text, expected):
    check = lx.validate_table(text, 64)
    assert (check.ok, "unchecked" in codes(check)) == (expected != "wrong", expected == "noted")


def test_a_list_is_not_checked_as_another_kind_than_its_title():
    with pytest.raises(lx.LayoutError, match="no lane_idx column"):
        lx.validate_table(f"warp_idx: {LANES}", 64, "lane_idx")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("@T.macro\ndef g(i, j):\n    A[j, i] = 0\n" + LOOP + "    g(i, j)", "not followed"),
        (LOOP + "    out[i, j] = (lambda i, j: A[i, j])(j, i)", "not followed"),
        (LOOP + "    A[i, j] = 0\nx = 1\nA[i, j] = A[j, i]", "not indented under"),
        (LOOP + "    A[i, j] = 0\nelse:\n    A[0, 0] = 1", "no `else`"),
    ],
)
def test_a_loop_with_hidden_accesses_is_refused(text, cause):
    with pytest.raises(lx.LayoutError, match=cause):
        lx.check_loop(text, {"A": ROWS})


@pytest.mark.parametrize(
    "declaration",
    [
        "B = T.alloc_fragment((8, 8), 'f') if x else T.alloc_shared((8, 8), 'f')",
        "Here `B = T.alloc_fragment((8, 8), 'f')` and I run",
        "B = T.alloc_fragment((8, 8),",
        "B = T.alloc_buffer((8, 8), 'f', 'local.fragment')",
        "T.annotate_layout({B: T.Fragment((8, 8), forward_fn=mine)})",
    ],
)
def test_a_fragment_is_never_taken_as_global(declaration):
    check = lx.check_loop(f"{declaration}\n{LOOP}    A[i, j] = B[j, i]", {"A": ROWS})
    assert check.verdict == "no verdict without a layout for B"


def test_an_annotated_layout_is_used_or_said_to_be_overruled():
    text = (
        "n = 8\nT.annotate_layout({A: T.Fragment((n, n), lambda i, j: (j, i))})\n"
        f"{LOOP}    A[i, j] = 0"
    )
    assert lx.check_loop(text, {}).fragments["A"] == lx.Fragment((8, 8), "j, i")
    assert "annotation_ignored" in codes(lx.check_loop(text, {"A": ROWS}))


@pytest.mark.parametrize(
    ("kernel", "layout"),
    [("T.Kernel(1, threads=(2, 2))", ROWS), ("T.Kernel(1)", lx.Fragment((8, 8), "i * 32, j"))],
)
def test_the_kernels_threads_count_however_they_are_given(kernel, layout):
    text = f"with {kernel}:\n  {LOOP}    A[i, j] = 0"
    assert "too_few_threads" in codes(lx.check_loop(text, {"A": layout}))


def test_a_loop_that_only_some_threads_reach_says_so():
    text = f"tx = T.get_thread_binding()\nif tx < 4:\n  {LOOP}    A[i, j] = 0"
    (warning,) = [f for f in lx.check_loop(text, {"A": ROWS}).findings if f.severity == "warning"]
    assert "tx < 4" in warning.message


def test_an_error_that_the_check_does_not_explain_is_no_pass():
    text = f"InternalError: something else\n{LOOP}    A[i, j] = 0"
    assert not lx.check_loop(text, {}).ok
    assert "error_unexplained" in codes(lx.check_loop(text, {"A": ROWS}))


def test_constants_may_be_spaced_arithmetic():
    text = "for i in T.Parallel(n): A[i, 0] = 0"
    assert lx.check_loop(text, {"A": ROWS}, 8, "m=16, n = m // 2").iteration_threads[7] == [7]
