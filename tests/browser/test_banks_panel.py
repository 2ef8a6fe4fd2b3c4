from playwright.sync_api import expect


def test_from_an_eight_way_conflict_to_none(notebook):
    explorer = notebook("lx.explore(panel='banks')").explorer()
    expect(explorer.part("summary")).to_contain_text("8-way conflict, 128 wavefronts")
    assert set(explorer.labels(2).values()) == {"0", "4"}
    explorer.hover(2, 0, 3)
    assert explorer.lit(1) == {(3, bank) for bank in range(4)}
    explorer.slide("Instruction")
    assert set(explorer.labels(2).values()) == {"8", "12"}

    with explorer.repainting():
        explorer.press("Apply swizzle Sw<3,3,3>")
    expect(explorer.part("summary")).to_contain_text("to no conflict, 16 wavefronts")
    assert [explorer.labels(4)[0, lane] for lane in range(8)] == [str(4 * n) for n in range(8)]
    expect(explorer.root).to_contain_text("Sw<3,4,3> o smem_ptr[16b]")
