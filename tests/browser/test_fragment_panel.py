from io import BytesIO

from PIL import Image
from playwright.sync_api import expect


def test_a_control_changes_the_picture_and_hover_links_the_grids(notebook):
    page = notebook("lx.explore()")
    explorer = page.explorer()
    assert explorer.labels(0)[9, 5] == "T19 V1"
    explorer.slide("Vector width", "ArrowLeft")
    assert (explorer.labels(0)[9, 5], explorer.labels(1)[6, 3]) == ("T6 V3", "(9,5)")

    page.python("")  # lets the slider's last message drain
    page.sent.clear()
    explorer.hover(0, 9, 5)
    expect(explorer.part("tooltip")).to_contain_text("A[9, 5] thread 6 · warp 0 · lane 6 · slot 3")
    assert explorer.lit(1) == {(6, 3)}
    assert explorer.lit(0, "faint") == {(1, 4), (1, 5), (9, 4)}
    explorer.hover(1, 31, 0)
    assert explorer.lit(0) == {(7, 6)}
    assert page.sent == []

    explorer.click(0, 9, 5)
    expect(explorer.part("detail")).to_contain_text("thread = 9 % 8 * 4 + 5 // 2 = 6")
    assert explorer.scene.evaluate("root => root.scrollWidth <= root.clientWidth")


def test_the_pixels_show_the_right_thread_the_right_way_up(notebook):
    page = notebook("lx.explore(lx.Fragment((2, 2), 'i * 2 + j, 0'))")
    explorer = page.explorer()
    expect(page.page.locator("#jupyterlab-splash")).to_have_count(0)
    screen = Image.open(BytesIO(page.page.screenshot())).convert("RGB")
    corner = "(view, [r, c]) => view.panes[0].centreOf(r - 0.4, c - 0.4)"
    found = [screen.getpixel(tuple(explorer.view(corner, divmod(n, 2)))) for n in range(4)]
    assert found == [(119, 170, 221), (68, 187, 153), (238, 221, 136), (238, 136, 102)]


def test_faults_bad_input_and_navigation(notebook):
    explorer = notebook("lx.explore()").explorer()
    explorer.set("Preset", "Broken: slots collide")
    explorer.part("note").click()
    assert (explorer.lit(0), explorer.lit(1)) == ({(0, 0), (8, 0)}, {(0, 0)})

    explorer.type("Slot formula", "j / 2")
    expect(explorer.root.get_by_role("alert")).to_contain_text("Use //")
    expect(explorer.part("stale")).to_have_count(1)
    assert explorer.labels(0)[0, 1] == "T0 V1"

    explorer.set("Preset", "128x128 accumulator")
    expect(explorer.part("stale")).to_have_count(0)
    assert explorer.labels(0) == {}
    explorer.type("Go to", "A[100, 70]")
    expect(explorer.part("detail")).to_contain_text("= 115;")
    assert explorer.lit(1) == {(115, 64)}
    for _ in range(4):
        explorer.part("grid").first.hover()
        explorer.scene.get_by_title("Zoom in").first.click()
    assert explorer.labels(0)[100, 70] == "T115 V64"


def test_two_explorers_are_independent_and_survive_a_reload(own_notebook):
    page = own_notebook(
        "first = lx.explore(); first", "lx.explore(lx.Fragment(4, 'i', name='<i>$x$'))"
    )
    first, second = page.explorer(0), page.explorer(1)
    expect(second.part("summary")).to_contain_text("<i>$x$ (4): 4 elements")
    first.set("Preset", "Replicated row vector")
    assert (first.labels(0)[0, 3], second.labels(0)[0, 3]) == ("T3, T11 … ×16 V0", "T3 V0")

    page.command("docmanager:save")
    page.page.reload()
    page.wait_for_kernel()
    first = page.explorer(0)
    assert first.labels(0)[0, 3] == "T3, T11 … ×16 V0"
    first.set("Shape", "4")
    assert page.python("print(first.layout.shape)") == "(4,)"


def test_the_keyboard_reaches_cells(notebook):
    page = notebook("lx.explore()")
    explorer = page.explorer()
    explorer.part("panes").first.focus()
    for key in ("ArrowDown", "ArrowDown", "ArrowRight", "Enter"):
        page.page.keyboard.press(key)
    expect(explorer.part("detail")).to_contain_text("A[1, 1]")


def test_a_table_whose_blocks_repeat_unevenly_reaches_the_page_whole(notebook):
    threads, slots = "(i * 301 + j) % 96", "(i * 301 + j) // 96"
    explorer = notebook(f"lx.explore(lx.Fragment((75, 301), '{threads}, {slots}'))").explorer()
    column = "(view, name) => [...view.scene.grids[0].table.column(name)]"
    assert explorer.view(column, "thread") == [n % 96 for n in range(75 * 301)]
    assert explorer.view(column, "slot") == [n // 96 for n in range(75 * 301)]
