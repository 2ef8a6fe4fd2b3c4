"""Tiled copies, MMAs and partitions, against what CuTe's headers gave for the same source."""

import pytest

from tests.cute_tiled_cases import cases, our_answer, recorded

RECORDED = recorded()
# C++ folds this swizzle into strides that are known at run time, and numbers those registers last.
OTHER_REGISTERS = "SM75_U32x1_LDSM_N, half_t>{}, mma);\nauto mine = tiled.get_slice(127)"
# C++ meets another assertion on its way to the one that we name.
EARLIER_ASSERTION = "Divisibility condition"


def test_the_recording_is_of_these_blocks():
    assert [each["source"] for each in RECORDED] == cases()
    assert (len(RECORDED), sum("refusal" in each for each in RECORDED)) == (163, 29)


@pytest.mark.parametrize("theirs", RECORDED, ids=range(len(RECORDED)))
def test_the_result_or_the_refusal_is_the_same(theirs):
    source = theirs["source"]
    ours = our_answer(source)
    if theirs.get("refusal") == EARLIER_ASSERTION:
        assert "failed to vectorize" in ours["refusal"]
    elif "refusal" in theirs:
        first_checked = "src" if "copy(tiled, result, result)" in source else "dst"
        assert theirs["refusal"] == ours["refusal"].replace("dst", first_checked)
    elif OTHER_REGISTERS in source:
        assert (ours["sizes"], sorted(ours["offsets"])) == (theirs["sizes"], theirs["offsets"])
    else:
        assert ours == {"sizes": theirs["sizes"], "offsets": theirs["offsets"]}
