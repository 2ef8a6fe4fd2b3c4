from playwright.sync_api import expect

from tests import texts


def test_a_dump_becomes_a_picker_and_a_conflict_opens_compare(notebook):
    explorer = notebook("lx.explore()").explorer()
    explorer.press("Paste")
    explorer.set("Paste a layout", texts.DUMP)
    expect(explorer.root).to_contain_text("Not read: #tmem 64x64")
    explorer.set("Layout", "#shared 16x64")
    explorer.hover(0, 1, 0)
    expect(explorer.part("tooltip")).to_contain_text("offset 72")
    assert explorer.lit(1) == {(1, 8)}
    explorer.press("Show in TileLang")
    expect(explorer.root).to_contain_text("Sw<3,3,3> o 0 o (16,64):(64,1)")

    explorer.control("Paste a layout").locator("textarea").fill(texts.ATTENTION_CONFLICT)
    expect(explorer.part("summary")).to_contain_text("6,144")
    explorer.wait()
    explorer.hover(2, 0, 1)
    assert explorer.lit(0) == explorer.lit(1) == {(0, 1)}


def test_each_kind_of_error_reaches_its_explanation(notebook):
    explorer = notebook("lx.explore()").explorer()
    explorer.press("Paste")
    box = explorer.control("Paste a layout").locator("textarea")
    box.fill(texts.TWO_INDICES_ERROR)
    expect(explorer.root).to_contain_text("uses x with two different indices")
    box.fill(texts.DIAGONAL_ERROR)
    expect(explorer.part("summary")).to_contain_text("no verdict without a layout for x")
    expect(explorer.root).to_contain_text("T.if_then_else(i == j")
