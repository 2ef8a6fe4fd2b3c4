import io
import re

from PIL import Image
from playwright.sync_api import expect
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import Select

import layout_explorer as lx
from layout_explorer.panels import stored
from layout_explorer.panels.session import Session
from layout_explorer.panels.states import PANEL_NAMES, ExplorerState, with_value
from tests import texts
from tests.browser.firefox import firefox
from tests.browser.lab import kept_in
from tests.launches.agreement import recorded
from tests.test_state import link_of
from tests.website import deep
from tests.website.visitor import ROOT
from website.front_page import UNUSED_FOLDERS

KEEP_BUSY = """() => setTimeout(() => {
  const end = Date.now() + 2000;
  while (Date.now() < end);
})"""
CLIPBOARD = {"permissions": ["clipboard-read", "clipboard-write"]}
PASTE = "arguments[0].focus(); document.execCommand('insertText', false, arguments[1]);"
# Once Python has opened a view, the page writes its address again, without the prefix.
# Brackets have a lower limit than chains. Far past both, one box for each parser is enough.
DEPTHS = {
    30: "nested|brackets|lists|modes|coalescing|slices|regions|blocks",
    115: "",
    1500: "as a formula|pasted|as a loop|as a dump",
}
OPEN_ADDRESS = """
const [link, done] = arguments;
location.hash = `prefix&${link}`;
const giveUp = Date.now() + 30000;
const look = () => {
  const stopped = Date.now() > giveUp ? "no answer" : document.getElementById("why").textContent;
  if (stopped || location.hash.startsWith("#state=")) done(stopped);
  else setTimeout(look, 60); // browsers limit how often an address may change
};
look();
"""


def test_a_picture_is_live_while_python_is_still_on_its_way(visit):
    visitor = visit()
    held = []
    visitor.page.context.route("**/packages.bin", lambda route: held.append(route))
    visitor.page.goto(visitor.address)
    preview = visitor.preview()
    preview.hover(0, 9, 5)
    expect(preview.part("tooltip")).to_contain_text("thread 19")
    stage = visitor.page.locator("#stage")
    expect(stage).to_have_text(re.compile(r"Downloading Python: [67]\.\d of 1\d\.\d MB"))

    held[0].continue_()
    explorer = visitor.live_explorer()
    expect(stage).to_be_hidden()
    explorer.slide("Vector width", "ArrowLeft")
    explorer.hover(0, 9, 5)
    expect(explorer.part("tooltip")).to_contain_text("thread 6")
    for name in PANEL_NAMES:
        explorer.tab(re.compile(f"^{name}$", re.IGNORECASE))
        expect(explorer.part("summary")).to_have_text(
            Session(ExplorerState(name)).scene_as_seen().summary
        )


def test_pasted_ptx_is_run_and_cuda_is_told_where_it_can_be(visit):
    explorer = visit().open_explorer()
    explorer.press("Paste")
    explorer.type("Paste a layout", recorded()["scan_in_place"]["ptx"])
    expect(explorer.part("messages")).to_contain_text("such as arg0=f32[1024], arg1=f32[1024]")
    explorer.type("Arguments", "i32[128], i32[128]")
    explorer.type("Grid", "1")
    explorer.set("Block", "128")
    expect(explorer.part("summary")).to_contain_text("a race at line 104")
    explorer.type("Kernel", "__global__ void k() {}")
    expect(explorer.part("messages")).to_contain_text("A web page has no C++ compiler")


def test_a_failed_download_is_said(visit):
    visitor = visit()
    visitor.page.context.route("**/wasm.bin", lambda route: route.fulfill(status=404))
    visitor.page.goto(visitor.address)
    expect(visitor.page.get_by_role("alert")).to_contain_text("wasm.bin could not be downloaded")
    visitor.errors.clear()


def test_an_exception_in_python_leaves_no_verdict_and_a_way_back(visit):
    visitor = visit()
    explorer = visitor.open_explorer()
    explorer.set("Shape", "4x4")
    explorer.view("(view) => view.onSelect({choice: 'no number'}, view.scene.revision)")
    expect(visitor.page.locator("#why")).to_contain_text("may be out of date. ValueError")
    expect(visitor.page.locator("#live")).to_have_css("opacity", "0.3")
    assert "'no number'" in visitor.errors.pop()  # the console has the whole traceback
    with visitor.page.expect_navigation():
        visitor.page.get_by_role("button", name="Reload the last view").click()
    expect(visitor.live_explorer().part("summary")).to_contain_text("(4x4)")


def test_a_pasted_dump_is_shared_by_a_copied_link(visit):
    sender = visit(**CLIPBOARD)
    explorer = sender.open_explorer()
    explorer.press("Paste")
    explorer.control("Paste a layout").locator("textarea").fill(lx.example("slow transpose"))
    expect(explorer.part("summary")).to_contain_text("slow_transpose")
    with explorer.repainting():
        explorer.part("operations").get_by_text("global store").click()
    seen = [explorer.part(name).inner_text() for name in ("summary", "chosen-heading")]
    explorer.press("Copy link")
    expect(explorer.part("banner")).to_contain_text("Copied.")
    link = sender.page.evaluate("navigator.clipboard.readText()")

    explorer = visit().open_explorer(link)
    assert [explorer.part(name).inner_text() for name in ("summary", "chosen-heading")] == seen
    assert kept_in(link, "kernel")["dump"] == lx.example("slow transpose")


