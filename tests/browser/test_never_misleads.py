"""Steps after which a screen could disagree with its boxes, or work could be lost."""

from playwright.sync_api import expect

from tests.test_state import BLOCKED


def alert(explorer):
    return explorer.root.get_by_role("alert")


def box(explorer, label):
    return explorer.control(label).locator("input, textarea, select")


def choose_file(explorer, content):
    with explorer.page.expect_file_chooser() as chooser:
        explorer.root.get_by_role("button", name="Upload", exact=True).first.click()
    chooser.value.set_files({"name": "a.txt", "mimeType": "text/plain", "buffer": content})


def test_compare_gives_no_verdict_while_a_side_is_unread(notebook):
    explorer = notebook("lx.explore(panel='compare')").explorer()
    example = box(explorer, "First layout").input_value()
    for text, cause in ((BLOCKED, "shape"), ("((4,8", "No layout"), ("", "Paste a layout")):
        explorer.type("First layout", text)
        explorer.type("Second layout", "")
        explorer.type("Second layout", example)
        expect(alert(explorer)).to_contain_text(cause)
        expect(explorer.part("summary")).to_have_count(0)


def test_one_shape_box_answers_a_paste_and_survives_its_editing(notebook):
    explorer = notebook("lx.explore()").explorer()
    explorer.press("Paste")
    explorer.type("Paste a layout", BLOCKED)
    expect(alert(explorer)).to_contain_text("shape")
    expect(explorer.part("summary")).to_have_count(0)
    explorer.set("Shape", "16x16")
    explorer.set("Paste a layout", BLOCKED.replace("[1, 2]", "[1, 4]"))
    expect(explorer.part("summary")).to_contain_text("(16x16)")
    assert explorer.labels(0)[0, 3] == "T0 V3"


def test_banks_takes_a_layouts_own_type_and_order(notebook):
    page = notebook("explorer = lx.explore('m16n8k8.row.col.f32.tf32:A'); explorer")
    explorer = page.explorer()
    explorer.press("Send to Banks")
    expect(box(explorer, "Element")).to_have_value("fp32 (4)")
    expect(explorer.part("summary")).to_contain_text("2-way")
    expect(explorer.part("bar")).to_be_in_viewport()
    expect(explorer.root.get_by_role("tab", name="Banks")).to_be_focused()

    page.python("explorer.layout = '(_32,_32):(_1,_32)'")
    explorer.press("Send to Banks")
    expect(box(explorer, "Order")).to_have_value("mine: (32,32):(1,32)")
    explorer.set("B, M, S", "3, 2, 3")
    assert page.python("print(explorer.result.memory.offsets[:2, :2].tolist())") == (
        "[[0, 36], [1, 37]]"
    )
    expect(explorer.part("lines")).to_contain_text("Sw<3,2,3> o 0 o (32,32):(1,32)")


def test_banks_says_when_a_pitch_misaligns_the_vectors(notebook):
    explorer = notebook("lx.explore(panel='banks')").explorer()
    expect(explorer.scene.locator(".lx-panes").last).to_be_in_viewport(ratio=0.9)
    explorer.set("Loaded by", "rows, 16-byte vectors")
    explorer.set("Element", "fp32 (4)")
    explorer.set("Tile", "32x32")
    explorer.set("Row padding", "1")
    expect(explorer.part("summary")).to_contain_text("falls back to st.b32")
    expect(explorer.part("faults")).to_contain_text("pitch")


def test_a_send_to_compare_keeps_what_was_typed(notebook):
    explorer = notebook("lx.explore()").explorer()
    mine = 'Fragment((16, 8), "i, j")'
    explorer.tab("Compare")
    explorer.type("First layout", mine)
    explorer.tab("Fragment")
    explorer.press("Send to Compare")
    expect(box(explorer, "First layout")).to_have_value(mine)
    expect(explorer.part("summary")).to_contain_text("of 128")
    explorer.press("Swap")
    expect(box(explorer, "Second layout")).to_have_value(mine)


def test_a_shape_keeps_a_presets_formulas_and_undo_returns_them(notebook):
    explorer = notebook("lx.explore()").explorer()
    explorer.set("Preset", "Broken: slots collide")
    explorer.set("Shape", "32x8")
    expect(explorer.part("summary")).to_contain_text("1 fault")
    explorer.slide("Threads")
    expect(explorer.part("summary")).to_contain_text("no faults")
    explorer.tab("Banks")
    explorer.press("Undo")
    expect(box(explorer, "Slot formula")).to_have_value("j % 2")
    explorer.press("Redo")
    expect(explorer.part("summary")).to_contain_text("no faults")


def test_every_column_of_a_table_is_checked(notebook):
    explorer = notebook("lx.explore(panel='warps')").explorer()
    explorer.set("Block (x, y, z)", "64")
    explorer.press("Check my table")
    box(explorer, "Kind of value").select_option(label="lane_idx")
    choose_file(
        explorer, b"tid,lane,warp\n" + b"".join(b"%d,%d,0\n" % (t, t % 32) for t in range(64))
    )
    expect(explorer.part("faults")).to_contain_text("warp_idx is wrong for 32 of 64")


