from playwright.sync_api import expect

THREADS, B, A, C = range(4)


def test_hovering_c_lights_what_feeds_it(notebook):
    explorer = notebook("lx.explore()").explorer()
    explorer.tab("Instructions")
    explorer.hover(C, 9, 5)
    expect(explorer.part("tooltip")).to_contain_text("thread 6 · warp 0 · lane 6 · slot 3 · r3")
    assert explorer.lit(A) == {(9, k) for k in range(16)}
    assert explorer.lit(B) == {(k, 5) for k in range(16)}
    assert explorer.lit(THREADS) == {divmod(t, 4) for t in (4, 5, 6, 7, 20, 21, 22, 23)}
    explorer.hover(THREADS, 1, 2)
    assert [len(explorer.lit(grid)) for grid in (A, B, C)] == [8, 4, 4]

    explorer.set("Warps (M x N)", "2x2")
    explorer.hover(C, 9, 5)
    assert explorer.lit(THREADS) == {divmod(t, 16) for t in (4, 5, 6, 7, 20, 21, 22, 23)}
    explorer.set("Warps (M x N)", "1x1")

    explorer.set("Name or shape", "v_mfma_f32_16x16x16_f16")
    explorer.hover(C, 9, 5)
    expect(explorer.part("tooltip")).to_contain_text("thread 37")
    explorer.press("Send to Fragment")
    expect(explorer.part("summary")).to_contain_text("C (16x16): 256 elements, 64 threads")
