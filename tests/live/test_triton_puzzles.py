import pytest

import layout_explorer as lx
from gallery.puzzles import triton_kernel
from layout_explorer.course.puzzles import versions

OBJECTIONS = {
    "19.1": ["33,024 sectors", "256 of the 256", "4,096 sectors"],
    "19.2": ["there are too many", "3,200 of the 3,200", "out has only 16x200"],
    "19.3": ["1,024 sectors", "768 sectors", "2,048 of the 2,048"],
}


@pytest.mark.parametrize("number", OBJECTIONS)
def test_both_solutions_pass_and_each_mistake_is_named(number, tmp_path):
    texts = versions.texts_of(number)
    verdicts = {x: lx.check_answer(number, triton_kernel(texts[x], tmp_path)) for x in texts}
    assert [name for name, each in verdicts.items() if each] == ["solution", "another solution"]
    wrong = [each.message for each in verdicts.values() if not each]
    for message, words in zip(wrong, OBJECTIONS[number], strict=True):
        assert words in message


def test_what_triton_refuses_is_feedback(tmp_path):
    text = versions.texts_of("19.3")["start"].replace("tl.arange(0, PAIRS)", "tl.arange(0, 3)")
    assert "power of 2" in lx.check_answer("19.3", triton_kernel(text, tmp_path)).message
    assert "should be a @triton.jit function" in lx.check_answer("19.3", text).message
