import json
import pickle
import textwrap
from contextlib import suppress
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import layout_explorer as lx
from tests import texts
from tests.helpers import each_line, finding, mma
from tests.samples import BLOCKED, SAMPLES

FORMS = {
    "printed": texts.MMA_TILELANG,
    "square brackets": texts.MMA_TILELANG.replace("(16, 8) -> (4,)", "[16, 8] -> [4]"),
    "partial": "Partial"
    + texts.MMA_TILELANG.replace("replicate: 1", "replicate: 1 (combine 1 x copy 1)"),
    "listing": "C inferred layout:\n  Shape: (16, 8) -> (4,)\n  Thread: _i % 8 * 4 + _j // 2\n"
    "  Index:  (_i // 8 * 2 + _j % 2,)\n  Replicate:  1\n2 kernels compiled",
    "repr": "(tl.Fragment(input_size=(16, 8), forward_vars=(_i, _j), "
    "forward_index=(_i // 8, _j % 2), "
    "replicate_var=_rep, forward_thread=_i % 8 * 4 + _j // 2, replicate_size=1, "
    "thread_range=None),)",
    "constructor": "c = T.Fragment([8, 8], forward_thread_fn=lambda r, c: r * 4 + c // 2)"
    ".repeat([2, 1], False)",
    "our own": 'lx.Fragment((16, 8), "i % 8 * 4 + j // 2, i // 8 * 2 + j % 2")',
    "CuTe": texts.MMA_CUTE,
    "CuTe with spaces": "tv = ((4, 8), (2, 2)) : ((32, 1), (16, 8)).",
    "CuTe field": f"LayoutC_TV: {texts.MMA_CUTE}",
    "pycute": "Layout(((4, 8), (2, 2)), ((32, 1), (16, 8)))",
    "Triton": texts.MMA_TRITON,
    "alias after its use": "\n".join(reversed(texts.MMA_TRITON.splitlines())),
    "old dialect": texts.MMA_ENCODING.replace("#ttg.", "#triton_gpu."),
}


def cut_every(width):
    return lambda text: "\n".join(
        line[n : n + width] for line in text.splitlines() for n in range(0, len(line), width)
    )


PASTES = {
    "plain": str,
    "crlf": lambda text: text.replace("\n", "\r\n") + "\r\n",
    "fenced": lambda text: f"I get this (on sm80):\n\n```python\n{text}\n```\nWhy?",
    "no-break spaces": lambda text: "\ufeff" + text.replace(" ", "\u00a0"),
    "colour": lambda text: "\x1b[1;31m" + text.replace(",", "\x1b[0m,"),
    "word wrap": lambda text: "\n".join(textwrap.fill(line, 34) for line in text.splitlines()),
    "hard wrap": cut_every(29),
    "logged": lambda text: each_line("2026-03-01 12:00:01,5 [TileLang:INFO] ")(cut_every(40)(text)),
    "srun": lambda text: each_line("0: ")(cut_every(40)(text)),
    "logging": each_line("2026-01-01 10:00:00,123 - root - INFO - "),
    "pytest": each_line("E   "),
    "quoted": each_line("> "),
}


@pytest.mark.parametrize("paste", PASTES)
@pytest.mark.parametrize("text", FORMS.values(), ids=FORMS)
def test_every_form_however_it_is_pasted(text, paste):
    assert lx.parse(PASTES[paste](text), shape=(16, 8)) == mma()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        pytest.param("hello", "No layout was recognised", id="prose"),
        pytest.param(texts.MMA_TILELANG[:70], "expected a closing bracket", id="cut short"),
        pytest.param(
            texts.MMA_TILELANG.replace("(16, 8)", "(n, 8)"),
            "'n' in the shape.*symbolic",
            id="symbolic shape",
        ),
        pytest.param(
            texts.MMA_TILELANG.replace("(16, 8)", "(99999, 99999)"), "limit", id="too large"
        ),
        pytest.param("T.Fragment((4,), lambda i: __import__('os'))", "not allowed", id="a call"),
        pytest.param("(?,8):(8,1)", "1 dynamic number", id="dynamic size"),
        pytest.param("(n,8):(8,1)", "n has no value", id="named size"),
        pytest.param(
            "(4,8):(8;1)",
            "expected '\\)', a comma or an operator, but found ';'.\n"
            "  \\(4,8\\):\\(8;1\\)\n          \\^",
            id="semicolon",
        ),
        pytest.param("(4,8):((8,1),1)", "nested differently", id="unlike nesting"),
        pytest.param("Sw<3,3,1> o (8,8):(8,1)", "overlaps", id="overlapping swizzle"),
        pytest.param("(" * 60 + "2" + ")" * 60 + ":1", "nests over 40", id="deep nesting"),
        pytest.param(texts.MMA_ENCODING, r"shape=\(16, 8\)", id="no shape"),
        pytest.param(texts.MMA_TRITON.replace("= 2,", "2,"), "expected '='", id="lost equals sign"),
        pytest.param("tensor<16x8xf16, #mma>", "#mma is not defined", id="undefined alias"),
        pytest.param(texts.MMA_TRITON.replace("16x8", "?x8"), "symbolic", id="dynamic tensor"),
        pytest.param(texts.MMA_TRITON.replace("16x8", "24x8"), "powers of two", id="odd size"),
        pytest.param(
            texts.MMA_TRITON.replace("}>", ", CGALayout = [[1, 1]]}>"),
            "one dimension",
            id="cluster",
        ),
        pytest.param(
            "#a = #ttg.slice<{dim = 0, parent = #a}>\ntensor<4xf16, #a>",
            "not defined|nests",
            id="alias cycle",
        ),
        pytest.param(
            "Mystery<3> o 0 o (8,64):(64,1)", "symbolic|Cannot read", id="unknown function"
        ),
        pytest.param(
            texts.MMA_TILELANG[:-1] + ", range: I.Range(32, 64))",
            "a field such as",
            id="unknown field",
        ),
        pytest.param(texts.DUMP, "holds 5 layouts", id="whole dump"),
    ],
)
def test_refusals_name_the_cause(text, message):
    with pytest.raises(lx.LayoutError, match=message):
        lx.parse(text)


