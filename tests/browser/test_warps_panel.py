from playwright.sync_api import expect


def test_an_election_and_a_wrong_table(notebook):
    explorer = notebook("lx.explore()").explorer()
    explorer.tab("Warps")
    explorer.set("Block (x, y, z)", "32, 4")
    explorer.set("Extent (0: block)", "0")
    expect(explorer.part("summary")).to_contain_text("1 leader intended, 4 elected")
    expect(explorer.part("tables")).to_contain_text("several")
    explorer.hover(1, 2, 0)
    expect(explorer.part("tooltip")).to_contain_text("thread 64 · threadIdx (0, 2, 0)")

    with explorer.repainting():
        explorer.press("Check my table")
    explorer.set("What your kernel produced", "warp_idx\n" + "0\n" * 128)
    expect(explorer.part("note")).to_contain_text("threadIdx.x alone")
    assert len(explorer.glyphs(0, "outlines", "top")) == 96

    with explorer.page.expect_file_chooser() as chooser:
        explorer.press("Upload")
    lines = "tid;warp\n" + "".join(f"{t};{t // 32}\n" for t in range(128))
    chooser.value.set_files({"name": "t.csv", "mimeType": "text/csv", "buffer": lines.encode()})
    expect(explorer.part("summary")).to_contain_text("no faults")
