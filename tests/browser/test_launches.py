import pytest
from playwright.sync_api import expect

import layout_explorer as lx
from layout_explorer.kernels.front_ends.cuda import compilers
from tests.browser.lab import give_up

TRANSPOSE = lx.example("CUDA transpose")
ARRAYS = """import numpy as np
%load_ext layout_explorer
n = 64
a = np.random.rand(n, n).astype("float32")
b = np.zeros_like(a)"""


@pytest.fixture(autouse=True)
def _compiler():
    try:
        compilers.check_installed()
    except lx.LayoutError as error:
        give_up(str(error))


def test_a_cell_of_cuda_shows_its_conflict_its_layout_and_its_fix(notebook):
    page = notebook(ARRAYS, f"%%cuda_kernel a, b, n, grid=(2, 2), block=(32, 8)\n{TRANSPOSE}")
    page.go_to_cell(1)
    explorer = page.explorer()
    expect(explorer.part("summary")).to_contain_text("1 of 4 accesses is costly")
    expect(explorer.part("error-line")).to_contain_text("tile[threadIdx.x][j]")
    expect(explorer.root.locator(".cm-gutters")).to_contain_text("32×")
    assert page.python("print((report.outputs['out'] == a.T).all())") == "True"

    with explorer.repainting():
        explorer.press("Send to Fragment")
    explorer.hover(0, 5, 2)
    expect(explorer.part("tooltip")).to_contain_text("thread 69")

    explorer.tab("Kernel")
    with explorer.repainting():
        explorer.press("Apply and run")
    expect(explorer.part("summary")).to_contain_text("none of 4 accesses is costly")
    expect(explorer.part("editor")).to_contain_text("tile[TILE][TILE + 1]")
    expect(explorer.part("chips")).to_contain_text("4,224 → 256 wavefronts")


def test_a_bare_paste_asks_for_its_launch_and_then_for_run(notebook):
    explorer = notebook("lx.explore(panel='kernel')").explorer()
    explorer.type("Kernel", TRANSPOSE.replace("__syncthreads();", "__sync();"))
    expect(explorer.part("messages")).to_contain_text("such as in=f32[1024], out=f32[1024], n=1024")
    for label, text in {
        "Arguments": "f32[32,32], f32[32,32], 32",
        "Grid": "1",
        "Block": "32, 8",
    }.items():
        explorer.type(label, text)
    expect(explorer.part("messages")).to_contain_text("Press Run")
    explorer.press("Run")
    expect(explorer.part("messages")).to_contain_text('(8): error: identifier "__sync"')
    expect(explorer.part("underlined")).to_contain_text("__sync();")

    explorer.type("Kernel", TRANSPOSE.replace("__syncthreads();", ""))
    with explorer.repainting():
        explorer.press("Run")
    expect(explorer.part("summary")).to_contain_text("a race at lines 7 and 10")
    expect(explorer.part("gap")).to_contain_text("for (int j")


def test_marks_leave_a_line_that_is_edited_and_a_request_can_be_stepped_through(notebook):
    page = notebook("lx.explore(panel='kernel')")
    explorer = page.explorer()
    explorer.set("Examples", "CUDA: a tile with a conflict")
    expect(explorer.part("diff")).to_contain_text("+ __shared__ float tile[32][32 + 1];")
    explorer.slide("Warp")
    explorer.slide("Trip")
    explorer.hover(0, 4, 9)
    expect(explorer.part("tooltip")).to_contain_text("Bank 9, pass 5 lane 4")

    explorer.part("error-line").click()
    page.page.keyboard.press("End")
    page.page.keyboard.type(" // a")
    expect(explorer.part("error-line")).to_have_count(0)
    expect(explorer.part("messages")).to_contain_text("Press Run")
    assert len(page.cells()) == 1
    with explorer.repainting():
        page.page.keyboard.press("Control+Enter")
    expect(explorer.part("error-line")).to_contain_text("// a")
    expect(explorer.part("chips")).to_contain_text("the same counts as the last run")
