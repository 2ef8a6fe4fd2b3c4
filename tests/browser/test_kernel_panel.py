from importlib.resources import files

from playwright.sync_api import expect

import layout_explorer as lx
from tests.browser.lab import Explorer, Page
from tests.kernels import ir
from tests.tilelang_kernels import captured

TRANSPOSE = (files("layout_explorer.panels") / "examples" / "transpose.ttgir").read_text()


def choose(explorer, line):
    with explorer.repainting():
        explorer.part("marked").filter(has_text=line).click()


def test_paste_a_dump_and_click_its_worst_line(notebook):
    explorer = notebook("lx.explore()").explorer()
    explorer.press("Paste")
    explorer.set("Paste a layout", TRANSPOSE)
    expect(explorer.part("summary")).to_contain_text("1 of 4 accesses is costly")
    expect(explorer.part("error-line")).to_contain_text("ttg.local_load")

    choose(explorer, "tt.store")
    expect(explorer.part("chosen-heading")).to_contain_text("transpose.py:13")
    choose(explorer, "32×")
    expect(explorer.part("chosen-heading")).to_contain_text("transpose.py:10")
    for row in (1, 31):
        explorer.hover(0, row, 0)
        expect(explorer.part("tooltip")).to_contain_text(f"Bank 0, pass {row + 1} lane {row}")
        expect(explorer.part("tooltip")).to_contain_text(f"[{row}, 0]")
    expect(explorer.part("grid").last).to_contain_text("With the fix: 1 pass")

    with explorer.repainting():
        explorer.press("Send to Banks")
    expect(explorer.part("summary")).to_contain_text("32-way conflict")


def test_an_argument_changes_the_marks_on_the_source(notebook):
    explorer = notebook("lx.explore(panel='kernel')").explorer()
    explorer.set("Kernel", ir.STRIDED_COPY)
    explorer.set("Arguments", "n=1024")
    explorer.set("Python source", ir.STRIDED_COPY_SOURCE.rstrip() + "  # <b>text</b>\n")
    expect(explorer.part("error-line")).to_contain_text("8×2    value = tl.load")
    expect(explorer.part("listing")).to_contain_text("<b>text</b>")
    explorer.set("Arguments", "n=1")
    expect(explorer.part("error-line")).to_have_count(0)


def test_a_report_works_offline(browser, tmp_path):
    address = lx.save(lx.inspect_kernel(TRANSPOSE), tmp_path / "report.html").as_uri()
    page = Page(browser, address, offline=True)
    page.page.goto(address)
    report = Explorer(page.page, page.page.locator("body"))
    choose(report, "tt.store")
    expect(report.part("chosen-heading")).to_contain_text("global store")
    report.hover(0, 0, 5)
    expect(report.part("tooltip")).to_contain_text("Lane 5")
    assert (page.errors, page.outside) == ([], [])
    page.page.context.close()


def test_from_a_stride_to_a_coalesced_load(notebook):
    explorer = notebook("lx.explore(panel='coalescing')").explorer()
    expect(explorer.part("summary")).to_contain_text("32 sectors in 4 requests (ideal 16)")
    with explorer.repainting():
        explorer.press("Apply")
    expect(explorer.part("summary")).to_contain_text("16 sectors in 1 request")


def test_a_captured_conflict_shows_its_lines_layouts_and_fix(notebook):
    state = captured.state("chained_products")
    explorer = notebook(f"lx.explore(state={state!r})").explorer()
    expect(explorer.part("summary")).to_contain_text("lines 28, 29 and 30 cannot agree")
    expect(explorer.part("error-line")).to_have_count(3)
    expect(explorer.part("error-note")).to_contain_text("policy=T.GemmWarpPolicy.FullRow")
    explorer.hover(0, 0, 32)
    expect(explorer.part("tooltip")).to_contain_text("thread 64")

    choose(explorer, "weights = T.alloc_fragment")
    expect(explorer.part("chosen-heading")).to_contain_text("weights")
    with explorer.repainting():
        explorer.press("Send to Fragment")
    expect(explorer.part("summary")).to_contain_text("128 threads")

    explorer.tab("Kernel")
    explorer.set("Kernel", TRANSPOSE)
    expect(explorer.part("summary")).to_contain_text("1 of 4 accesses is costly")