@pytest.mark.parametrize(
    ("formula", "witness"),
    [("i%64", ((0,), (64,))), ("i*0", ((0,), (1,))), ("i^1", None), ("i*2", None), ("i+10", None)],
)
def test_many_to_one_memory_layouts(formula, witness):
    layout = lx.MemoryLayout((128,), formula)
    assert (None if layout.ok else finding(layout, "collision").cells[:2]) == witness


def test_a_layout_with_several_outputs_is_flattened():
    printed = lx.parse("Layout((2, 2) -> (1, 2, 4), transform: (_i, _j) -> (0, _j, _i * 3))")
    assert printed.offsets.tolist() == [[0, 4], [3, 7]]
    assert printed == lx.MemoryLayout((2, 2), lambda i, j: [j, i * 3])


def test_foreign_objects_are_recognised_by_their_members():
    strided = SimpleNamespace(shape=(8, 64), stride=(64, 1))
    swizzled = SimpleNamespace(
        layoutB=SimpleNamespace(bits=3, base=3, shift=3), offset=0, layoutA=strided
    )
    assert lx.parse(swizzled).offsets[1, 0] == 72
    fields = {
        "size_per_thread": [1, 2],
        "threads_per_warp": [8, 4],
        "warps_per_cta": [1, 1],
        "order": [1, 0],
    }
    assert lx.parse(type("BlockedLayout", (), fields)(), (16, 8)) == mma()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Is it complement((2,2):(1,6))?", "complement.* is CuTe's algebra"),
        ("I tried composition((4,8):(8,1), (2,2):(1,2))", "composition.* is CuTe's algebra"),
        ("A = (4,8):(8,1)\nThen I call flat_divide(A, 2)", "flat_divide.* is CuTe's algebra"),
        ("I tried (4,8):(8,1) o Sw<1,1,1>", "composition: Expected"),
        ("(4,8):(8,1) + 4", "right after the layout"),
        ("Sw<3,3,3>\n(8,64):(64,1)", "A swizzle alone"),
        ("T.Fragment((2, 4), lambda i, j: (i, j)).repat([2, 1])", "'repat'"),
        ("f = T.Fragment((2, 4), 'i, j')\ng = f.inverse()", "how g is made from f"),
        (
            "T.Fragment((2, 4), lambda i, rep: (i + rep, 0), replicate=2)",
            r"called with \(i, j, rep",
        ),
        ("Layout((2, 4) -> (8,), transform: (_j, _i) -> (_i * 4 + _j,))", "has the variables"),
        (f"tensor<16x8xf32, {BLOCKED.replace('order', 'twist = 1, order')}>", "'twist'"),
        (f"tensor<16x8xf32, {BLOCKED.replace('order', 'order = [0, 1], order')}>", "twice"),
        (f"#a = {BLOCKED}\n#b = #ttig.dpas<{{repeatCount = 8}}>", "ttig.dpas"),
        ("gl.BlockedLayout([1], [32], [4], [0], twist=1)", "twist"),
        ("16:1\n6", "may be one number"),
    ],
)
def test_what_may_change_a_layout_is_never_dropped(text, message):
    with pytest.raises(lx.LayoutError, match=message):
        lx.parse(text)


