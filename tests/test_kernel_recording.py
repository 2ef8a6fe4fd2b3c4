"""Whole kernels against Nsight Compute's counters on an H100. Each miss is explained."""

import pytest

from tests.kernels.agreement import (
    ATOMICS,
    COPIES,
    LOADS,
    SHARED_LOADS,
    SHARED_STORES,
    pairs,
    records,
)

RELEASES = sorted({record["triton"] for record in records()})
# The assembler moves a load under its store's condition, so warps with copies skip it.
SKIPPED_BY_COPIES = {"fewer elements than threads": (16, 8), "fewer elements than lanes": (4, 1)}
LAST_LOADS_SKIPPED = {
    *("staged, padded", "staged, copies", "cp.async, 8 bytes"),
    *(f"random staging {number}" for number in (1, 3, 7, 9, 20, 24, 28, 34, 41, 46, 50)),
    *(f"random cp.async {number}" for number in (5, 6, 8, 14, 16, 19, 22, 29)),
}
MERGED_BY_THE_ASSEMBLER = {
    *((SHARED_LOADS, f"random staging {number}") for number in (12, 43, 52)),
    (SHARED_STORES, "random staging 57"),
}
# Triton 3.9 chooses which register gives the rows of `.trans`. We take the first.
BETTER_TRANSPOSE = {(SHARED_LOADS, "random cp.async 2"), (SHARED_STORES, "random staging 1")}


def is_explained(record, measure, ours, measured):
    name, release = record["name"], record["triton"]
    if measure == COPIES:
        return ours < measured  # it is stated as a lower bound
    if (measure, name) == (LOADS, "embedding"):
        return ours is None
    if measure == LOADS:
        return SKIPPED_BY_COPIES.get(name) == (ours, measured)
    if (measure, name) == (ATOMICS, "atomic, dense"):
        return release.startswith(("3.1.", "3.2.")) and ours is None  # only 3.2 has vectors
    if (measure, name) in BETTER_TRANSPOSE and release.startswith("3.9."):
        return ours == 2 * measured
    if measure == SHARED_LOADS and name in LAST_LOADS_SKIPPED:
        return 7 / 8 * ours <= measured < ours
    return (measure, name) in MERGED_BY_THE_ASSEMBLER


@pytest.mark.parametrize("release", RELEASES)
def test_every_count_is_exact_or_its_miss_is_explained(release):
    unexplained = [
        (record["name"], measure, pair)
        for record in records()
        if record["triton"] == release
        for measure, pair in pairs(record).items()
        if pair.ours != pair.measured and not is_explained(record, measure, *pair)
    ]
    assert unexplained == []


def test_the_recording_covers_each_release_that_is_claimed():
    assert [release.split(".")[1] for release in RELEASES] == list("123456789")
    assert len(records()) == 761
