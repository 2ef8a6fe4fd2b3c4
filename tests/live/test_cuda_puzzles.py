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
    loop = "for (int i = threadIdx.x; i < gridDim.x * blockDim.x; i += blockDim.x)"
    assert lx.check_answer("15.1", ADD.format(f"if (!blockIdx.x) {loop} r[i] = q[i] + p[i];"))


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (ADD.format("r[0] = ;"), "It does not compile"),
        (ADD.format("r[threadIdx.x] = clock();"), "Not yet"),
        ("__global__ void mine(float* r) {}", "Not yet"),
        ("int i = threadIdx.x;", "text with a __global__ function"),
        (4, "text with a __global__ function"),
    ],
)
def test_what_cannot_be_run_is_told_why(answer, words):
    assert words in lx.check_answer("15.1", answer).message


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
