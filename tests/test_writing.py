import pytest
from hypothesis import given
from hypothesis import strategies as st

import layout_explorer as lx
from tests.helpers import broken, mma, replicated

SWIZZLED = lx.MemoryLayout((16, 64), "i * 64 + (j ^ i % 8 * 8)")
PADDED = lx.MemoryLayout((32, 32), "i * 33 + j")


@pytest.mark.parametrize(
    ("layout", "notation", "text"),
    [
        pytest.param(
            mma(),
            "tilelang",
            "forward_fn=lambda i, j: (i % 8 * 4 + j // 2, i // 8 * 2 + j % 2))",
            id="mma in TileLang",
        ),
        pytest.param(mma(), "cute", "((4,8),(2,2)):((32,1),(16,8))", id="mma in CuTe"),
        pytest.param(
            mma(),
            "triton",
            "blocked<{sizePerThread = [1, 2], threadsPerWarp = [8, 4]",
            id="mma in Triton",
        ),
        pytest.param(
            replicated(),
            "tilelang",
            "lambda i, rep: (rep * 8 + i, 0), replicate=16)",
            id="replicas in TileLang",
        ),
        pytest.param(replicated(), "cute", "((8,16),1):((1,0),0)", id="replicas in CuTe"),
        pytest.param(
            replicated(),
            "triton",
            "lane = [[1], [2], [4], [0], [0]], warp = [[0], [0]]",
            id="replicas in Triton",
        ),
        pytest.param(
            lx.Fragment(4, "i", threads=range(128, 132)),
            "tilelang",
            "(i + 128, 0)",
            id="thread range",
        ),
        pytest.param(
            lx.Fragment((6, 6), "(i + j) % 6, i"), "tilelang", "((i + j) % 6, i)", id="skew"
        ),
        pytest.param(lx.Fragment(6, "min(i * i, 9), i"), "tilelang", "T.min(i * i, 9)", id="min"),
        pytest.param(SWIZZLED, "cute", "Sw<3,3,3> o 0 o (16,64):(64,1)", id="swizzle in CuTe"),
        pytest.param(
            SWIZZLED,
            "triton",
            "swizzled_shared<{vec = 8, perPhase = 1, maxPhase = 8, order = [1, 0]}>",
            id="swizzle in Triton",
        ),
        pytest.param(
            PADDED,
            "triton",
            "padded_shared<[32:+1] {order = [1, 0], shape = [32, 32]}>",
            id="padding in Triton",
        ),
        pytest.param(
            PADDED,
            "tilelang",
            "T.Layout((32, 32), lambda i, j: i * 33 + j)",
            id="padding in TileLang",
        ),
    ],
)
def test_written_text(layout, notation, text):
    assert text in lx.write(layout, notation)


@pytest.mark.parametrize(
    ("layout", "notation", "reason"),
    [
        pytest.param(lx.distribute((24, 8), 32), "triton", "not a power of two", id="odd size"),
        pytest.param(
            lx.Fragment((32, 4), "(i + j) % 32, j"),
            "triton",
            r"not linear.*thread 0, slot 3 holds A\[29, 3\]",
            id="not linear",
        ),
        pytest.param(
            lx.Fragment((6, 6), "(i + j) % 6, i"), "cute", "not a sum of strides", id="skew"
        ),
        pytest.param(lx.distribute(5, 4), "cute", "slot 1 of thread 1 is empty", id="hole"),
        pytest.param(broken(), "cute", "holds both", id="collision"),
        pytest.param(
            lx.Fragment.from_table([1], [[0, 0]]), "tilelang", "one slot number", id="two slots"
        ),
        pytest.param(
            lx.Fragment.from_table([5], [[3], [0], [4], [2], [1]]),
            "tilelang",
            "No short formula",
            id="no formula",
        ),
        pytest.param(mma(), "cuda", "'cute', 'triton' or 'gluon'", id="unknown notation"),
    ],
)
def test_refusals_give_the_reason(layout, notation, reason):
    with pytest.raises(lx.LayoutError, match=reason):
        lx.write(layout, notation)


@given(
    st.permutations([1, 2, 4, 8, 16, 32, 64, 0]), st.sampled_from(["tilelang", "cute", "triton"])
)
def test_any_arrangement_of_bits_can_be_written(bases, notation):
    bases = bases if 0 in bases[2:] else bases[::-1]  # a copy must be on another thread
    table = [sum(basis for bit, basis in enumerate(bases) if n >> bit & 1) for n in range(256)]
    fragment = lx.Fragment.from_table((8, 16), [table[n : n + 4] for n in range(0, 256, 4)])
    assert lx.parse(lx.write(fragment, notation), (8, 16)).tv.ravel().tolist() == table
