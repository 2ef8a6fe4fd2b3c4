"""The puzzles with a compiler: answers that are not ours."""

import pytest

import layout_explorer as lx
from layout_explorer.course.puzzles import versions

ADD = "__global__ void mine(const float* p, const float* q, float* r) {{ {} }}"


@pytest.mark.parametrize("number", [x for x in versions.stored() if not x.startswith("19")])
def test_compiled_afresh_the_solution_passes_and_the_start_does_not(number):
    texts = versions.texts_of(number)
    assert [lx.check_answer(number, texts[x]).passed for x in ("solution", "start")] == [
        True,
        False,
    ]


def test_any_right_kernel_passes_under_any_names():
    backwards = "int i = (gridDim.x - blockIdx.x) * blockDim.x - 1 - threadIdx.x;"
    assert lx.check_answer("15.1", ADD.format(f"{backwards} r[i] = q[i] + p[i];"))


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (ADD.format("r[0] = ;"), "It does not compile"),
        (ADD.format("if (p) { r[0] = 1;"), 'expected a "}"'),
        (ADD.format('printf("hi);'), "missing closing quote"),
        (ADD.format('printf("i = %d\\n", threadIdx.x);'), "It printed:\n  i = 0\n  i = 1"),
        (
            ADD.format("while (p[0] < 9) r[0] += 1;"),
            "The loop at line 1 has not ended after 50,000",
        ),
        (ADD.format("for (int i = 0; i < 128; i++) r[i] = p[i] + q[i];"), "more than one element"),
        ("__global__ void mine(float* r) {}", "It was given 3"),
        ("int i = threadIdx.x;", "text with a __global__ function"),
        (4, "text with a __global__ function"),
    ],
)
def test_what_cannot_be_run_is_told_why(answer, words):
    assert words in lx.check_answer("15.1", answer).message


def test_the_barrier_cannot_be_dodged_and_no_size_can_be_built_in():
    direct = versions.texts_of("16.1")["start"].replace("copy[63 - t]", "x[63 - t]")
    assert "by way of shared memory" in lx.check_answer("16.1", direct).message
    assert not lx.check_answer(
        "16.2", versions.texts_of("16.2")["solution"].replace("* rows", "* 64")
    )


def test_the_tensor_cores_cannot_be_left_out():
    by_hand = """__global__ void product(const half* a, const half* b, float* out) {
      for (int n = threadIdx.x; n < 128; n += 32) {
        float sum = 0;
        for (int k = 0; k < 16; k++) sum += float(a[n / 8 * 16 + k]) * float(b[n % 8 * 16 + k]);
        out[n] = sum;
      }
    }"""
    assert "right, but it must use ldmatrix and mma." in lx.check_answer("18.3", by_hand).message


def test_a_students_own_kernel_opens_in_the_panel():
    own = versions.texts_of("16.4")["start"].replace("[32][32]", "[32][36]")
    assert lx.puzzle("16.4", own).result.wavefronts == 192 + 4 * 192


def test_ldmatrix_from_an_array_of_wide_elements_has_its_picture():
    text = versions.texts_of("18.4")["start"].replace("uint4 tile[16 * 8]", "uint2 tile[16 * 16]")
    text = text.replace("tile[place", "((uint4*)tile)[place")
    explorer = lx.puzzle("18.4", text)
    assert explorer.scene_as_seen().grids[0].title == "32 passes"
