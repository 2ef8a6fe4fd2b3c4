"""A text is read whole or refused: no edit of a sample changes its meaning in silence."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import layout_explorer as lx
from tests.samples import SAMPLES

INSERTS = ["\n", " ", "\n    ", "  # a note\n", " // a note\n", " /* a note */ "]
WRAPPERS = ["mystery({})", "mystery(2, {}, 3)", "mystery(\n{}\n)", "mystery[{}]", "Mystery<{}>"]
REFUSED = "refused"


def meaning(layout):
    """All that a user is told of a layout, other than names."""
    table = layout.tv if isinstance(layout, lx.Fragment) else layout.offsets
    return layout, table.shape, [finding.code for finding in layout.findings]


def all_of(text, shape):
    try:
        layouts = lx.parse_all(text, shape=shape)
        return [meaning(layout) for layout in layouts.values()], len(layouts.unsupported)
    except lx.LayoutError:
        return REFUSED, 0


def one_of(text, shape):
    try:
        return lx.parse(text, shape)
    except lx.LayoutError:
        return REFUSED


def is_same_or_refused(sample, text):
    before, unread_before = all_of(sample.text, sample.shape)
    after, unread = all_of(text, sample.shape)
    if sample.layout is not None and one_of(text, sample.shape) not in (sample.layout, REFUSED):
        return False
    return after in (before, REFUSED) or unread > unread_before


def numbers_that_matter(sample):
    text = sample.text
    idle = [range(text.index(part), text.index(part) + len(part)) for part in sample.idle]
    numbers = re.finditer(r"[0-9]+", text)
    return [number for number in numbers if not any(number.start() in part for part in idle)]


@pytest.mark.parametrize("name", SAMPLES)
def test_each_sample_means_what_it_should(name):
    text, layout, shape, _ = SAMPLES[name]
    if layout is None:
        layouts = lx.parse_all(text)
        assert (len(layouts) > 1, layouts.unsupported) == (True, {})
    else:
        assert lx.parse(text, shape) == layout


@pytest.mark.parametrize("name", SAMPLES)
@settings(max_examples=120)
@given(data=st.data())
def test_a_break_a_space_or_a_comment_anywhere_changes_nothing_in_silence(name, data):
    sample = SAMPLES[name]
    at = data.draw(st.integers(0, len(sample.text)))
    text = sample.text[:at] + data.draw(st.sampled_from(INSERTS)) + sample.text[at:]
    assert is_same_or_refused(sample, text), text


@pytest.mark.parametrize("name", SAMPLES)
def test_every_number_that_matters_is_read(name):
    sample = SAMPLES[name]
    before = all_of(sample.text, sample.shape)
    for number in numbers_that_matter(sample):
        value = int(number[0])
        others = {value * 2, value // 2, value + 1, 16} - {value}
        texts = [f"{sample.text[: number.start()]}{n}{sample.text[number.end() :]}" for n in others]
        unnoticed = [text for text in texts if all_of(text, sample.shape) == before]
        assert unnoticed == []


@pytest.mark.parametrize("wrapper", WRAPPERS)
@pytest.mark.parametrize("name", SAMPLES)
def test_an_unknown_call_around_a_layout_is_refused(name, wrapper):
    sample = SAMPLES[name]
    assert all_of(wrapper.format(sample.text), sample.shape)[0] == REFUSED
