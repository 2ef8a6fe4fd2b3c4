"""Enough random layouts of Triton's to draw every field that it declares."""

import re
from collections import defaultdict
from importlib.util import find_spec
from pathlib import Path

import pytest

from tests.live.test_triton import printed_by

CASES = 2000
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


@pytest.fixture(scope="module")
def trials():
    return printed_by("tests.triton_child", "1", str(CASES))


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


def test_all_agree_by_every_route(trials):
    assert (len(trials), [trial for trial in trials if trial["wrong"]]) == (CASES, [])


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
    assert [word for word in words if sum(word in text for text in texts) < 15] == []
