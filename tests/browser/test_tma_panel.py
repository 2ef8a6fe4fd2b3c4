from playwright.sync_api import expect

BOX, SHARED = 0, 1


def test_an_element_lights_where_it_lands(notebook):
    explorer = notebook("lx.explore(lx.tma_box((64, 64), (8, 64), 2, swizzle=128))").explorer()
    expect(explorer.part("summary")).to_contain_text("1,024 bytes of shared memory, no faults")
    explorer.hover(BOX, 3, 17)
    assert explorer.lit(SHARED) == {(3, 9)}  # chunk 2 XOR row 3 is chunk 1