PROSE = {
    "comment": "(_4,_16):(_16,_1)   // (rows, depth)",
    "quoted": "It prints \u201c(4,16):(16,1)\u201d.",
    "bold": "- the tile (row-major): **(4,16):(16,1)** (see above)",
    "commented out": "# T.Layout((2, 2), 'i + j')\nT.Layout((4, 16), lambda i, j:\n  j | i << 4)",
    "in a comment alone": "print(tile);  // (_4,_16):(_16,_1)",
    "stack trace": "tvm::tl::Fragment::Fragment(Array<int>)\nInferLayout(Args&)\n(4,16):(16,1)",
    "python": "for k in range(4):\n    (a, b) = 1, 2\nx = make_ordered_layout((4, 16), (1, 0))",
}


@pytest.mark.parametrize("form", PROSE)
def test_harmless_surroundings(form):
    assert lx.parse(PROSE[form]) == lx.MemoryLayout((4, 16), "i * 16 + j")


def test_every_notation_in_one_text_is_found_under_its_name():
    text = (
        f"sA: (4,8):(1,1), step: 8:2, Qs [shared.dyn float16 [2, 2]]: "
        f"Layout((2, 2) -> (4,), transform: (_i, _j) -> (_i * 2 + _j,))\n"
        f"acc = {texts.MMA_TILELANG}\nsame = {texts.MMA_TILELANG}\n{texts.MMA_TRITON}\n"
        f"#idle = {BLOCKED}"
    )
    layouts = lx.parse_all(text)
    assert layouts.notations == {
        "sA": "cute",
        "step": "cute",
        "Qs": "tilelang",
        "acc": "tilelang",
        "same": "tilelang",
        "#mma 16x8": "triton",
        "#idle": "triton",
    }
    assert (list(layouts.unsupported), layouts["Qs"].element_bytes) == (["#idle"], 2)


def test_parse_all_is_a_dict():
    layouts = lx.parse_all("a: (4,8):(8,1)\nb: (4,8):(8,1,1)\nc: 2:1")
    plain = {"a": lx.parse("(4,8):(8,1)"), "c": lx.parse("2:1")}
    assert json.dumps(layouts, default=lambda layout: layout.shape) == '{"a": [4, 8], "c": [2]}'
    assert {} | layouts == layouts | {} == {**layouts} == layouts == plain
    copied = pickle.loads(pickle.dumps(layouts))
    assert (copied, list(copied.unsupported), list(reversed(copied))) == (plain, ["b"], ["c", "a"])


def test_formulas_that_would_be_ignored_are_reported():
    both = lx.Fragment((16, 8), "i % 8 * 4 + j // 2", forward_index_fn="j % 2")
    assert finding(both, "ignored_formula").severity == "warning"
    assert lx.Fragment((2, 4), "i,  # thread\n 3 - j  # slot").elements(0)[0] == (0, 3)


def test_the_warp_size_reaches_compare_and_write():
    wave = lx.distribute(64, 64, warp_size=64)
    assert "threadsPerWarp = [64]" in lx.write(wave, "triton")
    assert (
        lx.compare(lx.parse("T.Fragment((64,), '63 - i')", warp_size=64), wave).verdict == "shuffle"
    )
    with pytest.raises(lx.LayoutError, match="own warp size is 32"):
        lx.parse(texts.MMA_TRITON, warp_size=64)


SEEDS = [
    *(sample.text for sample in SAMPLES.values()),
    *FORMS.values(),
    texts.DUMP,
    texts.QUAD_PAIRS,
    texts.ATTENTION_CONFLICT,
    "Sw<3,4,3> o smem_ptr[16b](unset) o (8,64):(64,1)",
]
SCRAPS = [
    "",
    "0",
    "-1",
    "3",
    "9999999999",
    "(",
    ")",
    "[",
    "]",
    "<",
    ">",
    ",",
    ":",
    "#",
    "x",
    "\n",
    "{}",
    "[]",
    "_",
    "true",
]
EDITS = st.lists(
    st.tuples(st.floats(0, 1), st.sampled_from([0, 1, 1, 2, 9, 999]), st.sampled_from(SCRAPS)),
    min_size=1,
    max_size=3,
)


@settings(max_examples=2500)
@given(st.sampled_from(SEEDS), EDITS, st.sampled_from([None, (16, 8)]))
def test_damaged_text_gives_a_layout_or_a_layout_error(text, edits, shape):
    for share, length, scrap in edits:
        at = int(share * len(text))
        text = text[:at] + scrap + text[at + length :]
    with suppress(lx.LayoutError):
        for layout in lx.parse_all(text, shape=shape).values():
            assert layout.name in repr(layout)