def test_slow_work_is_shown_and_neither_a_link_nor_back_gives_an_old_view(visit):
    visitor = visit(**CLIPBOARD)
    explorer = visitor.open_explorer()
    heavy = stored.as_link(with_value(ExplorerState(), "panels.fragment.shape", "512x512"))
    visitor.page.workers[0].evaluate(KEEP_BUSY)  # however quick this machine is
    visitor.page.goto(f"{visitor.address}#{heavy}")
    expect(explorer.root).to_have_attribute("data-python", "busy")
    expect(explorer.part("summary")).to_contain_text("(512x512)")
    visitor.page.go_back()
    expect(explorer.part("summary")).to_contain_text("(16x8)")

    explorer.control("Shape").locator("input").fill("1024x1024")
    explorer.press("Copy link")
    expect(explorer.part("summary")).to_contain_text("(1024x1024)")
    expect(explorer.part("banner")).to_contain_text("Copied.")
    link = visitor.page.evaluate("navigator.clipboard.readText()")
    assert kept_in(link, "fragment")["shape"] == "1024x1024"
    expect(explorer.root).to_have_attribute("data-python", "idle")


def test_files_come_in_and_go_out(visit):
    visitor = visit()
    explorer = visitor.open_explorer()
    explorer.press("Paste")
    with visitor.page.expect_file_chooser() as dialog:
        explorer.press("Upload")
    content = texts.MMA_TILELANG.encode()
    with explorer.repainting():
        dialog.value.set_files({"name": "a.txt", "mimeType": "text/plain", "buffer": content})

    def downloaded(label):
        with visitor.page.expect_download() as download:
            explorer.press(label)
        return download.value.path().read_bytes()

    assert downloaded("CSV").splitlines()[1 + 9 * 8 + 5] == b"77,9,5,6,0,6,3"
    picture = Image.open(io.BytesIO(downloaded("PNG"))).convert("RGB")
    assert sum(n for n, colour in picture.getcolors(2**20) if colour == (0x77, 0xAA, 0xDD)) > 2000
    explorer.press("Export")
    expect(explorer.part("menu-list")).not_to_contain_text("SVG")


def test_a_link_is_never_run_and_never_unpacked_past_the_limit(visit):
    visitor = visit()
    explorer = visitor.open_explorer(f"{visitor.address}#state=broken")
    script = "__import__('js').close()"
    attack = lx.explore().state
    attack["panels"]["fragment"] |= {"own_formulas": True, "thread_formula": script}
    links = {
        stored.as_link(stored.from_json(attack)): "not allowed in a formula",
        link_of(b" " * 10**8): "over 25,000,000 characters",
        link_of(b"[" * 10**6).replace("=", "%3D"): "nests over 40",  # as a mail program leaves it
    }
    expect(explorer.part("message")).to_contain_text("damaged")
    for link, refusal in links.items():
        visitor.page.goto(f"{visitor.address}#{link}")
        expect(explorer.part("messages")).to_contain_text(refusal)
    explorer.set("Preset", "m16n8k16 accumulator")
    overtaken = "() => { location.hash = 'state=broken'; history.replaceState(null, '', '#'); }"
    visitor.page.evaluate(overtaken)
    expect(explorer.part("message")).to_contain_text("The link was not opened")


def deep_links():
    """Just under the limits, where the stack is fullest, and far past them."""
    for depth, titles in DEPTHS.items():
        for title, state in deep.views(depth):
            if re.search(titles, title) and len(link := stored.as_link(state)) < 30_000:
                yield f"{depth} {title}", link


def test_no_text_is_deep_enough_to_end_python(visit):
    visitor = visit()
    visitor.open_explorer()
    script = f"(link) => new Promise((done) => (function () {{ {OPEN_ADDRESS} }})(link, done))"
    for title, link in deep_links():
        assert (title, visitor.page.evaluate(script, link)) == (title, "")


def test_the_explorer_uses_nothing_that_the_build_leaves_out():
    source = "".join(path.read_text() for path in (ROOT / "layout_explorer").rglob("*.py"))
    names = [folder.replace("numpy/", "np.") for folder in UNUSED_FOLDERS]
    assert [name for name in names if name in source] == []


def test_the_front_page_in_firefox(host):
    def wait_for_python():
        window.until(lambda: not window.driver.find_elements(By.ID, "preview"))

    with firefox() as window:
        window.driver.get(host.address)
        wait_for_python()
        Select(window.box("Preset")).select_by_visible_text("m16n8k16 accumulator")
        window.expect("caption", "thread 6")
        window.click_cell(9, 5)
        window.expect("tooltip", "thread 6")
        window.expect("detail", "= 6")
        window.press("Paste")
        window.driver.execute_script(
            PASTE, window.box("Paste a layout"), lx.example("slow transpose")
        )
        window.expect("summary", "slow_transpose")
        window.press("Export")
        window.press("Copy link")
        window.expect("copied", "#state=")
        link = window.text("copied")

    with firefox() as window:
        window.driver.get(link)
        wait_for_python()
        window.expect("summary", "slow_transpose")
        for title, link in deep_links():
            if title.startswith(("115 sum", "115 subscripts", "30 nested", "1500 sum")):
                assert window.driver.execute_async_script(OPEN_ADDRESS, link) == ""
        outside = "return performance.getEntriesByType('resource').map((entry) => entry.name)"
        requested = window.driver.execute_script(outside)
        assert requested
        assert [url for url in requested if not url.startswith((host.address, "blob:"))] == []
