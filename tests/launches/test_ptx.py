"""Reading PTX, and the recipes for its arguments. None of this needs a compiler."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import layout_explorer as lx
from layout_explorer.kernels.front_ends.ptx import recipes
from layout_explorer.panels import kernel, stored

GATHER = """\
.version 8.0
.target sm_80
.address_size 64
.visible .entry gather(.param .u64 data, .param .u64 places)
{
    .reg .b32 %r<4>;
    .reg .b64 %rd<5>;
    ld.param.u64 %rd1, [data];
    ld.param.u64 %rd2, [places];
    mov.u32 %r1, %tid.x;
    mad.wide.u32 %rd3, %r1, 4, %rd2;
    ld.global.u32 %r2, [%rd3];
    mad.wide.u32 %rd4, %r2, 4, %rd1;
    ld.global.u32 %r3, [%rd4];
    st.global.u32 [%rd3], %r3;
    ret;
}
"""
DATA = np.arange(1000, 2024, dtype="i4")


def gathered(places, text=GATHER):
    return lx.inspect_kernel(text, [DATA, np.array(places, "i4")], grid=1, block=len(places))


@given(st.lists(st.integers(0, 1023), min_size=1, max_size=70))
def test_loaded_indices_give_the_values_and_the_sectors_of_a_count_by_hand(places):
    report = gathered(places)
    assert report.outputs[1].tolist() == [1000 + place for place in places]
    by_warp = (places[start : start + 32] for start in range(0, len(places), 32))
    (load,) = [row for row in report.rows if row.line == 14]
    assert load.sectors == sum(len({place // 8 for place in warp}) for warp in by_warp)


@pytest.mark.parametrize(
    "text",
    [
        GATHER.replace("\n", "\r\n"),
        "\ufeff" + GATHER + "\0",
        f"Here is what nvcc gave:\n```ptx\n{GATHER}```\nWhy is it slow?",
        GATHER.replace(";\n", "; /* a\nb */ // c\n").replace("    ", "\t"),
    ],
    ids=range(4),
)
def test_ptx_as_it_is_pasted(text):
    assert gathered([3, 1], text).outputs[1].tolist() == [1003, 1001]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (GATHER[:-20], "not whole PTX. It ends early"),
        (GATHER.replace("%r1, 4,", "%r1,, 4,"), "cannot be read at line 11"),
        (GATHER.replace("ret;", "bra nowhere;"), "jumps to nowhere"),
        (GATHER.replace("ret;", "{" * 500 + "}" * 500), "nests over"),
        (GATHER.replace("size 64", "size 32"), "32-bit addresses"),
        (GATHER + GATHER.partition("64\n")[2].replace("gather", "other"), "'gather' or 'other'"),
    ],
    ids=range(6),
)
def test_bad_ptx_is_refused(text, cause):
    with pytest.raises(lx.LayoutError, match=cause):
        gathered([0], text)


@given(st.data())
def test_damaged_ptx_gives_a_report_or_a_refusal(data):
    words = GATHER.split(" ")
    place = data.draw(st.integers(0, len(words) - 1))
    words[place] = data.draw(st.sampled_from([*words, "", "{%r1,%r2}", "[0]", "-1", "@%r1"]))
    try:
        report = gathered([3, 1], " ".join(words))
    except lx.LayoutError as error:
        assert str(error)
    else:
        assert "gather" in str(report) or report.name in words[place]


def test_an_address_far_from_every_array_touches_nothing():
    report = gathered([-1, 0])
    assert [hazard.code for hazard in report.hazards] == ["out_of_bounds"]
    assert report.outputs[1].tolist() == [None, 1000]


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("a=i32[2,2], n=1,024; x = -2.5f", {"a": [[0, 1], [2, 3]], "n": 1024, "x": -2.5}),
        ("a: Float32[2] zeros\nb: half(1x2) 1.5", {"a": [0, 0], "b": [[1.5, 1.5]]}),
        ("u8[3] 7..7, 0x10, true", {0: [7, 7, 7], 1: 16, 2: 1}),
        ("w=bf16[2] count", {"w": [0, 1]}),
    ],
)
def test_recipes(text, wanted):
    def plain(value):
        return value.as_numbers(value.contents).tolist() if hasattr(value, "contents") else value

    found = recipes.arguments_in(text)
    found = dict(enumerate(found)) if isinstance(found, list) else found
    assert {key: plain(value) for key, value in found.items()} == wanted


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a=f32[99999,99999]", "the limit"),
        ("a=f33[4]", "no known type"),
        ("a=f32[n]", "as numbers"),
        ("a=f32[4] noise", "may have zeros"),
        ("f32[4], n=1", "every argument a name"),
        ("n=1, n=2", "two values"),
        ("a=/etc/data.npy", "Press Run"),
        ("a=__import__('os')", "no known type"),
    ],
)
def test_a_bad_recipe_is_refused(text, cause):
    with pytest.raises(lx.LayoutError, match=cause):
        recipes.arguments_in(text)


def test_a_state_has_no_data_and_without_it_no_count_is_guessed():
    explorer = lx.explore(gathered([512, 8, 16, 24]))
    assert (explorer.result.sectors, explorer.result.complete) == (6, True)
    link = stored.as_link(explorer._session.shared_state)
    recipes._held.clear()
    kernel._report.cache_clear()
    elsewhere = lx.explore(state=link).result
    (unknown,) = [row for row in elsewhere.rows if row.is_unknown]
    assert (unknown.line, "were not given" in unknown.reason, elsewhere.complete) == (
        14,
        True,
        False,
    )
