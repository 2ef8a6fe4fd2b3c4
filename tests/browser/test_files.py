from playwright.sync_api import expect

import layout_explorer as lx
from tests.browser.lab import Explorer, Page
from tests.helpers import mma


def test_exported_html_hovers_offline(browser, tmp_path):
    address = lx.save(mma(), tmp_path / "mma.html").as_uri()
    page = Page(browser, address, offline=True)
    page.page.goto(address)
    picture = Explorer(page.page, page.page.locator("body"))
    picture.hover(0, 9, 5)
    expect(picture.part("tooltip")).to_contain_text("thread 6")
    assert picture.lit(1) == {(6, 3)}
    assert (page.errors, page.outside) == ([], [])
    page.page.context.close()


def test_a_download_shows_what_is_on_screen(notebook):
    page = notebook("lx.explore()", "lx.distribute((256, 256), 128)")
    explorer = page.explorer()
    explorer.click(0, 9, 5)
    expect(explorer.part("detail")).to_be_visible()
    with page.page.expect_download() as download:
        explorer.press("TXT")
    assert download.value.suggested_filename == "layout.txt"
    assert "T19 V1<" in download.value.path().read_text()
    expect(page.page.locator(".jp-RenderedImage img")).to_have_count(1)
