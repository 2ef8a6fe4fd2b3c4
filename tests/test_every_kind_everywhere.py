"""Each kind of layout, given to everything that takes one, gets an answer or a clear refusal."""

import itertools
from contextlib import suppress

import pytest

import layout_explorer as lx
from layout_explorer.render.files import file_bytes
from layout_explorer.views.registry import scene_of
from tests import texts
from tests.helpers import PICTURE

_SPLIT = "order = [1, 0], CGALayout = [[1, 0], [0, 0]]"
SHAPE = (128, 16)
KINDS = {
    "threads": lambda: lx.distribute(SHAPE, 128),
    "cluster": lambda: lx.parse(
        "#ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [2, 16], warpsPerCTA = [2, 1], "
        f"{_SPLIT}}}>",
        SHAPE,
    ),
    "by CTA": lambda: lx.instruction("tcgen05.mma.cta_group::2.kind::f16.m128n16k16").c,
    "tensor-memory load": lambda: lx.parse(texts.TENSOR_LOAD),
    "offsets": lambda: lx.parse("(128,16):(16,1)"),
    "split offsets": lambda: lx.parse(
        f"#ttg.swizzled_shared<{{vec = 1, perPhase = 1, maxPhase = 4, {_SPLIT}}}>", SHAPE, 4
    ),
    "lanes": lambda: lx.instruction("tcgen05.mma.cta_group::2.kind::f16.m128n16k16").tensor_memory,
    "assumed lanes": lambda: lx.parse("(128,16):(65536,1)"),
    "scales": lambda: lx.parse("#ttng.tensor_memory_scales_encoding<>", SHAPE),
    "points": lambda: lx.parse("(128,16):(1@1,1@0)"),
}
LAYOUTS = {name: build() for name, build in KINDS.items()}


@pytest.mark.parametrize("question", [lx.compare, lx.bank_conflicts, lx.coalescing])
def test_every_pair(question):
    answered = 0
    for a, b in itertools.product(LAYOUTS.values(), repeat=2):
        with suppress(lx.LayoutError):
            result = question(a, b) if question is lx.compare else question(a, b, 4)
            assert file_bytes(scene_of(result), "csv")
            answered += 1
    assert answered >= 6


@pytest.mark.parametrize("name", LAYOUTS)
def test_every_file_and_every_panel(name):
    layout = LAYOUTS[name]
    assert all(file_bytes(scene_of(layout), form) for form in (PICTURE, "html", "txt", "csv"))
    for panel in ("compare", "banks", "coalescing", "loops"):
        session = lx.explore(layout)._session
        session.edit("fragment", "notations", True)
        session.edit("fragment", "go_to", "70, 9")
        assert "[70, 9]" in session.outcome().explanation(session.pinned)
        with suppress(lx.LayoutError):
            session.send("fragment", panel)
        assert bool(session.outcome().scene) != bool(session.outcome().problem)


@pytest.mark.parametrize("name", ["cluster", "by CTA"])
def test_a_loop_is_one_ctas(name):
    with pytest.raises(lx.LayoutError, match="CTA"):
        lx.check_loop("for i, j in T.Parallel(128, 16): A[i, j] = 0", {"A": LAYOUTS[name]}, 256)
