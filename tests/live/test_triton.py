"""Layouts and kernels against an installed Triton, which needs neither PyTorch nor a GPU."""

import json
import subprocess
import sys

import pytest

import layout_explorer as lx

pytestmark = pytest.mark.xdist_group("triton")  # so that the trials run once

CASES = 160  # `make oracles` draws many more


def printed_by(*module):
    """In a process of its own, since Triton aborts on what it dislikes."""
    child = subprocess.run([sys.executable, "-m", *module], capture_output=True, text=True)
    assert child.returncode == 0, child.stderr[-2000:]
    return [json.loads(line) for line in child.stdout.splitlines()]


@pytest.fixture(scope="module")
def trials():
    return printed_by("tests.triton_child", "1", str(CASES))


@pytest.fixture(scope="module")
def live():
    return printed_by("tests.kernels.trials")[0]


def test_random_layouts_agree_by_every_route(trials):
    assert len(trials) == CASES
    assert [trial for trial in trials if trial["wrong"]] == []


def test_the_offered_swizzle_removes_the_conflict_when_triton_compiles_it(live):
    assert live["repaired"] == {
        "staged, conflict": [[16, True], [1, False]],
        "staged, operand A": [[8, True], [1, False]],
    }


def test_a_live_kernel_brings_its_source(live):
    assert live["worst line"] == "    turned = staged.load(columns)"


def test_the_panels_example_is_what_triton_makes_of_its_source(live):
    def counts(report):
        return [(row.line, row.instruction, row.cost) for row in report.rows]

    assert counts(lx.explore(panel="kernel").result) == counts(lx.inspect_kernel(live["example"]))


def test_amds_newer_instructions_have_the_layouts_that_triton_gives_them():
    products = printed_by("tests.kernels.amd_products")
    assert len(products) == 26
    assert [product for product in products if product["wrong"]] == []


def test_a_store_is_as_wide_as_in_the_ptx():
    stores = printed_by("tests.kernels.widths", "60")
    assert [store for store in stores if store["ours"] != store["ptx"]] == []
    assert {2, 8, 16} <= {store["ours"][0] for store in stores}
