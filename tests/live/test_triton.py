"""Layouts and kernels against an installed Triton, which needs neither PyTorch nor a GPU."""

import json
import os
import re
import subprocess
import sys
from collections import defaultdict
from importlib.util import find_spec
from pathlib import Path

import pytest

import layout_explorer as lx

pytestmark = pytest.mark.xdist_group("triton")  # so that the trials run once

CASES = int(os.environ.get("TRITON_CASES", "300"))  # `make oracles` draws more
# The parameters that Triton prints under other names, or under none.
PRINTED_AS = {
    ("amd_wmma", "isTransposed"): ["isTranspose"],
    ("linear", "linearLayout"): ["register", "lane", "warp", "block"],
    ("generic_linear", "linearLayout"): ["register", "lane", "warp"],
    ("shared_linear", "linearLayout"): ["offset", "block"],
    ("shared_linear", "layoutAlignment"): ["alignment"],
    ("padded_shared", "linearComponent"): ["offset", "block", "order", "shape"],
    ("padded_shared", "intervals"): ["intervals"],
    ("padded_shared", "paddings"): ["paddings"],
    ("nvmma_shared", "CGALayout"): ["CGALayout", "rank"],
    ("amd_rotating_shared", "CGALayout"): [],  # Gluon cannot make one
}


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


def declared_parameters():
    """From the definitions that Triton ships: (encoding, parameter)."""
    package = Path(find_spec("triton").origin).parent
    source = (package / "include/triton/Dialect/TritonGPU/IR/TritonGPUAttrDefs.td").read_text()
    for definition in source.split("\ndef ")[1:]:
        kind = re.search(r'let mnemonic = "(\w+)"', definition)[1]
        listed = re.search(r"let parameters = \((.*?)\);", definition.split("\nclass ")[0], re.S)
        names = re.findall(r":\$(\w+)", listed[1]) if listed else ["linearLayout"]
        yield from ((kind, name) for name in names if kind != "shared_memory")


def drawn_values(texts):
    """By (encoding, field): the values seen, with None for a field that was left out."""
    encodings = []
    for text in texts:
        # Innermost first, so that a parent's fields are not taken for its child's.
        while inner := re.search(r"#ttg\.(\w+)<([^<>]*)>", text):
            kind, body = inner.groups()
            fields = dict(re.findall(r"(\w+) = (\[\[.*?\]\]|\[.*?\]|\{.*?\}|\w+)", body))
            fields["intervals"] = str(re.findall(r"(\d+):\+", body))
            fields["paddings"] = str(re.findall(r":\+(\d+)", body))
            encodings.append((kind, fields))
            text = text.replace(inner[0], f"{kind}{abs(hash(body))}")
    names = {(kind, name) for kind, fields in encodings for name in fields}
    values = defaultdict(set)
    for kind, fields in encodings:
        for name in (name for own, name in names if own == kind):
            values[kind, name].add(fields.get(name))
    return values


def test_random_layouts_agree_by_every_route(trials):
    assert len(trials) == CASES
    assert [trial for trial in trials if trial["wrong"]] == []


def test_every_field_that_triton_declares_is_drawn_with_several_values(trials):
    values = drawn_values(trial["text"] for trial in trials)
    declared = list(declared_parameters())
    fields = [
        (kind, field) for kind, name in declared for field in PRINTED_AS.get((kind, name), [name])
    ]
    assert len({kind for kind, _ in declared}) == 14
    assert [field for field in fields if len(values[field]) < 2] == []


def test_clusters_and_tensor_memory_are_well_among_the_cases(trials):
    texts = [trial["text"] for trial in trials]
    words = (
        "CGALayout",
        "block = [[",
        "memory_encoding",
        "scales_encoding",
        "twoCTAs",
        "fp4Padded",
    )
    assert [word for word in words if sum(word in text for text in texts) < CASES // 150] == []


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
