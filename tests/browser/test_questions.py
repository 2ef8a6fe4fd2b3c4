from playwright.sync_api import expect


def test_the_loops_panel(notebook):
    explorer = notebook("lx.explore(panel='loops')").explorer()
    expect(explorer.part("summary")).to_contain_text("valid, but TileLang is likely to reject it")
    explorer.hover(0, 0, 5)
    expect(explorer.part("tooltip")).to_contain_text("i = 5 runs on thread 42")
    assert explorer.lit(1) == {(5, 5)}
    with explorer.repainting():
        explorer.press("Apply the suggested")
    expect(explorer.part("summary")).to_contain_text("no faults")
    explorer.set("Example", "A row scale, not replicated")
    explorer.part("error-note").click()
    assert (explorer.lit(0), explorer.lit(2)) == ({(0, 2)}, {(0, 0)})


def test_the_gather_panel(notebook):
    explorer = notebook("lx.explore(panel='gather')").explorer()
    explorer.hover(1, 0, 1)
    assert (explorer.lit(0), explorer.labels(2)[0, 1]) == ({(1, 0)}, "64–71")
    explorer.set("Example", "A ragged tail")
    assert len(explorer.labels(3)) == 16
    explorer.slide("Register", "ArrowLeft")
    assert len(explorer.labels(3)) == 64


def test_the_meshes_panel(notebook):
    explorer = notebook("lx.explore(panel='meshes')").explorer()
    expect(explorer.part("summary")).to_contain_text(
        "48 elements must move; nvFuser would use AllToAll"
    )
    explorer.hover(2, 4, 1)
    assert explorer.lit(1) == {(i, j) for i in range(8) for j in (2, 3)}
    explorer.set("Example", "Refused: a 2-D broadcast")
    expect(explorer.part("error-note")).to_contain_text("[[0, 1], [2, 3]], of rank 2")
