"""Each instruction that only computes, against what an H100 gave."""

import numpy as np
import pytest

from layout_explorer.kernels.front_ends.ptx.arithmetic import bits, comparisons, integers, reals
from tests.launches.arithmetic import KEPT, OPCODES, RECORDING, differences, operands_of, ours

STEMS = sorted({opcode.partition(".")[0] for opcode in OPCODES})


@pytest.fixture(scope="module")
def recorded():
    with np.load(RECORDING) as file:
        return dict(zip(file["opcodes"].tolist(), file["results"].swapaxes(1, 2), strict=True))


@pytest.mark.parametrize("stem", STEMS)
def test_it_gives_the_cards_bits_or_is_within_the_stated_error(stem, recorded):
    def differs(opcode):
        operands = operands_of(opcode, KEPT)
        return differences(opcode, operands, ours(opcode, operands), recorded[opcode]).any()

    assert [each for each in OPCODES if each.partition(".")[0] == stem and differs(each)] == []


def test_every_rule_was_recorded():
    modules = (bits, comparisons, integers, reals)
    assert {stem for module in modules for stem in module.RULES} | {"cvt"} == set(STEMS)


def test_the_comparison_sees_one_wrong_bit(recorded):
    for opcode, bit in (("add.rn.f32", 1), ("ex2.approx.f32", 16), ("mul.hi.s64", 1)):
        wanted = recorded[opcode]
        changed = wanted ^ np.array([bit, 0], np.uint64)
        assert differences(opcode, operands_of(opcode, KEPT), changed, wanted)[1::4].all()