def test_a_restart_is_said_and_the_cell_gets_its_settings_back(own_notebook):
    page = own_notebook(
        "explorer = lx.explore(); explorer.layout = lx.distribute((16, 8), 8); explorer"
    )
    explorer = page.explorer()
    explorer.set("Thread formula", "j * 16 + i")
    page.page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
    page.wait_for_kernel()
    expect(explorer.part("silence")).to_contain_text("run the cell again")
    expect(explorer.part("top")).to_have_css("opacity", "0.4")
    icons = """(root) => [root.parentElement, root]
      .filter((node) => getComputedStyle(node, "::before").content !== "none").length"""
    assert explorer.root.evaluate(icons) == 0

    page.run_all()
    page.explorer().press("Bring them back")
    expect(box(page.explorer(), "Thread formula")).to_have_value("j * 16 + i")


def test_copied_code_reopens_the_view(notebook):
    page = notebook("explorer = lx.explore(); explorer")
    explorer = page.explorer()
    explorer.set("Shape", "8x8")
    explorer.click(0, 2, 3)
    expect(explorer.part("detail")).to_contain_text("A[2, 3]")
    explorer.press("Copy as code")
    code = explorer.part("copied").inner_text()
    assert page.python(f"{code.replace('lx.explore(', 'twin = lx.explore(')}") == ""
    assert page.python("print(twin.state == explorer.state, twin.state['pinned'])") == (
        "True [0, 2, 3]"
    )


def test_a_broadcasts_arrows_start_at_its_root(notebook):
    page = notebook("explorer = lx.explore(panel='meshes'); explorer")
    explorer = page.explorer()
    explorer.set("Example", "Broadcast")
    explorer.set("Mesh after", "[2, 3]")
    explorer.set("Name", "weights")
    expect(explorer.part("summary")).to_contain_text("weights")
    assert page.python("print({move.source for move in explorer.result.transfers})") == "{0}"
    explorer.set("Mesh before", "4")
    expect(explorer.part("faults")).to_contain_text("one device, whose id is 4")


def test_whatever_is_stale_is_marked(notebook):
    explorer = notebook("lx.explore()").explorer()
    explorer.press("Paste")
    choose_file(explorer, b"")
    expect(alert(explorer)).to_contain_text("empty")

    box(explorer, "Shape").fill("16x")
    expect(explorer.part("summary")).to_have_count(0)
    expect(explorer.part("stage")).to_have_css("opacity", "0.3")
    box(explorer, "Shape").fill("0x8")
    box(explorer, "Shape").press("Enter")
    expect(explorer.part("stale")).to_have_count(1)
    explorer.set("Shape", "128x128")

    explorer.type("Go to", "999, 0")
    expect(alert(explorer)).to_contain_text("999")
    explorer.type("Go to", "100, 70")
    expect(explorer.part("detail")).to_contain_text("A[100, 70]")
    expect(alert(explorer)).to_have_count(0)
    explorer.view("(view) => view.panes[0].moveTo(0, 0, 8, 8)")
    box(explorer, "Go to").press("Enter")
    assert explorer.lit(0) == {(100, 70)}


def test_a_late_reply_leaves_alone_what_is_being_typed(notebook):
    page = notebook("lx.explore()")
    explorer = page.explorer()
    formula = box(explorer, "Thread formula")
    page.page.evaluate(
        """void jupyterapp.shell.currentWidget.sessionContext.session.kernel
             .requestExecute({code: "import time; time.sleep(1)"})"""
    )
    with explorer.repainting():
        explorer.type("Shape", "4x4")
        formula.fill("j * 4")
    page.python("")
    page.page.keyboard.type(" + i\n")
    expect(explorer.part("lines")).to_contain_text('"j * 4 + i, ')


def test_replicas_are_stepped_through_with_both_grids_labelled(notebook):
    explorer = notebook("lx.explore(lx.distribute((16, 8), 128, replicate=4))").explorer()
    assert (explorer.labels(0)[0, 0], len(explorer.labels(1))) == ("T0 V0", 128)
    explorer.set("Show copy", "3")
    assert explorer.labels(0)[0, 0] == "T96 V0"


def test_a_zoomed_grid_follows_what_is_isolated_and_can_be_maximised(notebook):
    explorer = notebook("lx.explore(lx.distribute((128, 128), 256))").explorer()
    explorer.view("(view) => view.frames[1].panes[0].moveTo(0, 0, 8, 8)")
    explorer.set("Isolate", "T255")
    assert (255, 0) in explorer.lit(1)
    explorer.part("grid").first.hover()
    explorer.scene.get_by_title("Give this grid all the room").first.click()
    expect(explorer.part("grid")).to_have_count(1)

    explorer.part("panes").focus()
    for key in ("ArrowDown", "ArrowDown", "ArrowRight", "+", "+", "Enter"):
        explorer.page.keyboard.press(key)
    expect(explorer.part("detail")).to_contain_text("A[1, 1]")


def test_bokeh_is_sent_once_however_many_panels_and_explorers(own_notebook):
    page = own_notebook("lx.explore()", "lx.explore(panel='banks')", run=False)
    page.received.clear()
    page.run_all()
    for title in ("Compare", "Banks", "Loops"):
        page.explorer().tab(title)
    assert sum(size > 200_000 for size in page.received) == 1
