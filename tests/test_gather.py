import numpy as np
import pytest

import layout_explorer as lx
from tests.helpers import PICTURE, codes, finding


def source(shape, dtype=np.int32):
    return np.arange(np.prod(shape)).astype(dtype).reshape(shape)


def runs(*starts, length=8):
    return [start + n for start in starts for n in range(length)]


def test_identity():
    result = lx.gather_blocks(source((2, 64)), np.arange(0, 512, 32).reshape(2, 8), (2, 64))
    assert (result.values.tolist(), result.findings) == (source((2, 64)).tolist(), ())


@pytest.mark.parametrize(
    "form",
    [
        "[[{}],\n [{}]]",
        "array([[{}], [{}]], dtype=uint32)",
        "Offsets\r\n\r\n{}\r\n{}\r\n",
        "{}, {}",
    ],
)
def test_shuffled_offsets_as_text(form):
    text = form.format("480, 0, 256, 96, 96, 384, 32, 224", "64, 448, 160, 320, 128, 416, 288, 192")
    assert lx.gather_blocks(source((2, 64)), text, (2, 64)).values.tolist() == [
        runs(120, 0, 64, 24, 24, 96, 8, 56),
        runs(16, 112, 40, 80, 32, 104, 72, 48),
    ]


SAME_OFFSETS = {
    "C": "uint32_t offsets[2][2] = {{0x00u, 0x400u},\n {32U, 2048U}};  // bytes",
    "tuples": "((0, 1024), (32, 2048))",
    "numpy": "[[   0 1024]\n [  32 2048]]",
    "quoted thousands": '0,"1,024"\n32,"2,048"',
    "semicolons": "a;b\n0;1,024\n32,0;2,048",
    "pandas, printed": "    0     1\n0   0  1024\n1  32  2048",
    "pandas, saved": ",0,1\n0,0,1024\n1,32,2048",
    "named index": "row,first,second\n1,0,1024\n2,32,2048",
    "markdown": "| a | b |\n|---|---|\n| 0 | 1024 |\n| 32 | 2048 |",
    "titled": "Offsets (run 2)\n\n0\t1024\n32\t2048",
}


@pytest.mark.parametrize("form", SAME_OFFSETS)
def test_offsets_as_people_save_them(form):
    result = lx.gather_blocks(source(1024), SAME_OFFSETS[form], (2, 16))
    assert result.offsets.tolist() == [[0, 1024], [32, 2048]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[[0, 32],\n [64, 96", "cut short"),
        ("0, 32], [64, 96]]", "closes nothing|outside the brackets"),
        ("[[0, 32], 64, [96, 128]]", "outside the brackets"),
        ("0,,32\n64,96,128", "an empty cell"),
        ("0, 1,120\n32, 2,144", "thousands"),
        ("1,024\n2,048", "thousands"),
        ("0,0,32\n1,64,96", "row numbers"),
        ("0,1\n0,32\n64,96", "a header"),
        ("0x0g, 32\n64, 96", "not a whole number"),
    ],
)
def test_doubtful_offsets_are_refused(text, cause):
    with pytest.raises(lx.LayoutError, match=cause):
        lx.gather_blocks(source(1024), text, (2, 16))


def test_offsets_as_numpy_saves_them():
    saved = "3.200000000000000000e+01 0.000000000000000000e+00"
    assert lx.gather_blocks(source(16), saved, (1, 16)).values.tolist() == [runs(8, 0)]


def test_a_destination_smaller_than_the_source():
    offsets = [[992, 0, 512, 288, 32, 768, 256, 640]]
    result = lx.gather_blocks(source((4, 128), np.int16), offsets, (1, 128))
    assert result.values.tolist() == [runs(496, 0, 256, 144, 16, 384, 128, 320, length=16)]


def test_a_tail_is_masked():
    offsets = [range(480, -1, -32)]
    result = lx.gather_blocks(source((1, 128)), offsets, (1, 128), (1, 80))
    assert result.values.filled(-1).tolist() == [runs(*range(120, 40, -8)) + [-1] * 48]
    assert "overwrite columns 80 to 127" in finding(result, "tail").message
    partial = lx.gather_blocks(source((1, 128)), offsets, (1, 128), (1, 76))
    assert partial.values[0, 72:77].tolist() == [48, 49, 50, 51, None]
    assert (codes(partial), partial.ok) == (["partial_block", "tail"], True)


@pytest.mark.parametrize("dtype", [np.uint8, np.float16, np.float32])
def test_a_257x128_source_byte_for_byte(dtype, tmp_path):
    rng = np.random.default_rng(0)
    src = rng.integers(0, 250, (257, 128)).astype(dtype)
    offsets = rng.permutation(src.nbytes // 32).reshape(257, -1)[-5:] * 32
    result = lx.gather_blocks(src, offsets, (5, 128))
    assert result.values.tobytes() == b"".join(src.tobytes()[o : o + 32] for o in offsets.ravel())
    assert result.ok
    row = 2 if dtype is np.float32 else 4  # a row of 512 bytes takes two registers
    figure = lx.save(result, tmp_path / f"a.{PICTURE}", step=4).read_text()
    assert f"The register for row {row}, from column 0" in figure


@pytest.mark.parametrize(
    ("offsets", "expected", "defined"),
    [
        ([[0, -32]], ["negative_offset"], 8),
        ([[0, 64]], ["out_of_range"], 8),
        ([[32, 17]], ["misaligned"], 8),
        ([[8, 0]], ["misaligned", "element_indices"], 8),
        ([[1, 0]], ["misaligned", "block_indices"], 8),
        ([[0]], ["offset_shape"], 8),
        ([[0] * 16], ["offset_shape"], 16),
        ([[0, 32, 5, 5, 5, 5, 5, 5]], [], 16),
    ],
)
def test_findings(offsets, expected, defined):
    result = lx.gather_blocks(source((1, 16)), offsets, (1, 16))
    assert (codes(result), result.values.count()) == ([*expected, "tail"], defined)
    assert "Source elements" in repr(result)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((np.arange(8, dtype=np.int64), [[0]], (1, 8)), "int64"),
        ((source(8), [[0.5]], (1, 8)), "whole numbers"),
        ((source(8), [[2**63 - 32]], (1, 8)), "32 bits"),
        ((source(8), "nan, 32\n0, 32", (2, 16)), "Row 1: 'nan'"),
        ((source(8), "0 32\n0", (2, 8)), "Row 2 has 1"),
        ((source(8), [[0]], (1, 8), (1, 9)), "does not fit"),
        ((source(8), [[0]], (10**5, 10**5)), "limit"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(lx.LayoutError, match=message):
        lx.gather_blocks(*arguments)
