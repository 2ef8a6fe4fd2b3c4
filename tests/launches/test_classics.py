"""Thirty whole launches, against an H100's results, its profiler and its sanitizer."""

import pytest

from tests.launches.agreement import blamed, recorded, report_on, sectors, wavefronts, wrong_outputs
from tests.launches.cases import CASES

# Ours, and the card's. An asynchronous copy's wavefronts are a lower bound.
MISSES = {"gemm_pipelined": (36288, 36957)}


@pytest.mark.parametrize("name", CASES)
def test_it_agrees_with_the_card(name):
    ours, theirs = blamed(name)
    assert ours == theirs
    assert report_on(name).complete == (name != "hopper_gemm")  # TMA's traffic is not counted
    if "totals" in recorded()[name]:
        assert wrong_outputs(name) == []
        ours, theirs = sectors(name)
        assert ours == theirs
        ours, theirs = wavefronts(name)
        assert (ours, theirs) == MISSES.get(name, (theirs, theirs))


def test_the_sanitizer_blamed_the_three_faulty_ones():
    faulty = [name for name in CASES if blamed(name)[1]]
    assert faulty == ["sum_lockstep", "scan_in_place", "short_halo"]
